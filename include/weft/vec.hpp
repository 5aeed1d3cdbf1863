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
#include <weft/device.hpp>
#include <weft/slice.hpp>

namespace weft {

/// `std::vector` on a device. Copies are deep and stay on the device. Whatever allocates may throw
/// `OutOfMemory`, and then changes nothing.
template <class T>
class Vec : public detail::Elements<T> {
    static_assert(!std::is_const_v<T>, "weft: write const Vec<T>, not Vec<const T>");

    using Base = detail::Elements<T>;
    using Range = detail::BufferRange;

public:
    Vec() : Vec(Device::current()) {}
    explicit Vec(Device device) : Vec(Uninitialized{}, 0, device) {}

    /// Makes `count` elements equal to `T()`, as `std::vector` does. Any bytes that the constructor
    /// leaves unset are zero. If `T` has no default constructor, all bytes are zero.
    explicit Vec(std::size_t count, Device device = Device::current())
        : Vec(Uninitialized{}, count, device) {
        detail::fill_with_default<T>("Vec", this->range());
    }

    Vec(std::size_t count, const T& value, Device device = Device::current())
        : Vec(Uninitialized{}, count, device) {
        fill(value);
    }

    Vec(std::initializer_list<T> values, Device device = Device::current())
        : Vec(std::span<const T>(values), device) {}

    /// A copy of a contiguous range of the host.
    explicit Vec(std::span<const T> values, Device device = Device::current())
        : Vec(Uninitialized{}, values.size(), device) {
        copy_from(values);
    }

    /// A copy of a `Vec` or slice, by default on the same device.
    explicit Vec(const Base& source) : Vec(source, source.device()) {}
    Vec(const Base& source, Device device) : Vec(Uninitialized{}, source.size(), device) {
        copy_from(source);
    }

    static Vec uninitialized(std::size_t count, Device device = Device::current()) {
        return Vec(Uninitialized{}, count, device);
    }

    Vec(const Vec& other) : Vec(other, other.device()) {}
    Vec(Vec&&) noexcept = default;
    Vec& operator=(Vec&&) noexcept = default;

    /// Copies `other`'s elements, and moves to its device. It reuses its memory if they fit there.
    Vec& operator=(const Vec& other) {
        if (this == &other) {
            return *this;
        }
        const Range source = other.range();
        const auto assign = [&](const Range& to) { detail::copy("assignment", to, source); };
        if (other.device() == this->device() && other.size() <= capacity()) {
            assign(this->range(0, other.size()));
        } else {
            regrow(other.device(), source.bytes, assign);
        }
        set_size(other.size());
        return *this;
    }

    /// Replaces the elements with `values`, and stays on the same device.
    Vec& operator=(std::initializer_list<T> values) {
        const Vec source(values, this->device());
        return *this = source;
    }

    void swap(Vec& other) noexcept { std::swap(*this, other); }
    friend void swap(Vec& first, Vec& second) noexcept { first.swap(second); }

    /// A copy on `device`.
    Vec to(Device device) const { return Vec(*this, device); }

    /// Throws `InvalidArgument` if the range reaches past the end.
    Slice<T> slice(std::size_t offset, std::size_t count) {
        return Slice<T>(this->checked_range(offset, count));
    }
    Slice<const T> slice(std::size_t offset, std::size_t count) const {
        return Slice<const T>(this->checked_range(offset, count));
    }

    // These are for kernels. On the host they throw `InvalidArgument`, whatever the device.
    T& operator[](std::size_t index) { return this->elements("operator[]")[index]; }
    // Compilers quote the next line when a lambda writes to a `Vec` that it captured by value.
    const T& operator[](std::size_t index) const {  // weft: to write, capture it by reference
        return this->elements("operator[]")[index];
    }
    T* data() { return this->elements("data"); }
    const T* data() const { return this->elements("data"); }
    auto begin() { return detail::iterator_at<T>(this->elements("begin")); }
    auto begin() const { return detail::iterator_at<const T>(this->elements("begin")); }
    auto end() { return detail::iterator_at<T>(this->elements("end") + this->size()); }
    auto end() const { return detail::iterator_at<const T>(this->elements("end") + this->size()); }

    void set(std::size_t index, const T& value) { this->write_one(index, value); }
    void fill(const T& value) { this->write_all(value); }

    /// Throws `InvalidArgument` unless the lengths are equal.
    void copy_from(std::span<const T> source) { this->write_from(source); }
    void copy_from(std::initializer_list<T> source) { this->write_from(std::span(source)); }
    void copy_from(const Base& source) { this->write_from(source); }

    using Base::capacity;

    /// Growing past `capacity()` moves the elements, which invalidates earlier slices and flows of
    /// them.
    void reserve(std::size_t count) {
        if (count > capacity()) {
            move_to("reserve", count, [](const Range& /*memory*/) {});
        }
    }

    /// New elements are `T()`, or copies of `value`.
    void resize(std::size_t count) {
        resize_with("resize", count,
                    [](const Range& added) { detail::fill_with_default<T>("resize", added); });
    }
    void resize(std::size_t count, const T& value) {
        resize_with("resize", count, [&](const Range& added) {
            detail::fill("resize", added, std::addressof(value), sizeof(T));
        });
    }

    /// Removes all elements, and keeps the capacity.
    void clear() { set_size(0); }

    void push_back(const T& value) { append(std::span(std::addressof(value), 1)); }

    /// Throws `InvalidArgument` if it is empty.
    void pop_back() {
        detail::check_index("pop_back", 0, this->size());
        set_size(this->size() - 1);
    }

    void append(std::span<const T> values) {
        resize_with("append", detail::checked_sum("append", this->size(), values.size()),
                    [&](const Range& added) { detail::upload("append", added, values.data()); });
    }
    void append(std::initializer_list<T> values) { append(std::span<const T>(values)); }
    void append(const Base& source) {
        const Range range = source.range();
        resize_with("append", detail::checked_sum("append", this->size(), source.size()),
                    [&](const Range& added) { detail::copy("append", added, range); });
    }

private:
    using Initialise = detail::FunctionRef<void(const Range&)>;

    struct Uninitialized {};

    Vec(Uninitialized /*tag*/, std::size_t count, Device device)
        : Base(detail::Buffer(device, detail::checked_bytes("Vec", count, sizeof(T))), count) {}

    void regrow(Device device, std::size_t bytes, Initialise initialise) {
        const bool had_memory = capacity() != 0;
        this->handle_.modify().buffer.regrow(device, bytes, initialise);
        this->handle_.modify(had_memory);
    }

    void set_size(std::size_t count) {
        if (count != this->size()) {
            this->handle_.modify().bytes = count * sizeof(T);
        }
    }

    void move_to(const char* operation, std::size_t count, Initialise initialise) {
        const Range old = this->range();
        const std::size_t bytes = detail::checked_bytes(operation, count, sizeof(T));
        regrow(this->device(), bytes, [&](const Range& memory) {
            detail::copy(operation, detail::part(memory, 0, old.bytes), old);
            initialise(memory);
        });
    }

    void resize_with(const char* operation, std::size_t count, Initialise initialise) {
        const std::size_t old = this->size();
        const auto initialise_added = [&](const Range& memory) {
            initialise(detail::part(memory, old * sizeof(T), (count - old) * sizeof(T)));
        };
        if (count > capacity()) {
            const std::size_t ample = detail::ample_capacity(this->device(), old, count, sizeof(T));
            move_to(operation, ample, initialise_added);
        } else if (count > old) {
            initialise_added(this->range(0, count));
        }
        set_size(count);
    }
};

template <class Range, class... OnDevice>
Vec(const Range&, OnDevice...) -> Vec<typename Range::value_type>;

template <class T>
struct detail::BufferTraits<Vec<T>> {
    using Element = T;
    static BufferRange range(const Vec<T>& vec) { return vec.range(); }
};

template <class T>
struct detail::BufferTraits<const Vec<T>> : BufferTraits<Vec<T>> {
    using Element = const T;
};

}  // namespace weft
