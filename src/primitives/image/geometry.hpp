// What makes an array an image.
#pragma once

#include <cstddef>

#include <weft/image.hpp>

namespace weft::detail::imaging {

/// The most elements in a row or a column. Positions then fit an `int`, mirrored or not.
inline constexpr std::size_t max_extent = std::size_t{1} << 30;

struct Geometry {
    /// The elements of a row.
    int pitch() const { return width * channels; }

    int height;
    int width;
    int channels;
};

/// These throw `InvalidArgument`, naming `operation`, unless they are given an image.
Geometry geometry_of(const char* operation, const Shape& shape);
Geometry geometry_of(const char* operation, const Array& image);

}  // namespace weft::detail::imaging
