#pragma once

#include <cstddef>
#include <span>

#include <weft/detail/abi.hpp>

namespace weft {

/// A kernel parameter: uninitialised memory that the threads of one tile share, aligned to at
/// least 16 bytes. It is a `std::span` of that memory.
template <class T>
class TileMem : public std::span<T> {
public:
    using std::span<T>::span;
};

/// The launch argument for a `TileMem<T>` parameter. Made by `tile_mem`.
template <class T>
struct TileMemRequest {
    std::size_t count;
};

/// Asks for `count` elements of memory in each tile.
template <class T>
constexpr TileMemRequest<T> tile_mem(std::size_t count) {
    return {count};
}

}  // namespace weft
