#pragma once

#include <weft/detail/cpu/entry.hpp>

namespace weft::detail {

/// The widest that the processor has and `WEFT_CPU_INSTRUCTIONS` allows. Throws `InvalidArgument`
/// if that names none.
InstructionSet host_instruction_set();

}  // namespace weft::detail
