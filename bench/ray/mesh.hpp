// Meshes and rays on the host, for the ray rows and the ray tests.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include <weft/ray.hpp>

namespace bench {

using Point = std::array<float, 3>;
using Precise = std::array<double, 3>;
using weft::ray::Hit;
using weft::ray::Ray;

inline Precise precise(const Point& p) { return {p[0], p[1], p[2]}; }
inline Point rounded(const Precise& p) { return {float(p[0]), float(p[1]), float(p[2])}; }

/// `a + factor * b`.
inline Precise moved(const Precise& a, double factor, const Precise& b) {
    return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

inline double dot(const Precise& a, const Precise& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline Precise cross(const Precise& a, const Precise& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Precise unit(const Precise& a) { return moved({}, 1 / std::sqrt(dot(a, a)), a); }

/// It reaches `target` at distance 1.
inline Ray ray_towards(const Point& origin, const Precise& target) {
    return {origin, rounded(moved(target, -1, precise(origin)))};
}

template <class T>
weft::Array array_of_triples(const std::vector<std::array<T, 3>>& triples) {
    const std::span numbers(reinterpret_cast<const T*>(triples.data()), 3 * triples.size());
    return weft::Array::from(numbers, {triples.size(), 3});
}

/// The origins or the directions.
inline weft::Array array_of(const std::vector<Ray>& rays, Point Ray::* member) {
    std::vector<Point> points;
    points.reserve(rays.size());
    for (const Ray& ray : rays) {
        points.push_back(ray.*member);
    }
    return array_of_triples(points);
}

struct Mesh {
    void add_triangle(const Point& a, const Point& b, const Point& c) {
        const auto first = static_cast<std::uint32_t>(vertices.size());
        vertices.insert(vertices.end(), {a, b, c});
        triangles.push_back({first, first + 1, first + 2});
    }

    /// Its faces are two triangles each.
    void add_box(const Point& low, const Point& high) {
        const auto first = static_cast<std::uint32_t>(vertices.size());
        for (unsigned i = 0; i < 8; ++i) {
            vertices.push_back(
                {(i & 1 ? high : low)[0], (i & 2 ? high : low)[1], (i & 4 ? high : low)[2]});
        }
        for (unsigned face = 0; face < 6; ++face) {
            const std::uint32_t corner = first + (face / 3 << face % 3);
            const std::uint32_t along = 1 << (face + 1) % 3;
            const std::uint32_t across = 1 << (face + 2) % 3;
            triangles.push_back({corner, corner + along, corner + along + across});
            triangles.push_back({corner, corner + along + across, corner + across});
        }
    }

    Precise point_on(std::size_t triangle, double u, double v) const {
        const auto corner = [&](int i) { return precise(vertices[triangles[triangle][i]]); };
        return moved(moved(moved({}, 1 - u - v, corner(0)), u, corner(1)), v, corner(2));
    }

    weft::ray::Bvh bvh() const { return {array_of_triples(vertices), array_of_triples(triangles)}; }

    /// Tries every triangle, by Moller and Trumbore's method in double. On small integers it
    /// decides edges exactly.
    Hit closest_hit(const Ray& ray) const {
        const Precise direction = precise(ray.direction);
        Hit hit;
        for (std::size_t i = 0; i < triangles.size(); ++i) {
            const Precise a = precise(vertices[triangles[i][0]]);
            const Precise ab = moved(precise(vertices[triangles[i][1]]), -1, a);
            const Precise ac = moved(precise(vertices[triangles[i][2]]), -1, a);
            const Precise offset = moved(precise(ray.origin), -1, a);
            const Precise normal = cross(ab, ac);
            const Precise turn = cross(offset, direction);
            const double facing = -dot(direction, normal);
            const double u = dot(ac, turn) / facing;
            const double v = -dot(ab, turn) / facing;
            const double both = (dot(ac, turn) - dot(ab, turn)) / facing;
            const auto distance = static_cast<float>(dot(offset, normal) / facing);
            if (u >= 0 && v >= 0 && both <= 1 && distance >= ray.min_distance &&
                distance <= ray.max_distance && distance < hit.distance) {
                hit = {static_cast<std::int32_t>(i), distance, float(u), float(v), rounded(normal)};
            }
        }
        return hit;
    }

    std::vector<Point> vertices;
    std::vector<std::array<std::uint32_t, 3>> triangles;
};

/// The line along the middle of `knot`, which closes as `turn` goes from 0 to 1.
inline Precise knot_line(double turn) {
    const double angle = 2 * std::numbers::pi * turn;
    const double radius = 2 + std::cos(7 * angle);
    return {radius * std::cos(3 * angle), radius * std::sin(3 * angle), std::sin(7 * angle)};
}

/// A closed, bumpy tube around a torus knot, within 3.5 of the origin. It has `2 * rings * sides`
/// triangles, and ring i lies around `knot_line(i / rings)`.
inline Mesh knot(std::uint32_t rings, std::uint32_t sides) {
    Mesh mesh;
    for (std::uint32_t ring = 0; ring < rings; ++ring) {
        const double turn = 1.0 * ring / rings;
        const Precise middle = knot_line(turn);
        const Precise ahead = unit(moved(knot_line(turn + 1e-6), -1, middle));
        const Precise aside = unit(cross(ahead, {0, 0, 1}));
        const Precise up = cross(aside, ahead);
        for (std::uint32_t side = 0; side < sides; ++side) {
            const double angle = 2 * std::numbers::pi * side / sides;
            const double bump = std::sin(5 * angle) * std::sin(400 * std::numbers::pi * turn);
            const Precise out = moved(moved({}, std::cos(angle), aside), std::sin(angle), up);
            mesh.vertices.push_back(rounded(moved(middle, 0.36 + 0.03 * bump, out)));

            const auto at = [&](std::uint32_t further, std::uint32_t round) {
                return (ring + further) % rings * sides + (side + round) % sides;
            };
            mesh.triangles.push_back({at(0, 0), at(1, 0), at(1, 1)});
            mesh.triangles.push_back({at(0, 0), at(1, 1), at(0, 1)});
        }
    }
    return mesh;
}

}  // namespace bench
