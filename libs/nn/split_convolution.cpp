#include "nn/split_convolution.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include <weft/custom_ops.hpp>
#include <weft/launch.hpp>
#include <weft/thread.hpp>
#include <weft/tile_matrix.hpp>

#include "common/arrays.hpp"
#include "nn/operands.hpp"

namespace weft::nn {
namespace {

constexpr std::size_t side = 128;
constexpr std::size_t depth = 32;
/// Tensor cores round their sums towards zero, so they add only one tap's, and no more than this.
constexpr std::size_t most_channels = 1024;
constexpr std::size_t most_taps = 1024;

/// (3, pixels, channels), with the largest parts first.
using Parts = View<const bfloat16, 3>;
/// What a thread writes of each part.
using FourParts = std::array<bfloat16, 4>;

/// Zeros follow each line, and each image, and also serve as the next one's padding. So a tap lies
/// at a fixed distance from its window, and its block of the im2col matrix is a plain load.
struct PaddedImages {
    unsigned height;
    unsigned width;
    unsigned channels;
    unsigned padded_height;
    unsigned padded_width;
};

unsigned padded_extent(const WindowAxis& axis) {
    const unsigned last = axis.outputs + (axis.taps - 1) * axis.dilation;
    return std::max(
        {axis.extent + axis.padding, last - std::min(last, axis.padding), axis.outputs});
}

/// The first part is truncated, since rounding could overflow. It alone carries an infinity or a
/// NaN.
std::array<bfloat16, 3> split(float value) {
    const auto truncated = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0xffff0000U);
    const float rest = value - truncated;
    const bfloat16 middle(rest);
    return {bfloat16(std::isnan(value) ? value : truncated), middle, bfloat16(rest - middle)};
}

WEFT_GPU_KERNEL void split_pixels(const Thread& thread, std::span<bfloat16> out,
                                  std::span<const float> pixels, const PaddedImages& images,
                                  unsigned runs) {
    const auto padded = static_cast<unsigned>(thread.index() / runs);
    const auto first = static_cast<unsigned>(thread.index() % runs * 4);
    const unsigned line = padded / images.padded_width;
    const unsigned x = padded % images.padded_width;
    const unsigned y = line % images.padded_height;
    const std::size_t pixel = (line / images.padded_height * images.height + y) * images.width + x;
    std::array<FourParts, 3> written;
    WEFT_UNROLL
    for (unsigned i = 0; i < 4; ++i) {
        const bool exists = x < images.width && y < images.height && first + i < images.channels;
        const float value = pixels[exists ? pixel * images.channels + first + i : 0];
        const auto parts = split(exists ? value : 0);
        for (unsigned part = 0; part < 3; ++part) {
            written[part][i] = parts[part];
        }
    }
    for (unsigned part = 0; part < 3; ++part) {
        reinterpret_cast<FourParts*>(out.data())[part * thread.size() + thread.index()] =
            written[part];
    }
}

Array parts_of(const Array& pixels, const PaddedImages& images) {
    const std::size_t count = pixels.shape()[0] * images.padded_height * images.padded_width;
    const std::size_t channels = ceil_div(std::size_t{images.channels}, depth) * depth;
    const Array parts({DType::bf16, {3, count, channels}}, pixels.device());
    const auto runs = static_cast<unsigned>(channels / 4);
    launch<split_pixels>(count * runs, parts, pixels, images, constant(runs));
    return parts;
}

WEFT_GPU_KERNEL void convolve_parts(const TileThread& t, Parts pixels, Parts filters,
                                    View<float, 2> out, const SlidingWindow& windows,
                                    unsigned padded_width) {
    const std::size_t across = (out.extent(1) + side - 1) / side;
    const std::size_t row = t.tile_x() / across * side;
    const std::size_t column = t.tile_x() % across * side;
    const std::size_t channels = pixels.extent(2);
    // The small terms are summed apart, so that the large sums are rounded less often.
    TileMatrix<float, side, side> total(t, 0);
    TileMatrix<float, side, side> small(t, 0);
    for (unsigned tap = 0; tap < windows.y.taps * windows.x.taps; ++tap) {
        const int y = windows.y.first(0) + tap / windows.x.taps * windows.y.dilation;
        const int x = windows.x.first(0) + tap % windows.x.taps * windows.x.dilation;
        const std::ptrdiff_t pixel = row + std::ptrdiff_t{y} * padded_width + x;
        TileMatrix<float, side, side> large(t, 0);
        for (std::size_t k = 0; k < channels; k += depth) {
            const auto left = [&](int part) { return t.load<side, depth>(pixels[part], pixel, k); };
            const auto right = [&](int part) {
                return t.load<side, depth>(filters[part], column, tap * channels + k).transpose();
            };
            const std::array a{left(0), left(1), left(2)};
            const std::array b{right(0), right(1), right(2)};
            small = multiply_add(a[2], b[0], multiply_add(a[0], b[2], small));
            small = multiply_add(a[1], b[1], small);
            small = multiply_add(a[1], b[0], multiply_add(a[0], b[1], small));
            large = multiply_add(a[0], b[0], large);
        }
        total += large;
    }
    const auto join = [](float most, float rest) {
        return std::isfinite(most) ? most + rest : most;
    };
    t.store(out, row, column, map(join, total, small));
}

}  // namespace

bool prefers_split(const Array& weight, const SlidingWindow& windows) {
    const auto& [y, x, images, channels] = windows;
    const std::size_t filters = weight.shape()[0];
    const double outputs = 1.0 * images * y.outputs * x.outputs;
    const double padded = 1.0 * images * padded_extent(y) * padded_extent(x);
    const double blocks = padded / side * ceil_div(filters, side);
    return runs_wgmma(weight.device()) && weight.dtype() == DType::f32 && y.stride == 1 &&
           x.stride == 1 && channels >= depth && filters >= side / 2 && channels <= most_channels &&
           y.taps * x.taps <= most_taps && padded <= std::min(2 * outputs, 0x1p30) &&
           2 * blocks >= weight.device().info().compute_units;
}

Array convolve_split(const Array& x, const Array& weight, const SlidingWindow& windows) {
    const unsigned height = padded_extent(windows.y);
    const unsigned width = padded_extent(windows.x);
    const std::size_t filters = weight.shape()[0];
    const Array pixels =
        parts_of(x, {windows.y.extent, windows.x.extent, windows.channels, height, width});
    const Array taps = parts_of(
        weight, {windows.y.taps, windows.x.taps, windows.channels, windows.y.taps, windows.x.taps});
    const std::size_t rows = pixels.shape()[1];
    const Array out({DType::f32, {rows, filters}}, x.device());
    launch<convolve_parts>(tiles(ceil_div(rows, side) * ceil_div(filters, side)), pixels,
                           taps.reshape({3, filters, -1}), out, windows, width);
    return out.reshape({windows.images, height, width, filters})
        .slice(1, 0, windows.y.outputs)
        .slice(2, 0, windows.x.outputs);
}

}  // namespace weft::nn
