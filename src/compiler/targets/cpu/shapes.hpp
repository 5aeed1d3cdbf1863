// Finds how each value differs between the threads of a gang. A value that is the same in all of
// them, or that rises by a fixed stride, is computed once. An access at such an offset is then a
// broadcast or one vector load, and a branch on it needs no mask.
//
// This is the divergence analysis of Karrenberg and Hack, "Whole-Function Vectorization", 2011,
// with one addition. Many values, such as a clamped index or a test of the border, have a stride
// in nearly every gang. They get a guess, which a scalar test confirms as the gang runs.
#pragma once

#include <vector>

#include "compiler/targets/cpu/strides.hpp"

namespace weft::detail::codegen {

struct GangShapes {
    /// One for each instruction.
    std::vector<LaneShape> values;
    std::vector<StrideRule> rules;
    std::vector<LaneShape> variables;
    /// Set for an `if_`, `else_` or `loop` whose block some lanes may skip or leave early, and for
    /// a `set` that must leave those lanes as they are.
    std::vector<bool> masked;
};

/// `kernel` is from `place_in_gang`. With one lane, every value is uniform. `is_assumed` is empty,
/// or marks the guesses that are known to hold.
GangShapes find_shapes(const ir::Kernel& kernel, unsigned lanes,
                       const std::vector<bool>& is_assumed = {});

}  // namespace weft::detail::codegen
