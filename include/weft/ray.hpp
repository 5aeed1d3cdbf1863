// Rays against a mesh of triangles. Whether a ray meets one is decided exactly, so none slips
// between triangles that share their vertices.
#pragma once

#include <cstddef>
#include <limits>

#include <weft/array.hpp>
#include <weft/ray_denoiser.hpp>
#include <weft/ray_query.hpp>
#include <weft/slice.hpp>

namespace weft::ray {

inline constexpr std::size_t max_triangles = std::size_t{1} << detail::ray::index_bits;

/// A bounding volume hierarchy, with its own copy of the triangles. It never changes, and its
/// copies share its memory. A launch binds it to a `BvhView`.
class WEFT_API Bvh {
public:
    /// Has no triangles.
    Bvh() : Bvh(Device::current()) {}
    explicit Bvh(Device device);

    /// Builds on the arrays' device, without waiting. `vertices` is `f32` of shape (v, 3), and
    /// `triangles` holds integers of shape (n, 3); anything else is an `InvalidArgument`. An index
    /// that names no vertex is a `KernelFault` at the next wait, or read of a query's result.
    Bvh(const Array& vertices, const Array& triangles);

    /// The number of triangles.
    std::size_t size() const { return rows_.empty() ? 0 : size_; }
    std::size_t nbytes() const { return rows_.size() * sizeof(detail::ray::BvhRow); }
    Device device() const { return rows_.device(); }

    /// A copy on `device`.
    [[nodiscard]] Bvh to(Device device) const;

private:
    friend struct detail::BufferTraits<Bvh>;

    Slice<const detail::ray::BvhRow> rows_;
    std::size_t size_ = 0;
};

/// A `Hit` for each ray of a batch of shape (...).
struct Hits {
    /// `i32` of shape (...), and -1 for a miss.
    Array triangle;
    /// `f32` of shape (...), and infinity for a miss.
    Array distance;
    /// `f32` of shape (..., 2).
    Array uv;
};

// `origins` and `directions` are `f32` of shape (..., 3). Each distance is a number, or an `f32`
// array of shape (...). The four are broadcast together. Misuse throws `InvalidArgument`.

WEFT_API Hits closest_hit(const Bvh& bvh, const Array& origins, const Array& directions,
                          const detail::Term& min_distance = 0,
                          const detail::Term& max_distance = std::numeric_limits<float>::max());

/// `bool` of shape (...).
WEFT_API Array any_hit(const Bvh& bvh, const Array& origins, const Array& directions,
                       const detail::Term& min_distance = 0,
                       const detail::Term& max_distance = std::numeric_limits<float>::max());

}  // namespace weft::ray

namespace weft::detail {

template <>
struct BufferTraits<weft::ray::Bvh> {
    using Element = const ray::BvhRow;
    static BufferRange range(const weft::ray::Bvh& bvh) { return bvh.rows_.range(); }
};

template <>
struct BufferTraits<const weft::ray::Bvh> : BufferTraits<weft::ray::Bvh> {};

}  // namespace weft::detail
