// A ray against two boxes, and against a triangle. Users' kernels compile this with their own
// flags, so nothing here depends on whether a product and a sum are fused, and it needs no double.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include <weft/detail/ray/layout.hpp>

namespace weft::detail::ray {

using Float3 = std::array<float, 3>;

/// Past this, a product of two differences of coordinates could overflow.
inline constexpr float max_coordinate = 1e18F;

/// Under `-ffast-math`, clang warns of any other way to name it.
inline constexpr float infinity = std::bit_cast<float>(0x7F800000U);

/// False for NaN too, even under `-ffast-math`.
inline bool is_within(float value, float limit) {
    return (std::bit_cast<std::uint32_t>(value) & ~(1U << 31)) <=
           std::bit_cast<std::uint32_t>(limit);
}

inline bool is_in_range(const Float3& point) {
    return is_within(point[0], max_coordinate) && is_within(point[1], max_coordinate) &&
           is_within(point[2], max_coordinate);
}

// Each form is one instruction on its own kind of processor, and more on the other.
#ifdef WEFT_DEVICE_PASS
inline float least(float a, float b) { return std::fmin(a, b); }
inline float greatest(float a, float b) { return std::fmax(a, b); }
#else
inline float least(float a, float b) { return a < b ? a : b; }
inline float greatest(float a, float b) { return a > b ? a : b; }
#endif

/// `a * b - c * d` by Kahan's method, whose sign is exact.
inline float difference_of_products(float a, float b, float c, float d) {
    const float rounded = c * d;
    return std::fma(a, b, -rounded) + std::fma(-c, d, rounded);
}

/// The distances between which a ray is inside a box.
struct Passage {
    /// The slack covers the errors that grow with distance, of this test and of the triangles'.
    /// Those that grow with size are covered by the margin that each box is built with.
    bool is_open() const { return entry <= exit + std::abs(exit) * 0x1p-18F; }

    float entry;
    float exit;
};

class BoxTest {
public:
    BoxTest(const Float3& origin, const Float3& direction) : origin_(origin) {
        for (unsigned axis = 0; axis < 3; ++axis) {
            signs_[axis] = direction[axis] < 0 ? -1.0F : 1.0F;
            // It stays finite, so that a ray in the plane of a face gives no NaN.
            slowness_[axis] = 1.0F / greatest(std::abs(direction[axis]), 0x1p-120F);
        }
    }

    /// The part of `passage` that lies inside the box of a node's child 0 or 1.
    Passage clip(Passage passage, const Row* node, unsigned child) const {
        for (unsigned axis = 0; axis < 3; ++axis) {
            const float offset = node[axis].number(child) - origin_[axis];
            const float half = node[axis].number(2 + child);
            const float ahead = signs_[axis] * offset;
            passage.entry = greatest(passage.entry, (ahead - half) * slowness_[axis]);
            passage.exit = least(passage.exit, (ahead + half) * slowness_[axis]);
        }
        return passage;
    }

private:
    Float3 origin_;
    Float3 signs_{};
    Float3 slowness_{};
};

struct Crossing {
    float distance;
    /// The weights of the second and third corner.
    float u;
    float v;
};

/// After Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). Space is sheared so
/// that the ray runs along z through (0, 0). A vertex then lands on the same point in every
/// triangle that shares it, and exact signs say which side of each edge the ray is on.
class TriangleTest {
public:
    TriangleTest(const Float3& origin, const Float3& direction) {
        const float x = std::abs(direction[0]);
        const float y = std::abs(direction[1]);
        const float z = std::abs(direction[2]);
        const unsigned longest = z >= x && z >= y ? 2 : (y >= x ? 1 : 0);
        axes_ = rotated<unsigned>({0, 1, 2}, longest);
        origin_ = rotated(origin, longest);
        const Float3 step = rotated(direction, longest);
        slowness_ = 1.0F / step[2];
        shear_ = {-step[0] * slowness_, -step[1] * slowness_};
    }

    /// Whether the ray's line meets the triangle, edges included. If so, sets `crossing`.
    bool meets(const Row* triangle, Crossing& crossing) const {
        const auto [ax, ay, az] = corner(triangle, 0);
        const auto [bx, by, bz] = corner(triangle, 1);
        const auto [cx, cy, cz] = corner(triangle, 2);
        const float a = difference_of_products(cx, by, cy, bx);
        const float b = difference_of_products(ax, cy, ay, cx);
        const float c = difference_of_products(bx, ay, by, ax);
        const bool any_negative = least(least(a, b), c) < 0;
        const bool any_positive = greatest(greatest(a, b), c) > 0;
        if (any_negative == any_positive) {
            return false;
        }
        const float scale = 1.0F / (a + b + c);
        crossing.u = b * scale;
        crossing.v = c * scale;
        // Written as a sum, `-ffast-math` would factor `scale` out of it, and overflow.
        const float depth = std::fma(crossing.u, bz - az, std::fma(crossing.v, cz - az, az));
        crossing.distance = depth * slowness_;
        return true;
    }

private:
    /// With element `last` moved to the end. An index known only at run time would take the array
    /// out of a GPU's registers.
    template <class T>
    static std::array<T, 3> rotated(std::array<T, 3> values, unsigned last) {
        const auto pick = [last](T if_x, T if_y, T if_z) {
            return last == 0 ? if_x : (last == 1 ? if_y : if_z);
        };
        const auto [x, y, z] = values;
        return {pick(y, z, x), pick(z, x, y), pick(x, y, z)};
    }

    Float3 corner(const Row* triangle, unsigned number) const {
        const float x = triangle[axes_[0]].number(number) - origin_[0];
        const float y = triangle[axes_[1]].number(number) - origin_[1];
        const float z = triangle[axes_[2]].number(number) - origin_[2];
        return {std::fma(shear_[0], z, x), std::fma(shear_[1], z, y), z};
    }

    std::array<unsigned, 3> axes_{};
    Float3 origin_{};
    std::array<float, 2> shear_{};
    float slowness_ = 0;
};

}  // namespace weft::detail::ray
