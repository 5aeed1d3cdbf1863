// Decides which functions are not inlined. Inlining gives the fastest code, so a function is kept
// only if its author says `noinline`, or if its copies would make a kernel grow out of hand.
//
// Only the user's own functions are kept. A fault in a library's is reported at the user's line
// that called it, and only an inlined copy knows that line.
#pragma once

#include <llvm/IR/Module.h>
#include <vector>

#include "compiler/frontend/analysis/diagnostics.hpp"

namespace weft::detail::frontend {

/// Marks a function as one to inline, and remembers what its author asked for.
void inline_by_default(llvm::Function& function);

/// Takes that mark off the functions to keep. Returns whether there are any.
bool plan_inlining(llvm::Module& module, const std::vector<llvm::Function*>& entries,
                   const SourceFiles& sources);

/// Whether the plan keeps a function for some kernel, and whether it does for `entry`.
bool is_kept(const llvm::Function& function);
bool is_kept_for(const llvm::Function& function, const llvm::Function& entry);

}  // namespace weft::detail::frontend
