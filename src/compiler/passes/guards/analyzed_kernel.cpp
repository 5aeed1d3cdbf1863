#include "compiler/passes/guards/analyzed_kernel.hpp"

#include <algorithm>

#include "compiler/passes/common/offsets.hpp"

namespace weft::detail::ir {
namespace {

bool reads_fixed_value(const Kernel& kernel, const Instruction& in) {
    return in.op == Op::load && is_plainly_inside(kernel, in) &&
           (kernel.is_bound(in.root, Binding::value) ||
            kernel.is_bound(in.root, Binding::constant));
}

}  // namespace

bool is_plainly_inside(const Kernel& kernel, const Instruction& access) {
    const Instruction& offset = kernel.code[access.operands[0]];
    const std::uint64_t size = kernel.roots[access.root].size;
    return offset.op == Op::constant && access.bytes <= size &&
           offset.immediate <= size - access.bytes;
}

AnalyzedKernel::AnalyzedKernel(const Kernel& original, const Specialization* facts)
    : kernel(original), counts(original.roots.size(), no_value) {
    kernel.code.clear();
    Builder b(kernel);
    emit_builtins(b, facts);
    replay(b, original.code, [&](Builder&, const Instruction& in, Value) {
        if (in.op == Op::count && counts[in.root] != no_value) {
            return counts[in.root];
        }
        if (in.op != Op::builtin) {
            return b.emit(in);
        }
        const AxisValues& axis = axes.at(in.immediate);
        switch (in.mode_as<Builtin>()) {
        case Builtin::extent: return axis.extent;
        case Builtin::position: return axis.position;
        case Builtin::tile_position: return kernel.cooperative ? axis.tile_position : b.emit(in);
        default: return b.emit(in);
        }
    });

    ends = match_blocks(kernel.code);
    trailing_zeros = known_trailing_zeros(kernel);
    ranges_.resize(kernel.code.size());
    assignments_.resize(kernel.variables.size());
    std::vector<Value> open{no_value};
    for (Value i = 0; i < kernel.code.size(); ++i) {
        const Instruction& in = kernel.code[i];
        openers.push_back(open.back());
        if (closes_block(in.op)) {
            open.pop_back();
        }
        if (opens_block(in.op)) {
            open.push_back(i);
        }
        if (in.op == Op::set) {
            assignments_[in.immediate].push_back(i);
        }
        if (!ranges_[i] && is_integer(in.type) &&
            b.upper_bound(i) <= range_of(in.type, true).most) {
            ranges_[i] = {0, b.upper_bound(i)};
        }
    }
    known_.resize(kernel.code.size());
    if (facts != nullptr && facts->launch != nullptr) {
        evaluate(*facts->launch);
    }
}

void AnalyzedKernel::emit_builtins(Builder& b, const Specialization* facts) {
    const auto within = [&](Value value, Int128 least, Int128 most) {
        ranges_.resize(kernel.code.size());
        ranges_[value] = {least, most};
        return value;
    };
    // No launch could ever get through more threads, and no memory holds more elements.
    const Int128 limit = Int128{1} << (facts == nullptr || facts->large ? 56 : 31);
    constexpr Int128 largest_tile = Int128{1} << 16;
    std::map<std::uint32_t, Value> count_of_argument;
    for (std::uint32_t root = 0; root < counts.size(); ++root) {
        if (kernel.is_bound(root, Binding::span) || kernel.is_bound(root, Binding::tile_memory)) {
            const auto [found, is_new] = count_of_argument.try_emplace(kernel.roots[root].index);
            if (is_new) {
                found->second =
                    within(b.emit({.op = Op::count, .type = Type::u64, .root = root}), 0, limit);
            }
            counts[root] = found->second;
        }
    }
    for (unsigned i = 0; i < 3; ++i) {
        AxisValues& axis = axes.at(i);
        const bool is_used = facts == nullptr || i < facts->rank;
        const auto builtin = [&](Builtin which, int least) {
            return is_used ? within(b.builtin(which, i), least, limit - 1 + least) : b.u64(least);
        };
        axis.extent = builtin(Builtin::extent, 1);
        if (kernel.cooperative) {
            axis.tile_extent = facts != nullptr
                                   ? b.u32(facts->tile.at(i))
                                   : within(b.builtin(Builtin::tile_extent, i), 1, largest_tile);
            const Value side = b.op(Op::zext, axis.tile_extent);
            const Value rounded = b.op(Op::add, axis.extent, b.op_with(Op::sub, side, 1));
            axis.tile_count = b.op(Op::udiv, rounded, side);
            axis.tile_position = builtin(Builtin::tile_position, 0);
        }
        axis.position = builtin(Builtin::position, 0);
    }
    if (kernel.cooperative) {
        const Int128 threads =
            facts != nullptr ? facts->tile[0] * facts->tile[1] * facts->tile[2] : largest_tile;
        local_index = within(b.builtin(Builtin::local_index), 0, threads - 1);
    }
}

void AnalyzedKernel::evaluate(const LaunchValues& launch) {
    bits_.resize(kernel.code.size());
    for (Value i = 0; i < kernel.code.size(); ++i) {
        const Instruction& in = kernel.code[i];
        const bool is_input = in.op == Op::constant || in.op == Op::count ||
                              reads_fixed_value(kernel, in) ||
                              (in.op == Op::builtin && in.mode_as<Builtin>() == Builtin::extent);
        const bool follows =
            info(in.op).effect == Effect::pure && !in.inputs().empty() &&
            std::ranges::all_of(in.inputs(), [&](Value v) { return is_known_at_launch(v); });
        if ((is_input || follows) && (is_integer(in.type) || in.type == Type::boolean)) {
            const std::uint32_t argument = has_root(in.op) ? kernel.roots[in.root].index : 0;
            const auto bits = value_in_launch(kernel.code, i, argument, bits_, launch);
            known_[i] = bits.has_value();
            bits_[i] = bits.value_or(0);
        }
    }
}

std::optional<std::uint64_t> AnalyzedKernel::constant_of(Value value) const {
    const Instruction& in = kernel.code[value];
    return in.op == Op::constant ? std::optional(in.immediate) : std::nullopt;
}

Interval AnalyzedKernel::range(Atom atom) const {
    return ranges_[atom.value].value_or(range_of(kernel.code[atom.value].type, atom.is_signed));
}

bool AnalyzedKernel::holds_at_launch(const Condition& condition) const {
    return condition.holds(kernel.code, bits_);
}

bool AnalyzedKernel::is_visible(Value value, Value place) const {
    return value < place && (openers[value] == no_value || ends[openers[value]] > place);
}

bool AnalyzedKernel::is_invariant(Value value, Value loop, int depth) const {
    constexpr int max_depth = 16;
    if (is_visible(value, loop)) {
        return true;
    }
    if (const auto found = invariant_.find({value, loop}); found != invariant_.end()) {
        return found->second;
    }
    const Instruction& in = kernel.code[value];
    bool invariant = false;
    if (in.op == Op::get) {
        invariant = loop < value && value < ends[loop] &&
                    assignments(static_cast<Variable>(in.immediate), loop).empty();
    } else if (info(in.op).effect == Effect::pure || reads_fixed_value(kernel, in)) {
        const bool may_trap =
            is_division(in.op) && as_signed(constant_of(in.operands[1]).value_or(0), in.type) <= 0;
        invariant = !may_trap && depth < max_depth &&
                    std::ranges::all_of(
                        in.inputs(), [&](Value v) { return is_invariant(v, loop, depth + 1); });
    }
    return invariant_[{value, loop}] = invariant;
}

std::span<const Value> AnalyzedKernel::assignments(Variable variable, Value loop) const {
    const std::vector<Value>& all = assignments_[variable];
    return {std::ranges::lower_bound(all, loop),
            std::ranges::lower_bound(all, static_cast<Value>(ends[loop]))};
}

std::optional<std::pair<Value, bool>> AnalyzedKernel::condition_past(Value end_if) const {
    const Value last_side = openers[end_if];
    const bool has_else = kernel.code[last_side].op == Op::else_;
    const Value condition = kernel.code[has_else ? openers[last_side] : last_side].operands[0];
    if (kernel.code[end_if - 1].op == Op::break_) {
        return {{condition, has_else}};
    }
    if (has_else && kernel.code[last_side - 1].op == Op::break_) {
        return {{condition, false}};
    }
    return std::nullopt;
}

std::optional<Int128> AnalyzedKernel::atom_limit(const Polynomial& polynomial) const {
    constexpr Int128 room = Int128{1} << 62;
    const Polynomial varying = polynomial - polynomial.constant();
    for (const int bits : {56, 40, 30, 28, 19}) {
        const Int128 limit = Int128{1} << bits;
        const Interval result = varying.bounds([&](Atom atom) {
            const Interval own = range(atom);
            return Interval{std::max(own.least, -limit), std::min(own.most, limit)};
        });
        if (-room < result.least && result.most < room) {
            return limit;
        }
    }
    return std::nullopt;
}

}  // namespace weft::detail::ir
