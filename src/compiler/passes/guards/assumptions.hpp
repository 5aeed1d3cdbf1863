// What a program that was compiled without some of its guards assumes of a launch. The host tests
// that before each launch, so the kernel pays nothing.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/kernel.hpp"
#include "compiler/passes/guards/polynomial.hpp"

namespace weft::detail::ir {

/// The sizes and values of one launch.
class LaunchValues {
public:
    /// Of the space as it is dispatched.
    virtual std::uint64_t extent(std::size_t axis) const = 0;
    /// The number of elements of a buffer argument.
    virtual std::uint64_t count(std::uint32_t argument) const = 0;
    /// The bytes of a value argument; null if a flow may change them.
    virtual const void* value(std::uint32_t argument) const = 0;

protected:
    ~LaunchValues() = default;
};

/// That `value` is not negative; or, given a divisor, that it is a multiple of that.
struct Condition {
    Polynomial value;
    std::uint32_t divisor = 0;

    /// `bits` holds the value of each atom's instruction in `code`.
    bool holds(std::span<const Instruction> code, std::span<const std::uint64_t> bits) const;
};

/// Adds a condition to a list, unless a stronger one is there.
void add_condition(std::vector<Condition>& conditions, const Condition& condition);

/// What `code[value]` gives in a launch, where `bits` holds its operands. It is an extent, a count,
/// a read of a value argument, or arithmetic. `argument` is that of its root. There is no result
/// where a device's might differ, as for a division by zero.
std::optional<std::uint64_t> value_in_launch(std::span<const Instruction> code, Value value,
                                             std::uint32_t argument,
                                             std::span<const std::uint64_t> bits,
                                             const LaunchValues& launch);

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
