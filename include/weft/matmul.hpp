// Matrix multiplication, by NumPy's rules: the last two axes are the matrix, the others are
// broadcast, and a vector counts as a row on the left and as a column on the right.
#pragma once

#include <weft/array.hpp>
#include <weft/tf32.hpp>

namespace weft {

/// The product, in the promoted dtype; but two `i8` give `i32`. 16-bit floats are added in `f32`.
/// Their product is deferred, like element-wise work, so that what consumes it can be fused in.
/// Throws `InvalidArgument`, with both shapes, if they don't fit.
[[nodiscard]] Array matmul(const Array& a, const Array& b);

/// `alpha * matmul(a, b) + beta * c`, rounded once. `c` is broadcast to the product's shape, and
/// not read if `beta` is 0. For an integer result, `alpha` and `beta` must be whole numbers.
[[nodiscard]] Array gemm(detail::Scalar alpha, const Array& a, const Array& b, detail::Scalar beta,
                         const Array& c);

/// The same, written into `out`, which has the product's shape and may be any view, also one that
/// overlaps the others. An integer `out` can't take a floating result.
void gemm_into(const Array& out, detail::Scalar alpha, const Array& a, const Array& b,
               detail::Scalar beta, const Array& c);

}  // namespace weft
