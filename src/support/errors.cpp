// The cold paths of the public headers.
#include "support/errors.hpp"

#include <cxxabi.h>

#include <typeinfo>

#include <weft/detail/buffer.hpp>
#include <weft/detail/loop_body.hpp>
#include <weft/detail/narrowing.hpp>
#include <weft/detail/type_name.hpp>
#include <weft/space.hpp>

namespace weft::detail {

void throw_negative_extent(long long extent) {
    fail<InvalidArgument>("Space: an extent can't be negative, and got {}", extent);
}

void throw_space_overflow(const Extents& extents) {
    fail<InvalidArgument>("Space: the size {} x {} x {} overflows", extents[0], extents[1],
                          extents[2]);
}

void refuse_bound(std::size_t bound) {
    fail<InvalidArgument>(
        "the bound or extent {} is too large; it may come from an unsigned subtraction that went "
        "below 0",
        bound);
}

void refuse_range_size() { fail<InvalidArgument>("Range: the number of indices overflows"); }

void refuse_index_type(const char* operation, std::size_t axis, std::ptrdiff_t index,
                       bool is_signed, std::size_t bytes) {
    fail<InvalidArgument>(
        "{}: the index {} on axis {} doesn't fit the body's parameter, {} integer of {} bits; take "
        "it as auto",
        operation, index, axis, is_signed ? "a signed" : "an unsigned", 8 * bytes);
}

void refuse_narrowing(const char* place, long double value, const char* kind, std::size_t bytes) {
    fail<InvalidArgument>("{}: {:.20g} doesn't fit its parameter, {} of {} bits", place, value,
                          kind, 8 * bytes);
}

const char* current_exception_type() { return abi::__cxa_current_exception_type()->name(); }

std::size_t checked_bytes(const char* operation, std::size_t count, std::size_t element_size) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, element_size, &bytes)) {
        fail<InvalidArgument>("{}: the size of {} elements of {} bytes overflows", operation, count,
                              element_size);
    }
    return bytes;
}

std::size_t checked_sum(const char* operation, std::size_t size, std::size_t added) {
    if (size + added < size) {
        fail<InvalidArgument>("{}: the size {} + {} overflows", operation, size, added);
    }
    return size + added;
}

void check_index(const char* operation, std::size_t index, std::size_t size) {
    if (index >= size) {
        fail<InvalidArgument>("{}: index {} is out of range for {} elements", operation, index,
                              size);
    }
}

void check_part(const char* operation, std::size_t offset, std::size_t count, std::size_t size) {
    if (offset > size || count > size - offset) {
        fail<InvalidArgument>("{}: {} elements at offset {} are out of range for {} elements",
                              operation, count, offset, size);
    }
}

void check_lengths(const char* operation, std::size_t to, std::size_t from) {
    if (to != from) {
        fail<InvalidArgument>("{}: the source has {} elements, but the destination has {}",
                              operation, from, to);
    }
}

}  // namespace weft::detail
