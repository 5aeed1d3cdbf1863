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
/// The model ignores the lanes that idle, and gangs take longer to build.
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
    if (in.op == ir::Op::barrier) {
        return 30;
    }
    return in.op == ir::Op::fdiv || is_division(in.op) || is_atomic(in.op) ? 8 : 1;
}

/// Estimates the instructions that a gang's threads take, one at a time and together.
class CostModel {
public:
    explicit CostModel(const ir::Kernel& kernel)
        : kernel_(kernel),
          shapes_(find_shapes(kernel, model_lanes)),
          ends_(match_blocks(kernel.code)),
          is_doubtful_(kernel.code.size()) {
        for (ir::Value value = 0; const ir::Instruction& in : kernel.code) {
            const bool divides_by_unknown =
                is_division(in.op) && kernel.code[in.operands[1]].op != ir::Op::constant;
            is_doubtful_[value] =
                shapes_.values[value].is_guessed() &&
                (divides_by_unknown ||
                 std::ranges::any_of(in.inputs(), [&](ir::Value v) { return is_doubtful_[v]; }));
            ++value;
        }
    }

    double gain() const {
        double alone = 0;
        double together = 0;
        // How often the code of each open block runs, for one thread and for a gang.
        std::vector<std::pair<double, double>> weights{{1, 1}};
        for (ir::Value value = 0; const ir::Instruction& in : kernel_.code) {
            if (closes_block(in.op)) {
                weights.pop_back();
            }
            const auto [thread, gang] = weights.back();
            // The host compiler hoists much of what is uniform out of its loop over the threads.
            const bool is_shared =
                info(in.op).effect == ir::Effect::pure && shapes_.values[value].is_uniform();
            alone += thread * scalar_cost(in) * (is_shared ? 0.5 : 1) * model_lanes;
            together += gang * gang_cost(value);
            if (in.op == ir::Op::loop) {
                const double iterations =
                    streams(value) ? iterations_per_loop / 4 : iterations_per_loop;
                weights.emplace_back(thread * iterations, gang * iterations_per_loop);
            } else if (in.op == ir::Op::function) {
                weights.emplace_back(iterations_per_loop, iterations_per_loop);
            } else if (opens_block(in.op)) {
                // A gang often runs both sides of a branch.
                weights.emplace_back(thread * 0.6, gang * (shapes_.masked[value] ? 0.8 : 0.6));
            }
            ++value;
        }
        return alone / together;
    }

private:
    double access_cost(const ir::Instruction& in) const {
        constexpr double gather = 8 * model_lanes;
        const LaneShape offset = shapes_.values[in.operands[0]];
        if (offset.is_varying()) {
            return gather;
        }
        const double expected = offset.stride == 0 || offset.stride == in.bytes ? 2 : gather / 2;
        return is_doubtful_[in.operands[0]] ? expected + gather / 4 : expected;
    }

    double gang_cost(ir::Value value) const {
        const ir::Instruction& in = kernel_.code[value];
        const double one = scalar_cost(in);
        if (is_access(in.op) && !is_atomic(in.op)) {
            return access_cost(in);
        }
        if (shapes_.masked[value]) {
            return in.op == ir::Op::set ? 1 : 4;
        }
        if (!shapes_.values[value].is_varying()) {
            return shapes_.values[value].is_guessed() ? 2 * one : one;
        }
        const bool by_lanes =
            is_atomic(in.op) || (routine_for(in).empty() && !has_vector_form(kernel_, in));
        return by_lanes ? (one + 3) * model_lanes : one * (size_of(in.type) == 8 ? 2.5 : 1);
    }

    /// Whether a thread seems to map a range of its own in a loop, which the host compiler can
    /// vectorise: the loop has one exit and no other branch, it writes memory, and the threads'
    /// accesses to buffers are not neighbours.
    bool streams(ir::Value loop) const {
        const auto body = std::span(kernel_.code).subspan(loop + 1, ends_[loop] - loop - 1);
        const auto is_coalesced = [&](const ir::Instruction& in) {
            return is_access(in.op) && kernel_.parameter_of(in.root) != nullptr &&
                   shapes_.values[in.operands[0]].stride == in.bytes;
        };
        return std::ranges::count_if(body, ir::opens_block, &ir::Instruction::op) == 1 &&
               std::ranges::count(body, ir::Op::store, &ir::Instruction::op) != 0 &&
               std::ranges::none_of(body, is_coalesced);
    }

    const ir::Kernel& kernel_;
    GangShapes shapes_;
    std::vector<std::size_t> ends_;
    /// The guesses that rest on a divisor being large.
    std::vector<bool> is_doubtful_;
};

}  // namespace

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
    return CostModel(kernel).gain() > least_gain;
}

}  // namespace weft::detail::codegen
