// Decides whether a kernel runs faster in gangs, or a thread at a time.
#pragma once

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

/// Lanes run in step, so one that waited for another would wait for ever. Text is printed in order.
bool needs_own_pace(const ir::Kernel& kernel);

/// `kernel` is from `bind_cpu_facts`.
bool suits_gangs(ir::Kernel kernel);

}  // namespace weft::detail::codegen
