// How a BVH lies in its one buffer: n - 1 inner nodes with the root first, then n triangles.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include <weft/detail/abi.hpp>

namespace weft::detail::ray {

/// Sixteen bytes, which a GPU loads in one access. Nodes and triangles are made of these.
struct alignas(16) BvhRow {
    float number(unsigned column) const { return std::bit_cast<float>(words[column]); }

    std::array<std::uint32_t, 4> words;
};

/// A node has a row for each axis, with the centres of its two children's boxes and then half
/// their widths. A fourth row holds the links to them.
inline constexpr std::uint32_t node_rows = 4;

/// A triangle has a row for each axis, with its three corners. The first row ends with its number
/// in the mesh, and the others with its `TriangleSize`.
inline constexpr std::uint32_t triangle_rows = 3;

/// A link is its target's first row, with this bit set if that is a triangle.
inline constexpr std::uint32_t leaf_bit = 1U << 31;

/// No link leads to the root. So a root of zeros is a tree with nothing in it.
inline constexpr std::uint32_t no_link = 0;

inline constexpr unsigned index_bits = 28;

/// Each level of the tree tells its triangles apart by one more bit of their 64-bit keys or, where
/// those are equal, of their positions. No mesh can make it deeper.
inline constexpr unsigned max_depth = 64 + index_bits;

}  // namespace weft::detail::ray
