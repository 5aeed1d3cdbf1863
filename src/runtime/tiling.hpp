#pragma once

#include <cstddef>

#include <weft/space.hpp>

namespace weft::detail {

/// A tile of 256 threads, or `max_size` if that is less, shaped so that few fall outside the space.
Extents automatic_tile(const Extents& extents, std::size_t max_size);

/// Halves the longest side until the tile has at most `max_size` threads.
Extents shrink_tile(Extents tile, std::size_t max_size);

}  // namespace weft::detail
