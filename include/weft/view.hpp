#pragma once

#include <array>
#include <concepts>
#include <cstddef>

#include <weft/detail/intrinsics.hpp>

namespace weft {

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

    operator View<const T, Rank>() const { return {origin_, extents_, strides_}; }

private:
    std::ptrdiff_t distance(std::size_t axis, std::ptrdiff_t index) const {
#ifdef WEFT_DEVICE_PASS
        weft_intrinsic_view_index(origin_, axis, static_cast<std::size_t>(index), extents_[axis]);
#endif
        return index * strides_[axis];
    }

    T* origin_;
    std::array<std::size_t, Rank> extents_;
    std::array<std::ptrdiff_t, Rank> strides_;
};

}  // namespace weft
