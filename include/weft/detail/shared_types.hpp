// Points out to `weftc` the types whose bytes a launch shares with its kernel. It looks for the
// instances of two functions in each compiler's debug information, and compares their layouts.
#pragma once

#include <weft/detail/abi.hpp>

#if defined(WEFT_DEVICE_PASS) || defined(WEFT_LAYOUT_PASS)

#include <cstddef>
#include <type_traits>

namespace weft::detail {

/// `IsValue` says that a launch passes it as a value, which it may take apart member by member.
template <class T, std::size_t Alignment, bool IsValue>
[[gnu::used]] void weft_shared_type() {}

template <class T, bool IsValue = false>
void share_type() {
    static_cast<void>(&weft_shared_type<std::remove_cv_t<T>, alignof(T), IsValue>);
}

/// Specialised in launcher.hpp. Its function's name tells which launch it stands for, and its
/// result's type lists the types of that launch's parameters.
template <class Callable, class Signature>
struct LaunchTypes;

}  // namespace weft::detail

#define WEFT_DETAIL_SHARE_TYPE(...) ::weft::detail::share_type<__VA_ARGS__>()

#else

#define WEFT_DETAIL_SHARE_TYPE(...) static_cast<void>(0)

#endif
