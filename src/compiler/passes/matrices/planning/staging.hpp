// How a product's factors lie in tile memory.
#pragma once

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/matrices/planning/layout.hpp"

namespace weft::detail::ir {

/// A row's slot and a column's, or a row and a column.
using Place = std::array<Value, 2>;

/// Each format spreads the accesses of its readers over the banks.
enum class FactorFormat : std::uint8_t {
    /// For `ldmatrix`, `wgmma` and the copy engine. The matrix is cut into panels, whose rows have
    /// up to 128 bytes, and the chunks of 16 bytes in each row are permuted. See "Shared Memory
    /// Matrix Layout" in NVIDIA's "Parallel Thread Execution ISA".
    swizzled,
    /// For cooperative matrices: rows with 16 bytes to spare.
    padded,
    /// For multiply-adds: each element has the type of the sums, and each line one inner index.
    widened,
};

struct FactorShape {
    unsigned element_bytes() const {
        return size_of(format == FactorFormat::widened ? sum_element(stored.element)
                                                       : stored.element);
    }
    /// The bytes from line to line, and those of a panel.
    unsigned pitch() const;
    unsigned panel_bytes() const { return stored.side(is_flipped ? 1 : 0) * pitch(); }
    /// The columns in a panel.
    unsigned panel_width() const {
        return format == FactorFormat::swizzled ? pitch() / element_bytes() : stored.columns;
    }

    /// A swizzle starts afresh at multiples of this.
    unsigned alignment() const { return format == FactorFormat::swizzled ? 1024 : wide_bytes; }
    /// A multiple of that.
    unsigned bytes() const;

    FactorFormat format;
    MatrixAttributes stored;
    /// Only if it is widened: whether the lines in tile memory are the stored matrix's columns.
    bool is_flipped = false;
};

struct StagedFactor : FactorShape {
    /// An element's offset in the root, as a `u32`.
    Value offset_of(Builder& b, const Place& position) const;
    /// The same, some more rows and columns on. The rows are a multiple of 8, and the columns stay
    /// in their panel. What leaves the swizzle as it is comes last, so that accesses share the
    /// rest.
    Value offset_of(Builder& b, const Place& position, std::array<unsigned, 2> further) const;
    Address address_of(Builder& b, const Place& position, unsigned alignment) const;

    /// The same, `stage` times its own size further on.
    StagedFactor in_stage(Builder& b, Value stage) const {
        StagedFactor factor = *this;
        factor.start = b.op_with(Op::mul, stage, bytes());
        return factor;
    }

    /// As factor `axis` of a product: whether a stored row has one inner index.
    bool has_inner_rows(unsigned axis) const { return (axis == 1) != is_transposed; }

    std::uint32_t root;
    /// Where it starts in the root, as a `u32`.
    Value start;
    /// Whether it stands for the transpose of what is stored.
    bool is_transposed = false;
};

/// The bits of an element, as those of the type in which its products are summed.
Value widen(Builder& b, Value bits, MatrixElement element);

}  // namespace weft::detail::ir
