// Binds an `Array` to a kernel's parameter. Its dtype and rank are only known at the launch.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>

#include <weft/detail/matching.hpp>
#include <weft/detail/strided_slot.hpp>
#include <weft/dtype.hpp>

namespace weft::detail {

// These evaluate the array. They throw `InvalidArgument` unless it has the given dtype and rank,
// and is writable if `written` is set.

/// The bytes of a contiguous array.
BufferRange bind_array(const char* operation, const Array& array, DType dtype, bool written);
/// The same, for a kernel that gets the element at its thread's position.
BufferRange bind_elements(const ArgumentPlace& place, const Array& array, DType dtype,
                          bool written);
BufferRange bind_bytes(const Array& array, bool written);
/// Returns the bytes from the array's lowest address to its highest. `words` receives the offset of
/// its first element in that range, then its extents, then its strides.
BufferRange bind_view(const char* operation, const Array& array, DType dtype, bool written,
                      std::size_t rank, std::ptrdiff_t* words);

/// Binds an `Array` as plain bytes for a `Program`, whose parameters have no C++ type to check.
template <class Given>
    requires std::is_same_v<const Given, const Array>
struct BufferTraits<Given> {
    using Element = std::conditional_t<std::is_const_v<Given>, const std::byte, std::byte>;
    static BufferRange range(const Array& array) {
        return bind_bytes(array, !std::is_const_v<Given>);
    }
};

template <Binding How, class T>
struct ArraySlot : Slot<How, T> {
    /// A span of bytes takes an array of any dtype.
    static constexpr bool is_raw = How == Binding::span && std::is_same_v<const T, const std::byte>;
    static_assert(is_raw || ArrayElement<T>,
                  "weft: an Array binds to elements of a type that has a DType");

    static BufferRange convert(const Array& array, [[maybe_unused]] const ArgumentPlace& place) {
        if constexpr (is_raw) {
            return bind_bytes(array, !std::is_const_v<T>);
        } else if constexpr (How == Binding::element) {
            return bind_elements(place, array, dtype_of<T>, !std::is_const_v<T>);
        } else {
            return bind_array(place.name(), array, dtype_of<T>, !std::is_const_v<T>);
        }
    }

    static Argument describe(const BufferRange& range) { return {.buffer = range}; }
};

template <class T, std::size_t Rank>
struct ViewSlot : StridedSlot<T, Rank> {
    using typename StridedSlot<T, Rank>::BoundView;
    using StridedSlot<T, Rank>::view_words;

    static_assert(ArrayElement<T>, "weft: an Array binds to elements of a type that has a DType");

    static BoundView convert(const Array& array, const ArgumentPlace& place) {
        std::array<std::ptrdiff_t, view_words> words{};
        const BufferRange range =
            bind_view(place.name(), array, dtype_of<T>, !std::is_const_v<T>, Rank, words.data());
        return {range, words};
    }
};

}  // namespace weft::detail
