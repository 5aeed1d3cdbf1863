// Factors of 16-bit floats in tile memory, laid out for both `ldmatrix` and `wgmma`. See NVIDIA's
// "Parallel Thread Execution ISA", on "Shared Memory Matrix Layout" and `cp.async`.
#pragma once

#include <numeric>

#include "compiler/passes/matrices/views.hpp"

namespace weft::detail::ir {

/// The stored matrix is cut into panels of up to 64 columns, which follow each other. Within a
/// panel, the chunks of 16 bytes in each row are permuted, so that eight rows' lie in different
/// banks.
struct StagedFactor {
    /// The bytes of a panel's row, and of a whole panel.
    unsigned pitch() const { return 2 * std::gcd(stored.side(1), 64U); }
    unsigned panel_bytes() const { return stored.rows * pitch(); }

    /// An element's offset in the root, as a `u32`.
    Value offset_of(Builder& b, const Place& position) const;
    Address address_of(Builder& b, const Place& position, unsigned alignment) const;

    /// As factor `axis` of a product: whether a stored row has one inner index.
    bool has_inner_rows(unsigned axis) const { return (axis == 1) != is_transposed; }

    std::uint32_t root;
    /// Where it starts in the root, as a `u32`.
    Value start;
    MatrixAttributes stored;
    /// Whether it stands for the transpose of what is stored.
    bool is_transposed = false;
};

/// Starts to copy a view's part to `to`. It is there after `commit_copies`, `wait_copies` and
/// `publish_factors`.
void start_copy(const FragmentBuilder& f, const ViewWindow& from, const StagedFactor& to);

/// The barrier after which tensor cores may read what the tile has written.
void publish_factors(const FragmentBuilder& f);

}  // namespace weft::detail::ir
