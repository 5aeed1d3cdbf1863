// The small pieces of arithmetic that the tests of boxes and triangles share.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include <weft/detail/intrinsics.hpp>

namespace weft::detail::ray {

using Float3 = std::array<float, 3>;

/// The limit on a corner's coordinates. Past it, a triangle's normal could overflow.
inline constexpr float max_coordinate = 1e18F;

/// Under `-ffast-math`, clang warns of any other way to name it.
inline constexpr float infinity = std::bit_cast<float>(0x7F800000U);

/// The largest relative error of one operation.
inline constexpr float roundoff = 0x1p-24F;

inline std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

/// False for NaN too, even under `-ffast-math`.
inline bool is_within(float value, float limit) {
    return (bits_of(value) & ~(1U << 31)) <= bits_of(limit);
}

inline bool is_within(const Float3& point, float limit) {
    return is_within(point[0], limit) && is_within(point[1], limit) && is_within(point[2], limit);
}

inline bool is_finite(const Float3& point) {
    return is_within(point, std::numeric_limits<float>::max());
}

// Each form is one instruction on its own kind of processor, and more on the other.
inline float least(float a, float b) { return is_on_cpu() ? (a < b ? a : b) : std::fmin(a, b); }
inline float greatest(float a, float b) { return is_on_cpu() ? (a > b ? a : b) : std::fmax(a, b); }

/// One over the largest power of two that is no greater than `value`, which is below 2^127.
inline float inverse_power_of_two(float value) {
    return std::bit_cast<float>(0x7F000000U - (bits_of(value) & 0x7F800000U));
}

inline Float3 magnitudes(const Float3& a) {
    return {std::abs(a[0]), std::abs(a[1]), std::abs(a[2])};
}

inline float largest_magnitude(const Float3& a) {
    return greatest(greatest(std::abs(a[0]), std::abs(a[1])), std::abs(a[2]));
}

inline Float3 scaled(const Float3& a, float factor) {
    return {a[0] * factor, a[1] * factor, a[2] * factor};
}

inline Float3 minus(const Float3& a, const Float3& b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

inline float dot(const Float3& a, const Float3& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline float length_of(const Float3& a) { return std::sqrt(dot(a, a)); }

inline Float3 cross(const Float3& a, const Float3& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// `a * b - c * d` by Kahan's method, which loses nothing to cancellation.
inline float difference_of_products(float a, float b, float c, float d) {
    const float rounded = c * d;
    return std::fma(a, b, -rounded) + std::fma(-c, d, rounded);
}

}  // namespace weft::detail::ray
