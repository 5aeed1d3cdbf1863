// An operand as the tensor-core kernels read it: in dense lines that start at multiples of 16
// bytes. It is K-major if those lines run along the inner dimension.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <weft/detail/arithmetic.hpp>

#include "algorithms/matmul/native/launch.hpp"
#include "algorithms/matmul/native/params.hpp"
#include "algorithms/matmul/native/schedule.hpp"

namespace weft::detail::matmul {

inline TensorRef ref_of(const Operand& operand, std::size_t element_size, const Sizes& sizes) {
    const Matrix& matrix = operand.matrix;
    const auto batch = [&](int axis) {
        return sizes.batch.at(axis) > 1 ? matrix.batch.at(axis) : 0;
    };
    return {operand.range.storage != nullptr ? address_of(operand, element_size) : matrix.origin,
            matrix.row,
            matrix.column,
            {batch(0), batch(1), batch(2)}};
}

/// `a`, or the transpose of `b`, so that its columns are the inner dimension.
struct MmaOperand {
    static constexpr std::size_t element_size = 2;

    MmaOperand(const Operand& elements, std::size_t extent, const Sizes& product)
        : operand(elements), rows(extent), sizes(product) {
        // A few rows that are dense but misaligned are repacked as K-major, since lines of so few
        // elements would be mostly padding.
        k_major = magnitude(operand.matrix.column) <= magnitude(operand.matrix.row) || rows == 1 ||
                  (rows < 16 && operand.matrix.row == 1 && operand.matrix.column % 8 != 0);
        operand.matrix.row = rows == 1 ? round_up(sizes.k, 8) : operand.matrix.row;
    }

    TensorRef ref() const { return ref_of(operand, element_size, sizes); }
    /// The operand, transposed if need be so that its rows are the dense lines.
    Matrix lines() const { return k_major ? operand.matrix : operand.matrix.transposed(); }
    std::size_t line_count() const { return k_major ? rows : sizes.k; }
    std::size_t line_length() const { return k_major ? sizes.k : rows; }

    /// Lines may overlap, as the windows of a convolution do.
    bool is_aligned() const {
        constexpr std::size_t longest_stride = (std::size_t{1} << 39) - 1;
        const TensorRef start = ref();
        const std::size_t strides = lines().row | start.batch[0] | start.batch[1] | start.batch[2];
        return lines().column == 1 && lines().row != 0 && start.address % 16 == 0 &&
               strides % 8 == 0 && strides <= longest_stride;
    }

    /// The batch without its broadcast axes.
    std::array<std::size_t, batch_rank> own_batch() const {
        std::array<std::size_t, batch_rank> batch = sizes.batch;
        for (std::size_t axis = 0; axis < batch_rank; ++axis) {
            batch.at(axis) = operand.matrix.batch.at(axis) != 0 ? batch.at(axis) : 1;
        }
        return batch;
    }

    /// Writes its tensor map for Hopper's tensor memory accelerator (TMA). A block needs `extent`
    /// rows, and `sharers` blocks each fetch a share and multicast it. Returns the bytes that a
    /// block receives for each k-tile.
    unsigned encode_map(MatrixBackend& backend, TensorMap& map, unsigned extent,
                        unsigned sharers) const {
        // TMA is slow to fill missing rows with zeros, and their sums are never stored, so it
        // fetches only the rows that exist.
        const unsigned fetched =
            k_major && sharers == 1 ? std::min<std::size_t>(extent, rows) : extent;
        const std::array<unsigned, 5> box{64, (k_major ? fetched : 64) / sharers, 1, 1, 1};
        std::array<std::uint64_t, 5> extents{line_length(), line_count()};
        std::array<std::uint64_t, 4> strides{lines().row * element_size};
        for (std::size_t axis = 0; const std::size_t count : own_batch()) {
            extents.at(2 + axis) = count;
            strides.at(1 + axis) = count > 1 ? lines().batch.at(axis) * element_size : strides[0];
            ++axis;
        }
        backend.encode_tiled_map(&map, {ref().address, extents, strides}, box);
        return fetched * k_tile_depth * element_size;
    }

    Operand operand;
    std::size_t rows;
    Sizes sizes;
    bool k_major;
};

inline MmaOperand left_of(const Product& product) {
    return {product.a, product.sizes.m, product.sizes};
}

inline MmaOperand right_of(const Product& product) {
    return {{product.b.range, product.b.matrix.transposed()}, product.sizes.n, product.sizes};
}

}  // namespace weft::detail::matmul
