// A convolution of `f32` on tensor cores that take only 16-bit floats. Each `float` is the exact
// sum of three `bfloat16`, and six products of those parts leave out at most 2^-22 of a term. See
// Henry, Tang and Heinecke, "Leveraging the bfloat16 Artificial Intelligence Datatype For
// Higher-Precision Computations" (2019).
#pragma once

#include <weft/array.hpp>

#include "nn/sliding_window.hpp"

namespace weft::nn {

/// Whether it is the fastest way for a convolution of one group with these arguments.
bool prefers_split(const Array& weight, const SlidingWindow& windows);

/// The strides are 1. The arrays are contiguous, with their channels last. So is the result, but
/// for gaps between its lines.
Array convolve_split(const Array& x, const Array& weight, const SlidingWindow& windows);

}  // namespace weft::nn
