// Keeps a kernel within its memory, and from dividing by zero. This file says what is guarded;
// guard_plan.hpp finds the guards that are needless, and insert_guards.hpp emits the rest.

#include <algorithm>

#include "compiler/passes/guards/insert_guards.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

/// Whether a thread of a tile may go on from here with its kernel's own checks defeated.
bool may_fault_by_itself(const Kernel& kernel, const Instruction& in) {
    const bool fails =
        in.op == Op::fault && kernel.messages[in.immediate].kind != MessageKind::mistake;
    return kernel.cooperative && (fails || (is_convergent(in.op) && in.mode == may_diverge));
}

/// False for most kernels that see only elements, which are then left exactly as they are.
bool may_need_guards(const Kernel& kernel, const Kernel& portable, const GuardPolicy& policy,
                     bool distrusts) {
    return distrusts || std::ranges::any_of(kernel.code, [&](const Instruction& in) {
               if (!policy.guards_user || kernel.locations[in.location].trusted) {
                   return false;
               }
               if (is_access(in.op)) {
                   const Parameter* parameter = portable.parameter_of(in.root);
                   const bool is_aligned =
                       kernel.code[in.operands[0]].immediate % in.alignment == 0 &&
                       (parameter == nullptr || !parameter->is_buffer() ||
                        in.alignment <= parameter->alignment);
                   return !is_aligned || !is_plainly_inside(kernel, in);
               }
               if (is_division(in.op)) {
                   return kernel.code[in.operands[1]].op != Op::constant ||
                          kernel.code[in.operands[1]].immediate == 0;
               }
               return in.op == Op::fault &&
                      kernel.messages[in.immediate].kind == MessageKind::mistake;
           });
}

}  // namespace

bool has_guards(const Kernel& kernel, const Specialization& facts) {
    return facts.checked || (kernel.guarded && !facts.unchecked);
}

std::shared_ptr<const Assumptions> guard_accesses(Kernel& kernel, const Kernel& portable,
                                                  const Specialization& facts) {
    GuardPolicy policy{.versions_loops = !facts.checked,
                       .guards_user = has_guards(kernel, facts),
                       .guards_weft = facts.checked};
    const auto faults = [&](const Instruction& in) { return may_fault_by_itself(kernel, in); };
    if (!may_need_guards(kernel, portable, policy,
                         facts.checked || std::ranges::any_of(kernel.code, faults))) {
        return nullptr;
    }
    const AnalyzedKernel code(kernel, &facts);
    const auto fault = std::ranges::find_if(code.kernel.code, faults);
    if (fault != code.kernel.code.end()) {
        policy.first_past_own_fault =
            first_to_follow(code, static_cast<Value>(fault - code.kernel.code.begin()));
    }
    const GuardPlan plan = plan_guards(code, portable, policy);
    kernel = insert_guards(code, portable, plan, false, !facts.large);
    remove_dead_code(kernel);
    return plan.assumptions.empty()
               ? nullptr
               : std::make_shared<const Assumptions>(code.kernel, plan.assumptions);
}

void guard_until_fault(Kernel& kernel, bool versions_loops) {
    rewrite(kernel, [&](Builder& b, const Instruction& in, Value) {
        if (in.op != Op::fault) {
            return b.emit(in);
        }
        Message& message = kernel.messages[in.immediate];
        message.element_size = in.inputs().empty() ? 0 : 1;
        return is_wefts_mistake(kernel, in) ? no_value : b.emit(in);
    });
    remove_dead_code(kernel);
    const GuardPolicy policy{.faults_stop = true, .versions_loops = versions_loops};
    if (may_need_guards(kernel, kernel, policy, false)) {
        const AnalyzedKernel code(kernel, nullptr);
        kernel =
            insert_guards(code, code.kernel, plan_guards(code, code.kernel, policy), true, false);
        rewrite(kernel, [](Builder& b, const Instruction& in, Value) { return b.emit(in); });
        remove_dead_code(kernel);
    }
}

bool is_wefts_mistake(const Kernel& kernel, const Instruction& fault) {
    const Message& message = kernel.messages[fault.immediate];
    return message.kind == MessageKind::mistake && kernel.locations[message.location].trusted;
}

}  // namespace weft::detail::ir
