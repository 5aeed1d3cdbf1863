#include "array/types/layout.hpp"

#include <algorithm>
#include <cstdint>
#include <ostream>

#include <fmt/ranges.h>

#include <weft/array_descriptor.hpp>

#include "support/errors.hpp"

namespace weft {
namespace detail {
namespace {

std::ptrdiff_t signed_extent(std::size_t extent) { return static_cast<std::ptrdiff_t>(extent); }

/// The same elements in the same order, through as few axes as can be.
Layout merge_axes(const Layout& layout) {
    Layout merged{.offset = layout.offset};
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
        const std::size_t extent = layout.shape[axis];
        const std::ptrdiff_t stride = layout.strides[axis];
        if (extent == 1) {
            continue;
        }
        if (!merged.shape.empty() && merged.strides.back() == stride * signed_extent(extent)) {
            merged.shape.back() *= extent;
            merged.strides.back() = stride;
        } else {
            merged.shape.push_back(extent);
            merged.strides.push_back(stride);
        }
    }
    return merged;
}

}  // namespace

void refuse_rank() { fail<InvalidArgument>("an array has at most {} axes", max_rank); }

void refuse_axis(std::ptrdiff_t axis, std::size_t rank) {
    fail<InvalidArgument>("axis {} is out of range for rank {}", axis, rank);
}

std::size_t normalize_axis(const char* operation, std::ptrdiff_t axis, std::size_t rank) {
    if (axis < -signed_extent(rank) || axis >= signed_extent(rank)) {
        fail<InvalidArgument>("{}: axis {} is out of range for rank {}", operation, axis, rank);
    }
    return axis < 0 ? axis + signed_extent(rank) : axis;
}

AxisSet normalize_axes(const char* operation, const Axes& axes, std::size_t rank) {
    AxisSet chosen(axes.is_all() ? (1U << rank) - 1 : 0);
    for (const std::ptrdiff_t given : axes) {
        const std::size_t axis = normalize_axis(operation, given, rank);
        if (chosen[axis]) {
            fail<InvalidArgument>("{}: axis {} is given twice", operation, axis);
        }
        chosen[axis] = true;
    }
    return chosen;
}

void check_shape(const char* operation, const Shape& shape, std::size_t element_size) {
    std::ptrdiff_t bytes = signed_extent(element_size);
    for (const std::size_t extent : shape) {
        if (signed_extent(extent) < 0) {
            fail<InvalidArgument>("{}: the shape {} has a negative extent", operation,
                                  to_string(shape));
        }
        if (__builtin_mul_overflow(bytes, std::max<std::size_t>(extent, 1), &bytes)) {
            fail<InvalidArgument>("{}: the shape {} is too large: its bytes overflow 63 bits",
                                  operation, to_string(shape));
        }
    }
}

Shape resolve_shape(const char* operation, const Shape& shape, const Shape& wanted) {
    Shape resolved = wanted;
    auto* const unknown = std::ranges::find(resolved, SIZE_MAX);
    if (unknown != resolved.end()) {
        *unknown = 1;
    }
    if (std::ranges::any_of(resolved, [](std::size_t n) { return signed_extent(n) < 0; })) {
        fail<InvalidArgument>("{}: the shape {} may have no negative extent but a single -1",
                              operation, to_string(wanted));
    }
    check_shape(operation, resolved, 1);
    const std::size_t known = resolved.elements();
    if (unknown != resolved.end() && known != 0) {
        *unknown = shape.elements() / known;
    }
    if (resolved.elements() != shape.elements() || (unknown != resolved.end() && known == 0)) {
        fail<InvalidArgument>("{}: the {} elements of shape {} don't make the shape {}", operation,
                              shape.elements(), to_string(shape), to_string(wanted));
    }
    return resolved;
}

Shape broadcast_shapes(const char* operation, const Shape& a, const Shape& b) {
    Shape shape = a.size() >= b.size() ? a : b;
    const Shape& other = a.size() >= b.size() ? b : a;
    for (std::size_t axis = shape.size() - other.size(); const std::size_t extent : other) {
        std::size_t& common = shape[axis++];
        if (common != 1 && extent != 1 && extent != common) {
            fail<InvalidArgument>("{}: the shapes {} and {} can't be broadcast together", operation,
                                  to_string(a), to_string(b));
        }
        common = common == 1 ? extent : common;
    }
    return shape;
}

Layout broadcast(const char* operation, const Layout& layout, const Shape& shape) {
    Layout result{.shape = shape, .offset = layout.offset};
    bool fits = layout.shape.size() <= shape.size();
    for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
        const std::size_t added = shape.size() - layout.shape.size();
        const bool kept = axis >= added && layout.shape[axis - added] == shape[axis];
        fits = kept || axis < added || layout.shape[axis - added] == 1;
        result.strides.push_back(kept ? layout.strides[axis - added] : 0);
    }
    if (!fits) {
        fail<InvalidArgument>("{}: the shape {} can't be broadcast to {}", operation,
                              to_string(layout.shape), to_string(shape));
    }
    return result;
}

Shape collapse(Shape shape, AxisSet axes) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        shape[axis] = axes[axis] ? 1 : shape[axis];
    }
    return shape;
}

Layout sliced(Layout view, std::ptrdiff_t axis, std::ptrdiff_t begin, std::ptrdiff_t end,
              std::ptrdiff_t step) {
    const std::size_t along = normalize_axis("slice", axis, view.shape.size());
    if (step == 0) {
        fail<InvalidArgument>("slice: the step can't be 0");
    }
    const auto extent = static_cast<std::ptrdiff_t>(view.shape[along]);
    const std::ptrdiff_t lowest = step < 0 ? -1 : 0;
    const auto bound = [&](std::ptrdiff_t index) {
        return std::clamp(index < 0 ? index + extent : index, lowest, extent + lowest);
    };
    const std::ptrdiff_t distance = bound(end) - bound(begin);
    const std::ptrdiff_t direction = step < 0 ? -1 : 1;
    const std::ptrdiff_t count = distance * direction > 0 ? (distance - direction) / step + 1 : 0;
    view.shape[along] = count;
    view.offset += count > 0 ? bound(begin) * view.strides[along] : 0;
    view.strides[along] *= count > 1 ? step : 1;
    return view;
}

Layout row_major(const Shape& shape) {
    Layout layout{shape, shape};
    std::ptrdiff_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        layout.strides[axis] = stride;
        stride *= signed_extent(std::max<std::size_t>(shape[axis], 1));
    }
    return layout;
}

bool is_contiguous(const Layout& layout) {
    std::size_t expected = 1;
    bool contiguous = true;
    for (std::size_t axis = layout.shape.size(); axis-- > 0;) {
        contiguous &= layout.shape[axis] == 1 || layout.strides[axis] == signed_extent(expected);
        expected *= layout.shape[axis];
    }
    return contiguous || expected == 0;
}

bool repeats(const Layout& layout) {
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
        if (layout.shape[axis] > 1 && layout.strides[axis] == 0) {
            return layout.shape.elements() != 0;
        }
    }
    return false;
}

OffsetRange offset_range(const Layout& layout) {
    if (layout.shape.elements() == 0) {
        return {};
    }
    OffsetRange offsets{layout.offset, 1};
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
        const std::ptrdiff_t span = layout.strides[axis] * signed_extent(layout.shape[axis] - 1);
        offsets.lowest += std::min<std::ptrdiff_t>(span, 0);
        offsets.count += std::abs(span);
    }
    return offsets;
}

std::optional<Layout> compose(const Layout& outer, const Layout& inner) {
    if (outer.offset == 0 && outer.shape == inner.shape && is_contiguous(outer)) {
        return inner;
    }
    // Written in the mixed radix of the inner extents, the offset and each stride give a start and
    // a step along each inner axis. That is exact unless a digit carries.
    const Layout merged = merge_axes(inner);
    Layout result{outer.shape, outer.strides, merged.offset};
    std::ranges::fill(result.strides, 0);
    Layout rest = outer;
    for (std::size_t digit = merged.shape.size(); digit-- > 0;) {
        const std::ptrdiff_t radix = signed_extent(merged.shape[digit]);
        Layout along{outer.shape, outer.strides, rest.offset % radix};
        rest.offset /= radix;
        result.offset += along.offset * merged.strides[digit];
        for (std::size_t axis = 0; axis < outer.shape.size(); ++axis) {
            along.strides[axis] = rest.strides[axis] % radix;
            rest.strides[axis] /= radix;
            result.strides[axis] += along.strides[axis] * merged.strides[digit];
        }
        const OffsetRange offsets = offset_range(along);
        if (offsets.lowest < 0 || offsets.lowest + signed_extent(offsets.count) > radix) {
            return std::nullopt;
        }
    }
    return result;
}

}  // namespace detail

Shape broadcast_shapes(const Shape& a, const Shape& b) {
    return detail::broadcast_shapes("broadcast_shapes", a, b);
}

std::string to_string(const Shape& shape) {
    // Signed, so that an extent of -1 is shown as it was written.
    const Strides extents = shape;
    return fmt::format("({}{})", fmt::join(extents, ", "), shape.size() == 1 ? "," : "");
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
    return stream << to_string(shape);
}

ArrayDescriptor::ArrayDescriptor(DType dtype, const Shape& shape) : dtype_(dtype), shape_(shape) {
    if (dtype > DType::f64) {
        detail::fail<InvalidArgument>("Array: {} is no DType", static_cast<int>(dtype));
    }
    detail::check_shape("Array", shape, size_of(dtype));
}

ArrayDescriptor ArrayDescriptor::reshape(const Shape& shape) const {
    return {dtype_, detail::resolve_shape("reshape", shape_, shape)};
}

ArrayDescriptor ArrayDescriptor::transpose(std::ptrdiff_t first, std::ptrdiff_t second) const {
    Shape shape = shape_;
    std::swap(shape[detail::normalize_axis("transpose", first, rank())],
              shape[detail::normalize_axis("transpose", second, rank())]);
    return {dtype_, shape};
}

}  // namespace weft
