// The scatter of a radix sort's pass on a GPU with subgroups, by warp-level multisplit. See
// Ashkiani, Davidson, Meyer and Owens, "GPU Multisplit" (2016).
//
// Each subgroup takes a run of the block's keys, and has a counter for each digit. Ballots tell a
// lane which other lanes hold its digit. The keys pass through tile memory in their new order, so
// that neighbouring threads write neighbouring keys.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include <weft/detail/algorithms/look_back.hpp>

#include "algorithms/sort/radix_blocks.hpp"
#include "algorithms/sort/radix_chain.hpp"

namespace weft::detail::radix::by_ballots {

/// The words of tile memory that an element passes through.
constexpr unsigned stage_words(std::size_t bytes) { return bytes > 4 ? 2 : 1; }

/// A counter for each subgroup and digit, and a dummy for each lane, which takes the additions that
/// must have no effect.
constexpr std::size_t counter_words(std::size_t threads, std::size_t lanes) {
    return threads / lanes * digits + lanes;
}

class Multisplit {
public:
    template <class T>
    using Own = std::array<T, max_grain>;

    Multisplit(const TileThread& thread, const ScatterBlock& block, unsigned grain,
               TileMem<std::uint32_t> stage, TileMem<std::uint32_t> counters,
               TileMem<std::uint64_t> offsets)
        : thread_(&thread),
          block_(&block),
          stage_(stage),
          counters_(counters),
          offsets_(offsets),
          grain_(grain),
          threads_(static_cast<unsigned>(thread.tile_size())),
          self_(static_cast<unsigned>(thread.local_index())),
          lanes_(static_cast<unsigned>(thread.subgroup_size())),
          count_(static_cast<unsigned>(block.count)) {}

    template <class T>
    Own<T> load(StridedPointer<const T> elements, T padding) const {
        const unsigned first = self_ / lanes_ * lanes_ * grain_ + self_ % lanes_;
        const StridedPointer<const T> from = elements + block_->start + first;
        Own<T> own{};
        if (count_ == grain_ * threads_) {
            for_each_key(grain_, [&](unsigned i) { own[i] = from[std::size_t{i} * lanes_]; });
        } else {
            for_each_key(grain_, [&](unsigned i) {
                own[i] = first + i * lanes_ < count_ ? from[std::size_t{i} * lanes_] : padding;
            });
        }
        return own;
    }

    /// Sets each digit's offset to `change(digit, offset)`.
    template <class Change>
    void change_offsets(const Change& change) const {
        for_own_digits([&](unsigned digit) { offsets_[digit] = change(digit, offsets_[digit]); });
    }

    /// Sets each counter to the position of its subgroup's first key of that digit. `digit_at(i)`
    /// is that of the thread's key `i`. A digit's offset becomes `offset(digit, place(digit),
    /// begin, end)`, where the last two bound its keys in the sorted block.
    template <class DigitAt, class Place, class Offset>
    void find_starts(const DigitAt& digit_at, const Place& place, const Offset& offset) const {
        for_own_digits([&](unsigned digit) { offsets_[digit] = place(digit); });
        for (unsigned i = 0; i < digits / lanes_; ++i) {
            counters_[i * threads_ + self_] = 0;
        }
        thread_->sync();
        for_each_key(grain_,
                     [&](unsigned i) { atomic_add(counters_[own_counter(digit_at(i))], 1); });
        thread_->sync();

        unsigned total = 0;
        for_own_digits([&](unsigned digit) {
            for (unsigned subgroup = 0; subgroup < threads_ / lanes_; ++subgroup) {
                total += counters_[subgroup * digits + digit];
            }
        });
        unsigned position = thread_->exclusive_sum(total);
        for_own_digits([&](unsigned digit) {
            const unsigned begin = position;
            for (unsigned subgroup = 0; subgroup < threads_ / lanes_; ++subgroup) {
                position += std::exchange(counters_[subgroup * digits + digit], position);
            }
            offsets_[digit] = offset(digit, offsets_[digit], begin, position);
        });
        thread_->sync();
    }

    /// The position of this lane's next key, whose digit is the low byte of `bits`.
    unsigned next_position(std::uint32_t bits, std::uint32_t one) const {
        std::uint64_t peers = ~std::uint64_t{0} >> (64 - lanes_);
        WEFT_UNROLL
        for (unsigned bit = 0; bit < 8; ++bit) {
            const bool is_set = (bits & one << bit) != 0;
            const std::uint64_t votes = thread_->ballot(is_set);
            peers &= is_set ? votes : ~votes;
        }
        const unsigned lane = self_ % lanes_;
        const unsigned below = std::popcount(peers & ((std::uint64_t{1} << lane) - 1));
        const unsigned last = lanes_ <= 32 ? 31 - std::countl_zero(static_cast<unsigned>(peers))
                                           : 63 - std::countl_zero(peers);
        // The last lane with this digit reserves positions for all of them. The others add to a
        // dummy counter, which costs less than a branch.
        const unsigned counter =
            lane == last ? own_counter(bits % digits) : threads_ / lanes_ * digits + lane;
        return thread_->shuffle(atomic_add(counters_[counter], below + 1), last) + below;
    }

    template <class T>
    void stage(unsigned position, T element) const {
        WEFT_UNROLL
        for (unsigned word = 0; word < stage_words(sizeof(T)); ++word) {
            stage_[position * stage_words(sizeof(T)) + word] =
                static_cast<std::uint32_t>(element >> 32 * word);
        }
    }

    /// Writes the staged elements. `digit_at(i, element)` is the digit of the thread's one `i`.
    template <class T, class DigitAt>
    void write(StridedPointer<T> out, const DigitAt& digit_at) const {
        thread_->sync();
        const auto write_one = [&](unsigned i) {
            const unsigned position = i * threads_ + self_;
            T element = 0;
            WEFT_UNROLL
            for (unsigned word = 0; word < stage_words(sizeof(T)); ++word) {
                element |= static_cast<T>(stage_[position * stage_words(sizeof(T)) + word])
                           << 32 * word;
            }
            out[offsets_[digit_at(i, element)] + position] = element;
        };
        if (count_ == grain_ * threads_) {
            for_each_key(grain_, write_one);
        } else {
            for_each_key(grain_, [&](unsigned i) {
                if (i * threads_ + self_ < count_) {
                    write_one(i);
                }
            });
        }
    }

private:
    unsigned own_counter(unsigned digit) const { return self_ / lanes_ * digits + digit; }

    template <class Visit>
    void for_own_digits(const Visit& visit) const {
        for (unsigned i = 0; i < digits / threads_; ++i) {
            visit(self_ * (digits / threads_) + i);
        }
    }

    const TileThread* thread_;
    const ScatterBlock* block_;
    TileMem<std::uint32_t> stage_;
    TileMem<std::uint32_t> counters_;
    TileMem<std::uint64_t> offsets_;
    unsigned grain_;
    unsigned threads_;
    unsigned self_;
    unsigned lanes_;
    unsigned count_;
};

/// `one` is 1, passed as an argument so that compilers can't fold it. Otherwise NVIDIA's compiler
/// would keep each key's digit from counting until ranking, which doubles the registers, and would
/// take three instructions to test a constant bit.
///
/// If it is `chained`, `starts` has a place for each row and digit, and `earlier` is not used.
template <class Key>
WEFT_GPU_KERNEL void scatter(const TileThread& thread, std::span<const Key> keys,
                             std::span<Key> new_keys, std::span<const std::byte> values,
                             std::span<std::byte> new_values, std::span<const std::uint64_t> starts,
                             std::span<const EarlierCount> earlier, RowLayout layout,
                             KeyOrder order, unsigned shift, Words value_words, unsigned grain,
                             unsigned one, bool chained, std::span<std::uint64_t> taken,
                             std::span<std::uint64_t> slots, TileMem<std::uint32_t> stage,
                             TileMem<std::uint32_t> counters, TileMem<std::uint64_t> offsets) {
    const std::size_t number = chained ? take_partition(thread, taken[0]) : thread.tile_x();
    const ScatterBlock block(number, layout, starts, earlier);
    const DigitChain chain(slots, number, block.rank, shift / 8);
    const Multisplit tile(thread, block, grain, stage, counters, offsets);
    const auto own = tile.load(StridedPointer<const Key>{keys.data()}, last_key<Key>(order));
    tile.find_starts([&](unsigned i) { return digit_of(own[i], order, shift); },
                     [&](unsigned digit) {
                         return chained ? starts[block.line * digits + digit] : block.place(digit);
                     },
                     [&](unsigned digit, std::uint64_t place, unsigned begin, unsigned end) {
                         if (!chained) {
                             return block.offset(place, begin);
                         }
                         chain.publish_count(digit, end - begin, place);
                         return std::uint64_t{0} - end;
                     });

    Multisplit::Own<unsigned> positions{};
    for_each_key(grain, [&](unsigned i) {
        const auto bits = static_cast<std::uint32_t>(ordered_bits(own[i], order) >> shift * one);
        positions[i] = tile.next_position(bits, one);
        tile.stage(positions[i], own[i]);
    });
    // It looks back as late as it can, when the earlier blocks have surely published their counts.
    if (chained) {
        tile.change_offsets(
            [&](unsigned digit, std::uint64_t offset) { return offset + chain.find_end(digit); });
    }
    Multisplit::Own<unsigned> new_digits{};
    tile.write(StridedPointer<Key>{new_keys.data()},
               [&](unsigned i, Key key) { return new_digits[i] = digit_of(key, order, shift); });

    for_value_words(values, new_values, value_words,
                    [&]<class T>(StridedPointer<const T> from, StridedPointer<T> to) {
                        const auto own_values = tile.load(from, T{0});
                        thread.sync();
                        for_each_key(grain,
                                     [&](unsigned i) { tile.stage(positions[i], own_values[i]); });
                        tile.write(to, [&](unsigned i, T /*value*/) { return new_digits[i]; });
                    });
}

}  // namespace weft::detail::radix::by_ballots
