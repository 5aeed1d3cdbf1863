// Which thread holds which element. A tile's threads form a grid, and all of a kernel's matrices
// are dealt over it in the same way, so element-wise work never moves data between threads.
#pragma once

#include <array>
#include <bit>

#include "compiler/ir/builder.hpp"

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

    /// Every side but 1 is a multiple of this.
    unsigned period() const { return block * lanes * groups; }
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
    /// For multiply-adds: 16 threads across. `common` has a divisor of all sides but 1, for each
    /// axis. Runs let a thread read several elements of tile memory at once.
    static MatrixLayout for_threads(unsigned threads, const std::array<unsigned, 2>& common,
                                    unsigned longest_run);
    /// The layout of the sums of `mma`, for a grid of subgroups of 32 threads.
    static MatrixLayout for_tensor_cores(const std::array<unsigned, 2>& subgroups);

    unsigned threads() const { return 1U << (axes[0].steps() + axes[1].steps()); }

    std::array<AxisLayout, 2> axes;
};

}  // namespace weft::detail::ir
