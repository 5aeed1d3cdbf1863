#pragma once

#include <weft/detail/algorithms/items.hpp>

#include "algorithms/matmul/plan.hpp"

namespace weft::detail::matmul {

/// `out = alpha * a * b + beta * out` through CBLAS, for `float` or `double`. Every matrix
/// `suits_blas`, and `out` `is_row_major`.
template <class T>
void launch_blas(Items<const T> a, Items<const T> b, Items<T> out, const Plan<T>& plan);

}  // namespace weft::detail::matmul
