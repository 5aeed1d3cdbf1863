#include "compiler/interpreter/bytecode.hpp"

#include <algorithm>

#include <weft/error.hpp>

#include "compiler/ir/functions.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

/// Marks the loads that update a bit-field: those that are masked with a constant, combined with
/// the new bits, and stored back to the same address.
void mark_bit_merges(std::vector<Instruction>& code) {
    std::vector<unsigned> uses(code.size());
    for (const Instruction& in : code) {
        for (const Value operand : in.inputs()) {
            ++uses[operand];
        }
    }
    for (const Instruction& store : code) {
        std::vector<Value> terms(store.op == Op::store ? 1 : 0, store.operands[1]);
        while (!terms.empty()) {
            const Instruction& term = code[terms.back()];
            const bool used_once = uses[terms.back()] == 1;
            terms.pop_back();
            if (term.op == Op::bit_or && used_once) {
                terms.insert(terms.end(), term.inputs().begin(), term.inputs().end());
            } else if (term.op == Op::bit_and && code[term.operands[1]].op == Op::constant) {
                Instruction& source = code[term.operands[0]];
                if (source.op == Op::load && source.root == store.root &&
                    source.operands[0] == store.operands[0]) {
                    source.mode = Bytecode::merges_bits;
                } else {
                    terms.push_back(term.operands[0]);
                }
            }
        }
    }
}

std::vector<Bytecode::RootInfo> describe_roots(const Kernel& kernel, const Kernel& portable) {
    std::vector<Bytecode::RootInfo> root_infos;
    for (std::uint32_t root = 0; root < kernel.roots.size(); ++root) {
        const Parameter* parameter = portable.parameter_of(root);
        const bool shared =
            kernel.roots[root].kind == RootKind::tile ||
            (kernel.is_bound(root, Binding::span) && kernel.parameter_of(root)->written);
        const unsigned word = parameter != nullptr ? parameter->alignment : wide_bytes;
        root_infos.push_back({describe_region(portable, root), shared ? word : 0});
    }
    for (const Instruction& in : kernel.code) {
        if (is_access(in.op)) {
            unsigned& word = root_infos[in.root].word_bytes;
            word = std::min<unsigned>({word, in.bytes, in.alignment});
        }
    }
    return root_infos;
}

/// No function calls itself, so each has one set of registers. A `bind` and a `result` copy a value
/// into or out of those, and the function's own register holds the step to return to.
void link_step(Bytecode::Decoded& step, std::span<const Instruction> code, Value match) {
    std::array<Value, 4>& operands = step.in.operands;
    switch (step.in.op) {
    case Op::bind:
        step.result = match;
        operands = operands_of(operands[1]);
        break;
    case Op::result: operands = code[match].operands; break;
    case Op::call:
        step.result = match;
        step.target = match + 1;
        break;
    default: operands = operands_of(match);
    }
}

std::vector<Bytecode::Decoded> list_steps(const Kernel& kernel) {
    const std::vector<Instruction>& code = kernel.code;
    const std::vector<std::size_t> ends = match_blocks(code);
    const std::vector<Value> matches = match_calls(kernel);
    std::vector<Bytecode::Decoded> steps;
    // For each instruction, the first step at or after it.
    std::vector<std::uint32_t> step_at;
    std::vector<Value> loops;
    for (Value i = 0; const Instruction& in : code) {
        step_at.push_back(static_cast<std::uint32_t>(steps.size()));
        Bytecode::Decoded step{in, i, in.inputs().empty() ? Type::none : code[in.operands[0]].type};
        if (matches[i] != no_value) {
            link_step(step, code, matches[i]);
        } else if (in.op == Op::if_ || in.op == Op::else_ || in.op == Op::function) {
            step.target = static_cast<std::uint32_t>(ends[i] + 1);
        } else if (in.op == Op::loop) {
            loops.push_back(i);
        } else if (in.op == Op::break_) {
            step.target = static_cast<std::uint32_t>(ends[loops.back()] + 1);
        } else if (in.op == Op::end_loop) {
            step.target = loops.back();
            loops.pop_back();
        }
        if (in.op != Op::constant && in.op != Op::loop && in.op != Op::end_if &&
            in.op != Op::parameter && in.op != Op::output) {
            // An absent operand then names a register like any other.
            std::ranges::replace(step.in.operands, no_value, i);
            steps.push_back(step);
        }
        ++i;
    }
    step_at.push_back(static_cast<std::uint32_t>(steps.size()));
    for (Bytecode::Decoded& step : steps) {
        step.target = step_at[step.target];
    }
    return steps;
}

}  // namespace

Extents Bytecode::tiles(const Extents& space) const { return count_tiles(space, tile); }

bool Bytecode::shares_memory() const {
    for (std::uint32_t root = 0; root < root_infos.size(); ++root) {
        if (root_infos[root].word_bytes != 0 && kernel.is_bound(root, Binding::span)) {
            return true;
        }
    }
    return false;
}

Bytecode compile_bytecode(const Kernel& portable, Specialization facts) {
    if (has_matrices(portable)) {
        DeviceProgram program{.kernel = portable};
        lower_matrices(program, facts, 1);
        return compile_bytecode(program.kernel, facts);
    }
    if (std::ranges::any_of(portable.code, is_vector, &Instruction::type)) {
        throw CompileError("the interpreter can't run '" + portable.name + "', which has vectors");
    }
    Bytecode bytecode{.kernel = portable, .finds_races = std::exchange(facts.checked, true)};
    // The bytecode serves every launch, so no guard may rest on one launch's sizes.
    facts.launch = nullptr;
    Kernel& kernel = bytecode.kernel;
    if (kernel.cooperative) {
        bytecode.tile = {facts.tile[0], facts.tile[1], facts.tile[2]};
    }
    contract(kernel);
    bind_facts(kernel, facts, /*subgroup_size=*/1);
    remove_dead_code(kernel);
    mark_bit_merges(kernel.code);
    guard_accesses(kernel, portable, facts);
    remove_dead_code(kernel);
    bytecode.steps = list_steps(kernel);
    for (Bytecode::Decoded& step : bytecode.steps) {
        if (step.in.op == Op::store && portable.roots[step.in.root].kind == RootKind::scratch) {
            step.in.mode = Bytecode::contributes;
        }
    }
    bytecode.root_infos = describe_roots(kernel, portable);
    return bytecode;
}

}  // namespace weft::detail::ir
