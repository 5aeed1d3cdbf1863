// A convolution as an implicit GEMM. Its left operand is the im2col matrix, which is never stored:
// a row for each window on a batch of images, and a column for each channel of each tap of the
// filter. See Chetlur et al., "cuDNN: Efficient Primitives for Deep Learning" (2014).
//
// NVRTC reads this file too, so it includes nothing.
#pragma once

namespace weft::detail::matmul {

/// How a window moves along one axis. A position in the padding wraps round, past `extent`.
struct Slide {
    unsigned first(unsigned output) const { return output * stride - padding; }

    unsigned extent;
    unsigned outputs;
    unsigned taps;
    unsigned stride;
    unsigned dilation;
    /// Before the first element.
    unsigned padding;
};

/// The image and the first pixel of a window, which is a row of the im2col matrix.
struct Corner {
    unsigned image;
    unsigned y;
    unsigned x;
};

/// A position in the filter and a channel, which is a column of the im2col matrix.
struct Tap {
    unsigned y;
    unsigned x;
    unsigned channel;
};

/// Finds the elements of the im2col matrix in a stored one, whose rows are the pixels of the images
/// in row-major order.
struct Patches {
    Corner corner(unsigned row) const {
        const unsigned line = row / x.outputs;
        return {line / y.outputs, y.first(line % y.outputs), x.first(row % x.outputs)};
    }

    Tap tap(unsigned column) const {
        const unsigned number = column / tap_length;
        return {number / x.taps, number % x.taps, column % tap_length};
    }

    void advance(Tap& tap, unsigned columns) const {
        for (tap.channel += columns; tap.channel >= tap_length; tap.channel -= tap_length) {
            if (++tap.x == x.taps) {
                tap.x = 0;
                ++tap.y;
            }
        }
    }

    unsigned number(Tap tap) const { return tap.y * x.taps + tap.x; }

    /// False in the padding, whose elements are 0, and past the last tap.
    bool has_pixel(Corner corner, Tap tap) const {
        const unsigned row = tap.y < y.taps ? corner.y + tap.y * y.dilation : y.extent;
        return (row < y.extent) & (corner.x + tap.x * x.dilation < x.extent);
    }

    /// A tap's pixel is the sum of these two. The first wraps round before the first image.
    unsigned pixel(Corner corner) const {
        return (corner.image * y.extent + corner.y) * x.extent + corner.x;
    }
    unsigned distance(Tap tap) const { return tap.y * y.dilation * x.extent + tap.x * x.dilation; }

    Slide y;
    Slide x;
    unsigned images;
    /// The elements of a tap.
    unsigned channels;
    /// The columns of a tap. Only the kernel for Hopper has more than `channels`.
    unsigned tap_length;
};

}  // namespace weft::detail::matmul
