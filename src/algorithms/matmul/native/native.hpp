// The products that need a back end's `MatrixBackend`: a vendor's library, and Weft's hand-written
// kernel for Hopper. A `try_` function that returns false has launched nothing.
#pragma once

#include "algorithms/matmul/epilogue.hpp"
#include "algorithms/matmul/product.hpp"

namespace weft::detail::matmul {

/// Whether that kernel takes that dtype on this device, given suitable sizes.
bool has_tensor_cores(Device device, DType input);

/// Multiplies 16-bit floats with it. `epilogue` may be null.
bool try_tensor_cores(const Product& product, const Epilogue* epilogue);

/// Whether the vendor's library is installed, and beats Weft's kernels at such a product.
bool library_is_faster(Device device, DType input, const Sizes& sizes);

/// The same for 16-bit floats on Hopper. There the library wins only where Weft's blocks would
/// leave much of the GPU idle, or need many splits.
bool library_beats_wgmma(const Product& product);

/// Multiplies with the vendor's library. With `Provider::vendor` it throws `DeviceError` where it
/// would return false, unless `alpha` or the inner dimension is 0.
bool try_library(const Product& product);

}  // namespace weft::detail::matmul
