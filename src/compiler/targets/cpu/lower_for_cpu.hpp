// The passes that fit a portable kernel to the cpu device. They run at build time, so unlike the
// JIT's they know nothing about a launch.
#pragma once

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

/// Folds in what holds for every launch on the cpu device, such as that a subgroup is one thread.
void bind_cpu_facts(ir::Kernel& kernel);

/// Leaves out the faults that only a guarded launch raises.
void drop_guards(ir::Kernel& kernel);

/// Gives each thread of a gang of `lanes` its own place in the roots that were private to it: the
/// buffers that are bound per element, and the locals.
void place_in_gang(ir::Kernel& kernel, unsigned lanes);

}  // namespace weft::detail::codegen
