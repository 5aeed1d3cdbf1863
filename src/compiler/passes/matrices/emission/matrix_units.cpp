#include "compiler/passes/matrices/emission/matrix_units.hpp"

#include <weft/detail/arithmetic.hpp>

namespace weft::detail::ir {
namespace {

unsigned elements_in_word(const MatrixAttributes& type) {
    return divide_up(4U, size_of(type.element));
}

}  // namespace

// Tile memory is written in whole words, so lanes that share one first pool their parts.
void write_factor(const FragmentBuilder& f, const Fragment& from, const StagedFactor& to,
                  unsigned first) {
    Builder& b = f.b;
    const unsigned width = elements_in_word(from.type);
    const unsigned own = std::min(f.axis(1).run, width);
    const unsigned skipped = first / f.axis(1).period() * f.axis(1).block;
    f.for_slots(to.stored, own, [&](const Place& slot) {
        const Place position = f.position(to.stored, slot);
        Value word = f.get_run(from, {slot[0], b.op_with(Op::add, slot[1], skipped)}, own);
        const unsigned bytes = size_of(b.type(word));
        const auto write = [&] { b.store(bytes, to.address_of(b, position, bytes), word); };
        if (own == width) {
            write();
            return;
        }
        const Value place = b.op_with(Op::urem, position[1], width);
        word = b.op(Op::shl, word, b.op_with(Op::mul, place, 32 / width));
        for (unsigned lanes = 1; lanes * own < width; lanes *= 2) {
            word = b.op(Op::bit_or, word, f.shuffle_xor(word, lanes << f.axis(1).lane_shift));
        }
        b.when(b.op_with(Op::eq, place, 0), write);
    });
}

UnitProduct::UnitProduct(FragmentBuilder& f, const Fragment& result, std::array<Factor, 2> factors,
                         std::optional<unsigned> kept_at)
    : sums(result), a(factors[0]), b{}, kept(kept_at) {
    std::vector<Factor*> moved;
    unsigned bytes = 0;
    for (Factor& factor : factors) {
        const auto* slots = std::get_if<Fragment>(&factor);
        if (slots != nullptr &&
            (&factor == &factors[1] || (!kept && !f.plan.feeds_from_slots(slots->type)))) {
            moved.push_back(&factor);
            bytes += f.plan.shape_for_units(slots->type).bytes();
        }
    }
    if (!moved.empty()) {
        const std::uint32_t root = f.factor_memory(bytes);
        f.barrier();
        for (unsigned offset = 0; Factor* const factor : moved) {
            const Fragment from = std::get<Fragment>(*factor);
            const StagedFactor to{f.plan.shape_for_units(from.type), root, f.b.u32(offset)};
            write_factor(f, from, to, 0);
            *factor = to;
            offset += to.bytes();
        }
        f.publish_factors();
    }
    a = factors[0];
    b = std::get<StagedFactor>(factors[1]);
    depth = b.stored.side(b.is_transposed ? 1 : 0);
}

}  // namespace weft::detail::ir
