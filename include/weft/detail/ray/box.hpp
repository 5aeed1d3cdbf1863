// A ray against the boxes of a node. The direction's largest coordinate must be about 1.
#pragma once

#include <cmath>

#include <weft/detail/ray/floats.hpp>
#include <weft/detail/ray/layout.hpp>

namespace weft::detail::ray {

/// The distances between which a ray is inside a box.
struct Passage {
    /// The slack covers the errors that grow with distance. Those that grow with size or place are
    /// covered by the margin that each box is built with.
    bool is_open() const { return entry <= exit + std::abs(exit) * 0x1p-18F; }

    bool holds(float distance) const { return distance >= entry && distance <= exit; }

    float entry;
    float exit;
};

class BoxTest {
public:
    BoxTest(const Float3& origin, const Float3& direction) {
        for (unsigned axis = 0; axis < 3; ++axis) {
            // It is small enough that its product with a box's width is finite, so that a ray in
            // the plane of a face gives no NaN.
            const float speed = greatest(std::abs(direction[axis]), 0x1p-65F);
            slowness_[axis] = 1.0F / (direction[axis] < 0 ? -speed : speed);
            start_[axis] = origin[axis] * slowness_[axis];
        }
    }

    /// The part of `passage` that lies inside the box of a node's child 0 or 1.
    Passage clip(Passage passage, const Row* node, unsigned child) const {
        for (unsigned axis = 0; axis < 3; ++axis) {
            const float middle = node[axis].number(child) * slowness_[axis] - start_[axis];
            const float half = node[axis].number(2 + child) * std::abs(slowness_[axis]);
            passage.entry = greatest(passage.entry, middle - half);
            passage.exit = least(passage.exit, middle + half);
        }
        return passage;
    }

private:
    Float3 slowness_{};
    Float3 start_{};
};

}  // namespace weft::detail::ray
