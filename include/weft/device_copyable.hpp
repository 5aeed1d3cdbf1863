#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/detail/abi.hpp>

namespace weft {

/// Whether copying a `T`'s bytes copies the `T`. That holds for trivially copyable types, and for
/// a `std::pair`, `std::tuple` or array of types for which it holds. Specialise it for another
/// type of which it is true, such as Eigen's fixed-size matrices.
template <class T>
struct is_device_copyable : std::is_trivially_copyable<T> {};

template <class T>
inline constexpr bool is_device_copyable_v = is_device_copyable<std::remove_cv_t<T>>::value;

template <class First, class Second>
struct is_device_copyable<std::pair<First, Second>>
    : std::bool_constant<is_device_copyable_v<First> && is_device_copyable_v<Second>> {};

template <class... T>
struct is_device_copyable<std::tuple<T...>> : std::bool_constant<(is_device_copyable_v<T> && ...)> {
};

template <class T, std::size_t Size>
struct is_device_copyable<std::array<T, Size>>
    : std::bool_constant<Size == 0 || is_device_copyable_v<T>> {};

template <class T, std::size_t Size>
struct is_device_copyable<T[Size]> : std::bool_constant<is_device_copyable_v<T>> {};

}  // namespace weft
