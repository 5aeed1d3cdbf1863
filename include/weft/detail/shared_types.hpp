// Points out to `weftc` the types whose bytes a launch shares with its kernel. It looks for the
// instances of one function in each compiler's debug information, and compares their layouts.
#pragma once

#if defined(WEFT_DEVICE_PASS) || defined(WEFT_LAYOUT_PASS)

#include <cstddef>
#include <type_traits>

namespace weft::detail {

template <class T, std::size_t Alignment>
[[gnu::used]] void weft_shared_type() {}

template <class... T>
void share_types() {
    (static_cast<void>(&weft_shared_type<std::remove_cv_t<T>, alignof(T)>), ...);
}

}  // namespace weft::detail

#define WEFT_DETAIL_SHARE_TYPES(...) ::weft::detail::share_types<__VA_ARGS__>()

#else

#define WEFT_DETAIL_SHARE_TYPES(...) static_cast<void>(0)

#endif
