// What `MatrixBackend` is told about a product, or about a tensor that hardware is to fetch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/dtype.hpp>

namespace weft::detail {

/// A batch of matrices, each stored as `count` dense lines of `length` elements. The lines are
/// `pitch` elements apart, and the matrices `batch_stride`.
struct GemmMatrix {
    std::uint64_t length;
    std::uint64_t count;
    std::uint64_t pitch;
    std::uint64_t batch_stride;
    std::uint32_t batches;
    /// In bytes, the largest power of two up to 256 that divides the address of every line.
    std::uint16_t alignment;
    DType dtype;
    /// Whether the lines are columns rather than rows. Only `a` and `b` may be transposed.
    bool is_transposed;
};

/// All that a library's choice of an algorithm for `out = alpha * a * b + beta * c` depends on. It
/// has no padding, so that its bytes can key a cache.
struct GemmProblem {
    GemmMatrix a;
    GemmMatrix b;
    GemmMatrix c;
    GemmMatrix out;
    std::uint32_t max_workspace_bytes;
    DType sum;
    bool uses_tf32;
    bool uses_matrix_units;
    /// Whether `c` is `out` itself.
    bool in_place;
};

/// The argument block of a `GemmCommand`.
struct GemmArguments {
    /// Of the first elements of `a`, `b`, `c` and `out`.
    std::array<std::uint64_t, 4> addresses;
    /// A multiple of 256.
    std::uint64_t workspace;
    /// Each starts with a number of the sum's dtype.
    std::array<std::byte, 8> alpha;
    std::array<std::byte, 8> beta;
};

/// A tensor, with its dense axis first.
struct TensorLayout {
    std::uint64_t address;
    std::span<const std::uint64_t> extents;
    /// In bytes, for each axis but the first.
    std::span<const std::uint64_t> strides;
    unsigned element_bytes = 2;
};

/// How a convolution's windows move over a tensor whose axes are channel, x, y and image.
struct Im2colWindows {
    /// Along x and y, how far the first window's corner lies from the first pixel, and the last
    /// window's corner from the last pixel.
    std::array<int, 2> lower;
    std::array<int, 2> upper;
    /// The stride along each of the tensor's axes.
    std::array<unsigned, 4> steps;
    /// One copy fetches this many channels from each of this many windows.
    unsigned channels;
    unsigned count;
};

}  // namespace weft::detail
