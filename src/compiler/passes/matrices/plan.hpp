// The choices that `lower_matrices` makes for a whole kernel, before it emits any code.
#pragma once

#include <map>
#include <set>

#include <weft/detail/arithmetic.hpp>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/device_program.hpp"
#include "compiler/passes/matrices/layout.hpp"

namespace weft::detail::ir {

/// Where a factor starts in tile memory, so that its swizzle starts afresh.
inline constexpr unsigned factor_alignment = 1024;

inline unsigned factor_bytes(const MatrixAttributes& type) {
    return round_up(2U * type.rows * type.columns, factor_alignment);
}

struct MatrixPlan {
    /// The plan for a tile of at most `max_threads`, with this much tile memory to spare.
    MatrixPlan(const Kernel& kernel, MatrixMethod method, unsigned max_threads, std::size_t memory);

    /// Whether a product's first factor goes from a thread's slots straight to the tensor cores.
    bool feeds_from_slots(Value factor) const {
        return !staged.contains(factor) && layout.axes[1].groups == 1;
    }

    MatrixTypes types;
    MatrixLayout layout;
    /// The products that run on tensor cores.
    std::set<Value> on_tensor_cores;
    /// Whether those are `wgmma`, for which each four subgroups hold 64 whole rows of the sums.
    bool uses_wgmma = false;
    /// The loads that only those products read, and the transposes in between. Such a matrix goes
    /// from its buffer to tile memory, and never to a thread's slots.
    std::set<Value> staged;
    /// For a loop, the staged loads that it starts some iterations ahead.
    std::map<Value, std::vector<Value>> prefetched;
    /// How many iterations' worth of those loads tile memory holds.
    unsigned stages = 1;
    /// Whether to hold a thread to the registers that let two tiles share a compute unit.
    bool wants_two_tiles = false;
    /// The most tile memory that one exchange between threads may use.
    std::size_t exchange_bytes = 0;
    /// Whether the slots are few enough for registers, which takes unrolling the loops over them.
    bool in_registers = false;
};

}  // namespace weft::detail::ir
