// Arithmetic on shapes and strides. What is refused is an `InvalidArgument` naming `operation`.
#pragma once

#include <bitset>
#include <cstddef>
#include <optional>

#include <weft/detail/layout.hpp>

namespace weft::detail {

using AxisSet = std::bitset<max_rank>;

std::size_t normalize_axis(const char* operation, std::ptrdiff_t axis, std::size_t rank);
AxisSet normalize_axes(const char* operation, const Axes& axes, std::size_t rank);

/// Refuses a negative extent, and a size in bytes that overflows.
void check_shape(const char* operation, const Shape& shape, std::size_t element_size);

/// `wanted`, with its -1 worked out so that it has as many elements as `shape`.
Shape resolve_shape(const char* operation, const Shape& shape, const Shape& wanted);

Shape broadcast_shapes(const char* operation, const Shape& a, const Shape& b);
Layout broadcast(const char* operation, const Layout& layout, const Shape& shape);

/// The shape with an extent of 1 along each of `axes`.
Shape collapse(Shape shape, AxisSet axes);

Layout row_major(const Shape& shape);
bool is_contiguous(const Layout& layout);

/// Whether it reaches an element through more than one index along an axis.
bool repeats(const Layout& layout);

/// The offsets that a layout spans: `count` elements from `lowest` on, including any that its
/// strides pass over.
struct OffsetRange {
    std::ptrdiff_t lowest = 0;
    std::size_t count = 0;
};

OffsetRange offset_range(const Layout& layout);

/// The layout of a view of a view. The offsets of `outer` are row-major positions among the
/// elements of `inner`, and those of the result are offsets in the memory of `inner`. It gives
/// nothing where strides can't express that, as for a transposed matrix that is flattened. Neither
/// layout is empty.
std::optional<Layout> compose(const Layout& outer, const Layout& inner);

/// The layout of `Array::slice`.
Layout sliced(Layout view, std::ptrdiff_t axis, std::ptrdiff_t begin, std::ptrdiff_t end,
              std::ptrdiff_t step);

}  // namespace weft::detail
