// The algorithms' work in CUB. Each function uploads its inputs and runs nothing yet.
#pragma once

#include "cuda/peers.hpp"

namespace bench::cuda {

using Words = std::span<const std::uint32_t>;

Side<std::uint32_t> cub_sum(Words values);
Side<float> cub_sum(Floats values);
Side<std::uint32_t> cub_inclusive_sum(Words values);
Side<float> cub_inclusive_sum(Floats values);
Side<std::uint32_t> cub_select_odd(Words values);
/// A bin for each value of a byte.
Side<std::uint64_t> cub_histogram(Bytes values);
/// Each copies the keys first, as a side that sorts in place must.
Side<std::uint32_t> cub_radix_sort(Words keys);
Side<std::uint64_t> cub_radix_sort(std::span<const std::uint64_t> keys);
Side<std::uint32_t> cub_merge_sort(Words keys);

}  // namespace bench::cuda
