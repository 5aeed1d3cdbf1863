#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

namespace scene {

/// How two renderings of the scene differ.
struct Difference {
    std::size_t pixels = 0;
    /// The pixels in which some channel differs by more than 2 of 255.
    std::size_t differing = 0;

    /// Devices round differently, and a ray that grazes an edge may hit on one and miss on another.
    bool is_acceptable() const { return differing <= pixels / 1000; }
};

inline Difference compare(std::span<const std::uint32_t> a, std::span<const std::uint32_t> b) {
    Difference difference{a.size()};
    for (std::size_t i = 0; i < a.size(); ++i) {
        for (const int shift : {0, 8, 16, 24}) {
            if (std::abs(int(a[i] >> shift & 255) - int(b[i] >> shift & 255)) > 2) {
                ++difference.differing;
                break;
            }
        }
    }
    return difference;
}

}  // namespace scene
