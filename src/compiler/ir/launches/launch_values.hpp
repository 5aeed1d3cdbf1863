// The values of a kernel that the host can work out from a launch's arguments.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/kernel.hpp"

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

/// What `code[value]` gives in a launch, where `bits` holds its operands. It is an extent, a count,
/// a read of a value argument, or arithmetic. `argument` is that of its root. There is no result
/// where a device's might differ, as for a division by zero.
std::optional<std::uint64_t> value_in_launch(std::span<const Instruction> code, Value value,
                                             std::uint32_t argument,
                                             std::span<const std::uint64_t> bits,
                                             const LaunchValues& launch);

/// Copies to `code` the instructions that are `needed`, and those that they need. A `root` there is
/// an argument's number. Returns each instruction's new place.
std::vector<Value> extract_for_host(const Kernel& kernel, std::vector<bool> needed,
                                    std::vector<Instruction>& code);

/// For each value, whether it follows from the arguments alone, by integer arithmetic.
std::vector<bool> find_launch_values(const Kernel& kernel);

/// Some of those values.
class LaunchFormulas {
public:
    LaunchFormulas(const Kernel& kernel, std::span<const Value> values);

    /// One for each, which is absent where `value_in_launch` has none.
    std::pmr::vector<std::optional<std::uint64_t>> evaluate(
        const LaunchValues& launch, std::pmr::memory_resource& scratch) const;

private:
    std::vector<Instruction> code_;
    std::vector<Value> results_;
};

}  // namespace weft::detail::ir
