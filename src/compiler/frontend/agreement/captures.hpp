// A launch gathers a kernel's captures from objects that the host compiler has laid out. Compilers
// order a lambda's captures as they please, and don't even agree on which there are. So each
// member that the kernel uses is found by its name in the host compiler's debug information.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <string>
#include <vector>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/types/type_layout.hpp"
#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

/// Which launch a kernel is for.
struct KernelOrigin {
    /// That of its `LaunchTypes`. It is empty for a kernel's second translation.
    std::string symbol;
    CallFrame launch;
};

/// Turns the offsets of the kernels' captures from clang's into the host compiler's. `by_host` is
/// called only if C's rule doesn't fix them all. Returns a disagreement for each kernel in doubt.
std::vector<Disagreement> locate_captures(ir::Module& kernels,
                                          const std::vector<KernelOrigin>& origins,
                                          const SharedTypes& by_clang,
                                          llvm::function_ref<const SharedTypes&()> by_host);

}  // namespace weft::detail::frontend
