// Emits a kernel with the guards that its plan keeps.
//
// On a GPU a thread that fails a guard raises a fault and goes on: its load gives some harmless
// value, and its store is dropped. It can't simply stop, since the rest of its tile may be waiting
// for it at a barrier.
#pragma once

#include "compiler/passes/guards/guard_plan.hpp"

namespace weft::detail::ir {

/// `is_narrow` says that no root has more than 2^31 elements.
Kernel insert_guards(const AnalyzedKernel& code, const Kernel& portable, const GuardPlan& plan,
                     bool faults_stop, bool is_narrow);

}  // namespace weft::detail::ir
