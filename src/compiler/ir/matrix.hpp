// Tile matrices in the portable IR.
//
// A matrix is one value that a tile holds. Loads, stores, transposes and products act on it whole.
// Element-wise work is an ordinary loop, in which each thread gets and sets the elements of its own
// slots. Nothing says how many slots a thread has, or which rows and columns they stand for, until
// `lower_matrices` chooses. But that depends only on the axis and the side, so matrices of one
// shape line up. All the threads along an axis hold a side of 1.
#pragma once

#include <bit>
#include <optional>
#include <string_view>
#include <vector>

#include <weft/detail/matrix_attributes.hpp>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

inline MatrixAttributes attributes_of(const Instruction& in) {
    return std::bit_cast<MatrixAttributes>(in.immediate);
}

std::string_view name(MatrixElement element);

/// The bytes of an element in a buffer.
unsigned size_of(MatrixElement element);

/// The integer that carries an element's bits.
inline Type word_for(MatrixElement element) { return integer_for(size_of(element)); }

constexpr bool is_short_float(MatrixElement element) {
    return element == MatrixElement::f16 || element == MatrixElement::bf16;
}

/// What a `wgmma` fixes, beside its 64 rows and its depth of 16.
struct WgmmaForm {
    std::uint16_t columns;
    /// The word of the array at which the sums start. Those of a thread's two rows follow each
    /// other.
    std::uint16_t first_word;
    MatrixElement element;
    /// For each factor: 1 if a row in tile memory has one inner index.
    std::array<std::uint8_t, 2> has_inner_rows;
    std::uint8_t unused = 0;
};

bool has_matrices(const Kernel& kernel);

/// The type of each value and variable that a matrix reaches.
struct MatrixTypes {
    explicit MatrixTypes(const Kernel& kernel);

    std::vector<std::optional<MatrixAttributes>> values;
    std::vector<std::optional<MatrixAttributes>> variables;
};

}  // namespace weft::detail::ir
