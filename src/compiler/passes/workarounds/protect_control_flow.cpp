// Rewrites the control flow that a driver gets wrong when it runs threads as the masked lanes of a
// CPU's vectors, or as a loop between barriers.

#include <set>
#include <utility>

#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

/// Adds an exit that is never taken, and that assigns each of the loop's variables, so that they
/// leave the loop through phis. Each loop has a condition of its own, or the driver's optimiser
/// would rule it out in the inner ones.
void add_unused_exit(Builder& b, std::span<const Instruction> body, Value loop) {
    std::set<Variable> assigned;
    for (const Instruction& in : body) {
        if (in.op == Op::set) {
            assigned.insert(static_cast<Variable>(in.immediate));
        }
    }
    const Value never = b.op_with(Op::eq, b.builtin(Builtin::opaque_zero), loop + 1);
    b.when(never, [&] {
        for (const Variable variable : assigned) {
            b.set(variable, b.constant(b.kernel().variables[variable], 0));
        }
        b.emit({.op = Op::break_});
    });
}

/// The end of each outermost `if` that holds a barrier. All of a tile's threads get there.
std::set<Value> find_joins(std::span<const Instruction> code, std::span<const std::size_t> ends) {
    std::set<Value> joins;
    for (std::size_t begin = 0, end = 0; begin < code.size(); begin = ++end) {
        while (opens_block(code[end].op)) {
            end = ends[end];
        }
        const auto block = code.subspan(begin, end - begin);
        if (code[begin].op == Op::if_ &&
            std::ranges::count(block, Op::barrier, &Instruction::op) != 0) {
            joins.insert(static_cast<Value>(end));
        }
    }
    return joins;
}

}  // namespace

void protect_control_flow(DeviceProgram& program, const Workarounds& faults) {
    Kernel& kernel = program.kernel;
    const bool has_idle_lanes =
        faults.runs_idle_lanes && kernel.contains(Op::barrier) && program.tile_size % 16 != 0;
    const std::vector<Instruction> code = std::exchange(kernel.code, {});
    const std::vector<std::size_t> ends = match_blocks(code);
    Builder builder(kernel);
    if (has_idle_lanes) {
        // The test is true for every real thread, but the driver can't tell and so keeps it.
        const Value lane = builder.op(Op::bit_xor, builder.builtin(Builtin::local_index),
                                      builder.builtin(Builtin::opaque_zero));
        builder.op(Op::if_, builder.op_with(Op::ult, lane, program.tile_size));
    }
    const std::set<Value> joins =
        faults.follows_first_thread ? find_joins(code, ends) : std::set<Value>{};
    replay(builder, code, [&](Builder& b, Instruction in, Value original) {
        if (in.op == Op::load && faults.loads_for_idle_lanes &&
            kernel.roots[in.root].kind == RootKind::buffer) {
            const Value own_zero =
                b.op(Op::bit_and, b.builtin(Builtin::local_index), b.builtin(Builtin::opaque_zero));
            in.operands[0] =
                b.op(Op::add, in.operands[0], b.resize(own_zero, b.type(in.operands[0])));
        }
        if (in.op == Op::fence && faults.takes_fences_for_barriers) {
            return no_value;
        }
        const Value value = b.emit(in);
        if (joins.contains(original)) {
            b.emit({.op = Op::barrier});
        }
        if (in.op == Op::loop && faults.overwrites_loop_results) {
            add_unused_exit(b, std::span(code).subspan(original, ends[original] - original),
                            original);
        }
        return value;
    });
    if (has_idle_lanes) {
        builder.emit({.op = Op::end_if});
    }
}

}  // namespace weft::detail::ir
