#pragma once

#include "algorithms/matmul/epilogue.hpp"

namespace weft::detail::matmul {

/// Whether the plain C++ kernels multiply a dtype of 8 or 16 bits on the device's matrix units.
bool has_matrix_units(Device device, DType input);

/// Whether they do so for this product of 16-bit floats, which can then have an epilogue.
bool fuses_portably(Device device, const Product& product);

/// Runs any product by those kernels, or on the cpu device by CBLAS. `epilogue` may be null.
void multiply_portably(const Product& product, const Epilogue* epilogue);

}  // namespace weft::detail::matmul
