// What a device offers to tile matrices, and what a launch knows of their loads.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/detail/matrix_attributes.hpp>

namespace weft::detail::ir {

/// How a device works on tile matrices. The products that its matrix units can't take are left to
/// multiply-adds.
enum class MatrixMethod : std::uint8_t {
    multiply_adds,
    /// The same, by one gang of the cpu device.
    gangs,
    mma,
    /// `wgmma` where the rows come in multiples of 64, and else `mma`. Also the copy engine.
    wgmma,
    /// Vulkan's cooperative matrices, or Metal's `simdgroup_matrix`.
    cooperative,
};

/// How a subgroup shares the rows, or the columns, of an instruction's sums. Each of the `lanes`
/// takes `run` neighbours in turn, and its number starts at bit `shift` of a thread's index.
struct LaneLayout {
    unsigned run = 1;
    unsigned lanes = 1;
    unsigned shift = 0;

    friend bool operator==(const LaneLayout&, const LaneLayout&) = default;
};

/// A product of cooperative matrices.
struct CooperativeShape {
    /// A row's slot and a column's.
    using Slot = std::array<unsigned, 2>;

    MatrixElement element;
    unsigned rows;
    unsigned columns;
    unsigned depth;
    std::array<LaneLayout, 2> lanes{};
    /// For each of a thread's elements of the sums, its slot.
    std::vector<Slot> sum_slots;
    /// The same for the first factor, if that is laid out like sums. Otherwise it is empty.
    std::vector<Slot> first_slots;
    /// Whether the driver's own conversion of a float to the element rounds as Weft's does.
    bool rounds_rightly = false;
};

struct MatrixTarget {
    /// Null if there is none.
    const CooperativeShape* shape_for(MatrixElement element) const {
        const auto found = std::ranges::find(shapes, element, &CooperativeShape::element);
        return found != shapes.end() ? &*found : nullptr;
    }

    /// What the depth of a product must be a multiple of, to run on the matrix units. It is 0 if
    /// they lack the element.
    unsigned depth_for(MatrixElement element) const {
        if (method == MatrixMethod::cooperative) {
            return shape_for(element) != nullptr ? shape_for(element)->depth : 0;
        }
        const bool has_it = (method == MatrixMethod::mma || method == MatrixMethod::wgmma) &&
                            element != MatrixElement::i32 &&
                            (element != MatrixElement::f32 || allows_tf32);
        return !has_it ? 0 : element == MatrixElement::i8 ? 32 : 16;
    }

    /// The bytes in a word of the arrays that those are loaded from. Each row must start at one.
    unsigned cooperative_word() const {
        const CooperativeShape* const bytes = shape_for(MatrixElement::i8);
        return bytes != nullptr && std::min({bytes->rows, bytes->columns, bytes->depth}) < 16 ? 4
                                                                                              : 16;
    }

    MatrixMethod method = MatrixMethod::multiply_adds;
    bool allows_tf32 = false;
    /// All that the device allows a tile.
    std::size_t tile_memory = 32 << 10;
    /// For `cooperative`. All have the same `rows`, `columns` and `lanes`.
    std::span<const CooperativeShape> shapes;
};

/// What holds of a `matrix_load` in all tiles of a launch. Its lines are its rows, or its columns
/// if it is column-major.
struct LoadFacts {
    bool is_column_major = false;
    /// Each line is dense, and its part starts a multiple of 16 bytes into the buffer.
    bool is_aligned = false;
    /// The view's lines are multiples of 16 bytes long.
    bool has_whole_chunks = false;
    /// The view's strides and extents are within the limits of Hopper's copy engine.
    bool fits_tensor_map = false;
};

/// Of a kernel's further loads, nothing is known.
inline constexpr std::size_t max_known_loads = 32;

}  // namespace weft::detail::ir
