// Runs LLVM's passes, named as `opt` names them.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace weft::detail::frontend {

void run_passes(llvm::Module& module, llvm::StringRef passes);
void run_passes(llvm::Function& function, llvm::StringRef passes);

/// Asks `loop-unroll-full` to unroll the function's loops, however long they are.
void unroll_all_loops(llvm::Function& function);

}  // namespace weft::detail::frontend
