// Separates the kernels from the host's code that clang compiled with them, by internalising
// everything else, deleting what they don't reach, and inlining most of the rest.
#pragma once

#include <llvm/IR/Module.h>
#include <vector>

#include "compiler/frontend/analysis/diagnostics.hpp"

namespace weft::detail::frontend {

/// Reduces `module` to `entries` and what they reach, without the attributes that tie it to the
/// host's processor. `sources` is null for Weft's own library, which gets no markers for divisions
/// by zero, and keeps no function from being inlined.
void extract_kernels(llvm::Module& module, const std::vector<llvm::Function*>& entries,
                     const SourceFiles* sources);

}  // namespace weft::detail::frontend
