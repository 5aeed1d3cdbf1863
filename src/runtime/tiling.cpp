#include "runtime/tiling.hpp"

#include <algorithm>
#include <bit>

namespace weft::detail {

Extents automatic_tile(const Extents& extents, std::size_t max_size) {
    const std::size_t size = std::bit_floor(std::min<std::size_t>(max_size, 256));
    const auto side = [&](std::size_t axis, std::size_t most) {
        return std::bit_ceil(std::min(extents[axis], most));
    };
    // A row of 32 keeps a subgroup's accesses together; x then takes what y and z can't use.
    const std::size_t row = side(0, std::min<std::size_t>(size, 32));
    const std::size_t y = side(1, size / row);
    const std::size_t z = side(2, size / row / y);
    return {size / y / z, y, z};
}

Extents shrink_tile(Extents tile, std::size_t max_size) {
    for (std::size_t& side : tile) {
        side = std::min(side, max_size);
    }
    while (tile[0] * tile[1] * tile[2] > max_size) {
        std::size_t& longest = *std::ranges::max_element(tile);
        longest = (longest + 1) / 2;
    }
    return tile;
}

}  // namespace weft::detail
