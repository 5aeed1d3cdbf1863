#include "compiler/passes/matrices/tensor_cores.hpp"

#include <vector>

#include "compiler/passes/common/bytes.hpp"

namespace weft::detail::ir {
namespace {

constexpr unsigned chunk_elements = wide_bytes / 2;

Value offset_in(Builder& b, const StagedFactor& factor, const Place& position) {
    const Value row = b.op_with(Op::mul, position[0], factor_pitch(factor.stored));
    const Value within = b.op(Op::add, row, b.op_with(Op::mul, position[1], 2));
    return b.op(Op::add, factor.offset, within);
}

Address address_in(Builder& b, const StagedFactor& factor, const Place& position,
                   unsigned alignment) {
    return {factor.root, b.resize(offset_in(b, factor, position), Type::u64), alignment};
}

/// Deals out a matrix's chunks of 16 bytes, and calls `body` with the start of each of this
/// thread's.
void for_chunks(const FragmentBuilder& f, const MatrixAttributes& type,
                const std::function<void(const Place&)>& body) {
    Builder& b = f.b;
    const unsigned threads = f.plan.layout.threads();
    const unsigned per_row = type.columns / chunk_elements;
    const unsigned count = type.rows * per_row;
    const Value self = b.builtin(Builtin::local_index);
    for (unsigned first = 0; first < count; first += threads) {
        const auto visit = [&] {
            // Whole rows are added last, so that a thread's chunks lie at fixed distances.
            const Value n = b.op_with(Op::add, self, first % per_row);
            const Value row = b.op_with(Op::add, b.op_with(Op::udiv, n, per_row), first / per_row);
            body({row, b.op_with(Op::mul, b.op_with(Op::urem, n, per_row), chunk_elements)});
        };
        first + threads <= count ? visit() : b.when(b.op_with(Op::ult, self, count - first), visit);
    }
}

/// Two neighbouring slots of a row, in one word.
Value pair_at(const FragmentBuilder& f, const Fragment& from, const Place& slot) {
    const Value high = f.get(from, {slot[0], f.b.op_with(Op::add, slot[1], 1)});
    const Value shifted = f.b.op_with(Op::shl, high, 16);
    return f.b.op(Op::bit_or, shifted, f.get(from, slot));
}

Value pack(Builder& b, const std::array<Value, 4>& words) {
    return b.emit({.op = Op::pack, .type = Type::u32x4, .operands = words});
}

/// Moves the factors that can't stay in slots to tile memory.
void stage_from_slots(FragmentBuilder& f, Factor& a, Factor& b) {
    std::vector<Factor*> moved;
    unsigned bytes = 0;
    for (Factor* factor : {&a, &b}) {
        const auto* slots = std::get_if<Fragment>(factor);
        if (slots != nullptr && (factor == &b || f.axis(1).groups != 1)) {
            moved.push_back(factor);
            bytes += factor_bytes(slots->type);
        }
    }
    if (moved.empty()) {
        return;
    }
    const std::uint32_t root = f.exchange_memory(2, bytes);
    f.barrier();
    for (unsigned offset = 0; Factor * factor : moved) {
        const Fragment from = std::get<Fragment>(*factor);
        const StagedFactor to{root, f.b.u32(offset), from.type};
        f.for_slots(from.type, 2, [&](const Place& slot) {
            const Value pair = pair_at(f, from, slot);
            f.b.store(4, address_in(f.b, to, f.position(from.type, slot), 4), pair);
        });
        *factor = to;
        offset += factor_bytes(from.type);
    }
    f.barrier();
}

/// A 16 x 16 block of factor `axis`, as `mma` takes it. `block` counts the subgroup's own blocks
/// along that axis of the sums, and `k` is the block's first inner index.
Value load_block(const FragmentBuilder& f, const Factor& factor, unsigned axis, unsigned block,
                 unsigned k) {
    Builder& b = f.b;
    if (const auto* slots = std::get_if<Fragment>(&factor)) {
        std::array<Value, 4> words{};
        for (unsigned i = 0; i < 4; ++i) {
            words.at(i) = pair_at(f, *slots, {b.u32(2 * block + i % 2), b.u32(k / 4 + i / 2 * 2)});
        }
        return pack(b, words);
    }
    // Each eight lanes give the addresses of one quarter of the block.
    const auto& staged = std::get<StagedFactor>(factor);
    const Value self = b.builtin(Builtin::local_index);
    const auto half = [&](unsigned bit) {
        return b.op_with(Op::bit_and, b.op_with(Op::lshr, self, bit), 8);
    };
    const Value start = f.axis(axis).group_start(b);
    const Value outer = b.op(Op::add, start, half(axis));
    const Value inner = half(1 - axis);
    const bool has_inner_rows = (axis == 1) != staged.is_transposed;
    const Value row =
        b.op(Op::add, has_inner_rows ? inner : outer, b.op_with(Op::bit_and, self, 7));
    const Value first = offset_in(b, staged, {row, has_inner_rows ? outer : inner});
    const unsigned further = block * f.axis(axis).period();
    const unsigned pitch = factor_pitch(staged.stored);
    const unsigned distance = has_inner_rows ? k * pitch + 2 * further : further * pitch + 2 * k;
    return b.emit({.op = Op::load_fragments,
                   .type = Type::u32x4,
                   .root = staged.root,
                   .operands = operands_of(b.op_with(Op::add, first, distance)),
                   .immediate = has_inner_rows ? 1U : 0U});
}

}  // namespace

void start_copy(const FragmentBuilder& f, const ViewWindow& from, const StagedFactor& to) {
    Builder& b = f.b;
    const auto copy_chunks = [&](bool is_whole) {
        const Value buffer = b.emit({.op = Op::address, .type = Type::u64, .root = from.root});
        for_chunks(f, from.type, [&](const Place& position) {
            Value bytes = b.u32(wide_bytes);
            if (!is_whole) {
                const Value left =
                    b.op_with(Op::umin, from.lines_from(1, position[1]), chunk_elements);
                bytes = b.op_with(Op::mul, b.resize(left, Type::u32), 2);
                bytes = b.op(Op::mul, bytes, b.resize(from.has_line(0, position[0]), Type::u32));
            }
            const Value source = b.op(Op::add, buffer, from.offset_of(position, true));
            b.emit({.op = Op::copy_async,
                    .root = to.root,
                    .operands = operands_of(offset_in(b, to, position), source, bytes)});
        });
    };
    const auto copy_elements = [&] {
        const unsigned columns = from.type.columns;
        f.count_to(from.type.rows * columns, f.plan.layout.threads(), Unroll::never,
                   [&](Value first) {
                       const Value n = b.op(Op::add, first, b.builtin(Builtin::local_index));
                       const Place position{b.op_with(Op::udiv, n, columns),
                                            b.op_with(Op::urem, n, columns)};
                       const Value bits = from.read(position);
                       b.store(2, address_in(b, to, position, 2), bits);
                   });
    };
    b.branch(
        from.has_dense_rows(wide_bytes),
        [&] { b.branch(from.is_whole(), [&] { copy_chunks(true); }, [&] { copy_chunks(false); }); },
        copy_elements);
}

void multiply_on_tensor_cores(FragmentBuilder& f, const Fragment& sums, Factor a, Factor b) {
    stage_from_slots(f, a, b);
    const auto& second = std::get<StagedFactor>(b);
    const unsigned depth = second.stored.side(second.is_transposed ? 1 : 0);
    const unsigned rows = f.slots(sums.type, 0) / 2;
    const unsigned columns = f.slots(sums.type, 1) / 2;

    // Each `mma` adds to 2 x 2 of a thread's slots.
    std::vector<Value> quads(std::size_t{rows} * columns);
    const auto slot_of = [&](unsigned quad, unsigned i) {
        return Place{f.b.u32(quad / columns * 2 + i / 2), f.b.u32(quad % columns * 2 + i % 2)};
    };
    for (unsigned quad = 0; quad < quads.size(); ++quad) {
        std::array<Value, 4> words{};
        for (unsigned i = 0; i < 4; ++i) {
            words.at(i) = f.get(sums, slot_of(quad, i));
        }
        quads[quad] = pack(f.b, words);
    }
    for (unsigned k = 0; k < depth; k += 16) {
        std::vector<Value> firsts(rows);
        for (unsigned row = 0; row < rows; ++row) {
            firsts[row] = load_block(f, a, 0, row, k);
        }
        for (unsigned column = 0; column < columns; column += 2) {
            const Value block = load_block(f, b, 1, column / 2, k);
            for (unsigned n = 0; n < 2 * rows; ++n) {
                Value& quad = quads[n / 2 * columns + column + n % 2];
                quad = f.b.emit({.op = Op::mma,
                                 .type = Type::u32x4,
                                 .mode = static_cast<std::uint8_t>(second.stored.element),
                                 .operands = operands_of(firsts[n / 2], block, quad),
                                 .immediate = n % 2});
            }
        }
    }
    for (unsigned quad = 0; quad < quads.size(); ++quad) {
        for (unsigned i = 0; i < 4; ++i) {
            const Value bits = take_bytes(f.b, quads[quad], 4 * i, 4);
            f.set(sums, slot_of(quad, i), bits);
        }
    }
}

}  // namespace weft::detail::ir
