#include "compiler/targets/cpu/runs.hpp"

#include <algorithm>

namespace weft::detail::codegen {

bool is_launch_invariant(const ir::Kernel& kernel, const ir::Instruction& load) {
    const ir::Instruction& offset = kernel.code[load.operands[0]];
    const Parameter* parameter = kernel.parameter_of(load.root);
    const bool is_value = parameter != nullptr && (parameter->binding == Binding::value ||
                                                   parameter->binding == Binding::constant);
    return is_value && offset.op == ir::Op::constant && offset.immediate < parameter->size &&
           load.bytes <= parameter->size - offset.immediate;
}

std::optional<RunPlan> plan_runs(const ir::Kernel& kernel, const GangShapes& shapes) {
    constexpr std::size_t max_copied_instructions = 1000;
    const std::vector<ir::Instruction>& code = kernel.code;
    if (kernel.cooperative || kernel.contains(ir::Op::loop) || kernel.contains(ir::Op::call) ||
        code.size() > max_copied_instructions) {
        return std::nullopt;
    }
    RunPlan plan{std::vector<bool>(code.size()), std::vector<bool>(code.size())};
    for (ir::Value i = 0; const ir::Instruction& in : code) {
        const bool is_pure = info(in.op).effect == ir::Effect::pure ||
                             (in.op == ir::Op::load && is_launch_invariant(kernel, in));
        // The lane's number starts again in each gang, so its stride doesn't hold for a run.
        const bool restarts =
            in.op == ir::Op::builtin && in.mode_as<ir::Builtin>() == ir::Builtin::lane;
        plan.is_known_ahead[i] =
            is_pure && !restarts && !shapes.values[i].is_varying() &&
            std::ranges::all_of(in.inputs(), [&](ir::Value v) { return plan.is_known_ahead[v]; });
        ++i;
    }
    // Only a guess that steers an access or a branch is worth the risk that it fails.
    std::vector<bool> steers(code.size());
    for (std::size_t i = code.size(); i-- > 0;) {
        if (is_access(code[i].op) || code[i].op == ir::Op::if_) {
            steers[code[i].operands[0]] = true;
        } else if (steers[i] && shapes.values[i].is_guessed()) {
            plan.is_assumed[i] = plan.is_known_ahead[i];
            for (const ir::Value operand : code[i].inputs()) {
                steers[operand] = true;
            }
        }
    }
    return std::ranges::count(plan.is_assumed, true) != 0 ? std::optional(plan) : std::nullopt;
}

}  // namespace weft::detail::codegen
