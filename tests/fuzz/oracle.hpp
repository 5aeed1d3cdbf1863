// What a launch must do, found by calling the kernel as the host compiler built it.
#pragma once

#include <array>
#include <cstddef>

#include "case.hpp"

namespace fuzz {

/// The lengths of the source and the target, and the grid's rows and columns.
using Lengths = std::array<std::size_t, 4>;

enum class Outcome : u8 {
    results,
    fault,
    /// An index is so large that its byte offset may wrap around to a valid place.
    either,
};

struct Expectation {
    /// The first mistake decides it.
    Outcome outcome = Outcome::results;
    HostMemory memory;
    /// The least lengths that hold every access that was in bounds.
    Lengths needed{};
};

Expectation call_directly(const Case& kernel, const weft::Space& space, const HostMemory& memory);

}  // namespace fuzz
