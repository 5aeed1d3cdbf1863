#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/array_descriptor.hpp>
#include <weft/detail/array_binding.hpp>
#include <weft/detail/handle.hpp>
#include <weft/detail/layout.hpp>
#include <weft/device.hpp>
#include <weft/dtype.hpp>
#include <weft/shape.hpp>
#include <weft/slice.hpp>

struct DLManagedTensor;

namespace weft {
namespace detail {

class Node;
struct Term;
struct ArrayAccess;

/// The state of an `Array`.
struct WEFT_API ArrayState {
    std::shared_ptr<Node> node;
    Layout layout;
    DType dtype = DType::f32;
};

WEFT_API [[noreturn]] void refuse_largest_size();

/// A bound of a slice, converted from any number. It refuses the largest `std::size_t`, which could
/// mean either "to the end" or -1.
struct SliceBound {
    template <std::convertible_to<std::ptrdiff_t> T>
    SliceBound(T given) : value(static_cast<std::ptrdiff_t>(given)) {
        if (std::is_unsigned_v<T> && value == -1) {
            refuse_largest_size();
        }
    }

    std::ptrdiff_t value;
};

template <OnHost Range>
using ElementOf = std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>;

}  // namespace detail

/// An n-dimensional array on a device, with NumPy 2's rules. It is a handle: its copies and views
/// share its elements, and keep them alive. Element-wise work is deferred and fused, and behaves
/// as if it were not. Misuse throws `InvalidArgument`.
class WEFT_API Array {
public:
    /// Makes a null handle, like an array that was moved from. It can only be assigned another
    /// array.
    Array() = default;
    Array(const Array&) = default;
    Array(Array&&) = default;

    /// Makes this handle refer to another array, and writes no elements. `a.slice(...) = b` would
    /// have no effect, so it doesn't compile; use `assign`.
    Array& operator=(const Array&) & = default;
    Array& operator=(Array&&) & = default;

    /// Allocates, and leaves the elements uninitialised.
    explicit Array(const ArrayDescriptor& descriptor, Device device = Device::current());

    /// A copy of a range of the host, in row-major order. Its element type gives the dtype.
    template <class Range>
        requires ArrayElement<detail::ElementOf<Range>>
    static Array from(const Range& values, const Shape& shape, Device device = Device::current()) {
        using T = detail::ElementOf<Range>;
        using Iterator = decltype(std::begin(values));
        if constexpr (std::contiguous_iterator<Iterator> && requires { std::size(values); }) {
            return from_host(std::to_address(std::begin(values)), std::size(values), dtype_of<T>,
                             shape, device);
        } else {
            std::vector<Stored<T>> copy;
            if constexpr (requires { std::size(values); }) {
                copy.reserve(std::size(values));
            }
            for (const T value : values) {
                copy.push_back(value);
            }
            return from_host(copy.data(), copy.size(), dtype_of<T>, shape, device);
        }
    }

    template <ArrayElement T>
    static Array from(std::initializer_list<T> values, const Shape& shape = {-1},
                      Device device = Device::current()) {
        return from_host(values.begin(), values.size(), dtype_of<T>, shape, device);
    }

    template <class Range>
        requires ArrayElement<detail::ElementOf<Range>>
    static Array from(const Range& values) {
        return from(values, {-1});
    }

    template <class Range>
        requires ArrayElement<detail::ElementOf<Range>>
    static Array from(const Range& values, std::same_as<Device> auto device) {
        return from(values, {-1}, device);
    }

    /// Makes an array of rank 0 with `T`'s dtype. Unlike a bare C++ number, it takes part in type
    /// promotion.
    template <ArrayElement T>
    static Array scalar(T value, Device device = Device::current()) {
        return from_scalar(value, dtype_of<T>, device);
    }

    /// The elements of a `Vec` or `Slice`, with no copy. It is read-only if they are const.
    template <class Buffer>
        requires detail::DeviceBuffer<std::remove_reference_t<Buffer>>
    static Array view(Buffer&& buffer, const Shape& shape = {-1}) {
        using T = typename detail::BufferTraits<std::remove_reference_t<Buffer>>::Element;
        const ArrayDescriptor flat(dtype_of<T>, {buffer.size()});
        return view(buffer, 0, flat.reshape(shape));
    }

    /// The bytes of a `Vec` or `Slice` from byte `offset` on, which must be aligned for the dtype.
    template <class Buffer>
        requires detail::DeviceBuffer<std::remove_reference_t<Buffer>>
    static Array view(Buffer&& bytes, std::size_t offset, const ArrayDescriptor& descriptor) {
        using Traits = detail::BufferTraits<std::remove_reference_t<Buffer>>;
        return alias(Traits::range(bytes), offset, descriptor,
                     !std::is_const_v<typename Traits::Element>);
    }

    static Array zeros(const Shape& shape, DType dtype = DType::f32,
                       Device device = Device::current());
    static Array ones(const Shape& shape, DType dtype = DType::f32,
                      Device device = Device::current());
    static Array full(const Shape& shape, detail::Scalar value, DType dtype = DType::f32,
                      Device device = Device::current());

    /// Returns 0, 1, 2 and so on, up to but not including `stop`, which need not be a whole number.
    static Array arange(detail::Scalar stop, DType dtype = DType::i64,
                        Device device = Device::current());

    /// The same as the functions of <weft/array_files.hpp> and <weft/dlpack.hpp>.
    static Array load(const std::string& path, Device device = Device::current());
    static void save(const std::string& path, const Array& array);
    [[nodiscard]] static Array from_dlpack(DLManagedTensor* tensor);
    [[nodiscard]] DLManagedTensor* to_dlpack() const;

    const Shape& shape() const { return layout().shape; }
    const Strides& strides() const { return layout().strides; }
    std::size_t rank() const { return shape().size(); }
    std::size_t size() const { return shape().elements(); }
    DType dtype() const { return handle_.peek().dtype; }
    std::size_t nbytes() const { return size() * size_of(dtype()); }
    ArrayDescriptor descriptor() const { return {dtype(), shape()}; }
    Device device() const;

    /// Whether the elements follow each other in row-major order.
    bool is_contiguous() const;

    /// Each returns a new array that shares no elements with this one.
    [[nodiscard]] Array copy() const;
    [[nodiscard]] Array astype(DType dtype) const;
    [[nodiscard]] Array to(Device device) const;

    /// Starts any deferred work that computes this array, and returns the same array.
    Array eval() const;

    /// Evaluates and returns this array if it is contiguous. Otherwise it returns a contiguous
    /// copy.
    Array contiguous() const;

    /// Waits for the elements, and returns them in row-major order, converted to `T`. A number that
    /// doesn't fit an integer `T` is an error.
    template <ArrayElement T>
    std::vector<T> to_vector() const {
        std::vector<Stored<T>> values(size());
        read("to_vector", values.data(), values.size(), dtype_of<T>);
        if constexpr (std::is_same_v<T, bool>) {
            return {values.begin(), values.end()};
        } else {
            return values;
        }
    }

    /// Waits for an array of one element, and returns that element, converted as by `to_vector`.
    template <ArrayElement T>
    T item() const {
        T value{};
        read("item", &value, 1, dtype_of<T>);
        return value;
    }

    /// The elements of a contiguous array of `T`, with no copy.
    template <ArrayElement T>
    Slice<T> as_slice() const {
        return Slice<T>(detail::bind_array("as_slice", *this, dtype_of<T>, !std::is_const_v<T>));
    }

    /// A view if the strides allow one, else a copy. One extent may be -1.
    [[nodiscard]] Array reshape(const Shape& shape) const;

    // The following are always views. A negative axis counts from the last.

    /// Reverses the order of the axes.
    [[nodiscard]] Array transpose() const;
    [[nodiscard]] Array transpose(std::ptrdiff_t first, std::ptrdiff_t second) const;
    [[nodiscard]] Array permute(const Axes& axes) const;

    /// Python's `begin:end:step`: a negative bound counts from the end, and both are clamped.
    [[nodiscard]] Array slice(std::ptrdiff_t axis, detail::SliceBound begin, detail::SliceBound end,
                              std::ptrdiff_t step = 1) const;
    [[nodiscard]] Array flip(std::ptrdiff_t axis) const;

    /// Repeats the array to fill `shape`, by NumPy's rules. If that repeats any element, the view
    /// is read-only.
    [[nodiscard]] Array broadcast_to(const Shape& shape) const;

    /// `expand_dims` adds an axis of extent 1, and `squeeze` removes one.
    [[nodiscard]] Array expand_dims(std::ptrdiff_t axis) const;
    [[nodiscard]] Array squeeze(std::ptrdiff_t axis) const;

    /// Writes an array or a number into this array's elements, broadcast and cast to fit. `source`
    /// may overlap them: the result is as if all of it were read before anything is written.
    void assign(detail::Term source) const;

private:
    friend struct detail::ArrayAccess;

    /// The type in which `to_vector` reads elements. `std::vector<bool>` packs bits, so it can't
    /// serve.
    template <class T>
    using Stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

    static Array from_host(const void* values, std::size_t count, DType dtype, const Shape& shape,
                           Device device);
    static Array from_scalar(detail::Scalar value, DType dtype, Device device);
    static Array alias(const detail::BufferRange& bytes, std::size_t offset,
                       const ArrayDescriptor& descriptor, bool writable);
    void read(const char* operation, void* values, std::size_t count, DType as) const;

    Array(std::shared_ptr<detail::Node> node, const detail::Layout& layout, DType dtype)
        : handle_(std::in_place, std::move(node), layout, dtype) {}
    const detail::Layout& layout() const { return handle_.peek().layout; }

    detail::Handle<detail::ArrayState> handle_;
};

/// These are the same as the static members `Array::zeros`, `ones`, `full` and `arange`.
inline Array zeros(const Shape& shape, DType dtype = DType::f32,
                   Device device = Device::current()) {
    return Array::zeros(shape, dtype, device);
}

inline Array ones(const Shape& shape, DType dtype = DType::f32, Device device = Device::current()) {
    return Array::ones(shape, dtype, device);
}

inline Array full(const Shape& shape, detail::Scalar value, DType dtype = DType::f32,
                  Device device = Device::current()) {
    return Array::full(shape, value, dtype, device);
}

inline Array arange(detail::Scalar stop, DType dtype = DType::i64,
                    Device device = Device::current()) {
    return Array::arange(stop, dtype, device);
}

/// These return a filled array with the shape, dtype and device of `model`.
inline Array full_like(const Array& model, detail::Scalar value) {
    return full(model.shape(), value, model.dtype(), model.device());
}

inline Array zeros_like(const Array& model) { return full_like(model, 0); }
inline Array ones_like(const Array& model) { return full_like(model, 1); }

/// Formats the array as NumPy prints it. One of over 1,000 elements shows only the three at each
/// end of each axis.
WEFT_API std::string to_string(const Array& array);
WEFT_API std::ostream& operator<<(std::ostream& stream, const Array& array);

/// Lets {fmt} 10 and later format an array as `to_string` does.
template <std::same_as<Array> Exactly>
std::string format_as(const Exactly& array) {
    return to_string(array);
}

namespace detail {

/// An operand of an array expression: an array, or a C++ number. The number is weakly typed, as a
/// Python scalar is in NumPy 2. A temporary array is moved in, so that no handle keeps an
/// intermediate result alive.
struct Term {
    Term(Array given) : array(std::move(given)) {}

    template <ArrayElement T>
    Term(T given) : number(given), weak(true) {}

    Array array;
    Scalar number = 0;
    bool weak = false;
};

}  // namespace detail
}  // namespace weft
