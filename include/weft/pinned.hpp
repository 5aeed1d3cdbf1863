#pragma once

#include <cstddef>
#include <span>

#include <weft/detail/algorithms/items.hpp>
#include <weft/detail/buffer.hpp>
#include <weft/detail/elements.hpp>

namespace weft {
namespace detail {

/// Its bytes are zero.
Buffer allocate_pinned(Device device, std::size_t bytes);
/// One of the two is pinned. It throws `InvalidArgument` unless they belong to one device.
void copy_pinned(const char* operation, const BufferRange& to, const BufferRange& from);
/// Waits for the copies that use the range, and throws the fault that has spoilt any of it.
void* await_pinned(const BufferRange& range);
bool is_pinned_idle(const BufferRange& range);

}  // namespace detail

/// Page-locked memory of the host, which one device copies to and from at full speed, while the
/// host goes on. It is a handle: its copies and slices share its elements.
template <class T>
class Pinned {
    static_assert(is_device_copyable_v<T> && alignof(T) <= detail::buffer_alignment,
                  "weft: a Pinned holds the element types that a Vec does");

public:
    /// Makes `count` elements whose bytes are zero. Throws `OutOfMemory` if they can't be locked.
    explicit Pinned(std::size_t count, Device device = Device::current())
        : buffer_(
              detail::allocate_pinned(device, detail::checked_bytes("Pinned", count, sizeof(T)))) {}

    std::size_t size() const { return buffer_.range().bytes / sizeof(T); }
    Device device() const { return detail::device_of(buffer_.range()); }

    /// Throws `InvalidArgument` if the range reaches past the end.
    Pinned slice(std::size_t offset, std::size_t count) const {
        detail::check_part("slice", offset, count, size());
        return Pinned(detail::part(buffer_.range(), offset * sizeof(T), count * sizeof(T)));
    }

    /// Waits for the copies so far to and from these elements, and returns them. Throws the fault
    /// of a launch whose results were copied here. After the next copy starts, call it again.
    std::span<T> span() const {
        return {static_cast<T*>(detail::await_pinned(buffer_.range())), size()};
    }

    /// Whether `span()` would return at once.
    bool is_ready() const { return detail::is_pinned_idle(buffer_.range()); }

    /// These start a copy from or to a `Vec` or `Slice`, and don't wait. They can be recorded. They
    /// throw `InvalidArgument` unless it is as long, and on `device()`.
    void copy_from(const detail::Elements<T>& source) const {
        detail::check_lengths("copy_from", size(), source.size());
        detail::copy_pinned("copy_from", buffer_.range(), source.range());
    }

    template <detail::Writable Destination>
        requires std::same_as<detail::ValueType<Destination>, T>
    void copy_to(Destination&& destination) const {
        detail::check_lengths("copy_to", destination.size(), size());
        detail::copy_pinned("copy_to", destination.range(), buffer_.range());
    }

private:
    explicit Pinned(const detail::BufferRange& range) : buffer_(range) {}

    detail::Buffer buffer_;
};

}  // namespace weft
