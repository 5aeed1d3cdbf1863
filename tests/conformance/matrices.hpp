// Matrices of small integers, on which every element type computes exactly.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include <weft/weft.hpp>

#include "harness/fixtures.hpp"

namespace weft::test::matrices {

template <class T>
using Matrix = View<T, 2>;

struct Numbers {
    /// From -3 to 3, and different in each call.
    Numbers(std::size_t row_count, std::size_t column_count)
        : rows(row_count), columns(column_count), values(rows * columns) {
        static std::minstd_rand engine;
        std::ranges::generate(values, [] { return static_cast<double>(engine() % 7) - 3; });
    }

    /// 0 outside the matrix.
    double operator()(std::size_t row, std::size_t column) const {
        return row < rows && column < columns ? values[row * columns + column] : 0;
    }

    template <class T>
    Array array() const {
        return Array::from(std::vector<T>(values.begin(), values.end()), {rows, columns});
    }

    std::size_t rows;
    std::size_t columns;
    std::vector<double> values;
};

/// Whether each element of a contiguous array is `expected(row, column)`.
template <class T>
testing::AssertionResult holds_each(const Array& array, const auto& expected,
                                    double tolerance = 0) {
    const std::vector<T> actual = array.to_vector<T>();
    const std::size_t columns = array.shape()[array.rank() - 1];
    for (std::size_t i = 0; i < actual.size(); ++i) {
        const auto wanted = static_cast<double>(expected(i / columns, i % columns));
        if (!(std::abs(static_cast<double>(actual[i]) - wanted) <= tolerance)) {
            return testing::AssertionFailure()
                   << "row " << i / columns << ", column " << i % columns << " is "
                   << static_cast<double>(actual[i]) << ", not " << wanted;
        }
    }
    return testing::AssertionSuccess();
}

/// Filled with a number that no test expects.
template <class T>
Array blank(std::size_t rows, std::size_t columns) {
    return Array::from(std::vector<T>(rows * columns, T(99)), {rows, columns});
}

}  // namespace weft::test::matrices
