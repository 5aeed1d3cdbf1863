// The scatter of a radix sort's pass on a GPU without fast ballots. A tile first sorts its block in
// tile memory, by each 4-bit half of the digit in turn, so that neighbouring threads write
// neighbouring keys. See Satish, Harris and Garland, "Designing Efficient Sorting Algorithms for
// Manycore GPUs" (2009).
#pragma once

#include <array>
#include <cstdint>

#include "algorithms/sort/radix_blocks.hpp"

namespace weft::detail::radix::by_nibbles {

/// Keys for each thread: odd, to avoid bank conflicts, and few enough to count in 4 bits.
inline constexpr unsigned grain = 15;
/// Each thread counts 16 nibbles in 8 words. One more word holds the tile's total.
inline constexpr unsigned counter_words = 8 * tile_threads + 1;

template <class T>
using Own = std::array<T, grain>;

/// Calls `visit(i, position)` for the thread's places in a block, which are a tile's width apart.
template <class Visit>
void for_places(const TileThread& thread, const Visit& visit) {
    WEFT_UNROLL
    for (unsigned i = 0; i < grain; ++i) {
        visit(i, i * tile_threads + static_cast<unsigned>(thread.local_index()));
    }
}

/// Past `count`, it repeats the last element.
template <class T>
Own<T> load_block(const TileThread& thread, StridedPointer<const T> elements, unsigned count) {
    Own<T> own;
    for_places(thread, [&](unsigned i, unsigned position) {
        own[i] = elements[lesser(position, count - 1)];
    });
    return own;
}

/// Stably sorts a block of words by their 4 bits at `shift`.
inline void sort_by_nibble(const TileThread& thread, TileMem<std::uint32_t> words,
                           TileMem<std::uint32_t> counters, unsigned shift) {
    const auto self = static_cast<unsigned>(thread.local_index());
    Own<std::uint32_t> own;
    std::uint64_t counts = 0;
    std::uint64_t equals_before = 0;
    WEFT_UNROLL
    for (unsigned i = 0; i < grain; ++i) {
        own[i] = words[self * grain + i];
        const unsigned field = (own[i] >> shift) % 16 * 4;
        equals_before |= (counts >> field) % 16 << 4 * i;
        counts += std::uint64_t{1} << field;
    }
    // A word counts the nibbles d and d + 8, so that one running sum serves both.
    WEFT_UNROLL
    for (unsigned d = 0; d < 8; ++d) {
        const auto low = static_cast<std::uint32_t>(counts) >> 4 * d;
        const auto high = static_cast<std::uint32_t>(counts >> 32) >> 4 * d;
        counters[d * tile_threads + self] = low % 16 | high % 16 << 16;
    }
    thread.sync();

    std::array<std::uint32_t, 8> sums;
    std::uint32_t total = 0;
    WEFT_UNROLL
    for (unsigned i = 0; i < 8; ++i) {
        sums[i] = total;
        total += counters[self * 8 + i];
    }
    const std::uint32_t before = thread.exclusive_sum(total);
    WEFT_UNROLL
    for (unsigned i = 0; i < 8; ++i) {
        counters[self * 8 + i] = before + sums[i];
    }
    if (self == tile_threads - 1) {
        counters[counter_words - 1] = (before + total) << 16;
    }
    thread.sync();

    const std::uint32_t lower_nibbles = counters[counter_words - 1];
    WEFT_UNROLL
    for (unsigned i = 0; i < grain; ++i) {
        const unsigned d = (own[i] >> shift) % 16;
        const std::uint32_t both = counters[d % 8 * tile_threads + self] + lower_nibbles;
        words[(both >> d / 8 * 16) % 65536 + static_cast<unsigned>(equals_before >> 4 * i) % 16] =
            own[i];
    }
    thread.sync();
}

/// A block, in the order of its keys' digits.
class SortedBlock {
public:
    SortedBlock(const TileThread& thread, TileMem<std::uint32_t> words,
                TileMem<std::uint32_t> counters, TileMem<std::uint64_t> offsets, unsigned count)
        : thread_(&thread), words_(words), counters_(counters), offsets_(offsets), count_(count) {}

    template <class Key>
    void sort(const Own<Key>& keys, KeyOrder order, unsigned shift, const ScatterBlock& block) {
        const TileThread& thread = *thread_;
        for_places(thread, [&](unsigned i, unsigned position) {
            const unsigned digit = position < count_ ? digit_of(keys[i], order, shift) : digits - 1;
            words_[position] = digit << 16 | position;
        });
        thread.sync();
        for (unsigned half = 16; half < 24; half += 4) {
            sort_by_nibble(thread, words_, counters_, half);
        }
        for_places(thread, [&](unsigned i, unsigned position) { tags_[i] = words_[position]; });
        find_offsets(block);
    }

    /// Writes the block's keys, or their values, to their places.
    template <class T>
    void scatter(const Own<T>& own, StridedPointer<T> out) const {
        Own<T> moved{};
        WEFT_UNROLL
        for (unsigned shift = 0; shift < 8 * sizeof(T); shift += 32) {
            for_places(*thread_, [&](unsigned i, unsigned position) {
                words_[position] = static_cast<std::uint32_t>(own[i] >> shift);
            });
            thread_->sync();
            for_places(*thread_, [&](unsigned i, unsigned /*position*/) {
                moved[i] |= static_cast<T>(words_[tags_[i] % 65536]) << shift;
            });
            thread_->sync();
        }
        for_places(*thread_, [&](unsigned i, unsigned position) {
            if (position < count_) {
                out[offsets_[tags_[i] >> 16] + position] = moved[i];
            }
        });
    }

private:
    /// Sets each digit's distance from its keys' positions in the block to their places.
    void find_offsets(const ScatterBlock& block) const {
        const auto own_digit = static_cast<unsigned>(thread_->local_index());
        std::uint32_t* const begins = counters_.data();
        begins[own_digit] = 0;
        thread_->sync();
        for_places(*thread_, [&](unsigned i, unsigned position) {
            if (words_[position == 0 ? 0 : position - 1] >> 16 != tags_[i] >> 16) {
                begins[tags_[i] >> 16] = position;
            }
        });
        thread_->sync();
        offsets_[own_digit] = block.offset(block.place(own_digit), begins[own_digit]);
    }

    const TileThread* thread_;
    TileMem<std::uint32_t> words_;
    TileMem<std::uint32_t> counters_;
    TileMem<std::uint64_t> offsets_;
    unsigned count_;
    /// For each of the thread's places in the sorted block: the key's digit in the upper 16 bits,
    /// and its position before sorting in the lower.
    Own<std::uint32_t> tags_{};
};

template <class Key>
WEFT_GPU_KERNEL void scatter(const TileThread& thread, std::span<const Key> keys,
                             std::span<Key> new_keys, std::span<const std::byte> values,
                             std::span<std::byte> new_values, std::span<const std::uint64_t> starts,
                             std::span<const EarlierCount> earlier, RowLayout layout,
                             KeyOrder order, unsigned shift, Words value_words,
                             TileMem<std::uint32_t> words, TileMem<std::uint32_t> counters,
                             TileMem<std::uint64_t> offsets) {
    const ScatterBlock block(thread.tile_x(), layout, starts, earlier);
    const auto count = static_cast<unsigned>(block.count);
    const Own<Key> own = load_block(thread, StridedPointer<const Key>{&keys[block.start]}, count);
    SortedBlock sorted(thread, words, counters, offsets, count);
    sorted.sort(own, order, shift, block);
    sorted.scatter(own, StridedPointer<Key>{new_keys.data()});
    for_value_words(values, new_values, value_words, [&](auto from, auto to) {
        sorted.scatter(load_block(thread, from + block.start, count), to);
    });
}

}  // namespace weft::detail::radix::by_nibbles
