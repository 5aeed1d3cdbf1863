#pragma once

#include <array>
#include <cstdint>

#include <weft/detail/abi.hpp>

namespace weft {

/// Packs four channels, each from 0 to 1, into bytes. Red comes first in memory, as PNG and most
/// windows expect. Each channel is clamped and rounded, and NaN becomes 0.
constexpr std::uint32_t pack_color(float red, float green, float blue, float alpha = 1.0F) {
    const auto byte = [](float channel) {
        const float positive = channel > 0.0F ? channel : 0.0F;
        const auto halves =
            static_cast<std::uint32_t>((positive < 1.0F ? positive : 1.0F) * 510.0F);
        return (halves + 1) / 2;
    };
    return byte(red) | byte(green) << 8 | byte(blue) << 16 | byte(alpha) << 24;
}

/// The red, green, blue and alpha of a packed colour, each from 0 to 1.
constexpr std::array<float, 4> unpack_color(std::uint32_t color) {
    const auto channel = [color](int shift) {
        return static_cast<float>(color >> shift & 0xFF) / 255.0F;
    };
    return {channel(0), channel(8), channel(16), channel(24)};
}

}  // namespace weft
