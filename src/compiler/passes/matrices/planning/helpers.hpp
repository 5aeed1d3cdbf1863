// Warp specialisation. On Hopper a tile gets further threads, its helpers, which start the copy
// engine's work while the tile's own threads multiply. They run a slice of the kernel: just what it
// takes to know which loads happen, and with which corners. See Weiser, "Program Slicing" (1981),
// and Bauer, Cook and Khailany, "CudaDMA" (2011).
#pragma once

#include <set>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

/// For each instruction, whether it belongs to the slice for these loads.
std::vector<bool> slice_for(const Kernel& kernel, const std::set<Value>& loads);

/// Whether helpers can run a load's slice, and are sure to take the same way through it as the
/// tile's own threads. If they didn't, one side would wait for the other for ever.
bool helpers_can_follow(const Kernel& kernel, Value load, bool is_guarded);

}  // namespace weft::detail::ir
