// A convolution as an implicit GEMM: a matrix product whose rows are the windows, gathered as the
// kernel runs, and whose columns are the filters. See Chetlur et al., "cuDNN: Efficient Primitives
// for Deep Learning" (2014).
//
// This is the one private header that a library under libs/ includes, since no public call makes a
// product that can fuse with the expression which reads it.
#pragma once

#include <cstddef>
#include <optional>

#include <weft/array.hpp>

#include "algorithms/matmul/patches.hpp"

namespace weft::detail {

/// `x` is contiguous, and `weight` is too, with a filter along its first axis. Both have their
/// channels last, as has the result, which must not be empty.
Array convolve_by_implicit_gemm(const Array& x, const Array& weight,
                                const std::optional<Array>& bias, const matmul::Patches& patches,
                                std::size_t groups);

/// The same for lines of shape (lines, pixels, channels), which hold their padding. A window is
/// then a run of elements, and needs no gathering. The dtype has 16 bits.
Array convolve_lines(const Array& lines, const Array& weight, const std::optional<Array>& bias,
                     std::size_t stride, const Shape& result);

}  // namespace weft::detail
