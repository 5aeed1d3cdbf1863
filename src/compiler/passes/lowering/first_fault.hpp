// A thread's first fault, in as few registers as will hold it, since a guard in a hot loop updates
// them at each access. An index that was widened from 32 bits is kept as that. A length that is an
// argument's count isn't kept at all. Bits of the message's number say how to get them back.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/builder.hpp"

namespace weft::detail::ir {

class FirstFault {
public:
    /// `b` is about to replay `code`.
    FirstFault(Builder& b, std::span<const Instruction> code);

    Value exists();
    /// Keeps a fault, unless there is an earlier one.
    void raise(const Instruction& fault);

    /// One more than the index of its message.
    Value message();
    /// Its first or second operand.
    Value detail(std::size_t number);

private:
    void keep(Variable variable, Value is_ignored, Value value);

    Builder& b_;
    Variable word_;
    /// Each exists only if some fault needs it.
    std::optional<Variable> narrow_index_;
    std::array<std::optional<Variable>, 2> operands_;
    /// The roots whose counts are some fault's length.
    std::vector<std::uint32_t> counted_;
};

}  // namespace weft::detail::ir
