// The collectives in a launch, as a scan in two levels. Each subgroup scans its own values with
// shuffles, and writes its total to one word of tile memory. Those totals are then scanned in turn.
// The subgroup's and the tile's sizes are constants by the time a driver sees this code. Included
// by collectives.hpp.
//
// The scan by shuffles is that of Hillis and Steele, "Data Parallel Algorithms", 1986. Where the
// totals outnumber a subgroup's lanes, their scan is that of Sklansky, "Conditional-Sum Addition
// Logic", 1960.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/intrinsics.hpp>

namespace weft::detail {

inline void tile_sync(CallSite /*site*/) { weft_intrinsic_sync(); }

using SourcePlace = std::size_t;
#define WEFT_DETAIL_THIS_PLACE weft_intrinsic_place()

inline void* tile_memory_at(SourcePlace place, std::size_t count, std::size_t size,
                            std::size_t alignment) {
    return weft_intrinsic_tile_memory(place, count, size, alignment);
}

inline std::uint32_t subgroup_size() { return weft_intrinsic_subgroup_size(); }

template <class T>
T subgroup_shuffle(T value, std::uint32_t lane) {
    const std::uint64_t word = to_word(value);
    const std::uint64_t low = weft_intrinsic_shuffle(static_cast<std::uint32_t>(word), lane);
    if constexpr (sizeof(T) == 8) {
        const std::uint64_t high =
            weft_intrinsic_shuffle(static_cast<std::uint32_t>(word >> 32), lane);
        return from_word<T>(low | high << 32);
    } else {
        return from_word<T>(low);
    }
}

inline std::uint64_t subgroup_ballot(bool condition) { return weft_intrinsic_ballot(condition); }

/// An inclusive scan over the subgroup: each lane's result covers itself and the lanes below it.
template <class T, class Operation>
T subgroup_scan(std::uint32_t lane, T value, Operation operation) {
    const std::uint32_t lanes = subgroup_size();
    for (std::uint32_t distance = 1; distance < lanes; distance *= 2) {
        const T lower = subgroup_shuffle(value, (lane - distance) % lanes);
        value = lane >= distance ? operation(lower, value) : value;
    }
    return value;
}

/// An inclusive scan, in place, of `count` words of scratch memory. A barrier comes first, and
/// another follows any change.
template <class T, class Operation>
void scan_scratch(TileMember member, std::uint32_t count, Operation operation) {
    std::uint64_t* const scratch = weft_intrinsic_scratch;
    const std::uint32_t lanes = subgroup_size();
    weft_intrinsic_sync();
    if (count == 1) {
        return;
    }
    // The cpu device's threads take turns, so there the method with the least work is the fastest.
    // On a GPU it is too, for a few words.
    if (is_on_cpu() || count <= 4) {
        if (member.index == 0) {
            T running = from_word<T>(scratch[0]);
            for (std::size_t i = 1; i < count; ++i) {
                running = operation(running, from_word<T>(scratch[i]));
                scratch[i] = to_word(running);
            }
        }
        weft_intrinsic_sync();
        return;
    }
    if (count <= lanes) {
        if (member.index < lanes) {
            const T own = member.index < count ? from_word<T>(scratch[member.index]) : T{};
            const T running = subgroup_scan(member.index, own, operation);
            if (member.index < count) {
                scratch[member.index] = to_word(running);
            }
        }
        weft_intrinsic_sync();
        return;
    }
    for (std::uint32_t span = 1; span < count; span *= 2) {
        // The upper half of each block combines with the lower half's last word. No thread writes
        // that word in this step, so one barrier a step is enough.
        if (member.index < count && (member.index & span) != 0) {
            const T lower = from_word<T>(scratch[(member.index & ~(span - 1)) - 1]);
            scratch[member.index] = to_word(operation(lower, from_word<T>(scratch[member.index])));
        }
        weft_intrinsic_sync();
    }
}

/// Leaves the total of subgroups 0 to `i` in scratch word `i`. Returns the thread's inclusive scan
/// within its own subgroup.
template <class T, class Operation>
T scan_subgroups(TileMember member, T value, Operation operation) {
    const std::uint32_t lanes = subgroup_size();
    const T running = subgroup_scan(member.index % lanes, value, operation);
    weft_intrinsic_sync();  // An earlier collective may still be reading the scratch memory.
    if (member.index % lanes == lanes - 1) {
        weft_intrinsic_scratch[member.index / lanes] = to_word(running);
    }
    scan_scratch<T>(member, member.tile_size / lanes, operation);
    return running;
}

template <class T, class Operation>
T tile_reduce(TileMember member, T value, Operation operation) {
    scan_subgroups(member, value, operation);
    return from_word<T>(weft_intrinsic_scratch[member.tile_size / subgroup_size() - 1]);
}

template <class T>
T tile_exclusive_sum(TileMember member, T value) {
    const std::uint32_t lanes = subgroup_size();
    const std::uint32_t lane = member.index % lanes;
    const std::uint32_t subgroup = member.index / lanes;
    const T below = subgroup_shuffle(scan_subgroups(member, value, Add{}), (lane - 1) % lanes);
    const T before = subgroup == 0 ? T{} : from_word<T>(weft_intrinsic_scratch[subgroup - 1]);
    return lane == 0 ? before : Add{}(before, below);
}

template <class T>
T tile_broadcast(TileMember member, T value, std::uint32_t source) {
    weft_intrinsic_sync();
    if (member.index == source) {
        *weft_intrinsic_scratch = to_word(value);
    }
    weft_intrinsic_sync();
    return from_word<T>(*weft_intrinsic_scratch);
}

}  // namespace weft::detail
