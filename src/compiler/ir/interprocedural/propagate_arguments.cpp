// Interprocedural constant propagation with pass-through jump functions. See Callahan, Cooper,
// Kennedy and Torczon, "Interprocedural Constant Propagation", 1986.

#include "compiler/ir/interprocedural/propagate_arguments.hpp"

#include <map>
#include <optional>

#include "compiler/ir/dead_code.hpp"
#include "compiler/ir/functions.hpp"

namespace weft::detail::ir {

void propagate_arguments(Kernel& kernel) {
    if (!kernel.contains(Op::function)) {
        return;
    }
    const std::vector<Value> matches = match_calls(kernel);
    // For each parameter, the instruction on which its calls agree.
    std::map<Value, std::optional<Instruction>> agreed;
    // Backwards, since a function's calls all come after it.
    for (std::size_t i = kernel.code.size(); i-- > 0;) {
        if (kernel.code[i].op != Op::bind) {
            continue;
        }
        const Value argument = kernel.code[i].operands[1];
        Instruction source = kernel.code[argument];
        source.location = 0;
        std::optional<Instruction> passed =
            source.op == Op::parameter ? agreed[argument] : std::nullopt;
        if (source.op == Op::constant || source.op == Op::count || source.op == Op::builtin) {
            passed = source;
        }
        std::optional<Instruction>& known = agreed.try_emplace(matches[i], passed).first->second;
        known = known == passed ? passed : std::nullopt;
    }
    rewrite(kernel, [&](Builder& b, const Instruction& in, Value original) {
        if (in.op == Op::bind && agreed[matches[original]]) {
            return in.operands[0];
        }
        return b.emit(in.op == Op::parameter ? agreed[original].value_or(in) : in);
    });
    remove_dead_code(kernel);
}

}  // namespace weft::detail::ir
