// Prints the code that one gang runs: SPMD on SIMD, as in Pharr and Mark, "ispc: A SPMD Compiler
// for High-Performance CPU Programming", 2012. A branch on which lanes may differ becomes a mask,
// and a block is skipped if no lane is left for it. With one lane, this is plain scalar code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/targets/cpu/gang_values.hpp"

namespace weft::detail::codegen {

/// The faults of all a source's kernels, each as the initialiser of a `CpuMessage`.
using MessageTable = std::vector<std::string>;

struct GangCode {
    Listing listing;
    /// The lean copy of runs.hpp, if there is one. It tests whether `length` threads from `x` on
    /// can take it. If so it runs them, advances `x`, and breaks.
    std::optional<Listing> run;
    /// Declarations of what the whole launch reads from its values, to stand ahead of the loops.
    std::vector<std::string> invariants;
    /// For each barrier, the message for a tile that disagrees about it. They count from 1.
    std::vector<std::uint32_t> barriers;
};

/// The name of the pointer to a root's first byte.
std::string pointer_name(const ir::Kernel& kernel, std::uint32_t root);

/// `kernel` is from `split_functions`, or is a routine; then `routines` is null. The code uses the
/// names that print_entry.cpp declares around it.
GangCode print_gang(const ir::Kernel& kernel, unsigned lanes, MessageTable& messages,
                    RoutineSet* routines);

}  // namespace weft::detail::codegen
