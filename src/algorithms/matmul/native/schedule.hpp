// Chooses the shape of a product's blocks, and the number of splits for split-K, from a model of
// the time that each choice would take.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>

#include <weft/detail/arithmetic.hpp>

#include "algorithms/matmul/native/variant.hpp"

namespace weft::detail::matmul {

inline constexpr std::array<BlockShape, 7> hopper_shapes{
    {{128, 256, 2}, {128, 192, 2}, {128, 128, 2}, {128, 128}, {64, 128}, {128, 64}, {64, 64}}};

/// For convolutions, which are tall and narrow. They use no clusters, since multicasting their few
/// filters is slower than fetching them in each block.
inline constexpr std::array<BlockShape, 5> hopper_im2col_shapes{
    {{128, 256}, {192, 128}, {128, 128}, {128, 64}, {64, 64}}};

/// A k-tile is what a block fetches of the inner dimension at once. A split is a whole number of
/// k-tiles.
inline constexpr std::size_t k_tile_depth = 64;

struct BlockSchedule {
    BlockSchedule(const Sizes& sizes, BlockShape shape, std::size_t wanted_splits)
        : block(shape),
          rows(divide_up(sizes.m, std::size_t{shape.height} * shape.cluster_height)),
          columns(divide_up(sizes.n, shape.width)),
          k_tiles(std::max<std::size_t>(1, divide_up(sizes.k, k_tile_depth * wanted_splits))),
          splits(std::max<std::size_t>(1, divide_up(sizes.k, k_tile_depth * k_tiles))),
          clusters(rows * columns * sizes.batches() * splits) {}

    std::size_t blocks() const { return clusters * block.cluster_height; }

    BlockShape block;
    /// The clusters that cover one matrix's height, and its width.
    std::size_t rows;
    std::size_t columns;
    /// The k-tiles in one split.
    std::size_t k_tiles;
    std::size_t splits;
    std::size_t clusters;
};

/// Estimates a schedule's cycles from its waves of blocks, and its traffic with the L2 cache and
/// with memory. Each element in memory appears `repeats` times in `a`, which is more than once in a
/// convolution. The constants are fitted to an H100.
inline double cost_of(const BlockSchedule& schedule, const Sizes& sizes, std::size_t units,
                      double repeats) {
    const double height = schedule.block.height;
    const double width = schedule.block.width;
    const double at_once = std::min(schedule.blocks(), units);
    const double lines = std::min<double>(height, sizes.m) + width / schedule.block.cluster_height;
    const double arithmetic = std::max(height * width / 32, 190.0);
    const double cache = at_once * lines * 128 / 6500;
    // The chip runs at its limit of power, so whatever moves also slows the clock.
    const double k_tile = std::max(arithmetic, cache) + height + width;
    const double block = schedule.k_tiles * k_tile + height * width / 64 + 200;
    const double memory = 2.0 * sizes.batches() * (sizes.m / repeats + sizes.n) * sizes.k / 1500;
    const double waves = divide_up(schedule.blocks(), units);
    const double adding =
        schedule.splits == 1 ? 0 : 7000 + schedule.splits * sizes.outputs() / 150.0;
    // Even where memory is the limit, the rest is not quite hidden.
    return std::max(waves * block, memory) + waves * block / 16 + height * width / 16 + adding;
}

/// The cheapest schedule for `units` multiprocessors. Split-K's partial sums take at most half the
/// bytes of the operands.
inline BlockSchedule choose_schedule(const Sizes& sizes, std::span<const BlockShape> shapes,
                                     std::size_t units, double repeats = 1) {
    const std::size_t most_splits = (sizes.m + sizes.n) * sizes.k / (4 * sizes.m * sizes.n);
    BlockSchedule best(sizes, shapes[0], 1);
    double least = HUGE_VAL;
    for (const BlockShape& shape : shapes) {
        const BlockSchedule whole(sizes, shape, 1);
        const std::size_t splits =
            std::max<std::size_t>(1, std::min(units / whole.blocks(), most_splits));
        for (const BlockSchedule& schedule : {whole, BlockSchedule(sizes, shape, splits)}) {
            if (const double cost = cost_of(schedule, sizes, units, repeats); cost < least) {
                least = cost;
                best = schedule;
            }
        }
    }
    return best;
}

}  // namespace weft::detail::matmul
