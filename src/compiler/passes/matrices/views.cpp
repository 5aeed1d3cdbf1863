#include "compiler/passes/matrices/views.hpp"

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
    const unsigned width = can_widen ? std::min(f.axis(1).run, 8 / size) : 1;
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

}  // namespace

ViewWindow::ViewWindow(Builder& builder, const Kernel& kernel, const Instruction& access,
                       const std::function<Value(Value)>& emit)
    : root(access.root),
      type(attributes_of(access)),
      b_(&builder),
      origin_(emit(access.operands[0])) {
    for (unsigned axis = 0; axis < 2; ++axis) {
        const auto [stride, extent, corner, unused] =
            kernel.code[access.operands[1 + axis]].operands;
        axes_.at(axis) = {emit(stride), emit(extent), emit(corner)};
    }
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

Value ViewWindow::offset_of(const Place& position, bool dense) const {
    // The corner's part comes first, since all of a thread's elements share it.
    const auto distance = [&](Value row, Value column) {
        const Value down = b_->op(Op::mul, row, axes_[0].stride);
        const Value across = dense ? column : b_->op(Op::mul, column, axes_[1].stride);
        return b_->op_with(Op::mul, b_->op(Op::add, down, across), size_of(type.element));
    };
    const Value corner = b_->op(Op::add, origin_, distance(axes_[0].corner, axes_[1].corner));
    const Value row = b_->resize(position[0], Type::u64);
    return b_->op(Op::add, corner, distance(row, b_->resize(position[1], Type::u64)));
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
            const Value run = b.load(integer_for(width * size), width * size, address);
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
        Value run = b.constant(integer_for(width * size), 0);
        for (unsigned i = 0; i < width; ++i) {
            const Value bits =
                b.resize(f.get(from, {slot[0], b.op_with(Op::add, slot[1], i)}), b.type(run));
            run = b.op(Op::bit_or, run, b.op_with(Op::shl, bits, std::uint64_t{8} * i * size));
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
    // Other threads may read these elements before the store, or after it.
    f.barrier();
    f.in_one_holder(to.type, [&] { for_accesses(f, to, whole, single); });
    f.barrier();
}

}  // namespace weft::detail::ir
