// The formats of image files. What a file or a library gets wrong is an `IoError`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "primitives/image/geometry.hpp"
#include "runtime/errors.hpp"

namespace weft::detail::imaging {

inline constexpr std::size_t max_png_side = 1'000'000;
inline constexpr std::size_t max_jpeg_side = 65'500;

/// A few bytes of header can ask for any size, so this comes before any allocation.
template <class Error>
void check_file_extents(const char* prefix, std::size_t height, std::size_t width,
                        std::size_t max_side) {
    if (std::max(height, width) > max_side || height * width == 0 || height * width > max_extent) {
        fail<Error>("{}expected 1 to 2^30 pixels, and at most {} a side, got {} x {}", prefix,
                    max_side, height, width);
    }
}

/// Decoded pixels. They start uninitialised, so a truncated file touches little of their memory.
class Decoded {
public:
    Decoded(std::size_t height, std::size_t width, std::size_t channels);

    std::uint8_t* row(std::size_t y) const { return &bytes_[y * pitch_]; }
    Array to(Device device) const;

private:
    Shape shape_;
    std::size_t pitch_;
    std::unique_ptr<std::uint8_t[]> bytes_;
};

Decoded decode_png(std::string_view file);
Decoded decode_jpeg(std::string_view file);

/// EXIF's number, from 1 to 8, for how the camera was held. It is 1 unless the file says otherwise.
int jpeg_orientation(std::string_view file);

std::string encode_png(const std::uint8_t* pixels, Geometry image);
std::string encode_jpeg(const std::uint8_t* pixels, Geometry image, int quality);

}  // namespace weft::detail::imaging
