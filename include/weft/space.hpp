#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/detail/abi.hpp>

namespace weft {
namespace detail {

using Extents = std::array<std::size_t, 3>;

/// How many tiles cover a space that is not empty.
constexpr Extents count_tiles(const Extents& space, const Extents& tile) {
    return {(space[0] - 1) / tile[0] + 1, (space[1] - 1) / tile[1] + 1,
            (space[2] - 1) / tile[2] + 1};
}

[[noreturn]] void throw_negative_extent(long long extent);
[[noreturn]] void throw_space_overflow(const Extents& extents);

}  // namespace detail

/// The shape of the groups in which a launch's threads run. By default Weft chooses it.
class Tile {
public:
    constexpr Tile() = default;

    /// An explicit tile. A component below 1 becomes 1.
    template <std::integral X, std::integral Y = int, std::integral Z = int>
    constexpr Tile(X x, Y y = 1, Z z = 1)
        : extents_{at_least_one(x), at_least_one(y), at_least_one(z)}, automatic_(false) {}

    template <std::integral T, std::size_t Rank>
        requires(Rank >= 1 && Rank <= 3)
    constexpr Tile(const std::array<T, Rank>& extents)
        : Tile(std::make_from_tuple<Tile>(extents)) {}

    template <std::integral X, std::integral Y>
    constexpr Tile(const std::pair<X, Y>& extents) : Tile(extents.first, extents.second) {}

    template <std::integral... T>
        requires(sizeof...(T) >= 1 && sizeof...(T) <= 3)
    constexpr Tile(const std::tuple<T...>& extents) : Tile(std::make_from_tuple<Tile>(extents)) {}

    /// The extents; each is 1 while the tile is automatic.
    constexpr std::size_t x() const { return extents_[0]; }
    constexpr std::size_t y() const { return extents_[1]; }
    constexpr std::size_t z() const { return extents_[2]; }
    constexpr bool is_auto() const { return automatic_; }

    friend constexpr bool operator==(const Tile&, const Tile&) = default;

private:
    template <std::integral T>
    static constexpr std::size_t at_least_one(T extent) {
        return extent < 1 ? 1 : static_cast<std::size_t>(extent);
    }

    detail::Extents extents_{1, 1, 1};
    bool automatic_ = true;
};

class Space;

/// A space of that many tiles, for a kernel that takes a `TileThread`. Weft chooses their threads.
template <std::integral X, std::integral Y = int, std::integral Z = int>
constexpr Space tiles(X x, Y y = 1, Z z = 1);

/// The threads of a launch: a box in one to three dimensions, and the tile that divides it.
class Space {
public:
    /// Throws `InvalidArgument` if an extent is negative or their product overflows.
    template <std::integral X, std::integral Y = int, std::integral Z = int>
    constexpr Space(X x, Y y = 1, Z z = 1) : extents_{checked(x), checked(y), checked(z)} {
        const bool empty = width() == 0 || height() == 0 || depth() == 0;
        if (!empty && (__builtin_mul_overflow(width(), height(), &size_) ||
                       __builtin_mul_overflow(size_, depth(), &size_))) {
            detail::throw_space_overflow(extents_);
        }
    }

    constexpr std::size_t width() const { return extents_[0]; }
    constexpr std::size_t height() const { return extents_[1]; }
    constexpr std::size_t depth() const { return extents_[2]; }

    /// The number of threads.
    constexpr std::size_t size() const { return size_; }

    constexpr Tile tile() const { return tile_; }

    /// This space, divided into the given tile.
    [[nodiscard]] constexpr Space tile(Tile tile) const {
        Space tiled = *this;
        tiled.tile_ = tile;
        return tiled;
    }

    template <std::integral X, std::integral Y, std::integral Z = int>
    [[nodiscard]] constexpr Space tile(X x, Y y, Z z = 1) const {
        return tile(Tile(x, y, z));
    }

    /// This space, for a launch without the guards against an access out of bounds or a division by
    /// zero. Such a mistake is then undefined behaviour, unless checked mode is on.
    [[nodiscard]] constexpr Space unchecked() const {
        Space unguarded = *this;
        unguarded.guarded_ = false;
        return unguarded;
    }

    /// False if this space comes from `unchecked()`.
    constexpr bool is_guarded() const { return guarded_; }

    /// True if this space comes from `tiles`, so that its extents count tiles and not threads.
    constexpr bool counts_tiles() const { return counts_tiles_; }

    friend constexpr bool operator==(const Space&, const Space&) = default;

    // For loops. `weftc` builds code without guards only for a source that calls `unchecked()`.
    friend constexpr Space with_guards(Space space, bool is_guarded) {
        space.guarded_ = is_guarded;
        return space;
    }

private:
    template <std::integral X, std::integral Y, std::integral Z>
    friend constexpr Space tiles(X x, Y y, Z z);

    template <std::integral T>
    static constexpr std::size_t checked(T extent) {
        if constexpr (std::is_signed_v<T>) {
            if (extent < 0) {
                detail::throw_negative_extent(extent);
            }
        }
        return static_cast<std::size_t>(extent);
    }

    detail::Extents extents_;
    std::size_t size_ = 0;
    Tile tile_;
    bool guarded_ = true;
    bool counts_tiles_ = false;
};

template <std::integral X, std::integral Y, std::integral Z>
constexpr Space tiles(X x, Y y, Z z) {
    Space space(x, y, z);
    space.counts_tiles_ = true;
    return space;
}

}  // namespace weft
