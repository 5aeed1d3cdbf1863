#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/detail/intrinsics.hpp>

namespace weft {
namespace detail {

struct ViewAccess;

}  // namespace detail

/// A kernel's access to an `Array` of rank `Rank` with any strides. It is read-only if `T` is
/// const.
template <class T, std::size_t Rank>
class View {
public:
    using element_type = T;

    /// `origin` is the element whose indices are all 0, and strides count elements. A launch makes
    /// one from its `Array`; a unit test can make one over host memory.
    View(T* origin, const std::array<std::size_t, Rank>& extents,
         const std::array<std::ptrdiff_t, Rank>& strides)
        : origin_(origin), extents_(extents), strides_(strides) {}

    /// Each index must be below its extent.
    template <std::integral... Index>
        requires(sizeof...(Index) == Rank)
    T& operator()(Index... indices) const {
        std::ptrdiff_t offset = 0;
        [[maybe_unused]] std::size_t axis = 0;
        ((offset += distance(axis++, static_cast<std::ptrdiff_t>(indices))), ...);
        return origin_[offset];
    }

    /// The part whose first index is `index`, which must be below that axis's extent.
    template <std::integral Index>
        requires(Rank > 1)
    View<T, Rank - 1> operator[](Index index) const {
        return without_first_axis(static_cast<std::ptrdiff_t>(index),
                                  std::make_index_sequence<Rank - 1>{});
    }

    /// The indices from `begin` up to `end` along `Axis`. Both are clamped to its extent.
    template <std::size_t Axis>
        requires(Axis < Rank)
    View slice(std::size_t begin, std::size_t end) const {
        const std::size_t last = end < extents_[Axis] ? end : extents_[Axis];
        const std::size_t first = begin < last ? begin : last;
        View part = *this;
        part.origin_ += static_cast<std::ptrdiff_t>(first) * strides_[Axis];
        part.extents_[Axis] = last - first;
        return part;
    }

    static constexpr std::size_t rank() { return Rank; }
    std::size_t extent(std::size_t axis) const { return extents_[axis]; }
    std::ptrdiff_t stride(std::size_t axis) const { return strides_[axis]; }

    std::size_t size() const {
        std::size_t product = 1;
        for (const std::size_t extent : extents_) {
            product *= extent;
        }
        return product;
    }

    operator View<const T, Rank>() const {
        return derived(View<const T, Rank>(origin_, extents_, strides_));
    }

private:
    template <class, std::size_t>
    friend class View;
    friend struct detail::ViewAccess;

    template <class Other>
    Other derived(Other other) const {
        other.is_vetted_ = is_vetted_;
        other.exists_ = exists_;
        return other;
    }

    template <std::size_t... Axis>
    View<T, Rank - 1> without_first_axis(std::ptrdiff_t index,
                                         std::index_sequence<Axis...> /*axes*/) const {
        auto part = derived(View<T, Rank - 1>(origin_ + distance(0, index), {extents_[Axis + 1]...},
                                              {strides_[Axis + 1]...}));
        part.exists_ &= static_cast<std::size_t>(index) < extents_[0];
        return part;
    }

    std::ptrdiff_t distance(std::size_t axis, std::ptrdiff_t index) const {
#ifdef WEFT_DEVICE_PASS
        weft_intrinsic_view_index(origin_, axis, static_cast<std::size_t>(index), extents_[axis]);
#endif
        return index * strides_[axis];
    }

    T* origin_;
    std::array<std::size_t, Rank> extents_;
    std::array<std::ptrdiff_t, Rank> strides_;
    /// Whether a launch made it. Tile matrices then reach its elements without guards.
    bool is_vetted_ = false;
    /// False after a wrong index to `operator[]`. That is a fault, but a tile's threads go on.
    bool exists_ = true;
};

namespace detail {

/// What tile matrices need to know of a `View` of rank 2.
template <class T>
struct MatrixWindow {
    /// A view that doesn't exist is missed by every load and store. Its extents stay the launch's
    /// own, so that the host can describe it to a copy engine.
    std::ptrdiff_t corner(std::ptrdiff_t row) const { return exists ? row : PTRDIFF_MIN; }

    T* origin;
    std::array<std::ptrdiff_t, 2> strides;
    std::array<std::size_t, 2> extents;
    bool is_vetted;
    bool exists;
};

struct ViewAccess {
    template <class T, std::size_t Rank>
    [[gnu::always_inline]] static View<T, Rank> vetted(View<T, Rank> view) {
        view.is_vetted_ = true;
        return view;
    }

    template <class T>
    static MatrixWindow<T> window(const View<T, 2>& view) {
        return {view.origin_, view.strides_, view.extents_, view.is_vetted_, view.exists_};
    }

    template <template <class, std::size_t> class Field, class T>
        requires(!std::is_same_v<Field<T, 2>, View<T, 2>>)
    static MatrixWindow<T> window(const Field<T, 2>& field) {
        return window(vetted(field.view(std::make_index_sequence<2>{})));
    }
};

}  // namespace detail

}  // namespace weft
