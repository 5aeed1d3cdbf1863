// The spaces and the memory with which a kernel is launched.
#pragma once

#include <random>

#include "oracle.hpp"

namespace fuzz {

/// Its source, target and grid are as long as they can be.
HostMemory random_memory(const Case& kernel);

/// Draws anew the settings that steer indices, and the grid's layout.
void vary_settings(HostMemory& memory, const weft::Space& space, std::mt19937_64& random);

/// Another space with the same tile.
weft::Space vary_space(const weft::Space& space, std::mt19937_64& random);

HostMemory with_lengths(HostMemory memory, const Lengths& lengths);

}  // namespace fuzz
