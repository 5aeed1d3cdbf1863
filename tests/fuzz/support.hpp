// The types and small functions that generated kernels use. Each is defined for all arguments.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/view.hpp>

namespace fuzz {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using u128 = unsigned __int128;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using i128 = __int128;

using Input = std::span<const u32>;
using Words = std::span<u32>;
using Grid = weft::View<const u32, 2>;

struct Settings {
    i8 small;
    i64 large;
    u16 medium;
    u32 words[6];
    /// From -3 to 8.
    i32 offsets[2];
    /// From 0 to 6.
    u32 counts[2];
    /// 1 in the launches that are to stray past a bound, and otherwise 0.
    u32 slack;
    /// Each is so near a power of two that a thread's position, added to it, may cross that.
    u64 edges[3];
};

/// An element whose size is no power of two.
struct Triple {
    u32 first;
    u16 second;
    u16 third;
    u32 fourth;
};

inline constexpr u32 table[16] = {3,          0,     0xFFFFFFFF, 17,         0x80000000, 255,
                                  0x12345678, 65536, 1,          0x7FFFFFFF, 128,        0xDEADBEEF,
                                  2,          40000, 0xFFFF,     0xCAFEF00D};

/// Keeps reals so far from overflow and from denormals, which devices may flush, that a product of
/// three is the same on all of them, and an `int` can hold each.
template <class Real>
Real tame(Real x) {
    const Real size = x < 0 ? -x : x;
    if (size > Real(0x1p24)) {
        return Real(-1.7);
    }
    return size < Real(0x1p-20) ? Real(0.3) : x;
}

inline u32 bits(float x) { return std::bit_cast<u32>(x); }
inline u64 bits(double x) { return std::bit_cast<u64>(x); }

template <class T>
void mix(u64& hash, T value) {
    if constexpr (std::is_floating_point_v<T>) {
        mix(hash, bits(value));
    } else if constexpr (sizeof(T) == 16) {
        mix(hash, u64(value));
        mix(hash, u64(value >> 64));
    } else {
        hash = hash * 0x100000001B3 + u64(value) + 1;
    }
}

/// A number made of the words at `position`.
template <class T>
T take(Input input, u32 position) {
    if constexpr (std::is_floating_point_v<T>) {
        return tame(T(i32(input[position]) % 100000) * T(0.01));
    } else if constexpr (sizeof(T) == 16) {
        return T(u128(take<u64>(input, position + 2)) << 64 | take<u64>(input, position));
    } else if constexpr (sizeof(T) == 8) {
        return T(u64(input[position + 1]) << 32 | input[position]);
    } else {
        return T(input[position]);
    }
}

template <class T>
bool can_divide(T a, T b) {
    const T lowest = T(T(1) << (8 * sizeof(T) - 1));
    return b != 0 && (b != T(-1) || a != lowest);
}

template <class T>
T quotient(T a, T b) {
    return can_divide(a, b) ? T(a / b) : a;
}

template <class T>
T modulo(T a, T b) {
    return can_divide(a, b) ? T(a % b) : a;
}

template <class T>
T magnitude(T a) {
    return a < 0 && can_divide(a, T(-1)) ? T(-a) : a;
}

template <class T>
T saturating_add(T a, T b) {
    using Limits = std::numeric_limits<T>;
    T sum;
    return __builtin_add_overflow(a, b, &sum) ? (b > 0 ? Limits::max() : Limits::min()) : sum;
}

template <class T>
T saturating_subtract(T a, T b) {
    using Limits = std::numeric_limits<T>;
    T rest;
    return __builtin_sub_overflow(a, b, &rest) ? (b > 0 ? Limits::min() : Limits::max()) : rest;
}

template <class T>
T checked_multiply(T a, T b) {
    T product;
    return __builtin_mul_overflow(a, b, &product) ? T(~product) : product;
}

template <class T>
T multiply_high(T a, T b) {
    using Wide = std::conditional_t<sizeof(T) == 8, u128, u64>;
    return T(Wide(a) * Wide(b) >> 8 * sizeof(T));
}

template <class Word>
Word* pick(bool first, Word* a, Word* b) {
    return first ? a : b;
}

inline u8* bytes(u32* words) { return reinterpret_cast<u8*>(words); }
inline const u8* bytes(const u32* words) { return reinterpret_cast<const u8*>(words); }

template <class T>
T load(const u8* address) {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
}

inline u32* fill_window(u32* words, u32 seed) {
    for (u32 i = 0; i < 4; ++i) {
        words[i] = seed * 0x9E3779B9 + i;
    }
    return words;
}

/// Gives each thread of a tile the value of the one `distance` places on, from inside a call.
template <class Self>
[[gnu::noinline]] u32 rotate(const Self& thread, u32* words, u32 value, u32 distance) {
    words[thread.local_index()] = value;
    thread.sync();
    const u32 result = words[(thread.local_index() + distance) % thread.tile_size()];
    thread.sync();
    return result;
}

/// A union of which only the member last set is read.
class Variant {
public:
    void set(i8 value) { hold(Kind::small, {.small = value}); }
    void set(u16 value) { hold(Kind::pair, {.pair = {u8(value >> 8), value}}); }
    void set(u64 value) { hold(Kind::large, {.large = value}); }
    void set(float value) { hold(Kind::real, {.real = value}); }

    u64 value() const {
        switch (kind_) {
        case Kind::small: return u64(storage_.small);
        case Kind::pair: return storage_.pair.first * 3 + storage_.pair.second;
        case Kind::large: return storage_.large;
        default: return bits(storage_.real);
        }
    }

private:
    enum class Kind : u8 { small, pair, large, real };

    struct Pair {
        u8 first;
        u16 second;
    };

    union Storage {
        i8 small;
        Pair pair;
        u64 large;
        float real;
    };

    void hold(Kind kind, Storage storage) {
        kind_ = kind;
        storage_ = storage;
    }

    Kind kind_ = Kind::small;
    Storage storage_{.small = -5};
};

}  // namespace fuzz
