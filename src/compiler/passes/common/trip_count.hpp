// Finds the trip count of a short loop by running it at compile time. Only the instructions whose
// operands are constants are evaluated, so the count is an upper bound whatever the data.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "compiler/ir/builder.hpp"

namespace weft::detail::ir {

struct TripCount {
    /// The `if` whose `break` is sure to be taken, and the number of whole iterations before it is.
    Value exit = no_value;
    std::size_t iterations = 0;
    /// Whether some exit depends on the data.
    bool may_end_sooner = false;
};

/// Nothing if the loop that opens at `loop` may run long. `ends` is from `match_blocks`, and
/// `builder` has replayed the code up to the loop.
std::optional<TripCount> find_trip_count(Builder& builder, std::span<const Instruction> code,
                                         std::span<const std::size_t> ends, Value loop);

}  // namespace weft::detail::ir
