// Separates the kernels from the host's code that clang compiled with them, by internalising
// everything else, deleting what they don't reach, and inlining the rest.
#pragma once

#include <llvm/IR/Module.h>
#include <vector>

namespace weft::detail::frontend {

/// Reduces `module` to `entries` and what they reach, without the attributes that tie it to the
/// host's processor. `instrument` adds the markers for divisions by zero.
void extract_kernels(llvm::Module& module, const std::vector<llvm::Function*>& entries,
                     bool instrument);

}  // namespace weft::detail::frontend
