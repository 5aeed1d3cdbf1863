// Matrix products in cuBLAS.
#pragma once

#include <weft/dtype.hpp>

#include "cuda/peers.hpp"

namespace bench::cuda {

/// Batches of a row-major (m, k) matrix times a (k, n) one. Either may be stored transposed.
struct Product {
    weft::DType dtype;
    std::size_t m;
    std::size_t n;
    std::size_t k;
    std::size_t batch = 1;
    bool transposes_a = false;
    bool transposes_b = false;
    bool in_tf32 = false;
};

/// Uploads the operands, and runs nothing yet. The result has their dtype, or `i32` for `i8`.
Side<std::uint8_t> cublas_matmul(const Product& product, Bytes a, Bytes b);

}  // namespace bench::cuda
