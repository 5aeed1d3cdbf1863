// Which thread holds which element. A tile's threads form a grid, and all of a kernel's matrices
// are dealt over it in the same way, so element-wise work never moves data between threads.
#pragma once

#include <array>
#include <bit>

#include "compiler/ir/builder.hpp"
#include "compiler/passes/matrix_target.hpp"

namespace weft::detail::ir {

/// How the rows, or the columns, are dealt out. Each of the `lanes` takes `run` neighbours in turn,
/// until it has `block` of them. Then the next of the `groups` does the same. All are powers of
/// two.
struct AxisLayout {
    unsigned run = 1;
    unsigned lanes = 1;
    unsigned block = run;
    unsigned groups = 1;
    /// Where the numbers of its lane and its group start, among the bits of a thread's index.
    unsigned lane_shift = 0;
    unsigned group_shift = 0;
    bool is_whole_tile = false;

    unsigned period() const { return block * lanes * groups; }
    /// The layout of one side, which has shorter runs if the side is no multiple of the period.
    /// That never happens on matrix units.
    AxisLayout fitted(unsigned side) const;
    unsigned slots(unsigned side) const { return side == 1 ? 1 : side / (lanes * groups); }

    /// How far a slot's row or column lies past that of the thread's first.
    unsigned distance(unsigned slot) const {
        return slot / block * period() + slot % block / run * run * lanes + slot % run;
    }

    /// In each step of a reduction, a thread's partner differs from it in one bit of its index.
    unsigned steps() const { return std::countr_zero(lanes * groups); }
    unsigned partner_bit(unsigned step) const;

    /// The first row or column of this thread's group, and of the thread itself.
    Value group_start(Builder& b) const;
    Value thread_start(Builder& b) const;
    /// The row or column that one of this thread's slots stands for.
    Value index(Builder& b, unsigned side, Value slot) const;
};

struct MatrixLayout {
    /// For multiply-adds: 16 threads across. Runs let a thread read several elements of tile memory
    /// at once.
    static MatrixLayout for_threads(unsigned threads, unsigned longest_run);
    /// For a grid of subgroups, each of which holds blocks of an instruction's `sides`.
    static MatrixLayout for_matrix_units(const std::array<LaneLayout, 2>& lanes,
                                         const std::array<unsigned, 2>& sides,
                                         const std::array<unsigned, 2>& subgroups);
    /// The same for the sums of `mma` and `wgmma`.
    static MatrixLayout for_tensor_cores(const std::array<unsigned, 2>& subgroups) {
        return for_matrix_units({{{1, 8, 2}, {2, 4, 0}}}, {16, 16}, subgroups);
    }

    unsigned threads() const { return 1U << (axes[0].steps() + axes[1].steps()); }

    /// How many 32-bit words a thread has of a matrix.
    unsigned words(const MatrixAttributes& type) const {
        return axes[0].slots(type.rows) * axes[1].slots(type.columns) *
               (type.element == MatrixElement::f64 ? 2 : 1);
    }

    std::array<AxisLayout, 2> axes;
};

}  // namespace weft::detail::ir
