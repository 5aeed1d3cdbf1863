#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/detail/buffer.hpp>
#include <weft/detail/buffer_range.hpp>
#include <weft/detail/elements.hpp>

namespace weft {

class Array;

template <class T>
class Vec;

template <class T, std::size_t Rank>
class Field;

/// A range of a `Vec`'s elements, with no copy. Like `std::span`, it is read-only if `T` is const.
/// It keeps the memory alive, but once the `Vec` has grown into new memory, using it is an error.
template <class T>
class Slice : public detail::Elements<std::remove_const_t<T>> {
    using Value = std::remove_const_t<T>;
    using Base = detail::Elements<Value>;
    static constexpr bool writable = !std::is_const_v<T>;

public:
    /// Refers to all of a `Vec`. A read-only slice can also be made from a const `Vec`, or from a
    /// writable slice.
    Slice(Vec<Value>& vec) : Slice(vec.range()) {}
    Slice(const Base& elements)
        requires(!writable)
        : Slice(elements.range()) {}

    Slice(const Slice&) = default;
    Slice(Slice&&) noexcept = default;

    /// Makes this slice refer to other elements, and writes none. `v.slice(0, 2) = w` would have no
    /// effect, so it doesn't compile; use `copy_from`.
    Slice& operator=(const Slice&) & = default;
    Slice& operator=(Slice&&) & noexcept = default;

    /// Wraps `count` elements of memory that another library allocated on `device`. `owner` is
    /// released when the last slice of them has gone and the work on them has ended.
    static Slice wrap(Device device, const NativeBuffer& native, std::size_t count,
                      std::shared_ptr<void> owner = {}) {
        const std::size_t bytes = detail::checked_bytes("wrap", count, sizeof(T));
        return Slice(
            detail::Buffer::wrap(device, native, bytes, alignof(T), std::move(owner)).range());
    }

    /// Throws `InvalidArgument` if the range reaches past the end.
    Slice slice(std::size_t offset, std::size_t count) const {
        return Slice(this->checked_range(offset, count));
    }

    /// A copy of the elements on `device`.
    Vec<Value> to(Device device) const { return Vec<Value>(*this, device); }

    // These are for kernels. On the host they throw `InvalidArgument`, whatever the device.
    T& operator[](std::size_t index) const { return this->elements("operator[]")[index]; }
    T* data() const { return this->elements("data"); }
    auto begin() const { return detail::iterator_at<T>(this->elements("begin")); }
    auto end() const { return detail::iterator_at<T>(this->elements("end") + this->size()); }

    void set(std::size_t index, const Value& value) const
        requires writable
    {
        this->write_one(index, value);
    }

    void fill(const Value& value) const
        requires writable
    {
        this->write_all(value);
    }

    /// Throws `InvalidArgument` unless the lengths are equal. A `Vec` or slice may overlap this
    /// one, or be on another device.
    void copy_from(std::span<const Value> source) const
        requires writable
    {
        this->write_from(source);
    }

    void copy_from(std::initializer_list<Value> source) const
        requires writable
    {
        this->write_from(std::span(source));
    }

    void copy_from(const Base& source) const
        requires writable
    {
        this->write_from(source);
    }

private:
    friend class Array;
    friend class Vec<Value>;
    template <class, std::size_t>
    friend class Field;

    explicit Slice(const detail::BufferRange& range)
        : Base(detail::Buffer(range), range.bytes / sizeof(T)) {}
};

template <class T>
struct detail::BufferTraits<Slice<T>> {
    using Element = T;
    static BufferRange range(const Slice<T>& slice) { return slice.range(); }
};

template <class T>
struct detail::BufferTraits<const Slice<T>> : BufferTraits<Slice<T>> {};

}  // namespace weft
