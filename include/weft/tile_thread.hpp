#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/check.hpp>
#include <weft/detail/collectives.hpp>
#include <weft/detail/intrinsics.hpp>
#include <weft/device_copyable.hpp>
#include <weft/thread.hpp>

namespace weft {

template <class T, std::size_t Rows, std::size_t Columns>
class TileMatrix;

/// The first parameter of a kernel whose threads work together in tiles. Whole tiles run, so
/// threads at the edge may lie outside the space: ask `in_bounds()`.
///
/// Every thread of a tile must reach each `sync()` and each collective. If one doesn't, the report
/// names the call by its `file` and `line` parameters, which should be left at their defaults.
class TileThread : public Thread {
    using Extents = detail::Extents;

public:
    // Only a launch calls this constructor.
    constexpr TileThread(const detail::Place& place, const Extents& tile,
                         const Extents& tile_position, std::size_t local_index)
        : Thread(place),
          tile_(tile),
          tile_position_(tile_position),
          local_position_(unflatten(local_index, tile)),
          local_index_(local_index) {}

    constexpr TileThread(const Extents& extents, const Extents& tile, const Extents& tile_position,
                         std::size_t local_index)
        : TileThread(locate(extents, tile, tile_position, unflatten(local_index, tile)), tile,
                     tile_position, local_index) {}

    constexpr bool in_bounds() const { return x() < width() && y() < height() && z() < depth(); }

    /// The thread's position in its tile; in `local_index()`, x runs fastest.
    constexpr std::size_t local_x() const { return local_position_[0]; }
    constexpr std::size_t local_y() const { return local_position_[1]; }
    constexpr std::size_t local_z() const { return local_position_[2]; }
    constexpr std::size_t local_index() const { return local_index_; }

    /// The tile's position among the tiles; in `tile_index()`, x runs fastest.
    constexpr std::size_t tile_x() const { return tile_position_[0]; }
    constexpr std::size_t tile_y() const { return tile_position_[1]; }
    constexpr std::size_t tile_z() const { return tile_position_[2]; }
    constexpr std::size_t tile_index() const {
        return tile_x() +
               tiles_along(width(), 0) * (tile_y() + tiles_along(height(), 1) * tile_z());
    }
    constexpr std::size_t tile_count() const {
        return tiles_along(width(), 0) * tiles_along(height(), 1) * tiles_along(depth(), 2);
    }

    constexpr std::size_t tile_width() const { return tile_[0]; }
    constexpr std::size_t tile_height() const { return tile_[1]; }
    constexpr std::size_t tile_depth() const { return tile_[2]; }
    constexpr std::size_t tile_size() const { return tile_[0] * tile_[1] * tile_[2]; }

    /// Waits for the tile's other threads. What they wrote before it, to tile memory or to
    /// buffers, is visible after it.
    void sync(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) const {
        detail::tile_sync({file, line});
    }

    /// `Count` uninitialised elements that the tile's threads share. Each place in the source that
    /// calls this has its own, as a `__shared__` array does in CUDA. Leave `place` at its default.
    template <class T, std::size_t Count>
    std::span<T, Count> memory(detail::SourcePlace place = WEFT_DETAIL_THIS_PLACE) const {
        static_assert(is_device_copyable_v<T>, "weft: tile memory holds trivially copyable types");
        void* const data = detail::tile_memory_at(place, Count, sizeof(T), alignof(T));
        return std::span<T, Count>(static_cast<T*>(data), Count);
    }

    // The next three need <weft/tile_matrix.hpp>.

    /// The `TileMatrix` whose corner is at `row` and `column` of a `View` or `Field` of rank 2.
    /// Past any of the view's edges it has zeros.
    template <std::size_t Rows, std::size_t Columns, class Source>
    auto load(const Source& view, std::ptrdiff_t row, std::ptrdiff_t column) const;

    /// The `TileMatrix` of `function(int row, int column)`.
    template <std::size_t Rows, std::size_t Columns, class Function>
    auto load(const Function& function) const;

    /// Writes the part of `matrix` that lies within the view. The tile's threads can then read it.
    template <class Target, class T, std::size_t Rows, std::size_t Columns>
    void store(const Target& view, std::ptrdiff_t row, std::ptrdiff_t column,
               const TileMatrix<T, Rows, Columns>& matrix) const;

    /// The sum over the tile. Floats are added in an order that depends on the device.
    template <detail::TileNumber T>
    T sum(T value, const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) const {
        return detail::tile_reduce(member({file, line}), value, detail::Add{});
    }

    /// The least and the greatest value in the tile. They ignore NaN, unless all values are NaN.
    template <detail::TileNumber T>
    T min(T value, const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) const {
        return detail::tile_reduce(member({file, line}), value, detail::Least{});
    }

    template <detail::TileNumber T>
    T max(T value, const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) const {
        return detail::tile_reduce(member({file, line}), value, detail::Greatest{});
    }

    /// The sum over the threads with a lower `local_index()`.
    template <detail::TileNumber T>
    T exclusive_sum(T value, const char* file = __builtin_FILE(),
                    unsigned line = __builtin_LINE()) const {
        return detail::tile_exclusive_sum(member({file, line}), value);
    }

    /// Returns the `value` of the thread at `local_index`. All threads must pass the same index.
    template <detail::TileNumber T>
    T broadcast(T value, std::size_t local_index, const char* file = __builtin_FILE(),
                unsigned line = __builtin_LINE()) const {
        check(local_index < tile_size(), "broadcast from outside the tile", file, line);
        return detail::tile_broadcast(member({file, line}), value,
                                      static_cast<std::uint32_t>(local_index));
    }

    /// A subgroup is a run of this many threads, in `local_index()` order, that exchange values
    /// in hardware. It is 1 on a device without `Feature::subgroups`, and where the tile's size
    /// is no multiple of the device's `subgroup_size`.
    std::size_t subgroup_size() const { return detail::subgroup_size(); }

    /// The thread's position in its subgroup.
    std::size_t lane() const { return local_index() % subgroup_size(); }

    /// The value of the thread at `lane` modulo `subgroup_size()`. Every thread of the subgroup
    /// must call it.
    template <detail::TileNumber T>
    T shuffle(T value, std::size_t lane) const {
        return detail::subgroup_shuffle(value, static_cast<std::uint32_t>(lane % subgroup_size()));
    }

    /// The values of the threads `distance` lanes below and above, and at this lane's number xor
    /// `mask`. Where there is no such lane, they give `value`. Every thread of the subgroup must
    /// call them.
    template <detail::TileNumber T>
    T shuffle_up(T value, std::size_t distance) const {
        return shuffle(value, distance <= lane() ? lane() - distance : lane());
    }

    template <detail::TileNumber T>
    T shuffle_down(T value, std::size_t distance) const {
        return shuffle(value, distance < subgroup_size() - lane() ? lane() + distance : lane());
    }

    template <detail::TileNumber T>
    T shuffle_xor(T value, std::size_t mask) const {
        return shuffle(value, mask < subgroup_size() ? lane() ^ mask : lane());
    }

    /// The sum, the least and the greatest over the subgroup, in each of its threads, which must
    /// all call them. They treat floats as `sum`, `min` and `max` do.
    template <detail::TileNumber T>
    T subgroup_sum(T value) const {
        return over_subgroup(value, detail::Add{});
    }

    template <detail::TileNumber T>
    T subgroup_min(T value) const {
        return over_subgroup(value, detail::Least{});
    }

    template <detail::TileNumber T>
    T subgroup_max(T value) const {
        return over_subgroup(value, detail::Greatest{});
    }

    /// A bit for each lane, set where `condition` holds. Every thread of the subgroup must call it.
    std::uint64_t ballot(bool condition) const { return detail::subgroup_ballot(condition); }

private:
    /// A butterfly: after each step, a thread has the result over twice as many lanes.
    template <class T, class Operation>
    T over_subgroup(T value, Operation operation) const {
        const auto own = static_cast<std::uint32_t>(lane());
        for (std::uint32_t mask = 1; mask < detail::subgroup_size(); mask *= 2) {
            value = operation(value, detail::subgroup_shuffle(value, own ^ mask));
        }
        return value;
    }

    static constexpr Extents unflatten(std::size_t index, const Extents& tile) {
        const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
        const std::uint32_t row = narrow(index) / narrow(tile[0]);
        return {narrow(index) % narrow(tile[0]), row % narrow(tile[1]), row / narrow(tile[1])};
    }

    static constexpr detail::Place locate(const Extents& extents, const Extents& tile,
                                          const Extents& tile_position, const Extents& local) {
        const std::size_t x = tile_position[0] * tile[0] + local[0];
        const std::size_t y = tile_position[1] * tile[1] + local[1];
        const std::size_t z = tile_position[2] * tile[2] + local[2];
        return {extents, {x, y, z}, x + extents[0] * (y + extents[1] * z)};
    }

    constexpr std::size_t tiles_along(std::size_t extent, std::size_t axis) const {
        return (extent + tile_[axis] - 1) / tile_[axis];
    }

    detail::TileMember member(detail::CallSite site) const {
        return {static_cast<std::uint32_t>(local_index()), static_cast<std::uint32_t>(tile_size()),
                site};
    }

    Extents tile_;
    Extents tile_position_;
    Extents local_position_;
    std::size_t local_index_;
};

}  // namespace weft
