#include "compiler/passes/matrices/planning/layout.hpp"

#include <algorithm>

namespace weft::detail::ir {
namespace {

Value bit_field(Builder& b, unsigned shift, unsigned count) {
    return b.op_with(Op::bit_and, b.op_with(Op::lshr, b.builtin(Builtin::local_index), shift),
                     count - 1);
}

}  // namespace

AxisLayout AxisLayout::fitted(unsigned side) const {
    AxisLayout layout = *this;
    while (side != 1 && side % layout.period() != 0) {
        layout.block /= 2;
    }
    layout.run = std::min(run, layout.block);
    return layout;
}

unsigned AxisLayout::partner_bit(unsigned step) const {
    const unsigned lane_bits = std::countr_zero(lanes);
    return step < lane_bits ? lane_shift + step : group_shift + step - lane_bits;
}

Value AxisLayout::group_start(Builder& b) const {
    return b.op_with(Op::mul, bit_field(b, group_shift, groups), std::uint64_t{block} * lanes);
}

Value AxisLayout::thread_start(Builder& b) const {
    // Where the lanes are the whole tile, a mask would only hide from the cpu device that they are
    // neighbours.
    const Value lane =
        is_whole_tile ? b.builtin(Builtin::local_index) : bit_field(b, lane_shift, lanes);
    const Value in_group = b.op_with(Op::mul, lane, run);
    return b.op(Op::add, in_group, group_start(b));
}

Value AxisLayout::index(Builder& b, unsigned side, Value slot) const {
    if (side == 1) {
        return b.u32(0);
    }
    const auto digit = [&](unsigned unit, unsigned count, unsigned weight) {
        const Value units = b.op_with(Op::udiv, slot, unit);
        return b.op_with(Op::mul, count == 0 ? units : b.op_with(Op::urem, units, count), weight);
    };
    Value own = digit(block, 0, period());
    own = b.op(Op::add, own, digit(run, block / run, run * lanes));
    own = b.op(Op::add, own, digit(1, run, 1));
    return b.op(Op::add, thread_start(b), own);
}

MatrixLayout MatrixLayout::for_threads(unsigned threads, unsigned longest_run) {
    const auto axis = [&](unsigned lanes, unsigned shift) {
        return AxisLayout{.run = longest_run,
                          .lanes = lanes,
                          .lane_shift = shift,
                          .is_whole_tile = lanes == threads};
    };
    return {{axis(threads / 16, 4), axis(16, 0)}};
}

MatrixLayout MatrixLayout::for_matrix_units(const std::array<LaneLayout, 2>& lanes,
                                            const std::array<unsigned, 2>& sides,
                                            const std::array<unsigned, 2>& subgroups) {
    MatrixLayout layout;
    unsigned group_shift = std::countr_zero(lanes[0].lanes * lanes[1].lanes);
    for (const unsigned axis : {1, 0}) {
        layout.axes.at(axis) = {.run = lanes.at(axis).run,
                                .lanes = lanes.at(axis).lanes,
                                .block = sides.at(axis) / lanes.at(axis).lanes,
                                .groups = subgroups.at(axis),
                                .lane_shift = lanes.at(axis).shift,
                                .group_shift = group_shift};
        group_shift += std::countr_zero(subgroups.at(axis));
    }
    return layout;
}

}  // namespace weft::detail::ir
