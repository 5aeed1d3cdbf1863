// The translators among which translate.cpp shares out the instructions that are not memory
// accesses. Each has a source file of its own.
#pragma once

#include <optional>

#include "compiler/frontend/translation/memory.hpp"

namespace weft::detail::frontend {

/// For arithmetic, comparisons, casts and aggregates. It refuses any other instruction.
Parts translate_operation(ValueMapper& values, MemoryTranslator& memory,
                          const llvm::Instruction& instruction);

/// For LLVM's arithmetic intrinsics and C's maths functions; `nullopt` for any other call.
std::optional<Parts> translate_arithmetic_call(ValueMapper& values, const llvm::CallInst& call);

/// For Weft's intrinsics, faults and `printf`; `nullopt` for any other call.
std::optional<Parts> translate_device_call(ValueMapper& values, MemoryTranslator& memory,
                                           const llvm::CallInst& call);

/// `name` is what follows `weft_intrinsic_`.
std::optional<Parts> translate_matrix_call(ValueMapper& values, MemoryTranslator& memory,
                                           const llvm::CallInst& call, std::string_view name);

/// Gives the tile matrices of a translated kernel their type. It refuses any other use of them.
void type_matrices(ir::Kernel& kernel);

}  // namespace weft::detail::frontend
