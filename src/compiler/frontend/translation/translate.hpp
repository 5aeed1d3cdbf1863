// Translates an optimised LLVM function to the portable IR.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/transforms/constant_globals.hpp"
#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

/// Fills in the code of `kernel`, whose parameters are known, with the outlined functions that it
/// calls. Throws `Refusal`.
void translate(llvm::Function& function, ir::Kernel& kernel, ConstantGlobals& globals,
               const SourceFiles& sources);

}  // namespace weft::detail::frontend
