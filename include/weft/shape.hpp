#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <type_traits>

#include <weft/detail/abi.hpp>

namespace weft {

/// The most axes that an array has.
inline constexpr std::size_t max_rank = 16;

namespace detail {

[[noreturn]] void refuse_rank();
[[noreturn]] void refuse_axis(std::ptrdiff_t axis, std::size_t rank);

/// Rules out a `Vec`, a `Slice` and a `Field`, whose `begin()` works only in a kernel.
template <class Range>
concept OnHost = !requires(const Range& range) { range.device(), range.to_vector(); };

/// Takes any integer, so that a brace list may mix types without narrowing.
template <class T>
struct AnyInteger {
    template <std::integral Given>
    constexpr AnyInteger(Given given) : value(static_cast<T>(given)) {}

    T value;
};

/// A number for each axis. More than `max_rank` of them are an `InvalidArgument`.
template <class T>
class PerAxis {
public:
    using value_type = T;
    using iterator = T*;
    using const_iterator = const T*;

    PerAxis() = default;

    PerAxis(std::initializer_list<AnyInteger<T>> values) {
        for (const AnyInteger<T> one : values) {
            push_back(one.value);
        }
    }

    template <OnHost Range>
        requires std::integral<std::remove_cvref_t<decltype(*std::declval<Range>().begin())>>
    PerAxis(const Range& values) {
        for (const auto value : values) {
            push_back(static_cast<T>(value));
        }
    }

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* data() { return values_.data(); }
    const T* data() const { return values_.data(); }
    T* begin() { return data(); }
    const T* begin() const { return data(); }
    T* end() { return data() + size_; }
    const T* end() const { return data() + size_; }

    /// A negative axis counts from the last. One that is out of range is an `InvalidArgument`.
    T& operator[](std::size_t axis) { return values_[position_of(axis)]; }
    const T& operator[](std::size_t axis) const { return values_[position_of(axis)]; }
    T& back() { return values_[position_of(size_ - 1)]; }
    const T& back() const { return values_[position_of(size_ - 1)]; }

    void push_back(T value) {
        if (size_ == max_rank) {
            refuse_rank();
        }
        values_[size_++] = value;
    }

    void pop_back() {
        back() = 0;
        --size_;
    }

    friend bool operator==(const PerAxis&, const PerAxis&) = default;

private:
    std::size_t position_of(std::size_t axis) const {
        if (axis < size_) [[likely]] {
            return axis;
        }
        // Unsigned arithmetic wraps, so adding the rank brings a negative axis into range.
        if (axis + size_ >= size_) {
            refuse_axis(static_cast<std::ptrdiff_t>(axis), size_);
        }
        return axis + size_;
    }

    std::size_t size_ = 0;
    std::array<T, max_rank> values_{};
};

}  // namespace detail

/// The extents of an array's axes, outermost first, from a brace list or a container of integers.
class Shape : public detail::PerAxis<std::size_t> {
public:
    using PerAxis::PerAxis;

    /// The product of the extents.
    std::size_t elements() const {
        std::size_t product = 1;
        for (const std::size_t extent : *this) {
            product *= extent;
        }
        return product;
    }
};

/// For each axis, the distance in elements between neighbours along it.
using Strides = detail::PerAxis<std::ptrdiff_t>;

/// One axis or several. A negative one counts from the last.
class Axes : public detail::PerAxis<std::ptrdiff_t> {
public:
    using PerAxis::PerAxis;

    template <std::integral Integer>
        requires(!std::is_same_v<Integer, bool>)
    Axes(Integer axis) {
        push_back(static_cast<std::ptrdiff_t>(axis));
    }

    /// Every axis of whichever array it is used with.
    static Axes all() {
        Axes axes;
        axes.all_ = true;
        return axes;
    }

    bool is_all() const { return all_; }

private:
    bool all_ = false;
};

/// The shape that both broadcast to. Throws `InvalidArgument` if there is none.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// As NumPy prints it: `(2, 3)`, `(5,)` or `()`.
std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace weft
