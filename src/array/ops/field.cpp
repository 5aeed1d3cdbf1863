// A `Field`'s host side. Where it has gaps, its elements are moved as an `Array` of words.
#include <fmt/format.h>

#include <algorithm>

#include <weft/detail/field_state.hpp>

#include "array/graph/access.hpp"
#include "array/types/layout.hpp"
#include "runtime/memory/storage.hpp"
#include "support/errors.hpp"

namespace weft::detail {
namespace {

std::span<const std::ptrdiff_t> extents_of(const FieldState& field) {
    return field.used_axes().first(field.rank);
}

FieldState dense_field(const Buffer& buffer, std::span<const std::ptrdiff_t> extents) {
    return with_layout(buffer, row_major(extents));
}

bool is_dense(const FieldState& field, std::size_t element_size) {
    return Shape(extents_of(field)).elements() * element_size == field.buffer.range().bytes;
}

/// The widest word that divides an element, and the addresses of the given fields.
DType word_for(std::size_t element_size, const FieldState& one, const FieldState& other) {
    const std::uint64_t bits =
        element_size | address_of(one.buffer.range()) | address_of(other.buffer.range());
    for (const DType word : {DType::u64, DType::u32, DType::u16}) {
        if (bits % size_of(word) == 0) {
            return word;
        }
    }
    return DType::u8;
}

/// It has one more axis, for the words of an element.
Array words_of(const FieldState& field, std::size_t element_size, DType word) {
    const std::size_t words = element_size / size_of(word);
    Layout layout = layout_of(field);
    for (std::ptrdiff_t& stride : layout.strides) {
        stride *= static_cast<std::ptrdiff_t>(words);
    }
    layout.shape.push_back(words);
    layout.strides.push_back(1);
    return array_over(field.buffer, word, layout);
}

/// They are on one device, and `from` broadcasts to `to`.
void assign_words(const FieldState& to, const FieldState& from, std::size_t element_size) {
    const DType word = word_for(element_size, to, from);
    words_of(to, element_size, word).assign(words_of(from, element_size, word));
}

}  // namespace

FieldState make_field(std::span<const std::ptrdiff_t> extents, std::size_t element_size,
                      Device device) {
    // Extents of 0 are left out of the product, since the strides leave them out too.
    std::size_t bytes = element_size;
    for (const std::ptrdiff_t extent : extents) {
        if (extent < 0) {
            fail<InvalidArgument>("Field: an extent can't be negative, and got {}", extent);
        }
        if (__builtin_mul_overflow(bytes, std::max<std::size_t>(extent, 1), &bytes) ||
            bytes > PTRDIFF_MAX) {
            fail<InvalidArgument>("Field: the size of ({}) elements of {} bytes overflows",
                                  fmt::join(extents, ", "), element_size);
        }
    }
    return dense_field(Buffer(device, Shape(extents).elements() * element_size), extents);
}

FieldState field_like(const FieldState& model, const BufferRange& range) {
    return dense_field(Buffer(range), extents_of(model));
}

FieldState slice_field(const FieldState& field, std::size_t element_size, std::ptrdiff_t axis,
                       std::ptrdiff_t begin, std::ptrdiff_t end) {
    const Layout layout = sliced(layout_of(field), axis, begin, end, 1);
    const OffsetRange offsets = offset_range(layout);
    const std::size_t start = offsets.count != 0 ? offsets.lowest * element_size : 0;
    return with_layout(Buffer(part(field.buffer.range(), start, offsets.count * element_size)),
                       layout);
}

BufferRange dense_range(const char* operation, const FieldState& field, std::size_t element_size) {
    if (!is_dense(field, element_size)) {
        fail<InvalidArgument>(
            "{}: this slice of a Field has gaps between its elements; use it as a View or a Field, "
            "or copy it",
            operation);
    }
    return field.buffer.range();
}

void fill_field(const FieldState& to, const void* value, std::size_t element_size) {
    if (is_dense(to, element_size)) {
        fill("fill", to.buffer.range(), value, element_size);
        return;
    }
    const FieldState one = make_field({}, element_size, device_of(to.buffer.range()));
    fill("fill", one.buffer.range(), value, element_size);
    assign_words(to, one, element_size);
}

void copy_field(const char* operation, const FieldState& to, const FieldState& from,
                std::size_t element_size) {
    if (!std::ranges::equal(extents_of(to), extents_of(from))) {
        fail<InvalidArgument>("{}: the source has the extents {}, but the destination has {}",
                              operation, to_string(Shape(extents_of(from))),
                              to_string(Shape(extents_of(to))));
    }
    check_fresh(operation, from.buffer.range());
    const Device source = device_of(from.buffer.range());
    const Device target = device_of(to.buffer.range());
    if (is_dense(to, element_size) && is_dense(from, element_size)) {
        copy(operation, to.buffer.range(), from.buffer.range());
    } else if (source == target) {
        assign_words(to, from, element_size);
    } else {
        // Only dense bytes cross between devices.
        const Device side = is_dense(from, element_size) ? target : source;
        const FieldState between = make_field(extents_of(to), element_size, side);
        copy_field(operation, between, from, element_size);
        copy_field(operation, to, between, element_size);
    }
}

Array array_of_field(const FieldState& field, DType dtype) {
    return array_over(field.buffer, dtype, layout_of(field));
}

}  // namespace weft::detail
