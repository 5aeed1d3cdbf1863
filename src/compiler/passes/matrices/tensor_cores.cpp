#include "compiler/passes/matrices/tensor_cores.hpp"

#include <vector>

#include "compiler/passes/common/bytes.hpp"

namespace weft::detail::ir {
namespace {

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
            f.b.store(4, to.address_of(f.b, f.position(from.type, slot), 4), pair);
        });
        *factor = to;
        offset += factor_bytes(from.type);
    }
    publish_factors(f);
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
    Place place{b.op(Op::add, start, half(axis)), half(1 - axis)};
    std::array further{block * f.axis(axis).period(), k};
    if (staged.has_inner_rows(axis)) {
        std::swap(place[0], place[1]);
        std::swap(further[0], further[1]);
    }
    // Further rows and whole panels leave the swizzle as it is, so they are added last.
    const unsigned panel = staged.pitch() / 2;
    place = {b.op(Op::add, place[0], b.op_with(Op::bit_and, self, 7)),
             b.op_with(Op::add, place[1], further[1] % panel)};
    const unsigned distance =
        further[0] * staged.pitch() + further[1] / panel * staged.panel_bytes();
    return b.emit(
        {.op = Op::load_fragments,
         .type = Type::u32x4,
         .root = staged.root,
         .operands = operands_of(b.op_with(Op::add, staged.offset_of(b, place), distance)),
         .immediate = staged.has_inner_rows(axis) ? 1U : 0U});
}

void multiply_by_mma(const FragmentBuilder& f, const Fragment& sums, const Factor& a,
                     const StagedFactor& b, unsigned depth) {
    const Op mma = b.stored.element == MatrixElement::f16 ? Op::mma_f16 : Op::mma_bf16;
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
                quad = f.b.emit({.op = mma,
                                 .type = Type::u32x4,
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

/// How `wgmma` finds a part of factor `axis`: from `outer` on along that axis of the sums, and from
/// the inner index `k`. Both are multiples of 16, and where `outer` counts columns, of a panel's.
Value describe(Builder& b, const StagedFactor& factor, unsigned axis, Value outer, unsigned k) {
    const unsigned pitch = factor.pitch();
    const unsigned panel = pitch / 2;
    const bool has_inner_rows = factor.has_inner_rows(axis);
    const unsigned outer_bytes = has_inner_rows ? factor.panel_bytes() / panel : pitch;
    const unsigned k_bytes =
        has_inner_rows ? k * pitch : k / panel * factor.panel_bytes() + k % panel * 2;
    Value start = b.emit({.op = Op::shared_address, .type = Type::u32, .root = factor.root});
    start =
        b.op(Op::add, b.op(Op::add, start, factor.start), b.op_with(Op::mul, outer, outer_bytes));
    // The fields count 16 bytes. They are the start, the step to the next panel, that to the next
    // eight rows, and the swizzle, which is 1 for the widest.
    const Value place = b.op_with(Op::lshr, b.op_with(Op::bit_and, start, low_bits(18)), 4);
    const Value low = b.op_with(Op::add, place, k_bytes / 16 + (factor.panel_bytes() / 16 << 16));
    const unsigned swizzle = 8 - std::countr_zero(pitch);
    return join_halves(b, low, b.u32(8 * pitch / 16 | swizzle << 30));
}

void multiply_by_wgmma(const FragmentBuilder& f, const Fragment& sums, const Factor& a,
                       const StagedFactor& b, unsigned depth,
                       const std::function<void()>& meanwhile) {
    const auto* const staged_a = std::get_if<StagedFactor>(&a);
    // The shuffle tells the compiler that a subgroup's threads agree, so that a descriptor can stay
    // in their common registers.
    const Value own_rows = f.b.op_with(Op::bit_and, f.axis(0).group_start(f.b), 64);
    const Value first_row = f.b.emit(
        {.op = Op::shuffle, .type = Type::u32, .operands = operands_of(own_rows, f.b.u32(0))});
    std::vector<Instruction> products;
    for (unsigned k = 0; k < depth; k += 16) {
        const Value second = describe(f.b, b, 1, f.b.u32(0), k);
        for (unsigned block = 0; block < f.slots(sums.type, 0) / 2; ++block) {
            const Value row =
                f.b.op_with(Op::add, first_row, std::uint64_t{block} * f.axis(0).period());
            const Value first = staged_a != nullptr ? describe(f.b, *staged_a, 0, row, k)
                                                    : load_block(f, a, 0, block, k);
            const WgmmaForm form{
                sums.type.columns,
                static_cast<std::uint16_t>(2 * block * f.slots(sums.type, 1)),
                b.stored.element,
                {staged_a != nullptr && staged_a->has_inner_rows(0), b.has_inner_rows(1)}};
            products.push_back({.op = Op::wgmma,
                                .root = sums.root,
                                .operands = operands_of(first, second),
                                .immediate = std::bit_cast<std::uint64_t>(form)});
        }
    }
    f.b.emit({.op = Op::begin_wgmma, .root = sums.root});
    for (const Instruction& product : products) {
        f.b.emit(product);
    }
    f.b.emit({.op = Op::commit_wgmma, .root = sums.root});
    meanwhile();
    f.b.emit({.op = Op::finish_wgmma, .root = sums.root});
}

}  // namespace

void multiply_on_tensor_cores(FragmentBuilder& f, const Fragment& sums, Factor a, Factor b,
                              const std::function<void()>& meanwhile) {
    stage_from_slots(f, a, b);
    const auto& second = std::get<StagedFactor>(b);
    const unsigned depth = second.stored.side(second.is_transposed ? 1 : 0);
    if (f.plan.uses_wgmma) {
        multiply_by_wgmma(f, sums, a, second, depth, meanwhile);
    } else {
        meanwhile();
        multiply_by_mma(f, sums, a, second, depth);
    }
}

}  // namespace weft::detail::ir
