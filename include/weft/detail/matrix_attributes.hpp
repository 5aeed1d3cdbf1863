// What an operation on tile matrices fixes at build time. `weftc` and the JIT read it too.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

enum class MatrixElement : std::uint8_t { f16, bf16, f32, f64, i8, i32 };

inline constexpr std::size_t max_matrix_side = 256;

/// The most exchanges that a reduction may need.
inline constexpr unsigned max_exchanges = 6;

constexpr bool is_matrix_side(std::size_t side) {
    return side == 1 || (side != 0 && side % 16 == 0 && side <= max_matrix_side);
}

struct MatrixAttributes {
    // The type of the operation's result or, if that is no matrix, of its operand.
    std::uint16_t rows = 1;
    std::uint16_t columns = 1;
    MatrixElement element = MatrixElement::f32;
    /// For an operation along one axis. Along axis 0 the row changes.
    std::uint8_t axis = 0;
    /// Which of a reduction's exchanges it is.
    std::uint8_t step = 0;
    /// For a load or a store: 1 if a launch made the view, so that it lies within its memory.
    std::uint8_t vetted = 0;

    constexpr unsigned side(unsigned which) const { return which == 0 ? rows : columns; }
    constexpr std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
};

}  // namespace weft::detail
