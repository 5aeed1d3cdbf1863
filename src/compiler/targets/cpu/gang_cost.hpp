// Decides whether a kernel runs faster in gangs, or a thread at a time.
#pragma once

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

/// `kernel` is from `bind_cpu_facts`.
bool suits_gangs(ir::Kernel kernel);

}  // namespace weft::detail::codegen
