// Sorts by one byte at a time, the least significant first. Each pass counts the digits of each
// piece, sums the counts and scatters the keys, so no tile ever waits for another.
#include <weft/detail/algorithms/radix_sort.hpp>

#include <algorithm>
#include <utility>

#include <weft/detail/algorithms/sums.hpp>

#include "algorithms/columns.hpp"
#include "algorithms/cpu/radix_sort.hpp"
#include "algorithms/radix_tiles.hpp"
#include "algorithms/table.hpp"
#include "runtime/storage.hpp"

namespace weft::detail {
namespace radix {
namespace {

/// Up to here, comparing all pairs of a row costs less than keeping its 256 counts.
constexpr std::size_t max_short_row = 512;

template <class Key>
struct Pairs {
    Items<Key> keys;
    Items<std::byte> values;

    unsigned value_bytes() const { return static_cast<unsigned>(values.size() / keys.size()); }
};

/// Longer pieces need fewer counts, but there must be enough of them to fill the device.
std::size_t piece_length(Device device, std::size_t count) {
    if (prefers_tiles(device)) {
        return block * std::clamp<std::size_t>(count / block / 8192, 1, 16);
    }
    return std::clamp<std::size_t>(count / (4 * device.info().compute_units) + 1, 1 << 14, 1 << 24);
}

template <class Key>
void sort_by_digit(Pairs<Key> from, Pairs<Key> to, Items<std::uint64_t> counts, const Lines& rows,
                   KeyOrder order, unsigned shift) {
    const std::size_t pieces = counts.size() / digits;
    const bool tiled = prefers_tiles(counts.device());
    const auto keys = from.keys.read_only();
    if (tiled) {
        launch_tiles<this_table, count_tiles<Key>>(pieces, keys, counts, rows, order, shift,
                                                   tile_mem<std::uint32_t>(digits));
    } else {
        launch_threads<this_table, count_runs<Key>>(pieces, keys, counts, rows, order, shift);
    }
    const std::uint64_t zero = 0;
    Sums<std::uint64_t>::scan(counts.read_only(), counts, counts.size(), 1, &zero);
    if (tiled) {
        launch_tiles<this_table, scatter_tiles<Key>>(
            pieces, keys, to.keys, from.values, to.values, counts, rows, constant(order), shift,
            constant(from.value_bytes()), tile_mem<std::uint32_t>(block),
            tile_mem<std::uint32_t>(counter_words), tile_mem<std::uint64_t>(digits));
    } else {
        launch_threads<this_table, scatter_runs<Key>>(pieces, keys, to.keys, from.values, to.values,
                                                      counts, rows, order, shift,
                                                      from.value_bytes());
    }
}

template <class Key>
void sort_pairs(Pairs<Key> given, KeyOrder order, std::size_t length) {
    const Device device = given.keys.device();
    const std::size_t count = given.keys.size();
    const Temporary<Key> keys(device, count);
    const Temporary<std::byte> values(device, given.values.size());
    Pairs<Key> current = given;
    Pairs<Key> spare{keys, values};
    if (length <= max_short_row) {
        launch_threads<this_table, place_each<Key>>(count, current.keys, spare.keys, current.values,
                                                    spare.values, length, order,
                                                    given.value_bytes());
        current = spare;
    } else {
        const Lines rows(length, 1, piece_length(device, count));
        const Temporary<std::uint64_t> counts(device, rows.piece_count(count) * digits);
        for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
            sort_by_digit(current, spare, counts, rows, order, shift);
            std::swap(current, spare);
        }
    }
    if (!is_same_range(current.keys.range, given.keys.range)) {
        copy("sort", given.keys.range, current.keys.range);
        copy("sort", given.values.range, current.values.range);
    }
}

/// `values` is empty, or has an aligned 4 or 8 bytes for each key.
void sort_directly(const BufferRange& keys, KeyOrder order, std::size_t length,
                   const BufferRange& values) {
    if (!prefers_tiles(device_of(keys))) {
        return radix_sort_on_cpu(keys, order, length, values);
    }
    switch (order.bytes) {
    case 1: return sort_pairs<std::uint8_t>({{keys}, {values}}, order, length);
    case 2: return sort_pairs<std::uint16_t>({{keys}, {values}}, order, length);
    case 4: return sort_pairs<std::uint32_t>({{keys}, {values}}, order, length);
    default: return sort_pairs<std::uint64_t>({{keys}, {values}}, order, length);
    }
}

template <class Word>
void gather(const Thread& thread, std::span<const Word> from,
            std::span<const std::uint64_t> sources, std::size_t words, Word& to) {
    to = from[sources[thread.index() / words] * words + thread.index() % words];
}

template <class Word>
void gather_words(const BufferRange& from, Items<const std::uint64_t> sources,
                  const BufferRange& to) {
    const std::size_t words = to.bytes / sizeof(Word);
    launch_threads<this_table, gather<Word>>(words, Items<const Word>{from}, sources,
                                             words / sources.size(), Items<Word>{to});
}

void number_column(const Thread& thread, std::size_t length, std::uint64_t& column) {
    column = thread.index() % length;
}

}  // namespace
}  // namespace radix

void number_columns(Items<std::uint64_t> columns, std::size_t length) {
    launch_threads<this_table, radix::number_column>(columns.size(), length, columns);
}

void radix_sort(const BufferRange& keys, KeyOrder order, std::size_t length,
                const BufferRange& values) {
    const std::size_t count = keys.bytes / order.bytes;
    if (count == 0 || length == 1) {
        return;
    }
    const std::size_t value_bytes = values.bytes / count;
    const auto is_made_of = [&](std::size_t word) {
        return value_bytes % word == 0 && address_of(values) % word == 0;
    };
    if (value_bytes == 0 || ((value_bytes == 4 || value_bytes == 8) && is_made_of(value_bytes))) {
        radix::sort_directly(keys, order, length, values);
        return;
    }
    // Other values move just once, after their indices have been sorted.
    const Device device = device_of(keys);
    const Temporary<std::uint64_t> sources(device, count);
    const Temporary<std::byte> unsorted(device, values.bytes);
    copy("sort_by_key", unsorted.range, values);
    number_columns(sources, count);
    radix::sort_directly(keys, order, length, sources.range);
    if (is_made_of(4)) {
        radix::gather_words<std::uint32_t>(unsorted.range, sources.read_only(), values);
    } else {
        radix::gather_words<std::uint8_t>(unsorted.range, sources.read_only(), values);
    }
}

}  // namespace weft::detail
