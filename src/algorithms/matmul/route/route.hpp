// The entry points of matrix multiplication. They choose between a vendor's library, the
// kernel for Hopper and the portable ones, in the order that docs/matmul.md lists.
#pragma once

#include "algorithms/matmul/epilogue.hpp"
#include "algorithms/matmul/portable/blas.hpp"

namespace weft::detail::matmul {

/// From `WEFT_MATMUL`. Throws `InvalidArgument` if that is none of its values.
Provider chosen_provider();

void multiply(Product product);

/// Runs both as one kernel, or returns false if the device has no kernel for that. The product
/// itself is written too, unless its range is empty.
bool try_multiply(Product product, Epilogue epilogue);

/// Whether it pays to copy the operands that are not dense along the inner dimension, as matrix
/// units can't transpose bytes.
bool prefers_dense_inner(Device device, DType input, const Sizes& sizes);

/// Whether `multiply` would rather call the GPU vendor's library. That takes operands only with
/// strides that `suits_blas`, and those of `i8` only if they are dense along the inner dimension.
bool prefers_gemm_library(Device device, DType input, const Sizes& sizes, Provider provider);

}  // namespace weft::detail::matmul
