// Plans index-set splitting. Where a kernel has no loop, testing its guesses in each gang costs as
// much as its work. But most of them, such as those of a stencil's border and of its guards, hold
// for nearly a whole row. So they are tested once for a run of many gangs, which then takes a lean
// copy of the code, with no such tests and no masks for them.
#pragma once

#include <vector>

#include "compiler/targets/cpu/shapes.hpp"

namespace weft::detail::codegen {

/// Each list has an entry for each instruction.
struct RunPlan {
    /// The values that can be computed before the run starts.
    std::vector<bool> is_known_ahead;
    /// The guesses among them that are tested for the whole run.
    std::vector<bool> is_assumed;
};

/// Nothing if a lean copy would not be worth building.
std::optional<RunPlan> plan_runs(const ir::Kernel& kernel, const GangShapes& shapes);

/// Whether a load reads a fixed part of a value argument, and so may stand anywhere.
bool is_launch_invariant(const ir::Kernel& kernel, const ir::Instruction& load);

}  // namespace weft::detail::codegen
