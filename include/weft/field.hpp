#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <weft/array.hpp>
#include <weft/detail/captured.hpp>
#include <weft/detail/field_state.hpp>
#include <weft/detail/strided_slot.hpp>
#include <weft/range.hpp>
#include <weft/vec.hpp>

namespace weft {

/// A grid of `Rank` axes on a device, in row-major order, of any element type that `Vec` takes. It
/// is a handle: its copies and slices share its elements, and a const one is writable.
template <class T, std::size_t Rank>
class Field {
    static_assert(Rank >= 1 && Rank <= detail::max_field_rank, "weft: a Field has 1 to 8 axes");

public:
    using value_type = T;

    /// A field without elements, to be assigned to.
    Field() : Field(std::array<std::size_t, Rank>{}) {}

    /// Makes elements equal to `T()`, as `Vec` does. `extents` is a brace list of `Rank` integers.
    explicit Field(const detail::Bounds<Rank>& extents, Device device = Device::current())
        : Field(uninitialized(extents, device)) {
        detail::fill_with_default<T>("Field", state().buffer.range());
    }

    // Without this, `Field<T, 1>({n})` would suit the copy constructor too.
    template <std::integral Integer>
        requires(Rank == 1)
    explicit Field(const Integer (&extents)[1]) : Field(detail::Bounds<1>(extents[0])) {}

    Field(const detail::Bounds<Rank>& extents, const T& value, Device device = Device::current())
        : Field(uninitialized(extents, device)) {
        fill(value);
    }

    static Field uninitialized(const detail::Bounds<Rank>& extents,
                               Device device = Device::current()) {
        return Field(Adopted{}, detail::make_field(extents.values, sizeof(T), device));
    }

    Field(const Field&) = default;

    /// Makes this field refer to other elements, and writes none. To write them, use `copy_from`.
    /// There is no move, so that a field never loses its elements and keeps its extents.
    Field& operator=(const Field&) & = default;

    static constexpr std::size_t rank() { return Rank; }
    Device device() const { return detail::device_of(handle_.peek().buffer.range()); }

    std::size_t extent(std::size_t axis) const {
        detail::require_axis(axis, Rank);
        return static_cast<std::size_t>(along(axis, 0));
    }

    /// The distance in elements between neighbours along an axis. It is 1 for the last.
    std::ptrdiff_t stride(std::size_t axis) const {
        detail::require_axis(axis, Rank);
        return axis == Rank - 1 ? 1 : along(axis, Rank);
    }

    std::size_t size() const {
        std::size_t product = 1;
        for (std::size_t axis = 0; axis < Rank; ++axis) {
            product *= extent(axis);
        }
        return product;
    }

    bool empty() const { return size() == 0; }

    /// Whether no gaps lie between its elements. Only a slice can have any.
    bool is_contiguous() const { return size() * sizeof(T) == handle_.peek().buffer.range().bytes; }

    /// All its indices, for a loop.
    Range<Rank> indices() const
        requires(Rank <= 4)
    {
        return Range<Rank>(extents());
    }

    // These are for kernels. On the host they throw `InvalidArgument`, whatever the device.

    template <std::integral... Index>
        requires(sizeof...(Index) == Rank)
    T& operator()(Index... indices) const {
        return view(std::make_index_sequence<Rank>{})(static_cast<std::ptrdiff_t>(indices)...);
    }

    T& operator[](std::size_t index) const
        requires(Rank == 1)
    {
        return (*this)(index);
    }

    /// The first element. `stride` says where the others are.
    T* data() const { return elements("data"); }

    /// These two raise a fault unless the field is contiguous.
    auto begin() const { return detail::iterator_at(dense_elements("begin")); }
    auto end() const { return detail::iterator_at(dense_elements("end") + size()); }

    // The rest are for the host.

    /// The indices from `begin` up to `end` along one axis, with no copy. As in `Array::slice`, a
    /// negative axis or bound counts from the end, and the bounds are clamped.
    [[nodiscard]] Field slice(std::ptrdiff_t axis, detail::SliceBound begin,
                              detail::SliceBound end) const {
        return Field(Adopted{},
                     detail::slice_field(state(), sizeof(T), axis, begin.value, end.value));
    }

    /// A contiguous copy, on the same device or on another.
    [[nodiscard]] Field copy() const { return to(device()); }
    [[nodiscard]] Field to(Device target) const {
        const Field result = uninitialized(extents(), target);
        result.copy_from(*this);
        return result;
    }

    /// The same elements as one `Slice`, for the algorithms. Throws `InvalidArgument` unless the
    /// field is contiguous.
    Slice<T> flat() const { return Slice<T>(detail::dense_range("flat", state(), sizeof(T))); }

    /// The same elements as an `Array`, to save them or to use them in an expression.
    Array array() const
        requires ArrayElement<T>
    {
        return detail::array_of_field(state(), dtype_of<T>);
    }

    /// One element, by a brace list of indices. Throws `InvalidArgument` if one is out of range.
    T get(const detail::Bounds<Rank>& indices) const { return one("get", indices).get(0); }
    void set(const detail::Bounds<Rank>& indices, const T& value) const {
        one("set", indices).set(0, value);
    }

    void fill(const T& value) const {
        detail::fill_field(state(), std::addressof(value), sizeof(T));
    }

    /// Copies from host data, a `Vec` or a `Slice` in row-major order. Throws `InvalidArgument`
    /// unless that has `size()` elements.
    void copy_from(std::span<const T> source) const {
        if (is_contiguous()) {
            flat().copy_from(source);
        } else {
            copy_from(Vec<T>(source, device()));
        }
    }
    void copy_from(std::initializer_list<T> source) const { copy_from(std::span(source)); }
    void copy_from(const detail::Elements<T>& source) const {
        detail::check_lengths("copy_from", size(), source.size());
        detail::copy_field("copy_from", state(), detail::field_like(state(), source.range()),
                           sizeof(T));
    }

    /// Throws `InvalidArgument` unless the extents are equal. `source` may overlap this field, or
    /// be on another device.
    void copy_from(const Field& source) const {
        detail::copy_field("copy_from", state(), source.state(), sizeof(T));
    }

    /// The elements in row-major order. These wait for the work that writes them.
    std::vector<T> to_vector() const { return dense().to_vector(); }
    void copy_to(std::span<T> destination) const { dense().copy_to(destination); }

    const detail::FieldState& state() const { return handle_.use(); }

private:
    struct Adopted {};

    Field(Adopted /*tag*/, detail::FieldState&& adopted)
        : handle_(std::in_place, std::move(adopted)) {}

    /// Entry `first + axis` of the state's axes. A kernel must index them by constants, or it would
    /// need all of the object that holds this field.
    std::ptrdiff_t along(std::size_t axis, std::size_t first) const {
        return along(axis, first, std::make_index_sequence<Rank>{});
    }

    template <std::size_t... Axis>
    std::ptrdiff_t along(std::size_t axis, std::size_t first,
                         std::index_sequence<Axis...> /*axes*/) const {
        return ((handle_.peek().axes[first + Axis] & -std::ptrdiff_t{axis == Axis}) | ...);
    }

    std::array<std::size_t, Rank> extents() const {
        std::array<std::size_t, Rank> all{};
        for (std::size_t axis = 0; axis < Rank; ++axis) {
            all[axis] = extent(axis);
        }
        return all;
    }

    T* elements(const char* operation) const {
        return detail::elements_in_kernel<T>(operation, handle_.peek().buffer.range());
    }

    T* dense_elements(const char* operation) const {
        T* const first = elements(operation);
        check(is_contiguous(), "begin() and end() need a Field without gaps, and got a slice");
        return first;
    }

    friend struct detail::ViewAccess;

    template <std::size_t... Axis>
    View<T, Rank> view(std::index_sequence<Axis...> /*axes*/) const {
        const auto& axes = handle_.peek().axes;
        return View<T, Rank>(elements("operator()"), {static_cast<std::size_t>(axes[Axis])...},
                             {(Axis == Rank - 1 ? 1 : axes[Rank + Axis])...});
    }

    Slice<T> dense() const { return (is_contiguous() ? *this : copy()).flat(); }

    Slice<T> one(const char* operation, const detail::Bounds<Rank>& indices) const {
        std::size_t offset = 0;
        for (std::size_t axis = 0; axis < Rank; ++axis) {
            const auto index = static_cast<std::size_t>(indices.values[axis]);
            detail::check_index(operation, index, extent(axis));
            offset += index * static_cast<std::size_t>(stride(axis));
        }
        return Slice<T>(detail::part(state().buffer.range(), offset * sizeof(T), sizeof(T)));
    }

    detail::DeviceHandle<detail::HandleKind::field, sizeof(T), alignof(T),
                         detail::Handle<detail::FieldState>>
        handle_;
};

namespace detail {

template <class T, std::size_t Rank>
struct BufferTraits<Field<T, Rank>> {
    using Element = T;
    static BufferRange range(const Field<T, Rank>& field) {
        return dense_range("launch", field.state(), sizeof(T));
    }
};

template <class T, std::size_t Rank>
struct BufferTraits<const Field<T, Rank>> : BufferTraits<Field<T, Rank>> {};

/// Binds a contiguous `Field` as a `Vec` is bound.
template <Binding How, class T>
struct FieldSlot : Slot<How, T> {
    static BufferRange convert(const auto& field, const ArgumentPlace& place) {
        return dense_range(place.name(), field.state(), sizeof(T));
    }

    static Argument describe(const BufferRange& range) { return {.buffer = range}; }
};

template <class T, std::size_t Rank>
struct FieldViewSlot : StridedSlot<T, Rank> {
    static auto convert(const auto& field, const ArgumentPlace& /*place*/) {
        const FieldState& state = field.state();
        typename StridedSlot<T, Rank>::BoundView view{state.buffer.range(), {}};
        for (std::size_t i = 0; i < 2 * Rank; ++i) {
            view.words[1 + i] = state.axes[i];
        }
        return view;
    }
};

}  // namespace detail
}  // namespace weft
