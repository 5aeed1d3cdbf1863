#pragma once

#include <vector>

#include <weft/detail/function_ref.hpp>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

/// Marks the effects that are wanted, and what they depend on: their operands, the blocks around
/// them, the breaks of those that are loops, and the assignments to the variables that they read.
/// An effect in a function counts only if the function is needed.
std::vector<bool> find_live(const Kernel& kernel, FunctionRef<bool(Value)> is_wanted);

/// Drops what has no effect: unused values and variables, and empty branches.
void remove_dead_code(Kernel& kernel);

}  // namespace weft::detail::ir
