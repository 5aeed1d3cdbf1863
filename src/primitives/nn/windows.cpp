// The layers in which each thread visits one window by itself: pooling, resampling and narrow
// convolutions. Neighbouring threads take neighbouring channels, and share pixels through the
// cache.
#include "primitives/nn/windows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <weft/thread.hpp>

#include "array/access.hpp"
#include "primitives/nn/floats.hpp"
#include "primitives/nn/operands.hpp"
#include "runtime/errors.hpp"

namespace weft::detail::layers {
namespace {

using matmul::Corner;
using matmul::Patches;
using matmul::Slide;
using matmul::Tap;

/// Calls `visit(pixel, tap)` for each tap of a window that is not padding.
template <class Visit>
void for_each_tap(const Patches& patches, Corner corner, const Visit& visit) {
    for (unsigned y = 0; y < patches.y.taps; ++y) {
        for (unsigned x = 0; x < patches.x.taps; ++x) {
            if (const Tap tap{y, x, 0}; patches.has_pixel(corner, tap)) {
                visit(std::size_t{patches.pixel(corner, tap)}, tap);
            }
        }
    }
}

/// `weights` has the shape (taps, channels of a group, filters). If the access is wide, each
/// filter reads just the channel of its own number.
void convolve_windows(const Thread& thread, Bytes x, Bytes weights, Bytes bias,
                      std::span<std::byte> out, const Patches& patches, unsigned filter_groups,
                      unsigned filters_in_group, Access access) {
    const std::size_t filter = thread.index() % filter_groups;
    const Corner corner = patches.corner(static_cast<unsigned>(thread.index() / filter_groups));
    const unsigned channels = access.wide ? 1 : patches.channels;
    const std::size_t pitch = filter_groups / filters_in_group * channels;
    const std::size_t first = filter / filters_in_group * channels;
    Quad sums = bias.empty() ? Quad{} : access.load(bias, filter);
    for_each_tap(patches, corner, [&](std::size_t pixel, Tap tap) {
        for (unsigned channel = 0; channel < channels; ++channel) {
            const std::size_t row = patches.number(tap) * channels + channel;
            const Quad values = access.load(x, pixel * pitch + first + channel);
            const Quad factors = access.load(weights, row * filter_groups + filter);
            sums = quad_of([&](int i) { return sums[i] + values[i] * factors[i]; });
        }
    });
    access.store(out, thread.index(), sums);
}

enum class Pooling : std::uint8_t { maximum, mean_of_image, mean_with_padding };

/// How many of a window's taps lie before the padding ends, `after` elements past the image.
unsigned padded_taps(const Slide& slide, unsigned first, unsigned after) {
    return lesser((slide.extent + after - first - 1) / slide.dilation + 1, slide.taps);
}

void pool_windows(const Thread& thread, Bytes x, std::span<std::byte> out, const Patches& patches,
                  std::array<unsigned, 2> after, Pooling pooling, Access access) {
    const unsigned groups = patches.channels / access.lanes();
    const std::size_t group = thread.index() % groups;
    const Corner corner = patches.corner(static_cast<unsigned>(thread.index() / groups));
    const bool is_maximum = pooling == Pooling::maximum;
    Quad totals =
        quad_of([&](int) { return is_maximum ? -std::numeric_limits<float>::infinity() : 0; });
    unsigned count = 0;
    for_each_tap(patches, corner, [&](std::size_t pixel, Tap /*tap*/) {
        const Quad values = access.load(x, pixel * groups + group);
        totals = quad_of([&](int i) {
            const bool wins = values[i] > totals[i] || std::isnan(values[i]);
            return is_maximum ? (wins ? values[i] : totals[i]) : totals[i] + values[i];
        });
        ++count;
    });
    if (pooling == Pooling::mean_with_padding) {
        count =
            padded_taps(patches.y, corner.y, after[0]) * padded_taps(patches.x, corner.x, after[1]);
    }
    if (!is_maximum) {
        totals = quad_of([&](int i) { return totals[i] / static_cast<float>(count); });
    }
    access.store(out, thread.index(), totals);
}

/// Where the outputs along one axis come from. The arithmetic is PyTorch's, in `float`.
struct Sampling {
    struct Sample {
        std::size_t index;
        float weight;
    };

    static unsigned taps(nn::Interpolation mode) { return 1U << static_cast<unsigned>(mode); }

    /// Keys' cubic, with a slope of -0.75 at 1.
    static float cubic(float distance) {
        return distance <= 1 ? (1.25F * distance - 2.25F) * distance * distance + 1
                             : ((-0.75F * distance + 3.75F) * distance - 6) * distance + 3;
    }

    Sample at(unsigned output, unsigned tap, nn::Interpolation mode) const {
        using enum nn::Interpolation;
        const float centre = scale * (static_cast<float>(output) + shift) - shift;
        const float source = mode == bilinear && centre < 0 ? 0 : centre;
        const float floor = std::floor(source);
        const int offset = static_cast<int>(tap) - (mode == bicubic ? 1 : 0);
        const float distance = std::abs(source - floor - static_cast<float>(offset));
        const int index = static_cast<int>(floor) + offset;
        return {lesser(static_cast<unsigned>(index < 0 ? 0 : index), extent - 1),
                mode == nearest    ? 1
                : mode == bilinear ? 1 - distance
                                   : cubic(distance)};
    }

    unsigned extent;
    unsigned outputs;
    float scale;
    float shift;
};

void resample_windows(const Thread& thread, Bytes x, std::span<std::byte> out, Sampling down,
                      Sampling across, unsigned groups, nn::Interpolation mode, Access access) {
    const auto pixel = static_cast<unsigned>(thread.index() / groups);
    const unsigned line = pixel / across.outputs;
    const std::size_t top = line / down.outputs * down.extent;
    // Adding to -0 keeps every value, also a zero's sign.
    Quad sums{-0.0F, -0.0F, -0.0F, -0.0F};
    for (unsigned y = 0; y < Sampling::taps(mode); ++y) {
        const Sampling::Sample row = down.at(line % down.outputs, y, mode);
        for (unsigned tap = 0; tap < Sampling::taps(mode); ++tap) {
            const Sampling::Sample column = across.at(pixel % across.outputs, tap, mode);
            const std::size_t source = (top + row.index) * across.extent + column.index;
            const Quad values = access.load(x, source * groups + thread.index() % groups);
            sums = quad_of([&](int i) { return sums[i] + row.weight * column.weight * values[i]; });
        }
    }
    access.store(out, thread.index(), sums);
}

/// Images and their results as the kernels take them: dense, with the channels last. Where they
/// are stored plane by plane, each plane counts as an image of one channel.
struct Pixels {
    Pixels(Array images, std::size_t height, std::size_t width) {
        const Shape shape = images.shape();
        const Strides& strides = images.strides();
        // The kernels count pixels in 32 bits.
        const double planar_pixels =
            1.0 * shape[0] * shape[1] *
            static_cast<double>(std::max(shape[2] * shape[3], height * width));
        const bool is_planar =
            std::abs(strides[1]) > std::abs(strides[3]) && planar_pixels <= max_count;
        x = is_planar ? images.contiguous()
                      : nn::channels_last(std::move(images)).permute({0, 2, 3, 1});
        out = Array({x.dtype(), is_planar ? Shape{shape[0], shape[1], height, width}
                                          : Shape{shape[0], height, width, shape[1]}},
                    x.device());
        result = is_planar ? out : out.permute({0, 3, 1, 2});
        channels = is_planar ? 1 : static_cast<unsigned>(shape[1]);
        access = {x.dtype(), channels % 4 == 0};
    }

    std::size_t threads() const { return out.size() / access.lanes(); }

    Array x;
    Array out;
    /// `out` with the axes of `images`.
    Array result;
    unsigned channels;
    Access access{};
};

Array pool(Array x, Patches patches, nn::Pair after, Pooling pooling) {
    // A large window is pooled across and then down, which shortens each thread's loop and sum.
    if (patches.y.taps > 1 && patches.x.taps > 1 &&
        std::size_t{patches.y.taps} * patches.x.taps > 256) {
        const auto unchanged = [](unsigned extent) { return Slide{extent, extent, 1, 1, 1, 0}; };
        const DType dtype = x.dtype();
        const MemoryOrder order(x);
        x = order.restored(converted(order.sorted(std::move(x)), DType::f32));
        x = pool(std::move(x), {unchanged(patches.y.extent), patches.x}, after, pooling);
        x = pool(std::move(x), {patches.y, unchanged(patches.x.outputs)}, after, pooling);
        return order.restored(converted(order.sorted(std::move(x)), dtype));
    }
    const Pixels pixels(std::move(x), patches.y.outputs, patches.x.outputs);
    patches.channels = pixels.channels;
    launch<pool_windows>(pixels.threads(), bytes_to_read(pixels.x), bytes_to_write(pixels.out),
                         patches,
                         std::array{static_cast<unsigned>(after.y), static_cast<unsigned>(after.x)},
                         constant(pooling), constant(pixels.access));
    return pixels.result;
}

Array check_and_pool(const char* operation, Array x, nn::Pair window,
                     const nn::PoolOptions& options, Pooling pooling) {
    const Checker check(operation, x);
    check.images();
    const Patches patches =
        check.patches(window, {options.stride.value_or(window), options.padding, options.dilation},
                      0, options.ceil_mode);
    const auto& [before, after] = options.padding;
    const nn::Pair widest(std::max(before.y, after.y), std::max(before.x, after.x));
    if (widest.y > (window.y - 1) * options.dilation.y ||
        widest.x > (window.x - 1) * options.dilation.x) {
        fail<InvalidArgument>("{}: the padding of ({}, {}) is as wide as the window of ({}, {})",
                              operation, widest.y, widest.x, window.y, window.x);
    }
    return pool(std::move(x), patches, after, pooling);
}

Array resample(const Checker& check, Array x, nn::Pair size, const nn::ResampleOptions& options) {
    const Shape shape = x.shape();
    check.pair("the input's height and width", {shape[2], shape[3]}, 1);
    check.pair("the size", size, 1);
    check.count("the input's pixels", {shape[0], shape[2], shape[3]});
    check.count("the input's channels", {shape[1]});
    check.count("the result's pixels", {shape[0], size.y, size.x});
    const bool is_nearest = options.mode == nn::Interpolation::nearest;
    if (options.mode > nn::Interpolation::bicubic || (is_nearest && options.align_corners)) {
        fail<InvalidArgument>("{}: expected the mode to be {}bilinear or bicubic", check.operation,
                              options.align_corners ? "for align_corners " : "nearest, ");
    }
    const auto sampling = [&](std::size_t extent, std::size_t outputs) {
        const std::size_t ends = options.align_corners ? 1 : 0;
        const auto steps = static_cast<float>(std::max<std::size_t>(outputs - ends, 1));
        return Sampling{static_cast<unsigned>(extent), static_cast<unsigned>(outputs),
                        static_cast<float>(extent - ends) / steps,
                        is_nearest || options.align_corners ? 0 : 0.5F};
    };
    const Pixels pixels(std::move(x), size.y, size.x);
    launch<resample_windows>(pixels.threads(), bytes_to_read(pixels.x), bytes_to_write(pixels.out),
                             sampling(shape[2], size.y), sampling(shape[3], size.x),
                             pixels.channels / pixels.access.lanes(), constant(options.mode),
                             constant(pixels.access));
    return pixels.result;
}

}  // namespace

void convolve_directly(const Array& x, const Array& weight, const std::optional<Array>& bias,
                       const Patches& patches, const Array& out) {
    const std::size_t filters = weight.shape()[0];
    const std::size_t filters_in_group = filters / (x.shape().back() / patches.channels);
    const Access access{x.dtype(),
                        patches.channels == 1 && filters_in_group == 1 && filters % 4 == 0};
    const Array weights = weight.permute({1, 2, 3, 0}).contiguous();
    const Array addends = dense_or_empty(bias, x.device());
    launch<convolve_windows>(out.size() / access.lanes(), bytes_to_read(x), bytes_to_read(weights),
                             bytes_to_read(addends), bytes_to_write(out), patches,
                             static_cast<unsigned>(filters / access.lanes()),
                             static_cast<unsigned>(filters_in_group), constant(access));
}

}  // namespace weft::detail::layers

namespace weft::nn {

Array max_pool2d(Array x, Pair window, const PoolOptions& options) {
    return detail::layers::check_and_pool("max_pool2d", std::move(x), window, options,
                                          detail::layers::Pooling::maximum);
}

Array avg_pool2d(Array x, Pair window, const PoolOptions& options) {
    using enum detail::layers::Pooling;
    return detail::layers::check_and_pool(
        "avg_pool2d", std::move(x), window, options,
        options.count_include_pad ? mean_with_padding : mean_of_image);
}

Array interpolate(Array x, Pair size, const ResampleOptions& options) {
    const detail::layers::Checker check("interpolate", x);
    check.images();
    return detail::layers::resample(check, std::move(x), size, options);
}

Array upsample(Array x, Pair factor, const ResampleOptions& options) {
    const detail::layers::Checker check("upsample", x);
    check.images();
    check.pair("the factor", factor, 1);
    const Pair size(x.shape()[2] * factor.y, x.shape()[3] * factor.x);
    return detail::layers::resample(check, std::move(x), size, options);
}

}  // namespace weft::nn
