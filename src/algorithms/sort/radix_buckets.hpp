// How the cpu device chooses the buckets of a long row, so that one pass deals its keys into
// buckets of about equal size, however they are spread.
//
// As in a sample sort, a key's bucket follows from its rank in a sorted sample, and a frequent key
// gets an equality bucket, which needs no sorting. But the rank is looked up in a trie of digits,
// in one step for most keys, where a search among splitters would take eight.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "algorithms/sort/radix_runs.hpp"

namespace weft::detail::radix::on_host {

/// The sample is cut into this many parts. Part `p` has bucket `2 * p`, and the odd buckets between
/// those are the equality buckets.
inline constexpr unsigned quantiles = 1 << uncached_digit_bits;
/// The last is always empty. It makes the number even, and its start is the row's end.
inline constexpr unsigned buckets = 2 * quantiles + 2;

constexpr bool is_equality_bucket(std::size_t bucket) { return bucket % 2 != 0; }

/// A bucket, or else `buckets` plus the number of the node that divides the cell further.
using TrieCell = std::uint16_t;

/// Divides the encoded keys from `least` to `least + range` into cells of `1 << shift`. Before
/// those it has two more cells, for the keys below and above.
struct TrieNode {
    static constexpr unsigned outer_cells = 2;

    std::uint64_t least;
    std::uint64_t range;
    unsigned shift;
    unsigned first_cell;
    /// The part of the sorted sample that lies in it.
    std::uint16_t first_sample;
    std::uint16_t end_sample;

    unsigned inner_cells() const { return static_cast<unsigned>(range >> shift) + 1; }

    unsigned inner_cell(unsigned number) const { return first_cell + outer_cells + number; }

    unsigned cell_of(std::uint64_t encoded) const {
        const std::uint64_t offset = encoded - least;
        if (offset > range) [[unlikely]] {
            return first_cell + (encoded < least ? 0 : 1);
        }
        return inner_cell(static_cast<unsigned>(offset >> shift));
    }
};

/// A search starts at a copy of the deepest node that most keys reach. A key that lies outside it
/// goes on to a cell that names the root.
inline constexpr unsigned shortcut_node = 0;
inline constexpr unsigned root_node = 1;
inline constexpr unsigned cell_of_root = 0;

/// The sizes of one row's sample and trie. There is room for nodes nested as deep as 64 bits allow
/// around most of the keys. Where a trie fills it all the same, some buckets stay larger.
struct TrieShape {
    static constexpr std::size_t nodes = 512;
    std::size_t samples;
    /// A cell with this many samples is too much for one thread, and is divided further.
    std::size_t crowd;

    /// Sorting the sample is serial work, so it stays a small share of the row. A bucket should be
    /// at most one of the row's `shares`.
    TrieShape(std::size_t length, std::size_t shares)
        : samples(quantiles * std::bit_floor(std::clamp<std::size_t>(length >> 17, 4, 16))),
          crowd(samples / lesser(shares, quantiles / 2)) {}

    std::size_t cells() const { return 16 * samples; }
};

/// Takes a key from each stratum of each row, at a scrambled place, since data may be periodic.
template <class Key>
void draw_sample(const Thread& thread, std::span<const Key> keys, std::size_t length,
                 KeyOrder order, std::uint64_t& sample) {
    const std::size_t stratum = length / thread.width();
    const std::uint64_t scrambled = (thread.index() * thread.index() * 0x9E37'79B9'7F4A'7C15) >> 24;
    const std::size_t column = thread.x() * length / thread.width() + scrambled % stratum;
    sample = Encoder<Key>(order)(keys[thread.y() * length + column]);
}

/// A thread builds a row's trie, breadth first, from its sorted sample.
inline void build_trie(const Thread& thread, std::span<const std::uint64_t> all_samples,
                       std::span<TrieNode> all_nodes, std::span<TrieCell> all_cells,
                       TrieShape shape) {
    const auto samples = all_samples.subspan(thread.index() * shape.samples, shape.samples);
    const auto nodes = all_nodes.subspan(thread.index() * TrieShape::nodes, TrieShape::nodes);
    const auto cells = all_cells.subspan(thread.index() * shape.cells(), shape.cells());
    const auto quota = static_cast<unsigned>(shape.samples / quantiles);
    const auto bucket_at = [&](unsigned rank) { return static_cast<TrieCell>(rank / quota * 2); };

    cells[cell_of_root] = buckets + root_node;
    unsigned node_count = root_node;
    unsigned cell_count = cell_of_root + 1;
    const auto add_node = [&](std::uint16_t first, std::uint16_t end) {
        const std::uint64_t range = samples[end - 1] - samples[first];
        const unsigned width = std::bit_width(range);
        const unsigned bits = lesser(max_digit_bits, std::bit_width<unsigned>(end - first));
        const unsigned shift = width - lesser(width, bits);
        const TrieNode node{samples[first], range, shift, cell_count, first, end};
        const unsigned end_cell = node.inner_cell(node.inner_cells());
        if (node_count == nodes.size() || end_cell > cells.size()) {
            return bucket_at(first);
        }
        cells[cell_count] = bucket_at(first);
        cells[cell_count + 1] = bucket_at(end);
        cell_count = end_cell;
        nodes[node_count] = node;
        if (static_cast<unsigned>(end - first) > 3 * shape.samples / 4) {
            nodes[shortcut_node] = node;
        }
        return static_cast<TrieCell>(buckets + node_count++);
    };

    add_node(0, shape.samples);
    if (const TrieNode root = nodes[root_node]; root.range < quantiles) {
        // There is an equality bucket for each key, so this pass is the whole sort.
        for (unsigned cell = 0; cell < root.inner_cells(); ++cell) {
            cells[root.inner_cell(cell)] = 2 * cell + 1;
        }
        return;
    }
    for (unsigned number = root_node; number < node_count; ++number) {
        const TrieNode node = nodes[number];
        unsigned end = node.first_sample;
        for (unsigned cell = 0; cell < node.inner_cells(); ++cell) {
            const unsigned first = end;
            while (end != node.end_sample && (samples[end] - node.least) >> node.shift == cell) {
                ++end;
            }
            TrieCell entry = bucket_at(first);
            if (node.shift == 0 && end - first >= quota) {
                // The ranks of all greater keys lie in later parts, so the bucket is this key's.
                ++entry;
            } else if (end - first >= shape.crowd) {
                entry = add_node(first, end);
            }
            cells[node.inner_cell(cell)] = entry;
        }
    }
}

/// Finds buckets in one row's trie.
class BucketFinder {
public:
    BucketFinder(std::span<const TrieNode> nodes, std::span<const TrieCell> cells, TrieShape shape,
                 std::size_t row)
        : nodes_(&nodes[row * TrieShape::nodes]), cells_(&cells[row * shape.cells()]) {}

    template <class Key>
    void operator()(const Batch<Key>& encoded, std::size_t count, Batch<unsigned>& found) const {
        // The first step is apart, and as wide as a key, so that it vectorises.
        const TrieNode first = nodes_[shortcut_node];
        for (std::size_t i = 0; i < count; ++i) {
            const auto offset = static_cast<Key>(encoded[i] - static_cast<Key>(first.least));
            const unsigned inner = first.inner_cell(static_cast<unsigned>(offset >> first.shift));
            found[i] = offset <= static_cast<Key>(first.range) ? inner : cell_of_root;
        }
        for (std::size_t i = 0; i < count; ++i) {
            unsigned entry = cells_[found[i]];
            while (entry >= buckets) {
                entry = cells_[nodes_[entry - buckets].cell_of(encoded[i])];
            }
            found[i] = entry;
        }
    }

    /// Bytes need no trie, since there is an equality bucket for each.
    void operator()(const Batch<std::uint8_t>& encoded, std::size_t count,
                    Batch<unsigned>& found) const {
        for (std::size_t i = 0; i < count; ++i) {
            found[i] = 2 * encoded[i] + 1;
        }
    }

private:
    const TrieNode* nodes_;
    const TrieCell* cells_;
};

}  // namespace weft::detail::radix::on_host
