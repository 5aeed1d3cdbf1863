// A ray against a triangle, after Moller and Trumbore, "Fast, Minimum Storage Ray-Triangle
// Intersection" (1997). It is a floating-point filter: where a bound on the rounding error leaves
// the answer in doubt, exact arithmetic decides.
//
// Users' kernels compile this with their own flags, so nothing here depends on whether a product
// and a sum are fused, or on the order of a sum, and it needs no double. The direction's largest
// coordinate must be about 1.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include <weft/detail/ray/box.hpp>
#include <weft/detail/ray/exact.hpp>
#include <weft/detail/ray/floats.hpp>
#include <weft/detail/ray/layout.hpp>

namespace weft::detail::ray {

/// What a triangle's rows hold beside its corners and its number.
struct TriangleSize {
    static TriangleSize of(const Float3& a, const Float3& b, const Float3& c) {
        const float size = greatest(largest_magnitude(minus(b, a)), largest_magnitude(minus(c, a)));
        const float scale = inverse_power_of_two(greatest(2 * size, 0x1p-64F));
        const auto length_to = [&](const Float3& corner) {
            return length_of(scaled(minus(corner, a), scale)) * inverse_power_of_two(scale);
        };
        const float length = length_to(b) + length_to(c);
        return {scale, length > 0x1p60F ? 0x1p64F : greatest(length, 0x1p-30F)};
    }

    static TriangleSize of(const BvhRow* triangle) {
        return {triangle[1].number(3), triangle[2].number(3)};
    }

    /// A power of two that brings the coordinates of the edges from the first corner below 1.
    float scale;
    /// The sum of those edges' lengths. At the extremes it is more, so that a bound made from it
    /// never underflows, and overflows before what it bounds.
    float length;
};

/// A ray against a triangle by Moller and Trumbore's method. `way` leads from a point on the ray to
/// the first corner, and the edges start there.
struct Barycentrics {
    Barycentrics(const Float3& direction, const Float3& way, const Float3& first_edge,
                 const Float3& second_edge)
        : normal(cross(first_edge, second_edge)), total(dot(direction, normal)) {
        const Float3 moment = cross(direction, way);
        b = -dot(second_edge, moment);
        c = dot(first_edge, moment);
        a = total - b - c;
    }

    // `margin` bounds each weight's error. If that has overflowed, neither is true.

    bool is_outside(float margin) const { return lowest() < -margin && highest() > margin; }
    bool is_inside(float margin) const { return lowest() > margin || highest() < -margin; }

    float lowest() const { return least(least(a, b), c); }
    float highest() const { return greatest(greatest(a, b), c); }

    Float3 normal;
    float total;
    float a = 0;
    float b = 0;
    float c = 0;
};

/// Floats decide only where a bound on their error proves them right, and `ExactTest` decides the
/// rest. So no ray passes between two triangles.
class TriangleTest {
public:
    TriangleTest(const Float3& origin, const Float3& direction)
        : origin_(origin),
          direction_(direction),
          // A weight is off by at most 11 roundings of the sum of its terms' magnitudes. That sum
          // is at most twice the product of the direction's length, the edges' lengths and the
          // largest coordinate of the way. From very far off it could overflow.
          error_factor_(is_within(origin, max_coordinate) ? 24 * roundoff * length_of(direction)
                                                          : infinity) {}

    /// If the ray meets the triangle at `row`, edges included, at a distance in `wanted`, returns
    /// `visit(row, crossing)`. Otherwise returns false.
    template <class Visit>
    bool meet(const BvhRow* rows, std::uint32_t row, const RayInterval& wanted, Visit visit) const {
        const BvhRow* const triangle = &rows[row];
        const Float3 corner = corner_of(triangle, 0);
        const Float3 way = minus(corner, origin_);
        const Barycentrics weights(direction_, way, minus(corner_of(triangle, 1), corner),
                                   minus(corner_of(triangle, 2), corner));
        const float length = TriangleSize::of(triangle).length;
        const float area = (largest_magnitude(way) + length) * length;
        const float margin = area * error_factor_;
        if (weights.is_outside(margin)) {
            return false;
        }
        // The distance is `volume / total`. Its error is at most 9 roundings of `area * length`,
        // over `total`.
        const float volume = dot(way, weights.normal);
        const bool is_inside = weights.is_inside(margin);
        const bool is_accurate = std::abs(volume) * (tolerance / (9 * roundoff)) > area * length;
        if (is_inside && is_accurate && length < longest_unscaled) [[likely]] {
            const float inverse = 1.0F / weights.total;
            const Crossing crossing{volume * inverse, weights.b * inverse, weights.c * inverse};
            return wanted.holds(crossing.distance) && visit(row, crossing);
        }
        Crossing crossing{};
        return settle(rows, row, is_inside, wanted, crossing) && visit(row, crossing);
    }

private:
    /// The largest relative error of a distance that floats may give.
    static constexpr float tolerance = 0x1p-15F;

    /// Past it, a product of three lengths could overflow.
    static constexpr float longest_unscaled = 0x1p30F;

    static Float3 corner_of(const BvhRow* triangle, unsigned number) {
        return {triangle[0].number(number), triangle[1].number(number), triangle[2].number(number)};
    }

    /// A triangle in units of its size, where products of three lengths stay in range.
    struct Scaled {
        explicit Scaled(const BvhRow* triangle) : measures(TriangleSize::of(triangle)) {
            for (unsigned axis = 0; axis < 3; ++axis) {
                corner[axis] = triangle[axis].number(0) * measures.scale;
                first_edge[axis] = triangle[axis].number(1) * measures.scale - corner[axis];
                second_edge[axis] = triangle[axis].number(2) * measures.scale - corner[axis];
            }
        }

        /// For each coordinate of the normal, the sum of its two products' magnitudes.
        Float3 normal_terms() const {
            const Float3 a = magnitudes(first_edge);
            const Float3 b = magnitudes(second_edge);
            return {a[1] * b[2] + a[2] * b[1], a[2] * b[0] + a[0] * b[2],
                    a[0] * b[1] + a[1] * b[0]};
        }

        /// No compiler knows that it is zero.
        std::uint32_t hidden_zero() const { return bits_of(measures.scale) & 1; }

        TriangleSize measures;
        Float3 corner{};
        Float3 first_edge{};
        Float3 second_edge{};
    };

    /// A point on the ray, in a triangle's units.
    struct RayStart {
        Float3 to_corner;
        float distance;
    };

    /// Tries three ways, each slower than the last, until one leaves no doubt. Each loads the
    /// triangle anew, once the one before has ended. Otherwise a GPU keeps it in registers all the
    /// way, and has room for fewer threads. `row` keeps its value.
    bool settle(const BvhRow* rows, std::uint32_t& row, bool is_inside, const RayInterval& wanted,
                Crossing& crossing) const {
        const auto load_after = [&](std::uint32_t result) {
            row += Scaled(&rows[row]).hidden_zero() & result;
            return &rows[row];
        };
        Verdict verdict{Verdict::all_doubts};
        // A ray that starts near a large triangle gets a closer distance if it is not moved.
        if (is_inside) {
            const Scaled own(load_after(1));
            verdict = estimate<false>(own, {way_to(own), 0}, wanted, crossing);
        }
        if (verdict.is_in_doubt()) {
            const RayStart start = start_beside(Scaled(load_after(verdict.bits)));
            const auto [x, y, z] = start.to_corner;
            const Scaled own(load_after(bits_of(x) & bits_of(y) & bits_of(z)));
            verdict = estimate<true>(own, start, wanted, crossing);
        }
        if (verdict.is_in_doubt()) {
            return ExactTest(load_after(verdict.bits), origin_, direction_)
                       .meets(verdict, crossing) &&
                   wanted.holds(crossing.distance);
        }
        return !verdict.is_miss();
    }

    Float3 way_to(const Scaled& own) const {
        return minus(own.corner, scaled(origin_, own.measures.scale));
    }

    /// Errors grow with the way to the triangle, so a far one is tried again from a point beside
    /// it. The way there is taken off in parts that are exact.
    RayStart start_beside(const Scaled& own) const {
        const Float3 way = way_to(own);
        // No compiler can simplify across it, whatever its flags allow.
        const auto pin = [zero = own.hidden_zero()](float value) {
            return std::bit_cast<float>(bits_of(value) ^ zero);
        };
        // With 12 bits each, the product of two is exact.
        const auto upper_half = [](float value) {
            return std::bit_cast<float>(bits_of(value) & 0xFFFFF000U);
        };
        // Pinned, so that nothing made of it is computed ahead and kept for the whole traversal.
        const Float3 direction{pin(direction_[0]), pin(direction_[1]), pin(direction_[2])};
        const float nearest = upper_half(dot(way, direction) * (1 / dot(direction, direction)));
        // From this close, a move would add to the distance's error and settle no doubt.
        RayStart start{{}, largest_magnitude(way) < 0x1p-6F ? 0 : nearest};
        for (unsigned axis = 0; axis < 3; ++axis) {
            // Knuth's two-sum finds what rounding took from the way.
            const float to = own.corner[axis];
            const float from = origin_[axis] * own.measures.scale;
            const float rounded = pin(way[axis]);
            const float taken = pin(to - rounded);
            const float lost = pin(pin(to - pin(rounded + taken)) + pin(taken - from));

            const float upper = upper_half(direction[axis]);
            const float lower = pin(direction[axis] - upper);
            const float rest = pin(pin(rounded - start.distance * upper) - start.distance * lower);
            start.to_corner[axis] = pin(rest + lost);
        }
        return start;
    }

    /// Bounds the distance's error term by term, which is tight for a level triangle of any size.
    /// Every comparison leaves it in doubt if a bound has overflowed.
    template <bool Moved>
    Verdict estimate(const Scaled& own, const RayStart& start, const RayInterval& wanted,
                     Crossing& crossing) const {
        const Barycentrics weights(direction_, start.to_corner, own.first_edge, own.second_edge);
        const Float3 way = magnitudes(start.to_corner);
        // The steps of a move rounded numbers of this size.
        const float step = Moved ? 0x1p-10F * std::abs(start.distance) : 0;
        std::uint32_t bits = weights.total < 0 ? Verdict::negative : Verdict::positive;
        // From the origin, it is tried only once the ray is known to be inside.
        if constexpr (Moved) {
            const float margin = (largest_magnitude(way) + 1 + step) *
                                 (own.measures.length * own.measures.scale) * error_factor_;
            if (weights.is_outside(margin)) {
                return {Verdict::miss};
            }
            // With a total this large, the weights that aren't in doubt have its sign.
            if (!(std::abs(weights.total) > 4 * margin)) {
                return {Verdict::all_doubts};
            }
            const auto doubt = [margin](float weight) { return std::abs(weight) > margin ? 0 : 1; };
            bits |= doubt(weights.a) | doubt(weights.b) << 1 | doubt(weights.c) << 2;
        }

        const float inverse = 1.0F / weights.total;
        const float further = dot(start.to_corner, weights.normal) * inverse;
        // The sum of the magnitudes of all that was rounded, with a floor for underflow.
        const Float3 terms = own.normal_terms();
        const float spread = std::abs(further) + step;
        const float sum = 0x1p-90F + dot(terms, way) + spread * dot(terms, magnitudes(direction_));
        const float unit = inverse_power_of_two(own.measures.scale);
        // Each term passes through at most 10 roundings, and the rest allows for the quotient.
        const float error = 16 * roundoff * sum * std::abs(inverse) * unit;
        const float distance = (Moved ? start.distance + further : further) * unit;
        crossing = {distance, weights.b * inverse, weights.c * inverse};
        if (error < tolerance * std::abs(distance)) {
            return {wanted.holds(distance) ? bits : Verdict::miss};
        }
        // A ray that leaves a surface needs no exact distance to the triangle just behind it.
        const bool is_unwanted = distance + error < wanted.entry || distance - error > wanted.exit;
        return {is_unwanted ? Verdict::miss : Verdict::all_doubts};
    }

    Float3 origin_;
    Float3 direction_;
    float error_factor_;
};

}  // namespace weft::detail::ray
