// A least-significant-digit radix sort, by one byte at a time. Each pass counts the digits of each
// block (the upsweep), scans the counts, and scatters the keys (the downsweep). See Merrill and
// Grimshaw, "High Performance and Scalable Radix Sorting" (2011). That needs no guarantee of
// forward progress; radix_chain.hpp has a faster way that does. The cpu device has another method,
// in radix_host.cpp.
//
// All memory is allocated before the first launch.
#include <weft/detail/algorithms/radix_sort.hpp>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include <weft/detail/algorithms/scanning.hpp>
#include <weft/detail/algorithms/sums.hpp>

#include "algorithms/sort/columns.hpp"
#include "algorithms/sort/radix_ballots.hpp"
#include "algorithms/sort/radix_chain.hpp"
#include "algorithms/sort/radix_host.hpp"
#include "algorithms/sort/radix_nibbles.hpp"
#include "algorithms/sort/radix_threads.hpp"
#include "algorithms/table.hpp"
#include "runtime/memory/storage.hpp"

namespace weft::detail {
namespace radix {
namespace {

/// Up to here, comparing all pairs of a row costs less than keeping its 256 counts.
constexpr std::size_t max_short_row = 512;

bool is_made_of(const BufferRange& values, std::size_t value_bytes, std::size_t word) {
    return value_bytes % word == 0 && address_of(values) % word == 0;
}

Words words_of(const BufferRange& values, std::size_t count) {
    const auto bytes = static_cast<unsigned>(values.bytes / count);
    if (bytes == 8 && is_made_of(values, bytes, 8)) {
        return {8, 1};
    }
    return bytes != 0 && is_made_of(values, bytes, 4) ? Words{4, bytes / 4} : Words{1, bytes};
}

template <class Key>
struct Pairs {
    Items<Key> keys;
    Items<std::byte> values;
    Words words;
};

/// How a device's tiles scatter.
struct Method {
    bool ballots = false;
    std::size_t lanes = 1;
    std::size_t threads = tile_threads;
    /// Keys for each thread.
    std::size_t grain = by_nibbles::grain;
    std::size_t stage_words = 1;

    std::size_t block() const { return threads * grain; }
};

/// The longer a block, the longer its runs of one digit, and the faster they are written.
Method choose_method(Device device, std::size_t count, std::size_t length, std::size_t widest) {
    if (!device.info().profile.fast_ballots) {
        return {};
    }
    const std::size_t lanes = device.info().subgroup_size;
    const std::size_t threads = lesser(8 * lanes, tile_threads);
    const std::size_t words = by_ballots::stage_words(widest);
    // Two tiles should fit where the device has plenty.
    const std::size_t memory = device.info().tile_memory;
    const std::size_t bytes = std::max(lesser(memory, 48 << 10), memory / 2);
    // The offsets and the collectives take less than 3 KiB.
    const std::size_t room = bytes / 4 - 768 - by_ballots::counter_words(threads, lanes);
    std::size_t grain = lesser(std::bit_floor(room / words / threads), max_grain);
    // Long blocks would leave threads idle in a short row, and tiles in a short sort.
    if (length <= grain * threads) {
        grain = std::bit_ceil(divide_up(length, threads));
    } else if (count < 256 * grain * threads) {
        grain = lesser(grain, 8);
    }
    return {true, lanes, threads, std::max(grain, tile_threads / threads), words};
}

/// The passes over long rows, and the memory for their counts.
class Passes {
public:
    Passes(Device device, std::size_t count, KeyOrder order, std::size_t length, Words words)
        : order_(order),
          method_(choose_method(device, count, length,
                                std::max<std::size_t>(order.bytes, words.bytes))),
          layout_(length, method_.block()),
          // With few bytes in a block, the slots would take too much memory.
          chained_(method_.ballots && tiles_may_wait(device) && order.bytes >= 4 &&
                   method_.grain * order.bytes >= 64 && layout_.blocks.partitions != 1),
          counts_per_pass_(chained_ ? count / length * digits
                                    : numbers_for(layout_.partitions, count)),
          counts_(device, counts_per_pass_ * (chained_ ? order.bytes : 1)),
          earlier_(device, chained_ ? 0 : numbers_for(layout_.blocks, count)),
          chain_(device, chained_ ? look_back_header + numbers_for(layout_.blocks, count) : 0),
          sums_(counts_.read_only(), counts_per_pass_, 1) {}

    template <class Key>
    void sort_by_digit(Pairs<Key> from, Pairs<Key> to, unsigned shift) const {
        if (chained_ ? shift == 0 : counts_.size() != 0) {
            find_starts(from.keys.read_only(), shift);
        }
        const auto stage = tile_mem<std::uint32_t>(method_.block() * method_.stage_words);
        if (method_.ballots) {
            // Each pass has its own counter of blocks in the header.
            const auto taken = chained_ ? chain_.slice(shift / 8, 1) : chain_.items();
            const std::size_t header = lesser(look_back_header, chain_.size());
            const auto slots = chain_.slice(header, chain_.size() - header);
            scatter<by_ballots::scatter<Key>>(
                from, to, shift, constant(method_.grain), 1, constant(chained_), taken, slots,
                stage,
                tile_mem<std::uint32_t>(by_ballots::counter_words(method_.threads, method_.lanes)));
        } else {
            scatter<by_nibbles::scatter<Key>>(from, to, shift, stage,
                                              tile_mem<std::uint32_t>(by_nibbles::counter_words));
        }
    }

private:
    template <class Key>
    void find_starts(Items<const Key> keys, unsigned shift) const {
        const std::size_t tiles = layout_.partitions.partition_count(keys.size());
        const std::uint64_t zero = 0;
        if (!chained_) {
            launch_tiles<this_table, count_digits<Key>>(
                tiles, keys, counts_.items(), earlier_.items(), layout_,
                constant(method_.block() / tile_threads), order_, shift,
                tile_mem<std::uint32_t>(digits));
        } else if constexpr (sizeof(Key) >= 4) {
            fill("sort", chain_.range, &zero, sizeof(zero));
            fill("sort", counts_.range, &zero, sizeof(zero));
            launch_tiles<this_table, count_all_digits<Key>>(tiles, keys, counts_.items(),
                                                            layout_.partitions, constant(order_));
        }
        sums_.run(counts_.items(), &zero);
    }

    template <auto Kernel, class Key, class... Rest>
    void scatter(Pairs<Key> from, Pairs<Key> to, unsigned shift, const Rest&... rest) const {
        const std::size_t tiles = layout_.blocks.partition_count(from.keys.size());
        const auto starts =
            counts_.slice(chained_ ? shift / 8 * counts_per_pass_ : 0, counts_per_pass_);
        launch_tiles_of<this_table, Kernel>(method_.threads, tiles, from.keys, to.keys, from.values,
                                            to.values, starts, earlier_.items(), layout_,
                                            constant(order_), shift, constant(from.words), rest...,
                                            tile_mem<std::uint64_t>(digits));
    }

    /// How many counts it takes to have one for each digit of each of the `parts`. A row of one
    /// block needs none.
    std::size_t numbers_for(const Lines& parts, std::size_t count) const {
        return layout_.blocks.partitions == 1 ? 0 : parts.partition_count(count) * digits;
    }

    KeyOrder order_;
    Method method_;
    RowLayout layout_;
    bool chained_;
    std::size_t counts_per_pass_;
    Temporary<std::uint64_t> counts_;
    Temporary<EarlierCount> earlier_;
    Temporary<std::uint64_t> chain_;
    RunningSums<std::uint64_t> sums_;
};

/// The same without tiles.
class ThreadPasses {
public:
    ThreadPasses(Device device, std::size_t count, KeyOrder order, std::size_t length)
        : order_(order),
          runs_(length, 1, by_threads::run_length),
          counts_(device, runs_.partition_count(count) * by_threads::nibbles),
          sums_(counts_.read_only(), counts_.size(), 1) {}

    template <class Key>
    void sort_by_digit(Pairs<Key> from, Pairs<Key> to, unsigned shift) const {
        const std::size_t threads = counts_.size() / by_threads::nibbles;
        launch_threads<this_table, by_threads::count<Key>>(threads, from.keys, counts_.items(),
                                                           runs_, order_, shift);
        const std::uint64_t zero = 0;
        sums_.run(counts_.items(), &zero);
        launch_threads<this_table, by_threads::scatter<Key>>(
            threads, from.keys, to.keys, from.values, to.values, counts_.items(), runs_, order_,
            shift, constant(from.words));
    }

private:
    KeyOrder order_;
    Lines runs_;
    Temporary<std::uint64_t> counts_;
    RunningSums<std::uint64_t> sums_;
};

/// A sort that moves the values with their keys in each pass. Only the constructor allocates.
class DirectSort {
public:
    DirectSort(const SortRanges& given, const SortRanges& spare, KeyOrder order, std::size_t length)
        : given_(given),
          spare_(spare),
          order_(order),
          length_(length),
          count_(given.keys.bytes / order.bytes),
          words_(words_of(given.values, count_)) {
        const Device device = device_of(given.keys);
        if (device.info().profile.host && !prefers_tiles(device)) {
            on_host_.emplace(given, spare, order, length, words_);
        } else if (length > max_short_row && prefers_tiles(device)) {
            passes_.emplace(device, count_, order, length, words_);
        } else if (length > max_short_row) {
            thread_passes_.emplace(device, count_, order, length);
        }
    }

    void run() const {
        if (on_host_) {
            return on_host_->run();
        }
        switch (order_.bytes) {
        case 1: return run_as<std::uint8_t>();
        case 2: return run_as<std::uint16_t>();
        case 4: return run_as<std::uint32_t>();
        default: return run_as<std::uint64_t>();
        }
    }

private:
    template <class Key>
    void run_as() const {
        Pairs<Key> current{{given_.keys}, {given_.values}, words_};
        Pairs<Key> spare{{spare_.keys}, {spare_.values}, words_};
        const auto sort_by_digits = [&](const auto& passes, unsigned digit_bits) {
            for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += digit_bits) {
                passes.sort_by_digit(current, spare, shift);
                std::swap(current, spare);
            }
        };
        if (passes_) {
            sort_by_digits(*passes_, 8);
        } else if (thread_passes_) {
            sort_by_digits(*thread_passes_, by_threads::digit_bits);
        } else {
            launch_threads<this_table, rank_sort<Key>>(count_, current.keys, spare.keys,
                                                       current.values, spare.values, length_,
                                                       order_, words_);
            current = spare;
        }
        if (!is_same_range(current.keys.range, given_.keys)) {
            copy("sort", given_.keys, current.keys.range);
            copy("sort", given_.values, current.values.range);
        }
    }

    SortRanges given_;
    SortRanges spare_;
    KeyOrder order_;
    std::size_t length_;
    std::size_t count_;
    Words words_;
    std::optional<Passes> passes_;
    std::optional<ThreadPasses> thread_passes_;
    std::optional<HostSort> on_host_;
};

void sort_directly(const BufferRange& keys, KeyOrder order, std::size_t length,
                   const BufferRange& values) {
    const Temporary<std::byte> spare_keys(device_of(keys), keys.bytes);
    const Temporary<std::byte> spare_values(device_of(keys), values.bytes);
    const DirectSort sort({keys, values}, {spare_keys.range, spare_values.range}, order, length);
    change_at_once("sort", {keys, values}, [&] { sort.run(); });
}

template <class Word, class Index>
void gather(const Thread& thread, std::span<const Word> from, std::span<const Index> sources,
            std::size_t words, Word& to) {
    to = from[sources[thread.index() / words] * words + thread.index() % words];
}

template <class Word, class Index>
void gather_words(const BufferRange& from, Items<const Index> sources, const BufferRange& to) {
    const std::size_t words = to.bytes / sizeof(Word);
    launch_threads<this_table, gather<Word, Index>>(words, Items<const Word>{from}, sources,
                                                    words / sources.size(), Items<Word>{to});
}

template <class Index>
void number_column(const Thread& thread, std::size_t length, Index& column) {
    column = static_cast<Index>(thread.index() % length);
}

/// The values move just once, after their indices have been sorted.
template <class Index>
void sort_by_index(const BufferRange& keys, KeyOrder order, std::size_t length,
                   const BufferRange& values) {
    const Device device = device_of(keys);
    const std::size_t count = keys.bytes / order.bytes;
    const Temporary<Index> sources(device, count);
    // The room for the unsorted values first serves the keys and the indices as their spare.
    const std::size_t keys_end = round_up(keys.bytes, buffer_alignment);
    const Temporary<std::byte> room(device, std::max(values.bytes, keys_end + sources.range.bytes));
    const SortRanges spare{part(room.range, 0, keys.bytes),
                           part(room.range, keys_end, sources.range.bytes)};
    const DirectSort sort({keys, sources.range}, spare, order, length);
    const BufferRange unsorted = part(room.range, 0, values.bytes);

    change_at_once("sort_by_key", {keys, values}, [&] {
        launch_threads<this_table, number_column<Index>>(count, count, sources.items());
        sort.run();
        copy("sort_by_key", unsorted, values);
        if (is_made_of(values, values.bytes / count, 4)) {
            gather_words<std::uint32_t>(unsorted, sources.read_only(), values);
        } else {
            gather_words<std::uint8_t>(unsorted, sources.read_only(), values);
        }
    });
}

}  // namespace
}  // namespace radix

void number_columns(Items<std::uint64_t> columns, std::size_t length) {
    launch_threads<this_table, radix::number_column<std::uint64_t>>(columns.size(), length,
                                                                    columns);
}

void radix_sort(const BufferRange& keys, KeyOrder order, std::size_t length,
                const BufferRange& values) {
    const std::size_t count = keys.bytes / order.bytes;
    if (count == 0 || length == 1) {
        return;
    }
    // Indices are quicker to move than long values, but must not take more room than the input.
    const std::size_t value_bytes = values.bytes / count;
    const std::size_t index_bytes = std::in_range<std::uint32_t>(count) ? 4 : 8;
    if (value_bytes <= 2 * index_bytes || order.bytes < index_bytes) {
        radix::sort_directly(keys, order, length, values);
    } else if (index_bytes == 4) {
        radix::sort_by_index<std::uint32_t>(keys, order, length, values);
    } else {
        radix::sort_by_index<std::uint64_t>(keys, order, length, values);
    }
}

}  // namespace weft::detail
