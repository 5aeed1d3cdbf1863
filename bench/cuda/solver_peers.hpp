// The steps of two solvers, in hand-written CUDA and in NVIDIA's libraries.
#pragma once

#include <cstddef>
#include <span>

#include "cuda/peers.hpp"

namespace bench::cuda {

using Doubles = std::span<const double>;

/// It waits for the residual, which its output holds in place of the first cell.
Side<double> jacobi(Doubles field, std::size_t extent);

/// One iteration from x = 0, whose output is x.
Side<double> conjugate_gradients(std::span<const int> starts, std::span<const int> columns,
                                 Doubles values, Doubles right_side);

}  // namespace bench::cuda
