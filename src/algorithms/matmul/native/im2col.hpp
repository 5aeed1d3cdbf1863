// The operands of a convolution by implicit GEMM (see patches.hpp), as the tensor-core kernels read
// them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "algorithms/matmul/native/operand.hpp"

namespace weft::detail::matmul {

/// `a`, with a row for each pixel.
inline MmaOperand pixels_of(const Product& product) {
    const Patches& patches = *product.patches;
    Sizes sizes = product.sizes;
    sizes.k = patches.channels;
    return {product.a, std::size_t{patches.images} * patches.y.extent * patches.x.extent, sizes};
}

/// The transpose of `b`, with a matrix for each tap along the second batch axis.
inline MmaOperand taps_of(const Product& product) {
    const Patches& patches = *product.patches;
    Sizes sizes = product.sizes;
    sizes.k = patches.channels;
    sizes.batch[1] = std::size_t{patches.y.taps} * patches.x.taps;
    Matrix matrix = product.b.matrix.transposed();
    matrix.batch[1] = patches.channels;
    return {{product.b.range, matrix}, sizes.n, sizes};
}

/// On average, how many windows read a pixel, among the pixels that are read at all.
inline double repeats_in(const Patches& patches) {
    const auto along = [](const Slide& slide) {
        return std::max(1.0, 1.0 * slide.taps / slide.stride);
    };
    return along(patches.y) * along(patches.x);
}

/// How far the first and the last window's corner lie from the first and the last element.
inline std::array<int, 2> margins_of(const Slide& slide) {
    return {static_cast<int>(slide.first(0)),
            static_cast<int>(slide.first(slide.outputs - 1) - (slide.extent - 1))};
}

/// Whether TMA's im2col mode should gather the patches. It fetches 64 channels at a time. It is
/// slow to pad fewer with zeros, and in a grouped convolution it would read the next group's
/// instead.
inline bool suits_tma(const Patches& patches, const MmaOperand& pixels) {
    const auto fits = [](const Slide& slide) {
        const auto [lower, upper] = margins_of(slide);
        return slide.stride <= 8 && (slide.taps - 1) * slide.dilation <= 255 &&
               std::min(lower, upper) >= -128 && upper <= 127;
    };
    const bool is_whole = patches.channels % k_tile_depth == 0;
    return fits(patches.y) && fits(patches.x) &&
           (pixels.sizes.batch[0] > 1 ? is_whole && pixels.is_aligned()
                                      : is_whole || patches.channels > 2 * k_tile_depth);
}

/// Writes the im2col tensor map for blocks of `rows` windows. Returns the bytes of a k-tile.
inline unsigned encode_im2col_map(MatrixBackend& backend, TensorMap& map, const Patches& patches,
                                  const MmaOperand& pixels, unsigned rows) {
    const Slide& y = patches.y;
    const Slide& x = patches.x;
    const std::array<std::uint64_t, 4> extents{patches.channels * pixels.sizes.batch[0], x.extent,
                                               y.extent, patches.images};
    const std::uint64_t pitch = pixels.operand.matrix.row * MmaOperand::element_size;
    const std::array<std::uint64_t, 3> strides{pitch, pitch * x.extent,
                                               pitch * x.extent * y.extent};
    backend.encode_im2col_map(&map, {pixels.ref().address, extents, strides},
                              {.lower = {margins_of(x)[0], margins_of(y)[0]},
                               .upper = {margins_of(x)[1], margins_of(y)[1]},
                               .steps = {1, x.stride, y.stride, 1},
                               .channels = k_tile_depth,
                               .count = rows});
    return rows * k_tile_depth * MmaOperand::element_size;
}

}  // namespace weft::detail::matmul
