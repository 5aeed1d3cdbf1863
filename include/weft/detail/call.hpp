// How a kernel calls a user's function object.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include <weft/detail/intrinsics.hpp>

namespace weft::detail {

/// A function object that may change itself is called on a copy. That is a copy of its bytes, so
/// that a `Vec` among its members stays the same buffer.
template <class Callable, class... Bound>
[[gnu::always_inline]] inline auto call_for_result(const Callable& callable, Bound&&... bound) {
    if constexpr (std::is_invocable_v<const Callable&, Bound&...>) {
        return callable(bound...);
    } else {
        alignas(Callable) std::array<std::byte, sizeof(Callable)> bytes;
        __builtin_memcpy(bytes.data(), __builtin_addressof(callable), sizeof(Callable));
        return (*__builtin_launder(reinterpret_cast<Callable*>(bytes.data())))(bound...);
    }
}

/// Calls a kernel. `weftc` refuses one that returns a value and does nothing else.
template <class Callable, class... Bound>
[[gnu::always_inline]] inline void call(const Callable& callable, Bound&&... bound) {
#ifdef WEFT_DEVICE_PASS
    if constexpr (!std::is_void_v<decltype(detail::call_for_result(callable, bound...))>) {
        weft_intrinsic_result_ignored();
    }
#endif
    static_cast<void>(detail::call_for_result(callable, bound...));
}

/// How a wrapper of Weft's holds the user's function object for the length of a launch call.
template <class Callable>
using Held = std::conditional_t<std::is_trivially_copy_constructible_v<Callable> &&
                                    std::is_trivially_destructible_v<Callable>,
                                Callable, const Callable&>;

/// The type after which a kernel is named. A wrapper says which by its member `WeftNamesake`.
template <class Callable>
struct Namesake : std::type_identity<Callable> {};

template <class Callable>
    requires requires { typename Callable::WeftNamesake; }
struct Namesake<Callable> : std::type_identity<typename Callable::WeftNamesake> {};

}  // namespace weft::detail
