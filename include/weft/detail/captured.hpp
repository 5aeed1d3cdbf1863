// What lets a kernel reach a `Vec`, a `Slice`, a `Field` or a `Param` through a capture or a
// member.
//
// Where a kernel reads such a handle's pointer to the host's bookkeeping, `weftc` gives it the
// elements' address on the device instead, and has each launch pass that buffer as an argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

#include <weft/check.hpp>
#include <weft/detail/buffer_range.hpp>
#include <weft/detail/shared_types.hpp>
#include <weft/shape.hpp>

namespace weft::detail {

enum class HandleKind : std::uint8_t { buffer, field, param };

/// A handle to elements of the given size and alignment. `weftc` finds this template by its name.
template <HandleKind Kind, std::size_t Size, std::size_t Alignment, class Base>
struct DeviceHandle : Base {
    using Base::Base;
    explicit DeviceHandle(Base&& base) noexcept : Base(static_cast<Base&&>(base)) {}
};

/// In a kernel that the cpu device calls directly, returns the range's address. Anywhere else it
/// throws `InvalidArgument`, which names `operation`.
void* address_in_kernel(const char* operation, const BufferRange& range);

template <class T>
T* elements_in_kernel([[maybe_unused]] const char* operation, const BufferRange& range) {
    WEFT_DETAIL_SHARE_TYPE(T);
#ifdef WEFT_DEVICE_PASS
    return reinterpret_cast<T*>(range.storage);
#else
    return static_cast<T*>(address_in_kernel(operation, range));
#endif
}

/// Throws `InvalidArgument`, or in a kernel raises a fault, unless there is such an axis.
inline void require_axis(std::size_t axis, std::size_t rank) {
#ifdef WEFT_DEVICE_PASS
    check(axis < rank, "there is no such axis");
#else
    if (axis >= rank) {
        refuse_axis(static_cast<std::ptrdiff_t>(axis), rank);
    }
#endif
}

/// A pointer that is no contiguous iterator. With one of those, a `Vec` would convert to a
/// `std::span` on the host.
template <class T>
using DeviceIterator = std::reverse_iterator<std::reverse_iterator<T*>>;

template <class T>
DeviceIterator<T> iterator_at(T* element) {
    return DeviceIterator<T>(std::reverse_iterator<T*>(element));
}

}  // namespace weft::detail
