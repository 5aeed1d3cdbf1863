// Where tiles may wait for each other, a pass of the radix sort reads its keys only once. One
// launch counts the digits of all passes. Each block then learns where its keys go by decoupled
// look-back over the earlier blocks' counts. See Adinets and Merrill, "Onesweep: A Faster Least
// Significant Digit Radix Sort for GPUs" (2022).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/atomic.hpp>

#include "algorithms/sort/radix_blocks.hpp"

namespace weft::detail::radix {

/// A tile adds a partition's digits to `totals`, which lie by pass, row and digit.
template <class Key>
WEFT_GPU_KERNEL void count_all_digits(const TileThread& thread, std::span<const Key> keys,
                                      std::span<std::uint64_t> totals, Lines partitions,
                                      KeyOrder order) {
    constexpr unsigned passes = sizeof(Key);
    constexpr unsigned batch = 8;
    const std::span counts = thread.memory<std::uint32_t, passes * digits>();
    const Partition partition(partitions, thread.tile_x(), 1);
    const auto self = static_cast<unsigned>(thread.local_index());
    const auto length = static_cast<unsigned>(partition.count);
    for (unsigned pass = 0; pass < passes; ++pass) {
        counts[pass * digits + self] = 0;
    }
    thread.sync();
    for (unsigned first = self; first < length; first += batch * tile_threads) {
        std::array<Key, max_grain> own{};
        for_each_key(batch, [&](unsigned i) {
            own[i] = keys[partition.start + lesser(first + i * tile_threads, length - 1)];
        });
        for_each_key(batch, [&](unsigned i) {
            if (first + i * tile_threads < length) {
                WEFT_UNROLL
                for (unsigned pass = 0; pass < passes; ++pass) {
                    atomic_add(counts[pass * digits + digit_of(own[i], order, 8 * pass)], 1);
                }
            }
        });
    }
    thread.sync();
    for (unsigned pass = 0; pass < passes; ++pass) {
        atomic_add(totals[pass * (totals.size() / passes) + partition.line * digits + self],
                   counts[pass * digits + self]);
    }
}

/// One block's part in the look-back. There is a slot for each block and digit. It first holds the
/// block's own count, and then the place at which the block's keys of that digit end.
class DigitChain {
public:
    /// The slots are zero before the first pass. Each names its pass, so that they need no clearing
    /// in between.
    DigitChain(std::span<std::uint64_t> slots, std::size_t block, std::size_t rank, unsigned pass)
        : own_(slots.data() + block * digits),
          rank_(static_cast<unsigned>(lesser(rank, ~0U))),
          tag_(std::uint64_t{pass + 1} << tag_shift) {}

    /// `row_start` is where the row's first key of that digit goes.
    void publish_count(unsigned digit, unsigned count, std::uint64_t row_start) const {
        publish(digit, rank_ == 0 ? is_place | (row_start + count) : count);
    }

    /// Adds up counts, from the block's own backwards, until it meets a place.
    std::uint64_t find_end(unsigned digit) const {
        std::uint64_t sum = 0;
        for (unsigned back = 0; (sum & is_place) == 0;) {
            std::array<std::uint64_t, max_grain> words{};
            for_each_key(batch, [&](unsigned i) {
                const std::uint64_t* const slots =
                    own_ - std::size_t{lesser(back + i, rank_)} * digits;
                words[i] = __atomic_load_n(slots + digit, __ATOMIC_RELAXED);
            });
            bool goes_on = true;
            for_each_key(batch, [&](unsigned i) {
                goes_on = goes_on && words[i] >= tag_ && (sum & is_place) == 0;
                sum += goes_on ? words[i] - tag_ : 0;
                back += goes_on ? 1 : 0;
            });
        }
        publish(digit, sum);
        return sum - is_place;
    }

private:
    static constexpr unsigned tag_shift = 56;
    static constexpr std::uint64_t is_place = std::uint64_t{1} << (tag_shift - 1);
    /// Blocks start ten times faster than a load returns, so a step fetches several slots.
    static constexpr unsigned batch = 8;

    void publish(unsigned digit, std::uint64_t word) const {
        __atomic_store_n(own_ + digit, tag_ | word, __ATOMIC_RELAXED);
    }

    std::uint64_t* own_;
    unsigned rank_;
    std::uint64_t tag_;
};

}  // namespace weft::detail::radix
