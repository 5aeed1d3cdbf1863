#pragma once

#include "language.hpp"

namespace stand_in {

/// Runs all the tiles that `launch` describes, last first. Denormal floats count as zero, as on
/// Apple's GPUs.
void run_grid(const CompiledKernel& kernel, Invocation launch);

}  // namespace stand_in
