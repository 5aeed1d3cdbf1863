// How the cpu device's code spells each pure operation. include/weft/detail/cpu/ overloads the
// functions that it names, so one spelling serves numbers and vectors.
#pragma once

#include <string>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

/// Such as `f32`, or `f32s` for a gang's.
std::string type_name(ir::Type type, bool is_vector);

std::string spell_constant(ir::Type type, std::uint64_t bits);

/// The routine of the maths library that stands for an instruction, or an empty string.
std::string routine_for(const ir::Instruction& in);

/// Whether an instruction can be spelled on vectors, other than by a routine.
bool has_vector_form(const ir::Kernel& kernel, const ir::Instruction& in);

/// An expression in which `{0}` to `{2}` stand for the operands. `has_vector_count` says that the
/// count of a shift is a vector.
std::string spell(const ir::Kernel& kernel, const ir::Instruction& in, bool is_vector,
                  bool has_vector_count);

constexpr bool is_shift(ir::Op op) {
    return op == ir::Op::shl || op == ir::Op::lshr || op == ir::Op::ashr;
}

}  // namespace weft::detail::codegen
