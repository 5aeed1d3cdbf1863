// Translates the LLVM instructions that only compute: arithmetic, comparisons, casts, aggregates.
#pragma once

#include "frontend/memory.hpp"
#include "frontend/values.hpp"

namespace weft::detail::frontend {

Parts translate_operation(Values& values, Memory& memory, const llvm::Instruction& instruction);

}  // namespace weft::detail::frontend
