// The views of an array. They change its layout alone, and so leave an expression pending.
#include <algorithm>

#include <weft/array.hpp>

#include "array/graph/access.hpp"
#include "array/types/layout.hpp"
#include "support/errors.hpp"

namespace weft {

using detail::ArrayAccess;
using detail::fail;
using detail::Layout;
using detail::normalize_axis;

void detail::refuse_largest_size() {
    fail<InvalidArgument>(
        "slice: a bound is the largest std::size_t; write -1 for the last element, or the extent "
        "for the end");
}

Array Array::reshape(const Shape& shape) const {
    Layout wanted = detail::row_major(descriptor().reshape(shape).shape());
    if (is_contiguous()) {
        wanted.offset = layout().offset;
        return ArrayAccess::with_layout(*this, wanted);
    }
    const std::optional<Layout> view = compose(wanted, layout());
    return view ? ArrayAccess::with_layout(*this, *view) : ArrayAccess::with_layout(copy(), wanted);
}

Array Array::transpose() const {
    Layout view = layout();
    std::ranges::reverse(view.shape);
    std::ranges::reverse(view.strides);
    return ArrayAccess::with_layout(*this, view);
}

Array Array::transpose(std::ptrdiff_t first, std::ptrdiff_t second) const {
    const std::size_t one = normalize_axis("transpose", first, rank());
    const std::size_t other = normalize_axis("transpose", second, rank());
    Layout view = layout();
    std::swap(view.shape[one], view.shape[other]);
    std::swap(view.strides[one], view.strides[other]);
    return ArrayAccess::with_layout(*this, view);
}

Array Array::permute(const Axes& axes) const {
    if (axes.size() != rank()) {
        fail<InvalidArgument>("permute: expected {} axes for the shape {}, and got {}", rank(),
                              to_string(shape()), axes.size());
    }
    detail::normalize_axes("permute", axes, rank());
    Layout view{.offset = layout().offset};
    for (const std::ptrdiff_t given : axes) {
        const std::size_t axis = normalize_axis("permute", given, rank());
        view.shape.push_back(shape()[axis]);
        view.strides.push_back(strides()[axis]);
    }
    return ArrayAccess::with_layout(*this, view);
}

Array Array::slice(std::ptrdiff_t axis, detail::SliceBound begin, detail::SliceBound end,
                   std::ptrdiff_t step) const {
    const Layout view = sliced(layout(), axis, begin.value, end.value, step);
    return ArrayAccess::with_layout(*this, view);
}

Array Array::flip(std::ptrdiff_t axis) const {
    normalize_axis("flip", axis, rank());
    return slice(axis, -1, PTRDIFF_MIN, -1);
}

Array Array::broadcast_to(const Shape& shape) const {
    detail::check_shape("broadcast_to", shape, size_of(dtype()));
    return ArrayAccess::with_layout(*this, broadcast("broadcast_to", layout(), shape));
}

Array Array::expand_dims(std::ptrdiff_t axis) const {
    const std::size_t at = normalize_axis("expand_dims", axis, rank() + 1);
    Layout view = layout();
    view.shape.push_back(1);
    view.strides.push_back(1);
    std::rotate(&view.shape[at], &view.shape.back(), view.shape.end());
    std::rotate(&view.strides[at], &view.strides.back(), view.strides.end());
    return ArrayAccess::with_layout(*this, view);
}

Array Array::squeeze(std::ptrdiff_t axis) const {
    const std::size_t at = normalize_axis("squeeze", axis, rank());
    if (shape()[at] != 1) {
        fail<InvalidArgument>("squeeze: axis {} of the shape {} has an extent other than 1", axis,
                              to_string(shape()));
    }
    Layout view = layout();
    std::shift_left(&view.shape[at], view.shape.end(), 1);
    std::shift_left(&view.strides[at], view.strides.end(), 1);
    view.shape.pop_back();
    view.strides.pop_back();
    return ArrayAccess::with_layout(*this, view);
}

}  // namespace weft
