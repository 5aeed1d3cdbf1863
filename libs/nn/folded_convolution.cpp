#include "nn/folded_convolution.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <weft/hints.hpp>
#include <weft/thread.hpp>

#include "nn/floats.hpp"
#include "nn/operands.hpp"

namespace weft::nn {
namespace {

using Run = std::array<std::uint16_t, 8>;

struct Column {
    unsigned taps;
    unsigned channels;

    /// The copy engine is slow on rows that straddle cache lines.
    unsigned length() const { return std::bit_ceil(std::max(taps * channels, 8U)); }
    unsigned runs() const { return length() / Run().size(); }
};

std::size_t padded_width(const WindowAxis& x) {
    return std::size_t{x.outputs - 1} * x.stride + x.taps;
}

WEFT_GPU_KERNEL void fold_pixels(const Thread& thread, std::span<std::byte> out, Bytes pixels,
                                 const SlidingWindow& windows, unsigned width, Column column) {
    const auto* const elements = reinterpret_cast<const std::uint16_t*>(pixels.data());
    const auto number = static_cast<unsigned>(thread.index() / column.runs());
    const auto run = static_cast<unsigned>(thread.index() % column.runs());
    const unsigned line = number / width;
    const unsigned x = number % width - windows.x.padding;
    const unsigned top = windows.y.first(line % windows.y.outputs);
    const unsigned image = line / windows.y.outputs;
    Run values;
    WEFT_UNROLL
    for (unsigned i = 0; i < values.size(); ++i) {
        const unsigned place = run * values.size() + i;
        const unsigned tap = place / column.channels;
        const unsigned y = top + tap * windows.y.dilation;
        const bool exists = tap < column.taps && y < windows.y.extent && x < windows.x.extent;
        const std::size_t pixel = (image * windows.y.extent + y) * windows.x.extent + x;
        values[i] = exists ? elements[pixel * column.channels + place % column.channels] : 0;
    }
    reinterpret_cast<Run*>(out.data())[thread.index()] = values;
}

}  // namespace

bool prefers_folding(const Array& weight, const SlidingWindow& windows) {
    const auto& [y, x, images, channels] = windows;
    const std::size_t folded = Column{y.taps, channels}.length();
    // The copy is no larger than the result, and a line fills most of a product's block.
    return size_of(weight.dtype()) == 2 && runs_wgmma(weight.device()) && channels < 64 &&
           x.dilation == 1 && x.stride * folded <= weight.shape()[0] && x.taps <= x.outputs &&
           x.outputs >= 48;
}

Array fold_columns(const Array& pixels, const SlidingWindow& windows) {
    const Column column{windows.y.taps, windows.channels};
    const std::size_t lines = std::size_t{windows.images} * windows.y.outputs;
    const std::size_t width = padded_width(windows.x);
    const Array out({pixels.dtype(), {lines, width, column.length()}}, pixels.device());
    launch<fold_pixels>(lines * width * column.runs(), out, pixels, windows,
                        static_cast<unsigned>(width), constant(column));
    return out;
}

Array fold_filters(const Array& weight, SlidingWindow windows) {
    windows.images = static_cast<unsigned>(weight.shape()[0]);
    for (WindowAxis* const axis : {&windows.y, &windows.x}) {
        *axis = {axis->taps, 1, axis->taps, 1, 1, 0};
    }
    return fold_columns(weight, windows);
}

}  // namespace weft::nn
