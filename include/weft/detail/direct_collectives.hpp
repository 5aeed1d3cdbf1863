// The collectives of a kernel that is called directly, where a subgroup is one thread. Included by
// collectives.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>

#include <weft/detail/abi.hpp>

namespace weft::detail {

/// Rewrites the words of all the threads of a tile, given in `local_index()` order.
using Combine = void (*)(std::uint64_t* words, std::uint32_t count);

/// Waits for the other threads of the running tile, lets `combine` run once over the words that
/// they all gave, and returns the word of thread `source`.
std::uint64_t exchange_in_tile(CallSite site, std::uint64_t word, Combine combine,
                               std::uint32_t source);

using SourcePlace = std::source_location;
#define WEFT_DETAIL_THIS_PLACE std::source_location::current()

/// The running tile's memory for that place in the source.
void* tile_memory_at(const SourcePlace& place, std::size_t count, std::size_t size,
                     std::size_t alignment);

inline void tile_sync(CallSite site) { exchange_in_tile(site, 0, nullptr, 0); }

template <class T, class Operation>
T tile_reduce(TileMember member, T value, Operation /*operation*/) {
    const Combine fold = [](std::uint64_t* words, std::uint32_t count) {
        T total = from_word<T>(words[0]);
        for (std::uint32_t i = 1; i < count; ++i) {
            total = Operation{}(total, from_word<T>(words[i]));
        }
        words[0] = to_word(total);
    };
    return from_word<T>(exchange_in_tile(member.site, to_word(value), fold, 0));
}

template <class T>
T tile_exclusive_sum(TileMember member, T value) {
    const Combine scan = [](std::uint64_t* words, std::uint32_t count) {
        T total{};
        for (std::uint32_t i = 0; i < count; ++i) {
            const T next = from_word<T>(words[i]);
            words[i] = to_word(total);
            total = Add{}(total, next);
        }
    };
    return from_word<T>(exchange_in_tile(member.site, to_word(value), scan, member.index));
}

template <class T>
T tile_broadcast(TileMember member, T value, std::uint32_t source) {
    const Combine keep = [](std::uint64_t* /*words*/, std::uint32_t /*count*/) {};
    return from_word<T>(exchange_in_tile(member.site, to_word(value), keep, source));
}

inline std::uint32_t subgroup_size() { return 1; }

template <class T>
T subgroup_shuffle(T value, std::uint32_t /*lane*/) {
    return value;
}

inline std::uint64_t subgroup_ballot(bool condition) { return condition ? 1 : 0; }

}  // namespace weft::detail
