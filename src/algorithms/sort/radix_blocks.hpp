// The upsweep of a radix sort's pass on a GPU, which finds where the keys of each block go.
//
// A tile scatters just one block, so that the tiles which run together write neighbouring memory.
// But to keep the scan short, only the counts of partitions of several blocks are scanned across
// the device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include <weft/atomic.hpp>

#include "algorithms/sort/radix_keys.hpp"

namespace weft::detail::radix {

static_assert(digits == tile_threads, "a thread counts each digit");

/// The most keys that a thread holds.
inline constexpr unsigned max_grain = 32;
inline constexpr unsigned blocks_per_partition = 8;

/// For a block and a digit, how many such keys the earlier blocks of its partition have.
using EarlierCount = std::uint16_t;
static_assert((blocks_per_partition - 1) * max_grain * tile_threads <=
              std::numeric_limits<EarlierCount>::max());

/// Calls `visit` with each number below `grain`, which is a constant to the JIT.
template <class Visit>
void for_each_key(unsigned grain, const Visit& visit) {
    WEFT_UNROLL
    for (unsigned i = 0; i < max_grain; ++i) {
        if (i < grain) {
            visit(i);
        }
    }
}

/// The rows, divided into blocks for the scatter, and into partitions for the counts.
struct RowLayout {
    Lines blocks;
    Lines partitions;

    RowLayout(std::size_t length, std::size_t block)
        : blocks(length, 1, block), partitions(length, 1, block * blocks_per_partition) {}

    /// Counts lie by row, digit and partition, so that their running sum is where the keys go.
    std::size_t count_index(std::size_t row, unsigned digit, std::size_t partition) const {
        return (row * digits + digit) * partitions.partitions + partition;
    }
};

/// A tile counts a partition. Its blocks have `grain` keys for each thread.
template <class Key>
WEFT_GPU_KERNEL void count_digits(const TileThread& thread, std::span<const Key> keys,
                                  std::span<std::uint64_t> counts, std::span<EarlierCount> earlier,
                                  RowLayout layout, unsigned grain, KeyOrder order, unsigned shift,
                                  TileMem<std::uint32_t> so_far) {
    const Partition partition(layout.partitions, thread.tile_x(), 1);
    const auto self = static_cast<unsigned>(thread.local_index());
    const auto count = [&](Key key) { atomic_add(so_far[digit_of(key, order, shift)], 1); };
    std::size_t block =
        partition.line * layout.blocks.partitions + partition.rank * blocks_per_partition;
    so_far[self] = 0;
    for (unsigned done = 0; done < partition.count; done += grain * tile_threads) {
        earlier[block++ * digits + self] = static_cast<EarlierCount>(so_far[self]);
        const Key* const from = &keys[partition.start + done];
        const auto left = static_cast<unsigned>(partition.count - done);
        thread.sync();
        if (left >= grain * tile_threads) {
            std::array<Key, max_grain> own{};
            for_each_key(grain, [&](unsigned i) { own[i] = (from + self)[i * tile_threads]; });
            for_each_key(grain, [&](unsigned i) { count(own[i]); });
        } else {
            for (unsigned position = self; position < left; position += tile_threads) {
                count(from[position]);
            }
        }
        thread.sync();
    }
    counts[layout.count_index(partition.line, self, partition.rank)] = so_far[self];
}

/// The block that a tile scatters.
class ScatterBlock : public Partition {
public:
    /// `starts` is the exclusive sum of the counts.
    ScatterBlock(std::size_t number, const RowLayout& layout, std::span<const std::uint64_t> starts,
                 std::span<const EarlierCount> earlier)
        : Partition(layout.blocks, number, 1),
          layout_(layout),
          starts_(starts),
          earlier_(earlier),
          number_(number) {}

    /// Where the block's first key of `digit` goes. A block that is a whole row has not been
    /// counted, and for it this is the row's start.
    std::uint64_t place(unsigned digit) const {
        return layout_.blocks.partitions == 1
                   ? start
                   : starts_[layout_.count_index(line, digit, rank / blocks_per_partition)] +
                         earlier_[number_ * digits + digit];
    }

    /// What to add to the position of a key in the sorted block, given its digit's `place` and the
    /// position at which that digit begins.
    std::uint64_t offset(std::uint64_t place, unsigned begin) const {
        return layout_.blocks.partitions == 1 ? place : place - begin;
    }

private:
    RowLayout layout_;
    std::span<const std::uint64_t> starts_;
    std::span<const EarlierCount> earlier_;
    std::size_t number_;
};

}  // namespace weft::detail::radix
