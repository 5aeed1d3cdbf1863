// A `Field` as bytes: all that it needs from the library.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <weft/detail/buffer.hpp>
#include <weft/detail/layout.hpp>
#include <weft/dtype.hpp>

namespace weft {
class Array;
}

namespace weft::detail {

inline constexpr std::size_t max_field_rank = 8;

struct FieldState {
    std::span<const std::ptrdiff_t> used_axes() const { return {axes.data(), 2 * rank}; }

    /// From the first element to the last.
    Buffer buffer;
    std::size_t rank = 0;
    /// The extents, and then the strides in elements. The last stride is 1.
    std::array<std::ptrdiff_t, 2 * max_field_rank> axes{};
};

inline Layout layout_of(const FieldState& field) {
    return {field.used_axes().first(field.rank), field.used_axes().last(field.rank)};
}

inline FieldState with_layout(const Buffer& buffer, const Layout& layout) {
    FieldState field{buffer, layout.shape.size()};
    for (std::size_t axis = 0; axis < field.rank; ++axis) {
        field.axes[axis] = static_cast<std::ptrdiff_t>(layout.shape[axis]);
        field.axes[field.rank + axis] = layout.strides[axis];
    }
    return field;
}

/// A dense field of uninitialised elements. Like the rest, it throws `InvalidArgument` for misuse.
FieldState make_field(std::span<const std::ptrdiff_t> extents, std::size_t element_size,
                      Device device);
/// A field with the same extents, whose elements are all of `range`, in row-major order.
FieldState field_like(const FieldState& model, const BufferRange& range);
FieldState slice_field(const FieldState& field, std::size_t element_size, std::ptrdiff_t axis,
                       std::ptrdiff_t begin, std::ptrdiff_t end);

/// The field's bytes, which must have no gaps.
BufferRange dense_range(const char* operation, const FieldState& field, std::size_t element_size);

void fill_field(const FieldState& to, const void* value, std::size_t element_size);
/// They have the same extents. They may overlap, or be on different devices.
void copy_field(const char* operation, const FieldState& to, const FieldState& from,
                std::size_t element_size);

Array array_of_field(const FieldState& field, DType dtype);

}  // namespace weft::detail
