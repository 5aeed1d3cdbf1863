// One ray against a `ray::Bvh`, from inside a kernel.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include <weft/detail/ray/intersect.hpp>
#include <weft/detail/ray/layout.hpp>

namespace weft::ray {

/// The kernel parameter that a `Bvh` binds to. It can be copied and passed to the queries. All else
/// about its type is private, and may change.
using BvhView = std::span<const detail::ray::Row>;

/// The points `origin + t * direction`, for t from `min_distance` to `max_distance`, both included.
struct Ray {
    std::array<float, 3> origin{};
    /// Distances count in multiples of its length.
    std::array<float, 3> direction{};
    float min_distance = 0;
    float max_distance = std::numeric_limits<float>::max();
};

/// Where a ray meets a triangle with the corners a, b and c. As it is made, it is a miss.
struct Hit {
    explicit operator bool() const { return triangle >= 0; }

    /// Its number in the mesh.
    std::int32_t triangle = -1;
    float distance = detail::ray::infinity;
    /// The point is `a + u * (b - a) + v * (c - a)`.
    float u = 0;
    float v = 0;
    /// `cross(b - a, c - a)`, which is not of unit length.
    std::array<float, 3> normal{};
};

}  // namespace weft::ray

namespace weft::detail::ray {

inline bool can_hit(const weft::ray::Ray& ray) {
    const auto [x, y, z] = ray.direction;
    return is_in_range(ray.origin) && is_in_range(ray.direction) && (x != 0 || y != 0 || z != 0) &&
           ray.min_distance <= ray.max_distance;
}

/// Calls `visit(first_row, crossing, reach)` for triangles that the ray meets, nearer boxes first,
/// until it returns true. It may lower `reach`, the distance past which nothing is wanted.
template <class Visit>
bool traverse(weft::ray::BvhView rows, const weft::ray::Ray& ray, Visit visit) {
    if (rows.empty() || !can_hit(ray)) {
        return false;
    }
    const BoxTest boxes(ray.origin, ray.direction);
    const TriangleTest triangles(ray.origin, ray.direction);
    // While these are finite, an infinite distance means a miss.
    constexpr float furthest = 0x1p127F;
    Passage wanted{greatest(ray.min_distance, -furthest), least(ray.max_distance, furthest)};

    std::array<std::uint32_t, max_depth + 1> postponed;
    postponed[0] = no_link;
    std::uint32_t count = 1;
    std::uint32_t link = 0;
    do {
        if ((link & leaf_bit) == 0) {
            const Row* node = &rows[link];
            const std::uint32_t left = node[3].words[0];
            const std::uint32_t right = node[3].words[1];
            const Passage in_left = boxes.clip(wanted, node, 0);
            const Passage in_right = boxes.clip(wanted, node, 1);
            const bool meets_left = in_left.is_open();
            const bool meets_right = in_right.is_open();
            const bool left_first = meets_left && (!meets_right || in_left.entry <= in_right.entry);
            link = left_first ? left : right;
            if (meets_left && meets_right) {
                postponed[count++] = left_first ? right : left;
            }
            if (!meets_left && !meets_right) {
                link = postponed[--count];
            }
        }
        // With no `else`, a subgroup's threads do more of their work together.
        if ((link & leaf_bit) != 0) {
            const std::uint32_t row = link & ~leaf_bit;
            Crossing crossing{};
            if (triangles.meets(&rows[row], crossing) && crossing.distance >= wanted.entry &&
                crossing.distance <= wanted.exit && visit(row, crossing, wanted.exit)) {
                return true;
            }
            link = postponed[--count];
        }
    } while (link != no_link);
    return false;
}

inline Float3 normal_of(const Row* triangle) {
    const auto edge = [triangle](unsigned axis, unsigned corner) {
        return triangle[axis].number(corner) - triangle[axis].number(0);
    };
    const auto across = [&](unsigned i, unsigned j) {
        return difference_of_products(edge(i, 1), edge(j, 2), edge(j, 1), edge(i, 2));
    };
    return {across(1, 2), across(2, 0), across(0, 1)};
}

}  // namespace weft::detail::ray

namespace weft::ray {

/// The nearest triangle on the ray, from either side; of equally near ones, the first in the mesh.
inline Hit closest_hit(BvhView bvh, const Ray& ray) {
    Hit hit;
    std::uint32_t nearest = 0;
    detail::ray::traverse(
        bvh, ray, [&](std::uint32_t row, const detail::ray::Crossing& crossing, float& reach) {
            const std::uint32_t triangle = bvh[row].words[3];
            if (crossing.distance < reach || triangle < static_cast<std::uint32_t>(hit.triangle)) {
                hit = {static_cast<std::int32_t>(triangle), crossing.distance, crossing.u,
                       crossing.v};
                reach = crossing.distance;
                nearest = row;
            }
            return false;
        });
    if (hit) {
        hit.normal = detail::ray::normal_of(&bvh[nearest]);
    }
    return hit;
}

/// Whether there is a triangle on the ray. It stops at the first that it finds.
inline bool any_hit(BvhView bvh, const Ray& ray) {
    return detail::ray::traverse(bvh, ray, [](const auto&... /*hit*/) { return true; });
}

}  // namespace weft::ray
