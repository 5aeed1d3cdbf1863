// Conversions between `float` and the 16-bit formats, rounding to nearest even. They use integer
// arithmetic wherever a denormal could arise, since some devices flush those.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/detail/abi.hpp>

namespace weft::detail {

/// `value >> shift`, rounded to nearest even.
constexpr std::uint32_t shift_rounding(std::uint32_t value, std::uint32_t shift) {
    return (value + (1U << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

constexpr float half_bits_to_float(std::uint32_t bits) {
    const std::uint32_t magnitude = bits & 0x7FFF;
    const std::uint32_t rebias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
    const std::uint32_t widened =
        magnitude < 0x400 ? std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                          : (magnitude << 13) + (rebias << 23);
    return std::bit_cast<float>(widened | (bits & 0x8000) << 16);
}

constexpr std::uint32_t float_to_half_bits(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t sign = bits >> 16 & 0x8000;
    const std::uint32_t magnitude = bits & 0x7FFFFFFF;
    const std::uint32_t exponent = magnitude >> 23;
    if (exponent >= 127 + 16) {
        return sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00);
    }
    if (exponent >= 127 - 14) {
        return sign | shift_rounding(magnitude - ((127U - 15) << 23), 13);
    }
    const std::uint32_t significand = (magnitude & 0x7FFFFF) | 0x800000;
    return exponent < 127 - 25 ? sign : sign | shift_rounding(significand, 126 - exponent);
}

constexpr float bfloat16_bits_to_float(std::uint32_t bits) {
    return std::bit_cast<float>(bits << 16);
}

constexpr std::uint32_t float_to_bfloat16_bits(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? bits >> 16 | 0x40 : shift_rounding(bits, 16);
}

}  // namespace weft::detail
