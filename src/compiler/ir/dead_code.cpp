// Mark-and-sweep dead code elimination: an instruction is dead unless a side effect depends on it,
// by data or by control. See Cytron, Ferrante, Rosen, Wegman and Zadeck, "Efficiently Computing
// Static Single Assignment Form and the Control Dependence Graph", 1991.

#include "compiler/ir/dead_code.hpp"

#include <utility>

#include "compiler/ir/builder.hpp"

namespace weft::detail::ir {

std::vector<bool> find_live(const Kernel& kernel, FunctionRef<bool(Value)> is_wanted) {
    const std::vector<Instruction>& code = kernel.code;
    std::vector<std::vector<Value>> needs(code.size());
    std::vector<std::vector<Value>> assignments(kernel.variables.size());
    std::vector<Value> open;
    std::vector<Value> work;
    Value function = no_value;
    for (Value i = 0; i < code.size(); ++i) {
        const Instruction& in = code[i];
        needs[i].assign(in.inputs().begin(), in.inputs().end());
        if (!open.empty()) {
            needs[i].push_back(open.back());
        }
        if (in.op == Op::function || in.op == Op::end_function) {
            function = in.op == Op::function ? i : no_value;
        }
        if (closes_block(in.op) && in.op != Op::else_) {
            needs[open.back()].push_back(i);
            open.pop_back();
            if (code[needs[i].back()].op == Op::else_) {
                needs[open.back()].push_back(i);
                needs[i].back() = open.back();
                open.pop_back();
            }
        } else if (opens_block(in.op)) {
            open.push_back(i);
        } else if (in.op == Op::break_) {
            const auto loop = std::find_if(open.rbegin(), open.rend(),
                                           [&](Value block) { return code[block].op == Op::loop; });
            needs[*loop].push_back(i);
        } else if (in.op == Op::set) {
            assignments[in.immediate].push_back(i);
        } else if (info(in.op).effect == Effect::writes && is_wanted(i)) {
            (function != no_value ? needs[function] : work).push_back(i);
        }
    }
    std::vector<bool> live(code.size());
    while (!work.empty()) {
        const Value i = work.back();
        work.pop_back();
        if (!live[i]) {
            live[i] = true;
            work.insert(work.end(), needs[i].begin(), needs[i].end());
            if (code[i].op == Op::get) {
                const std::vector<Value> sets = std::exchange(assignments[code[i].immediate], {});
                work.insert(work.end(), sets.begin(), sets.end());
            }
        }
    }
    return live;
}

void remove_dead_code(Kernel& kernel) {
    const std::vector<bool> live = find_live(kernel, [](Value) { return true; });
    const std::vector<Instruction> code = std::exchange(kernel.code, {});
    const std::vector<Type> variables = std::exchange(kernel.variables, {});
    std::vector<Value> values(code.size(), no_value);
    std::vector<std::optional<Variable>> renamed(variables.size());
    for (Value i = 0; i < code.size(); ++i) {
        if (!live[i]) {
            continue;
        }
        Instruction in = remapped(code[i], values);
        if (in.op == Op::get || in.op == Op::set) {
            std::optional<Variable>& variable = renamed[in.immediate];
            if (!variable) {
                variable = kernel.variables.size();
                kernel.variables.push_back(variables[in.immediate]);
            }
            in.immediate = *variable;
        }
        if (in.op == Op::else_ && kernel.code.back().op == Op::if_) {
            // The first branch is empty, so the second takes its place.
            Instruction& test = kernel.code.back();
            in = std::exchange(test, {.op = Op::invert,
                                      .type = Type::boolean,
                                      .location = test.location,
                                      .operands = test.operands});
            in.operands[0] = static_cast<Value>(kernel.code.size() - 1);
        }
        values[i] = static_cast<Value>(kernel.code.size());
        kernel.code.push_back(in);
    }
}

}  // namespace weft::detail::ir
