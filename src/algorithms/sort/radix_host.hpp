// The cpu device's sort of numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <weft/detail/algorithms/items.hpp>

#include "algorithms/sort/radix_buckets.hpp"

namespace weft::detail::radix {

struct SortRanges {
    BufferRange keys;
    BufferRange values;
};

/// As `radix_sort`, of at least one key. Only the constructor allocates.
class HostSort {
public:
    /// Each range of `spare` is as long as that of `given`.
    HostSort(const SortRanges& given, const SortRanges& spare, KeyOrder order, std::size_t length,
             Words words);

    void run() const;

private:
    /// What it takes to deal rows into buckets.
    struct Dealing {
        Dealing(Device device, std::size_t rows, std::size_t length, std::size_t shares);

        /// The rows, cut into a chunk for each thread of a launch.
        Lines chunks;
        on_host::TrieShape shape;
        /// The samples, and their spare copy.
        Temporary<std::uint64_t> samples;
        Temporary<on_host::TrieNode> nodes;
        Temporary<on_host::TrieCell> cells;
        /// By chunk and bucket.
        Temporary<std::size_t> counts;
        /// By row and bucket.
        Temporary<std::size_t> starts;
    };

    template <class Key>
    void run_as() const;
    template <class Key>
    void choose_buckets(const Dealing& dealing) const;
    template <class Key>
    void deal(const Dealing& dealing) const;

    SortRanges given_;
    SortRanges spare_;
    KeyOrder order_;
    std::size_t length_;
    std::size_t rows_;
    Words words_;
    std::optional<Dealing> dealing_;
};

}  // namespace weft::detail::radix
