#pragma once

#include <optional>
#include <string>

#include "timing.hpp"

namespace bench {

/// How much one run of a row does.
struct Work {
    /// The problem's size, for people.
    std::string size;
    /// In billions per second, `amount` is a rate in `unit`.
    double amount = 0;
    std::string unit;
};

struct Result {
    std::string row;
    std::string sizing;
    Work work;
    /// Empty where the row was only checked.
    std::optional<Timing> weft;
    std::string peer_name;
    std::optional<Timing> peer;
    /// Why the row failed, or empty.
    std::string error;
};

}  // namespace bench
