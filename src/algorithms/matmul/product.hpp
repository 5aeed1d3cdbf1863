// The description of a general matrix multiplication (GEMM), in bytes and strides. The folders
// beside this file run one, and route/ chooses among them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <weft/detail/buffer.hpp>
#include <weft/device.hpp>
#include <weft/dtype.hpp>

#include "algorithms/matmul/patches.hpp"

namespace weft::detail::matmul {

inline constexpr std::size_t batch_rank = 3;

/// Batches of an (m, k) matrix times a (k, n) one.
struct Sizes {
    std::size_t m;
    std::size_t n;
    std::size_t k;
    /// The innermost axis first.
    std::array<std::size_t, batch_rank> batch{1, 1, 1};

    std::size_t batches() const { return batch[0] * batch[1] * batch[2]; }
    std::size_t outputs() const { return batches() * m * n; }
};

/// Where a batch of matrices lies in its range: the first element, and the strides between rows,
/// columns and matrices. All count elements, and a negative stride is stored modulo 2^64.
struct Matrix {
    std::size_t origin = 0;
    std::size_t row = 0;
    std::size_t column = 0;
    std::array<std::size_t, batch_rank> batch{};

    std::size_t start(const Sizes& sizes, std::size_t number) const {
        const std::size_t outer = number / sizes.batch[0];
        return origin + number % sizes.batch[0] * batch[0] + outer % sizes.batch[1] * batch[1] +
               outer / sizes.batch[1] * batch[2];
    }

    /// That one matrix.
    Matrix in_batch(const Sizes& sizes, std::size_t number) const {
        return {start(sizes, number), row, column};
    }

    Matrix transposed() const { return {origin, column, row, batch}; }

    friend bool operator==(const Matrix&, const Matrix&) = default;
};

/// A stride without its sign.
inline std::size_t magnitude(std::size_t stride) { return std::min(stride, -stride); }

struct Operand {
    BufferRange range;
    Matrix matrix;
};

/// Whose kernels a product may use: whichever are fastest, only Weft's, or only a library's.
enum class Provider : std::uint8_t { fastest, own, vendor };

/// `out = alpha * a * b + beta * c`. `out` overlaps no other range, unless `c` is just the same.
struct Product {
    Sizes sizes;
    /// `input` is the dtype of `a` and `b`, and `output` that of `c` and `out`. Both have the same
    /// `sum_type`.
    DType input;
    DType output;
    Operand a;
    Operand b;
    /// Not read if `beta` is 0.
    Operand c;
    Operand out;
    Scalar alpha = 1;
    Scalar beta = 0;
    Provider provider = Provider::fastest;
    bool allows_tf32 = false;
    /// Makes it a convolution by implicit GEMM, of floats narrower than `f64`. The rows of `a` are
    /// then the pixels that the patches are gathered from, and the only batch axis is the groups.
    /// Both operands are dense along the inner dimension.
    std::optional<Patches> patches;
};

/// What products of `i8`, `i32`, `i64` or a floating type are added in.
constexpr DType sum_type(DType dtype) {
    if (dtype == DType::f16 || dtype == DType::bf16) {
        return DType::f32;
    }
    return dtype == DType::i8 ? DType::i32 : dtype;
}

template <class Sum>
Sum as_sum(Scalar scalar) {
    if (scalar.dtype == DType::f64) {
        return static_cast<Sum>(std::bit_cast<double>(scalar.bits));
    }
    return scalar.dtype == DType::i64 ? static_cast<Sum>(static_cast<std::int64_t>(scalar.bits))
                                      : static_cast<Sum>(scalar.bits);
}

/// Whether its rows are dense, and as far apart as a BLAS can be told.
inline bool is_row_major(const Matrix& matrix, std::size_t rows, std::size_t columns) {
    return (columns == 1 || matrix.column == 1) &&
           (rows == 1 || (matrix.row >= columns && matrix.row <= INT_MAX));
}

inline bool suits_blas(const Matrix& matrix, std::size_t rows, std::size_t columns) {
    return is_row_major(matrix, rows, columns) || is_row_major(matrix.transposed(), columns, rows);
}

}  // namespace weft::detail::matmul
