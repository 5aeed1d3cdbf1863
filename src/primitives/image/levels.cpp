// The operations that look at one pixel at a time.
#include <weft/image.hpp>

#include <cmath>
#include <vector>

#include <weft/elementwise.hpp>
#include <weft/histogram.hpp>
#include <weft/rearrange.hpp>
#include <weft/reductions.hpp>

#include "array/access.hpp"
#include "primitives/image/geometry.hpp"
#include "runtime/errors.hpp"
#include "runtime/float_modes.hpp"

namespace weft::detail::imaging {
namespace {

bool is_whole(double number, double most) {
    return number >= 0 && number <= most && number == std::floor(number);
}

/// Without `high`.
Vec<std::uint64_t> count_plane(const Array& plane, std::size_t bins, double low, double high) {
    if (plane.dtype() == DType::u8 && is_whole(low, 256) && is_whole(high, 256)) {
        return histogram(plane.contiguous().as_slice<const std::uint8_t>(), bins,
                         static_cast<std::int64_t>(low), static_cast<std::int64_t>(high));
    }
    return histogram(converted(plane, DType::f32).contiguous().as_slice<const float>(), bins,
                     static_cast<float>(low), static_cast<float>(high));
}

}  // namespace
}  // namespace weft::detail::imaging

namespace weft::image {

Array threshold(const Array& image, double level) {
    return threshold(image, level, image.dtype() == DType::u8 ? 255 : 1);
}

Array threshold(const Array& image, double level, double value) {
    const detail::FloatModes modes;
    detail::imaging::geometry_of("image::threshold", image);
    if (std::isnan(level)) {
        detail::fail<InvalidArgument>("image::threshold: expected a level, got NaN");
    }
    if (image.dtype() == DType::u8 && !detail::imaging::is_whole(value, 255)) {
        detail::fail<InvalidArgument>(
            "image::threshold: expected a whole value from 0 to 255 for u8, got {}", value);
    }
    return where(image.astype(DType::f32) > level, full({}, value, image.dtype(), image.device()),
                 0);
}

Array histogram(const Array& image, std::size_t bins) {
    return histogram(image, bins, 0, image.dtype() == DType::u8 ? 256 : 1);
}

Array histogram(const Array& image, std::size_t bins, double low, double high) {
    const detail::FloatModes modes;
    const int channels = detail::imaging::geometry_of("image::histogram", image).channels;
    const Array pixels = image.rank() == 2 ? image.expand_dims(2) : image;
    std::vector<Array> rows;
    for (int channel = 0; channel < channels; ++channel) {
        const Array plane = pixels.slice(2, channel, channel + 1);
        Array counts =
            Array::view(detail::imaging::count_plane(plane, bins, low, high)).astype(DType::i64);
        if (image.dtype() != DType::u8 || static_cast<float>(high) <= 255) {
            const Array last = counts.slice(0, -1, static_cast<std::ptrdiff_t>(bins));
            last.assign(last + sum(plane.astype(DType::f32) == high));
        }
        rows.push_back(std::move(counts));
    }
    return image.rank() == 2 ? rows.front() : stack(rows);
}

}  // namespace weft::image
