// Decides which guards a kernel keeps. Each is proved needless outright, or given what the host
// tests at the launch, or given a test ahead of its loop; or else it stays.
#pragma once

#include <map>
#include <vector>

#include "compiler/passes/guards/access_run.hpp"
#include "compiler/passes/guards/prover.hpp"

namespace weft::detail::ir {

struct GuardPolicy {
    /// Whether a fault ends the launch at once. If not, the thread goes on.
    bool faults_stop = false;
    /// Whether an innermost loop may get a second copy, without the guards that a test can hoist.
    bool versions_loops = false;
    /// Whether the user's code is guarded.
    bool guards_user = true;
    /// Whether Weft's own is, where it is mixed with the user's.
    bool guards_weft = false;
    /// The first instruction that may run after a fault which is not a guard's. All code from there
    /// on is guarded, whatever the members above say.
    std::size_t first_past_own_fault = SIZE_MAX;
};

struct GuardPlan {
    /// For each instruction, the stage from which it needs no care. An access is then in bounds, a
    /// divisor is not 0, an `if_` around a mistake is not taken, a `no_signed_wrap` is true, and a
    /// loop needs no limit on its iterations after a fault.
    std::vector<Stage> stages;
    std::vector<AccessRun> runs;
    /// For each loop that has two copies, what chooses the one without guards of `Stage::loop`.
    std::map<Value, std::vector<Condition>> loop_tests;
    std::vector<Condition> assumptions;
    /// The first instruction that may run after an index has passed a `View`'s extent.
    std::size_t first_past_view = SIZE_MAX;
};

/// Whether `code[index]` is an `if_` that only raises a mistake.
bool tests_for_mistake(const AnalyzedKernel& code, Value index);

/// The first instruction that may run after `code[index]`: that one, or a loop around it. Where
/// there are functions, the code's order is not that in which it runs, so any may.
Value first_to_follow(const AnalyzedKernel& code, Value index);

GuardPlan plan_guards(const AnalyzedKernel& code, const Kernel& portable,
                      const GuardPolicy& policy);

}  // namespace weft::detail::ir
