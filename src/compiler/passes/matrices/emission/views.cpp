#include "compiler/passes/matrices/emission/views.hpp"

#include "compiler/passes/common/bytes.hpp"

namespace weft::detail::ir {
namespace {

/// Calls `whole(slot, address, width)` for runs of neighbours where the view allows that, and
/// otherwise `single(slot)` for each element.
void for_accesses(const FragmentBuilder& f, const ViewWindow& window,
                  const std::function<void(const Place&, const Address&, unsigned)>& whole,
                  const std::function<void(const Place&)>& single) {
    const unsigned size = size_of(window.type.element);
    const bool can_widen = window.type.columns > 1 && window.type.vetted != 0 &&
                           f.b.kernel().is_bound(window.root, Binding::span);
    const unsigned most = size == 4 ? wide_bytes / size : 8 / size;
    const unsigned width = can_widen ? std::min(f.axis(window.type, 1).run, most) : 1;
    const Value is_plain =
        f.b.op(Op::bit_and, window.is_whole(), window.has_dense_rows(width * size));
    f.b.branch(
        is_plain,
        [&] {
            f.for_slots(window.type, width, [&](const Place& slot) {
                whole(slot,
                      {window.root, window.offset_of(f.position(window.type, slot), true),
                       width * size},
                      width);
            });
        },
        [&] { f.for_slots(window.type, 1, single); });
}

/// Tensor cores leave each of four lanes a pair of 16-bit floats in every eight columns. This has
/// them trade four such pairs, so that each can store 16 bytes.
void store_traded_pairs(const FragmentBuilder& f, const ViewWindow& to, const Fragment& from) {
    Builder& b = f.b;
    const Value lane = b.op_with(Op::bit_and, b.builtin(Builtin::local_index), 3);
    f.for_slots(to.type, 8, [&](const Place& slot) {
        std::array<Value, 4> words{};
        for (unsigned i = 0; i < 4; ++i) {
            words.at(i) =
                f.get_run(from, {slot[0], b.op_with(Op::add, slot[1], std::uint64_t{2} * i)}, 2);
        }
        for (const unsigned bit : {1U, 2U}) {
            const Value is_low = b.op_with(Op::eq, b.op_with(Op::bit_and, lane, bit), 0);
            for (const unsigned i : {0U, 3 - bit}) {
                Value& low = words.at(i);
                Value& high = words.at(i | bit);
                const Value given = f.shuffle_xor(b.select(is_low, high, low), bit);
                low = b.select(is_low, low, given);
                high = b.select(is_low, given, high);
            }
        }
        const Value twice = b.op_with(Op::mul, lane, 2);
        Place position = f.position(to.type, {slot[0], b.op(Op::add, slot[1], twice)});
        position[1] = b.op(Op::sub, position[1], twice);
        const Value chunk = b.emit({.op = Op::pack, .type = Type::u32x4, .operands = words});
        b.store(wide_bytes, {to.root, to.offset_of(position, true), wide_bytes}, chunk);
    });
}

bool can_trade_pairs(const FragmentBuilder& f, const ViewWindow& to) {
    const AxisLayout& columns = f.axis(1);
    return !f.plan.on_units.empty() && columns.run == 2 && columns.lanes == 4 &&
           columns.lane_shift == 0 && is_short_float(to.type.element) && to.type.rows > 1 &&
           f.slots(to.type, 1) % 8 == 0 && to.type.vetted != 0 && f.barrier_mode == 0 &&
           f.b.kernel().is_bound(to.root, Binding::span);
}

}  // namespace

ViewWindow::ViewWindow(const FragmentBuilder& f, const Kernel& kernel, const Instruction& access,
                       const std::function<Value(Value)>& emit)
    : root(access.root),
      type(attributes_of(access)),
      b_(&f.b),
      index_(f.is_narrow && type.vetted != 0 && kernel.is_bound(root, Binding::span) ? Type::u32
                                                                                     : Type::u64),
      origin_(emit(access.operands[0])) {
    for (unsigned axis = 0; axis < 2; ++axis) {
        const auto [stride, extent, corner, unused] =
            kernel.code[access.operands[1 + axis]].operands;
        axes_.at(axis) = {emit(stride), emit(extent), emit(corner)};
    }
}

ViewWindow ViewWindow::transposed() const {
    ViewWindow window = *this;
    std::swap(window.type.rows, window.type.columns);
    std::swap(window.axes_[0], window.axes_[1]);
    return window;
}

Value ViewWindow::tensor_coordinates(unsigned column) const {
    // The map of an empty view still has one element, which a step of -1 passes by.
    Value overlaps = b_->boolean(true);
    for (const Axis& axis : axes_) {
        const Value end = b_->op_with(Op::add, axis.extent, max_matrix_side);
        const Value is_near =
            b_->op(Op::ult, b_->op_with(Op::add, axis.corner, max_matrix_side), end);
        const Value has_lines = b_->invert(b_->op_with(Op::eq, axis.extent, 0));
        overlaps = b_->op(Op::bit_and, overlaps, b_->op(Op::bit_and, is_near, has_lines));
    }
    const auto narrow = [&](Value coordinate, std::uint32_t outside) {
        const Value low = b_->resize(coordinate, Type::u32);
        return b_->select(overlaps, low, b_->u32(outside));
    };
    const std::array words{b_->op_with(Op::add, narrow(axes_[1].corner, 0), column),
                           narrow(axes_[0].corner, 0),
                           narrow(b_->op_with(Op::udiv, origin_, wide_bytes), ~0U), b_->u32(0)};
    return b_->emit({.op = Op::pack, .type = Type::u32x4, .operands = words});
}

Value ViewWindow::line(unsigned axis, Value index) const {
    return b_->op(Op::add, axes_.at(axis).corner, b_->resize(index, Type::u64));
}

Value ViewWindow::has_line(unsigned axis, Value index) const {
    return b_->op(Op::ult, line(axis, index), axes_.at(axis).extent);
}

Value ViewWindow::lines_from(unsigned axis, Value index) const {
    const Value left = b_->op(Op::sub, axes_.at(axis).extent, line(axis, index));
    const Value is_inside = has_line(axis, index);
    return b_->select(is_inside, left, b_->u64(0));
}

Value ViewWindow::contains(const Place& position) const {
    const Value has_row = has_line(0, position[0]);
    return b_->op(Op::bit_and, has_row, has_line(1, position[1]));
}

Value ViewWindow::is_whole() const {
    const Value has_first = contains({b_->u32(0), b_->u32(0)});
    return b_->op(Op::bit_and, has_first,
                  contains({b_->u32(type.rows - 1), b_->u32(type.columns - 1)}));
}

Value ViewWindow::has_dense_rows(unsigned bytes) const {
    const Value is_dense = b_->op_with(Op::eq, axes_[1].stride, 1);
    const unsigned size = size_of(type.element);
    if (bytes == size) {
        return is_dense;
    }
    // The corner's row is left out, since a multiple of the pitch changes nothing.
    Value start = b_->emit({.op = Op::address, .type = Type::u64, .root = root});
    start = b_->op(Op::add, start, origin_);
    start = b_->op(Op::add, start, b_->op_with(Op::mul, axes_[1].corner, size));
    const Value excess = b_->op_with(Op::bit_and, b_->op(Op::bit_or, start, pitch()), bytes - 1);
    return b_->op(Op::bit_and, is_dense, b_->op_with(Op::eq, excess, 0));
}

Value ViewWindow::offset_of(const Place& position, bool dense, Value further) const {
    const unsigned size = size_of(type.element);
    const auto along = [&](unsigned axis, Value count) {
        const Value steps = b_->resize(count, index_);
        return axis == 1 && dense
                   ? steps
                   : b_->op(Op::mul, steps, b_->resize(axes_.at(axis).stride, index_));
    };
    const auto distance = [&](Value row, Value column) {
        const Value down = along(0, row);
        return b_->op(Op::add, down, along(1, column));
    };
    // The corner's part comes first, since all of a thread's elements share it.
    const bool is_narrow = index_ == Type::u32;
    Value index = distance(axes_[0].corner, axes_[1].corner);
    if (is_narrow) {
        index = b_->op(Op::add, index, b_->resize(b_->op_with(Op::udiv, origin_, size), index_));
    }
    index = b_->op(Op::add, index, distance(position[0], position[1]));
    index = further == no_value ? index : b_->op(Op::add, index, along(0, further));
    const Value bytes = b_->op_with(Op::mul, b_->resize(index, Type::u64), size);
    return is_narrow ? bytes : b_->op(Op::add, origin_, bytes);
}

Value ViewWindow::read(const Place& position) const {
    const unsigned size = size_of(type.element);
    const Variable bits = b_->variable_from(b_->constant(word_for(type.element), 0));
    b_->when(contains(position), [&] {
        b_->set(bits,
                b_->load(word_for(type.element), size, {root, offset_of(position, false), size}));
    });
    return b_->get(bits);
}

void ViewWindow::write(const Place& position, Value bits) const {
    const unsigned size = size_of(type.element);
    b_->when(contains(position),
             [&] { b_->store(size, {root, offset_of(position, false), size}, bits); });
}

void load_slots(const FragmentBuilder& f, const ViewWindow& from, const Fragment& to,
                const std::function<void(bool)>& locate) {
    Builder& b = f.b;
    const unsigned size = size_of(from.type.element);
    for_accesses(
        f, from,
        [&](const Place& slot, const Address& address, unsigned width) {
            locate(true);
            const unsigned bytes = width * size;
            const Value run =
                b.load(bytes == wide_bytes ? Type::u32x4 : integer_for(bytes), bytes, address);
            locate(false);
            for (unsigned i = 0; i < width; ++i) {
                f.set(to, {slot[0], b.op_with(Op::add, slot[1], i)},
                      take_bytes(b, run, i * size, size));
            }
        },
        [&](const Place& slot) {
            locate(true);
            const Value bits = from.read(f.position(from.type, slot));
            locate(false);
            f.set(to, slot, bits);
        });
}

void store_slots(const FragmentBuilder& f, const ViewWindow& to, const Fragment& from,
                 const std::function<void(bool)>& locate) {
    Builder& b = f.b;
    const unsigned size = size_of(to.type.element);
    const auto whole = [&](const Place& slot, const Address& address, unsigned width) {
        const auto word = [&](unsigned first) {
            return f.get_run(from, {slot[0], b.op_with(Op::add, slot[1], first)},
                             std::clamp(4 / size, 1U, width));
        };
        Value run = word(0);
        if (width * size == wide_bytes) {
            const std::array words{run, word(1), word(2), word(3)};
            run = b.emit({.op = Op::pack, .type = Type::u32x4, .operands = words});
        } else if (size < 8 && width * size == 8) {
            run = join_halves(b, run, word(width / 2));
        }
        locate(true);
        b.store(width * size, address, run);
        locate(false);
    };
    const auto single = [&](const Place& slot) {
        const Value bits = f.get(from, slot);
        locate(true);
        to.write(f.position(to.type, slot), bits);
        locate(false);
    };
    const auto plainly = [&] {
        f.in_one_holder(to.type, [&] { for_accesses(f, to, whole, single); });
    };
    if (can_trade_pairs(f, to)) {
        const Value is_plain = b.op(Op::bit_and, to.is_whole(), to.has_dense_rows(wide_bytes));
        b.branch(is_plain, [&] { store_traded_pairs(f, to, from); }, plainly);
    } else {
        plainly();
    }
}

}  // namespace weft::detail::ir
