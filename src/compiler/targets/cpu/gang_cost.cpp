#include "compiler/targets/cpu/gang_cost.hpp"

#include <algorithm>
#include <vector>

#include "compiler/targets/cpu/lower_for_cpu.hpp"
#include "compiler/targets/cpu/shapes.hpp"
#include "compiler/targets/cpu/spelling.hpp"

namespace weft::detail::codegen {
namespace {

constexpr unsigned model_lanes = 8;
constexpr double iterations_per_loop = 16;
/// The model ignores the lanes that idle, and that g++ may vectorise a thread's own loops.
constexpr double least_gain = 2;
/// Every lane has a copy of the locals, and together they should fit in the first-level cache.
constexpr std::uint64_t max_local_bytes = 2048;

/// The host compiler takes many times as long over a gang's access or branch as over a thread's.
constexpr std::ptrdiff_t max_accesses_and_branches = 256;

/// Weft's own code doesn't count, since it is tuned as it stands.
bool is_slow_to_build(const ir::Kernel& kernel) {
    const auto is_costly = [&](const ir::Instruction& in) {
        return (is_access(in.op) || in.op == ir::Op::if_) && !kernel.locations[in.location].trusted;
    };
    return kernel.guarded &&
           std::ranges::count_if(kernel.code, is_costly) > max_accesses_and_branches;
}

/// Lanes run in step, so one that waited for another would wait for ever. Text is printed in order.
bool needs_own_pace(const ir::Kernel& kernel) {
    std::vector<bool> is_read(kernel.code.size());
    for (const ir::Instruction& in : kernel.code) {
        for (const ir::Value operand : in.inputs()) {
            is_read[operand] = true;
        }
    }
    int loops = 0;
    for (ir::Value i = 0; const ir::Instruction& in : kernel.code) {
        // A function may be called in a loop.
        loops += static_cast<int>(in.op == ir::Op::loop || in.op == ir::Op::function) -
                 static_cast<int>(in.op == ir::Op::end_loop || in.op == ir::Op::end_function);
        if (in.op == ir::Op::print || (is_atomic(in.op) && is_read[i] && loops > 0)) {
            return true;
        }
        ++i;
    }
    return false;
}

/// A gang widens bytes to 32 bits. The host compiler fills a register with them, if the kernel is
/// simple enough for it.
bool is_plain_map_of_bytes(const ir::Kernel& kernel) {
    const auto is_plain = [](const ir::Instruction& in) {
        return in.op == ir::Op::load || in.op == ir::Op::store ||
               (info(in.op).effect == ir::Effect::pure && in.op != ir::Op::math &&
                routine_for(in).empty() && !is_division(in.op));
    };
    const auto moves_bytes = [&](const ir::Instruction& in) {
        return is_access(in.op) && in.bytes < 4 && kernel.is_bound(in.root, Binding::element);
    };
    const auto indexes = [&](const ir::Instruction& in) {
        return is_access(in.op) && kernel.code[in.operands[0]].op != ir::Op::constant;
    };
    return std::ranges::all_of(kernel.code, is_plain) &&
           std::ranges::any_of(kernel.code, moves_bytes) &&
           std::ranges::none_of(kernel.code, indexes);
}

/// In instructions, for one thread.
double scalar_cost(const ir::Instruction& in) {
    if (in.op == ir::Op::constant || in.op == ir::Op::get || in.op == ir::Op::set ||
        in.op == ir::Op::builtin || in.op == ir::Op::count || closes_block(in.op)) {
        return 0;
    }
    if (in.op == ir::Op::math || !routine_for(in).empty()) {
        return in.op == ir::Op::math && in.mode_as<ir::MathFunction>() == ir::MathFunction::sqrt
                   ? 8
                   : 30;
    }
    return in.op == ir::Op::fdiv || is_division(in.op) || is_atomic(in.op) ||
                   in.op == ir::Op::barrier
               ? 8
               : 1;
}

/// The same for a whole gang.
double gang_cost(const ir::Kernel& kernel, const GangShapes& shapes, ir::Value value) {
    const ir::Instruction& in = kernel.code[value];
    const double one = scalar_cost(in);
    if (is_access(in.op) && !is_atomic(in.op)) {
        const LaneShape offset = shapes.values[in.operands[0]];
        const bool is_regular = offset.stride == 0 || offset.stride == in.bytes;
        return offset.is_varying() ? 5 * model_lanes : is_regular ? 2 : 3 * model_lanes;
    }
    if (shapes.masked[value]) {
        return in.op == ir::Op::set ? 1 : 4;
    }
    if (!shapes.values[value].is_varying()) {
        return one;
    }
    const bool by_lanes =
        is_atomic(in.op) || (routine_for(in).empty() && !has_vector_form(kernel, in));
    return by_lanes ? (one + 3) * model_lanes : one * (size_of(in.type) == 8 ? 2.5 : 1);
}

}  // namespace

bool suits_gangs(ir::Kernel kernel) {
    std::uint64_t local_bytes = 0;
    for (const ir::Root& root : kernel.roots) {
        local_bytes += root.kind == ir::RootKind::local ? root.size : 0;
    }
    if (local_bytes > max_local_bytes || is_slow_to_build(kernel) || needs_own_pace(kernel) ||
        is_plain_map_of_bytes(kernel)) {
        return false;
    }
    place_in_gang(kernel, model_lanes);
    const GangShapes shapes = find_shapes(kernel, model_lanes);
    double alone = 0;
    double together = 0;
    // How often the code at each open block runs, for one thread and for a gang.
    std::vector<std::pair<double, double>> weights{{1, 1}};
    for (ir::Value value = 0; const ir::Instruction& in : kernel.code) {
        if (closes_block(in.op)) {
            weights.pop_back();
        }
        const auto [thread, gang] = weights.back();
        alone += thread * scalar_cost(in) * model_lanes;
        together += gang * gang_cost(kernel, shapes, value);
        if (in.op == ir::Op::loop || in.op == ir::Op::function) {
            weights.emplace_back(thread * iterations_per_loop, gang * iterations_per_loop);
        } else if (opens_block(in.op)) {
            // A gang often runs both sides of a branch.
            weights.emplace_back(thread * 0.6, gang * (shapes.masked[value] ? 0.8 : 0.6));
        }
        ++value;
    }
    return alone > least_gain * together;
}

}  // namespace weft::detail::codegen
