// Operations over all the threads of a tile, and over a subgroup.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace weft::detail {

template <class T>
concept TileNumber = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

struct Add {
    template <class T>
    T operator()(T a, T b) const {
        if constexpr (std::is_integral_v<T>) {
            // A partial sum may overflow where the whole doesn't.
            using Unsigned = std::make_unsigned_t<T>;
            return static_cast<T>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
        } else {
            return a + b;
        }
    }
};

// Like `fmin` and `fmax`, these ignore a NaN, so that the order of the operands doesn't matter.

struct Least {
    template <class T>
    T operator()(T a, T b) const {
        if constexpr (std::is_floating_point_v<T>) {
            return b < a || __builtin_isnan(a) ? b : a;
        } else {
            return b < a ? b : a;
        }
    }
};

struct Greatest {
    template <class T>
    T operator()(T a, T b) const {
        if constexpr (std::is_floating_point_v<T>) {
            return a < b || __builtin_isnan(a) ? b : a;
        } else {
            return a < b ? b : a;
        }
    }
};

/// Where a kernel calls `sync()` or a collective.
struct CallSite {
    const char* file = nullptr;
    unsigned line = 0;
};

/// The calling thread of a collective operation: its `local_index()`, its tile's size, and the
/// call.
struct TileMember {
    std::uint32_t index;
    std::uint32_t tile_size;
    CallSite site;
};

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
std::uint64_t to_word(T value) {
    return std::bit_cast<BitsOf<T>>(value);
}

template <class T>
T from_word(std::uint64_t word) {
    return std::bit_cast<T>(static_cast<BitsOf<T>>(word));
}

}  // namespace weft::detail

#ifdef WEFT_DEVICE_PASS
#include <weft/detail/device_collectives.hpp>
#else
#include <weft/detail/direct_collectives.hpp>
#endif
