// The accesses and divisions with which a generated kernel may make a mistake. For `weftc` each is
// the plain operation. Called directly it tells the oracle, and survives the mistake.
#pragma once

#include <cstddef>
#include <span>

#include "support.hpp"

namespace fuzz {

#ifdef WEFT_DEVICE_PASS

template <class T, class Index>
T& at(std::span<T> range, Index index) {
    return range[index];
}

template <class Row, class Column>
u32 at(Grid grid, Row row, Column column) {
    return grid(row, column);
}

template <class T, class Index>
std::span<T> part(std::span<T> range, Index first, u32 count) {
    return {range.data() + first, count};
}

template <class T>
T divisor(T value) {
    return value;
}

#else

// Each returns whether the operation is right.
bool note_access(const void* range, std::size_t length, std::size_t element_size, u64 index);
bool note_cell(const Grid& grid, u64 row, u64 column);
bool note_divisor(bool is_zero);

template <class T, class Index>
T& at(std::span<T> range, Index index) {
    static std::remove_const_t<T> spare;
    return note_access(range.data(), range.size(), sizeof(T), u64(index)) ? range[index] : spare;
}

template <class Row, class Column>
u32 at(Grid grid, Row row, Column column) {
    return note_cell(grid, u64(row), u64(column)) ? grid(row, column) : 0;
}

/// The caller must read every element of the result.
template <class T, class Index>
std::span<T> part(std::span<T> range, Index first, u32 count) {
    const auto holds = [&](u64 index) {
        return note_access(range.data(), range.size(), sizeof(T), index);
    };
    return count != 0 && holds(u64(first)) && holds(u64(first) + count - 1)
               ? range.subspan(first, count)
               : std::span<T>();
}

template <class T>
T divisor(T value) {
    return note_divisor(value == 0) ? value : 1;
}

#endif

}  // namespace fuzz
