// What a program that was compiled without some of its guards assumes of a launch. The host tests
// that before each launch, so the kernel pays nothing.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "compiler/ir/launches/launch_values.hpp"
#include "compiler/passes/guards/polynomial.hpp"

namespace weft::detail::ir {

/// That `value` is not negative; or, given a divisor, that it is a multiple of that.
struct Condition {
    Polynomial value;
    std::uint32_t divisor = 0;

    /// `bits` holds the value of each atom's instruction in `code`.
    bool holds(std::span<const Instruction> code, std::span<const std::uint64_t> bits) const;
};

/// Adds a condition to a list, unless a stronger one is there.
void add_condition(std::vector<Condition>& conditions, const Condition& condition);

class Assumptions {
public:
    /// The atoms of `conditions` are values of `kernel` that `value_in_launch` can compute.
    Assumptions(const Kernel& kernel, std::span<const Condition> conditions);

    bool hold(const LaunchValues& launch, std::pmr::memory_resource& scratch) const;

private:
    /// The part of the kernel that computes the atoms. A `root` here is an argument's number.
    std::vector<Instruction> code_;
    std::vector<Condition> conditions_;
    /// The atoms of the last launch for which they held, since most launches repeat one. A thread
    /// that finds the flag set does without them.
    mutable std::vector<std::uint64_t> last_held_;
    mutable bool has_held_ = false;
    mutable std::atomic_flag is_busy_;
};

}  // namespace weft::detail::ir
