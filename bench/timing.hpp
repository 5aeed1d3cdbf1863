#pragma once

#include <span>
#include <vector>

#include "side.hpp"

namespace bench {

struct Timing {
    /// The median time of one run.
    double seconds = 0;
    /// The interquartile range of the samples, as a share of the median.
    double spread = 0;
};

/// Times the contenders in turns, so that drifting clocks and temperatures touch all alike.
std::vector<Timing> time_in_turns(std::span<const Contender> contenders, int rounds);

}  // namespace bench
