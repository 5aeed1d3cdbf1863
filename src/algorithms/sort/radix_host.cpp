// A most-significant-digit radix sort for the cpu device. One thread sorts each row, unless the
// rows are long and few. Then all threads first deal them into buckets of about equal size, and
// one thread sorts each bucket. So the launches are the same whatever the keys are.
#include "algorithms/sort/radix_host.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "algorithms/table.hpp"

namespace weft::detail::radix {
namespace on_host {
namespace {

/// Fewer keys are not worth a count for each bucket.
constexpr std::size_t min_chunk = std::size_t{16} << 10;
/// With so many rows, chunks or buckets for each core, the cores end at about the same time.
constexpr std::size_t shares_per_core = 4;
constexpr std::size_t keys_per_thread = 256;

using BucketPlaces = std::array<std::size_t, buckets>;

/// A thread counts the keys that a chunk has for each bucket.
template <class Key>
void count_buckets(const Thread& thread, std::span<const Key> keys, std::span<const TrieNode> nodes,
                   std::span<const TrieCell> cells, TrieShape shape, Lines chunks, KeyOrder order,
                   std::span<std::size_t> counts) {
    const Partition chunk(chunks, thread.index(), 1);
    const BucketFinder find_buckets(nodes, cells, shape, chunk.line);
    BucketPlaces own{};
    count_by(keys.data(), {chunk.start, chunk.start + chunk.count}, Encoder<Key>(order),
             find_buckets, own.data());
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
        counts[thread.index() * buckets + bucket] = own[bucket];
    }
}

/// A thread finds where a row's buckets start, and replaces each count by the sum of those that the
/// earlier chunks have for that bucket.
void place_buckets(const Thread& thread, Lines chunks, std::span<std::size_t> counts,
                   std::span<std::size_t> starts) {
    const std::size_t row = thread.index();
    BucketPlaces totals{};
    for (std::size_t rank = 0; rank < chunks.partitions; ++rank) {
        std::size_t* const own = &counts[(row * chunks.partitions + rank) * buckets];
        for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
            totals[bucket] += std::exchange(own[bucket], totals[bucket]);
        }
    }
    for (std::size_t bucket = 0, place = row * chunks.length; bucket < buckets; ++bucket) {
        starts[row * buckets + bucket] = place;
        place += totals[bucket];
    }
}

/// A thread moves a chunk's keys and values to their buckets, in the spare copy.
template <class Key>
void fill_buckets(const Thread& thread, std::span<Key> keys, std::span<Key> spare_keys,
                  std::span<std::byte> values, std::span<std::byte> spare_values,
                  std::span<const TrieNode> nodes, std::span<const TrieCell> cells, TrieShape shape,
                  Lines chunks, KeyOrder order, Words words, std::span<const std::size_t> earlier,
                  std::span<const std::size_t> starts) {
    const Partition chunk(chunks, thread.index(), 1);
    const BucketFinder find_buckets(nodes, cells, shape, chunk.line);
    BucketPlaces places;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
        places[bucket] =
            starts[chunk.line * buckets + bucket] + earlier[thread.index() * buckets + bucket];
    }
    const Records<Key> records{keys, spare_keys, values, spare_values, words};
    records.scatter_by({chunk.start, chunk.start + chunk.count}, Encoder<Key>(order), find_buckets,
                       places.data());
}

/// Sorts the buckets at `starts`, from the spare copy into the given memory. With no `starts`, it
/// sorts the rows in place.
///
/// A thread takes the runs that begin among its `keys_per_thread` keys. So the work is even over
/// the space and from launch to launch, which is how the device expects it when it shares it out.
template <class Key>
void sort_runs(const Thread& thread, std::span<Key> keys, std::span<Key> spare_keys,
               std::span<std::byte> values, std::span<std::byte> spare_values,
               std::span<const std::size_t> starts, std::size_t length, KeyOrder order,
               Words words) {
    const Records<Key> records{keys, spare_keys, values, spare_values, words};
    const std::size_t first = thread.index() * keys_per_thread;
    const Run own{first, lesser(first + keys_per_thread, keys.size())};
    const bool are_rows = starts.empty();
    const auto start_of = [&](std::size_t run) { return are_rows ? run * length : starts[run]; };
    std::size_t number =
        are_rows ? first / length : std::ranges::upper_bound(starts, first) - starts.begin() - 1;
    for (; start_of(number) < own.end; ++number) {
        Run run{start_of(number), start_of(number + 1)};
        // An equality bucket may hold most of the keys, so each thread copies its own part.
        const bool is_sorted = !are_rows && is_equality_bucket(number);
        if (is_sorted) {
            run = {std::max(run.begin, own.begin), std::min(run.end, own.end)};
        } else if (run.begin < own.begin) {
            continue;
        }
        if (!are_rows) {
            records.bring_back(run);
        }
        if (!is_sorted) {
            RunSorter<Key>(records, order).sort(run);
        }
    }
}

template <class Key>
void launch_sort_runs(const SortRanges& given, const SortRanges& spare, const BufferRange& starts,
                      std::size_t length, KeyOrder order, Words words) {
    const Items<Key> keys{given.keys};
    // No row begins after this, so a single row wakes no other core.
    const std::size_t last = keys.size() - (starts.bytes == 0 ? length : 1);
    launch_threads<this_table, sort_runs<Key>>(
        last / keys_per_thread + 1, keys, Items<Key>{spare.keys}, Items<std::byte>{given.values},
        Items<std::byte>{spare.values}, Items<const std::size_t>{starts}, length, order, words);
}

std::size_t chunk_length(std::size_t length, std::size_t shares) {
    return divide_up(length, lesser(shares, divide_up(length, min_chunk)));
}

}  // namespace
}  // namespace on_host

HostSort::Dealing::Dealing(Device device, std::size_t rows, std::size_t length, std::size_t shares)
    : chunks(length, 1, on_host::chunk_length(length, shares)),
      shape(length, shares),
      samples(device, 2 * rows * shape.samples),
      nodes(device, rows * on_host::TrieShape::nodes),
      cells(device, rows * shape.cells()),
      counts(device, rows * chunks.partitions * on_host::buckets),
      starts(device, rows * on_host::buckets) {}

HostSort::HostSort(const SortRanges& given, const SortRanges& spare, KeyOrder order,
                   std::size_t length, Words words)
    : given_(given),
      spare_(spare),
      order_(order),
      length_(length),
      rows_(given.keys.bytes / order.bytes / length),
      words_(words) {
    const Device device = device_of(given.keys);
    const bool is_long =
        (given.keys.bytes + given.values.bytes) / rows_ > on_host::max_cached_bytes;
    // The work on a row must fall into this many parts.
    const std::size_t shares =
        divide_up(on_host::shares_per_core * device.info().compute_units, rows_);
    if (is_long && length > on_host::min_chunk && shares > 1) {
        dealing_.emplace(device, rows_, length, shares);
    }
}

void HostSort::run() const {
    switch (order_.bytes) {
    case 1: return run_as<std::uint8_t>();
    case 2: return run_as<std::uint16_t>();
    case 4: return run_as<std::uint32_t>();
    default: return run_as<std::uint64_t>();
    }
}

template <class Key>
void HostSort::run_as() const {
    BufferRange starts = part(given_.keys, 0, 0);
    if (dealing_) {
        deal<Key>(*dealing_);
        starts = dealing_->starts.range;
    }
    on_host::launch_sort_runs<Key>(given_, spare_, starts, length_, order_, words_);
}

template <class Key>
void HostSort::choose_buckets(const Dealing& dealing) const {
    using namespace on_host;
    const std::size_t count = rows_ * dealing.shape.samples;
    const Items<std::uint64_t> samples = dealing.samples.slice(0, count);
    const BufferRange none = part(given_.keys, 0, 0);
    launch<draw_sample<Key>>(Space(dealing.shape.samples, rows_), Items<const Key>{given_.keys},
                             length_, order_, samples);
    launch_sort_runs<std::uint64_t>({samples.range, none},
                                    {dealing.samples.slice(count, count).range, none}, none,
                                    dealing.shape.samples, key_order<std::uint64_t>(false), {});
    launch_threads<this_table, build_trie>(rows_, samples, dealing.nodes.items(),
                                           dealing.cells.items(), dealing.shape);
}

template <class Key>
void HostSort::deal(const Dealing& dealing) const {
    using namespace on_host;
    if constexpr (sizeof(Key) > 1) {
        choose_buckets<Key>(dealing);
    }
    const auto& [chunks, shape, samples, nodes, cells, counts, starts] = dealing;
    const Items<Key> keys{given_.keys};
    const std::size_t chunk_count = rows_ * chunks.partitions;
    launch_threads<this_table, count_buckets<Key>>(chunk_count, keys, nodes.items(), cells.items(),
                                                   shape, chunks, order_, counts.items());
    launch_threads<this_table, place_buckets>(rows_, chunks, counts.items(), starts.items());
    launch_threads<this_table, fill_buckets<Key>>(
        chunk_count, keys, Items<Key>{spare_.keys}, Items<std::byte>{given_.values},
        Items<std::byte>{spare_.values}, nodes.items(), cells.items(), shape, chunks, order_,
        words_, counts.items(), starts.items());
}

}  // namespace weft::detail::radix
