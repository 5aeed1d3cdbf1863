// What CUDA's own runtime takes for the same housekeeping.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/peers.hpp"

namespace bench::cuda {

/// The threads of a launch that is all overhead.
inline constexpr std::size_t small_launch = 256;

Side<int> single_launch();
/// Its kernel takes four buffers and four numbers.
Side<int> launch_of_eight();
Side<int> graph_chain(std::size_t links);
Side<int> allocate_and_free(std::size_t count);
/// `bytes` must outlive the side.
Side<std::uint8_t> pageable_upload(Bytes bytes);

}  // namespace bench::cuda
