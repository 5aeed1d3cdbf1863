// Tile matrices in the portable IR.
//
// A matrix is one value that a tile holds. Loads, stores, transposes and products act on it whole.
// Element-wise work is an ordinary loop, in which each thread gets and sets the elements of its own
// slots. Nothing says how many slots a thread has, or which rows and columns they stand for, until
// `lower_matrices` chooses. But that depends only on the axis and the side, so matrices of one
// shape line up. All the threads along an axis hold a side of 1.
#pragma once

#include <array>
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

constexpr Op rounding_to(MatrixElement short_float) {
    return short_float == MatrixElement::f16 ? Op::float_to_half : Op::float_to_bfloat16;
}

/// The element in which products of `element` are summed.
constexpr MatrixElement sum_element(MatrixElement element) {
    return is_short_float(element)        ? MatrixElement::f32
           : element == MatrixElement::i8 ? MatrixElement::i32
                                          : element;
}

bool has_matrices(const Kernel& kernel);

/// The type of each value and variable that a matrix reaches.
struct MatrixTypes {
    explicit MatrixTypes(const Kernel& kernel);

    std::vector<std::optional<MatrixAttributes>> values;
    std::vector<std::optional<MatrixAttributes>> variables;
};

// ---- The immediates of the instructions that `lower_matrices` leaves for matrix units ----

/// What an `mma` or a `wgmma` fixes. Each takes 32 bytes along the inner dimension. An `mma` adds
/// to 16 x 8 sums, and a `wgmma` to 64 whole rows. Factors of `f32` are cut to TF32.
struct MmaForm {
    /// Of the whole matrix of sums: how many slots a thread has in a row.
    std::uint16_t row_slots;
    /// The first of the slots that it adds to. The thread's other row follows that one's.
    std::uint16_t first_slot;
    MatrixElement element;
    /// For each factor of a `wgmma`: 1 if a row in tile memory has one inner index.
    std::array<std::uint8_t, 2> has_inner_rows{};
    /// 1 if a `wgmma` replaces the sums.
    std::uint8_t overwrites = 0;
};

/// In the order of SPIR-V's "Cooperative Matrix Use".
enum class MatrixUse : std::uint8_t { first, second, sums };

/// A register for cooperative matrices, and what an instruction does with it.
struct CooperativeForm {
    std::uint16_t number;
    /// Of the product's factors.
    MatrixElement element;
    MatrixUse use;
    /// For a get or a set: which of the thread's elements.
    std::uint8_t index = 0;
    /// For a set: 1 if it is given the bits of a float, and rounds that.
    std::uint8_t rounds = 0;
    /// For a load: whether it is column-major, and the bytes in a word of its root.
    std::uint8_t is_column_major = 0;
    std::uint8_t word_bytes = 0;
};

}  // namespace weft::detail::ir
