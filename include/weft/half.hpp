#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <weft/detail/half_bits.hpp>
#include <weft/detail/intrinsics.hpp>

namespace weft {
namespace detail {

/// Narrows to `float`, rounding to odd, so that rounding again to 16 bits is correct.
template <class T>
constexpr float narrow_to_odd(T value) {
    if constexpr (std::is_integral_v<T>) {
        const bool negative = value < T{0};
        const auto bits = static_cast<std::uint64_t>(value);
        const std::uint64_t magnitude = negative ? -bits : bits;
        const int excess = static_cast<int>(std::bit_width(magnitude >> 24));
        const std::uint64_t unit = std::uint64_t{1} << excess;
        const std::uint64_t lost = magnitude & (unit - 1);
        const auto narrow = static_cast<float>((magnitude - lost) | (lost != 0 ? unit : 0));
        return negative ? -narrow : narrow;
    } else {
        const auto narrow = static_cast<float>(value);
        if (!(narrow < value || narrow > value)) {
            return narrow;
        }
        const bool outwards = (narrow > value) == (value > 0);
        return std::bit_cast<float>((std::bit_cast<std::uint32_t>(narrow) - (outwards ? 1 : 0)) |
                                    1);
    }
}

/// A 16-bit float with the given number of exponent bits. See `half` and `bfloat16`.
template <int ExponentBits>
class Float16 {
public:
    Float16() = default;

    /// Rounds to nearest even.
    template <class T>
        requires std::is_arithmetic_v<T>
    constexpr Float16(T value) : bits_(static_cast<std::uint16_t>(encode(narrow_to_odd(value)))) {}

    template <int OtherBits>
    constexpr explicit Float16(Float16<OtherBits> other) : Float16(static_cast<float>(other)) {}

    constexpr operator float() const {
        if constexpr (ExponentBits == 8) {
            return bfloat16_bits_to_float(bits_);
        } else {
#ifdef WEFT_DEVICE_PASS
            if (!std::is_constant_evaluated()) {
                return weft_intrinsic_half_to_float(bits_);
            }
#endif
            return half_bits_to_float(bits_);
        }
    }

    static constexpr Float16 from_bits(std::uint16_t bits) { return std::bit_cast<Float16>(bits); }
    constexpr std::uint16_t bits() const { return bits_; }

    constexpr Float16 operator+() const { return *this; }
    constexpr Float16 operator-() const { return from_bits(bits_ ^ 0x8000); }

    constexpr Float16& operator+=(auto other) { return *this = Float16(*this + other); }
    constexpr Float16& operator-=(auto other) { return *this = Float16(*this - other); }
    constexpr Float16& operator*=(auto other) { return *this = Float16(*this * other); }
    constexpr Float16& operator/=(auto other) { return *this = Float16(*this / other); }

private:
    static constexpr std::uint32_t encode(float value) {
#ifdef WEFT_DEVICE_PASS
        if (!std::is_constant_evaluated()) {
            return ExponentBits == 8 ? weft_intrinsic_float_to_bfloat16(value)
                                     : weft_intrinsic_float_to_half(value);
        }
#endif
        return ExponentBits == 8 ? float_to_bfloat16_bits(value) : float_to_half_bits(value);
    }

    std::uint16_t bits_;
};

/// `half` or `bfloat16`.
template <class T>
concept ShortFloat = std::is_same_v<T, Float16<5>> || std::is_same_v<T, Float16<8>>;

// These are templates, so they allow no implicit conversions. An operation on mixed types therefore
// uses `float`'s operators instead.

template <int Bits>
constexpr Float16<Bits> operator+(Float16<Bits> a, Float16<Bits> b) {
    return static_cast<float>(a) + static_cast<float>(b);
}

template <int Bits>
constexpr Float16<Bits> operator-(Float16<Bits> a, Float16<Bits> b) {
    return static_cast<float>(a) - static_cast<float>(b);
}

template <int Bits>
constexpr Float16<Bits> operator*(Float16<Bits> a, Float16<Bits> b) {
    return static_cast<float>(a) * static_cast<float>(b);
}

template <int Bits>
constexpr Float16<Bits> operator/(Float16<Bits> a, Float16<Bits> b) {
    return static_cast<float>(a) / static_cast<float>(b);
}

}  // namespace detail

/// IEEE 754's binary16. It converts to and from the arithmetic types. Arithmetic on two of them
/// rounds to `half` after each operation; mixed with any other type it acts as a `float`.
using half = detail::Float16<5>;

/// The upper half of a `float`: its range, with 8 bits of precision. It behaves as `half` does.
using bfloat16 = detail::Float16<8>;

}  // namespace weft

template <int ExponentBits>
class std::numeric_limits<weft::detail::Float16<ExponentBits>> : public std::numeric_limits<float> {
    using Type = weft::detail::Float16<ExponentBits>;
    static constexpr int fraction_bits = 15 - ExponentBits;
    static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
    static constexpr std::uint16_t infinite = ((1 << ExponentBits) - 1) << fraction_bits;

public:
    static constexpr bool is_iec559 = ExponentBits == 5;
    static constexpr int digits = fraction_bits + 1;
    static constexpr int digits10 = ExponentBits == 5 ? 3 : 2;
    static constexpr int max_digits10 = digits10 + 2;
    static constexpr int min_exponent = 2 - bias;
    static constexpr int max_exponent = bias + 1;
    static constexpr int min_exponent10 = ExponentBits == 5 ? -4 : -37;
    static constexpr int max_exponent10 = ExponentBits == 5 ? 4 : 38;

    static constexpr Type min() { return Type::from_bits(1 << fraction_bits); }
    static constexpr Type max() { return Type::from_bits(infinite - 1); }
    static constexpr Type lowest() { return -max(); }
    static constexpr Type epsilon() { return 1.0F / (1 << fraction_bits); }
    static constexpr Type round_error() { return 0.5F; }
    static constexpr Type denorm_min() { return Type::from_bits(1); }
    static constexpr Type infinity() { return Type::from_bits(infinite); }
    static constexpr Type quiet_NaN() {
        return Type::from_bits(infinite | 1 << (fraction_bits - 1));
    }
    static constexpr Type signaling_NaN() { return Type::from_bits(infinite | 1); }
};
