#pragma once

#include <type_traits>

namespace weft {

/// Whether copying a `T`'s bytes copies the `T`. Specialise it for a type of which that is true
/// although it is not trivially copyable, such as Eigen's fixed-size matrices.
template <class T>
struct is_device_copyable : std::is_trivially_copyable<T> {};

template <class T>
inline constexpr bool is_device_copyable_v = is_device_copyable<std::remove_cv_t<T>>::value;

}  // namespace weft
