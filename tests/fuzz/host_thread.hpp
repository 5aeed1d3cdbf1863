// Runs tiles on the host for the oracle, with none of Weft's barriers or collectives.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <weft/detail/function_ref.hpp>
#include <weft/tile_mem.hpp>
#include <weft/tile_thread.hpp>

#include "support.hpp"

namespace fuzz {

struct HostTile;

/// Stands in for a `TileThread`, whose functions of the same names it hides.
class HostThread : public weft::TileThread {
public:
    HostThread(const weft::TileThread& place, HostTile& tile) : TileThread(place), tile_(&tile) {}

    weft::TileMem<u32> words() const;
    weft::TileMem<u64> wide() const;

    void sync() const;

    template <class T>
    T sum(T value) const {
        return total<T>(gather(value));
    }

    template <class T>
    T exclusive_sum(T value) const {
        return total<T>(gather(value).first(local_index()));
    }

    template <class T>
    T min(T value) const {
        for (const u64& word : gather(value)) {
            value = std::min(value, unpack<T>(word));
        }
        return value;
    }

    template <class T>
    T max(T value) const {
        for (const u64& word : gather(value)) {
            value = std::max(value, unpack<T>(word));
        }
        return value;
    }

    template <class T>
    T broadcast(T value, std::size_t from) const {
        return unpack<T>(gather(value)[from]);
    }

private:
    /// Waits for the tile, and returns the word that each of its threads gave.
    std::span<const u64> gather_words(u64 word) const;

    template <class T>
    std::span<const u64> gather(T value) const {
        u64 word = 0;
        std::memcpy(&word, &value, sizeof(T));
        return gather_words(word);
    }

    template <class T>
    static T unpack(const u64& word) {
        return fuzz::load<T>(reinterpret_cast<const u8*>(&word));
    }

    template <class T>
    static T total(std::span<const u64> words) {
        T result = 0;
        for (const u64& word : words) {
            result += unpack<T>(word);
        }
        return result;
    }

    HostTile* tile_;
};

/// Calls `body` for each thread, in whole tiles if the space has a tile. A tile's threads take
/// turns, each running to its next barrier.
void for_each_thread(const weft::Space& space,
                     weft::detail::FunctionRef<void(const HostThread&)> body);

}  // namespace fuzz
