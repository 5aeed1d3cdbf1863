#pragma once

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

/// Whether a thread counts through a segment whose start it has read from a span, as through a row
/// of a sparse matrix or a cell's list of particles.
bool walks_segments(const Kernel& kernel);

}  // namespace weft::detail::ir
