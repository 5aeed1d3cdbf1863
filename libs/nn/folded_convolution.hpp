// Images with few channels are slow to gather. So each pixel takes in those of its window's column,
// as further channels. A window is then one run of elements, and a line of windows is a matrix
// whose rows overlap. See Cho and Brand, "MEC: Memory-efficient Convolution for Deep Neural
// Network" (2017).
#pragma once

#include <weft/array.hpp>

#include "nn/sliding_window.hpp"

namespace weft::nn {

/// Whether it is the fastest way for a convolution of one group with these arguments.
bool prefers_folding(const Array& weight, const SlidingWindow& windows);

/// `pixels` is contiguous, with 16-bit elements and its channels last. The result has a line for
/// each line of windows, with their padding, and its channels are padded to a power of two.
Array fold_columns(const Array& pixels, const SlidingWindow& windows);

/// The same for the filters, each of which is one window.
Array fold_filters(const Array& weight, SlidingWindow windows);

}  // namespace weft::nn
