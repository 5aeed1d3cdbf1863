// A kernel, and what the guards' analysis knows about each of its values wherever it is used.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "compiler/ir/builder.hpp"
#include "compiler/passes/device_program.hpp"
#include "compiler/passes/guards/assumptions.hpp"

namespace weft::detail::ir {

/// The builtins of one axis.
struct AxisValues {
    Value extent = no_value;
    Value position = no_value;
    // Only a cooperative kernel has the rest.
    Value tile_extent = no_value;
    Value tile_position = no_value;
    Value tile_count = no_value;
};

class AnalyzedKernel {
public:
    /// `facts` is null for a kernel that must serve any launch.
    AnalyzedKernel(const Kernel& original, const Specialization* facts);

    const Instruction& operator[](std::size_t index) const { return kernel.code[index]; }
    std::optional<std::uint64_t> constant_of(Value value) const;
    Interval range(Atom atom) const;

    /// Whether the host knows a value before the launch, for which the kernel is being compiled.
    bool is_known_at_launch(Value value) const { return known_[value]; }
    /// All its atoms must be known at the launch.
    bool holds_at_launch(const Condition& condition) const;

    /// Whether `value` is in scope at the instruction `place`.
    bool is_visible(Value value, Value place) const;
    /// Whether `value` can be computed before a loop, and is the same in all its iterations.
    bool is_invariant(Value value, Value loop, int depth = 0) const;
    /// The instructions of a loop that assign a variable.
    std::span<const Value> assignments(Variable variable, Value loop) const;

    /// Given the `end_if` of a branch of which one side ends in a `break`, returns the truth of its
    /// condition in the code that follows.
    std::optional<std::pair<Value, bool>> condition_past(Value end_if) const;

    /// The power of two below which a condition's atoms must lie, for 64 bits to compute it.
    std::optional<Int128> atom_limit(const Polynomial& polynomial) const;

    /// The original, but that it starts by computing each builtin and count. So they are in scope
    /// everywhere, and no two values stand for one.
    Kernel kernel;
    std::array<AxisValues, 3> axes;
    Value local_index = no_value;
    bool has_functions = kernel.contains(Op::function);
    /// For each root, its `count` if only a launch knows its length.
    std::vector<Value> counts;

    /// From `match_blocks` and `known_trailing_zeros`.
    std::vector<std::size_t> ends;
    std::vector<unsigned> trailing_zeros;
    /// For each instruction, the one that opens the block which it is in, or which it closes.
    std::vector<Value> openers;

private:
    void emit_builtins(Builder& b, const Specialization* facts);
    void evaluate(const LaunchValues& launch);

    /// The bounds of values that can't be negative.
    std::vector<std::optional<Interval>> ranges_;
    std::vector<std::vector<Value>> assignments_;
    std::vector<bool> known_;
    std::vector<std::uint64_t> bits_;
    mutable std::map<std::pair<Value, Value>, bool> invariant_;
};

/// Whether an access lies at a constant offset, within a root whose size is constant.
bool is_plainly_inside(const Kernel& kernel, const Instruction& access);

}  // namespace weft::detail::ir
