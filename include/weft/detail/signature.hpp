// Finds the parameters of a kernel, and from them and a launch's arguments its `Signature`.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/detail/binding.hpp>
#include <weft/thread.hpp>
#include <weft/tile_thread.hpp>

namespace weft::detail {

/// How a kernel is called. `Self` is `Thread`, `TileThread` or `void`.
template <class Self, class... Slots>
struct Signature {};

/// Gives a function the form of a function object.
template <class Pointer, Pointer Function>
struct FunctionKernel {
    template <class... Arguments>
    [[gnu::always_inline]] void operator()(Arguments&&... arguments) const {
        static_cast<void>(Function(std::forward<Arguments>(arguments)...));
    }
};

template <class... T>
struct List {};

template <class Result, class... P>
List<P...> parameters_of(Result (*)(P...));
template <class Result, class Class, class... P>
List<P...> parameters_of(Result (Class::*)(P...));
template <class Result, class Class, class... P>
List<P...> parameters_of(Result (Class::*)(P...) const);

/// The parameter type to try for an argument when the kernel is generic, as with `auto` parameters.
template <class Given, Binding Buffers>
constexpr auto implied_parameter() {
    if constexpr (DeviceBuffer<Given>) {
        using Element = typename BufferTraits<Given>::Element;
        return std::type_identity<
            std::conditional_t<Buffers == Binding::span, std::span<Element>, Element&>>{};
    } else if constexpr (is_instance<std::remove_const_t<Given>, TileMemRequest>) {
        return []<class T>(TileMemRequest<T>) { return std::type_identity<TileMem<T>>{}; }(Given{});
    } else {
        return std::type_identity<const typename ValueOf<Given>::type&>{};
    }
}

template <class Given, Binding Buffers>
using Implied = typename decltype(implied_parameter<Given, Buffers>())::type;

template <class Callable>
constexpr Mismatch first_callable() {
    static_assert(fits<Callable>,
                  "weft: this generic kernel accepts the launch's buffers neither all per element "
                  "nor all as spans; name its parameters' types");
    return {};
}

template <class Callable, class... P, class... Others>
constexpr auto first_callable(List<P...> parameters, Others... others) {
    if constexpr (std::is_invocable_v<Callable&, P...>) {
        return parameters;
    } else {
        return first_callable<Callable>(others...);
    }
}

template <class Callable>
struct FunctionOf {};
template <class Pointer, Pointer Function>
struct FunctionOf<FunctionKernel<Pointer, Function>> {
    static constexpr Pointer pointer = Function;
};

template <class Callable, class... Given>
constexpr auto kernel_parameters() {
    if constexpr (requires { FunctionOf<Callable>::pointer; }) {
        return decltype(parameters_of(FunctionOf<Callable>::pointer)){};
    } else if constexpr (requires { parameters_of(&Callable::operator()); }) {
        return decltype(parameters_of(&Callable::operator())){};
    } else {
        return first_callable<Callable>(
            List<Implied<Given, Binding::element>...>{},
            List<const Thread&, Implied<Given, Binding::element>...>{},
            List<const Thread&, Implied<Given, Binding::span>...>{},
            List<const TileThread&, Implied<Given, Binding::span>...>{});
    }
}

template <class Self, class... Slots>
constexpr auto make_signature(Slots... /*slots*/) {
    if constexpr ((std::is_same_v<Slots, Mismatch> || ...)) {
        return Mismatch{};
    } else {
        return Signature<Self, Slots...>{};
    }
}

template <class Self, class... P, class... Given, std::size_t... I>
constexpr auto match_all(List<P...> /*parameters*/, List<Given...> /*arguments*/,
                         std::index_sequence<I...> /*numbers*/) {
    if constexpr (sizeof...(Given) < sizeof...(P)) {
        static_assert(fits<Self>, "weft: too few arguments for the kernel's parameters");
        return Mismatch{};
    } else if constexpr (sizeof...(Given) > sizeof...(P)) {
        static_assert(fits<Self>, "weft: too many arguments for the kernel's parameters");
        return Mismatch{};
    } else if constexpr (sizeof...(Given) > max_arguments) {
        static_assert(fits<Self>, "weft: a launch takes at most 64 arguments");
        return Mismatch{};
    } else {
        return make_signature<Self>(match<I + 1, P, Given, std::is_same_v<Self, TileThread>>()...);
    }
}

template <class P>
concept ThreadParameter = std::is_same_v<std::remove_cvref_t<P>, Thread> ||
                          std::is_same_v<std::remove_cvref_t<P>, TileThread>;

template <class... Given>
constexpr Mismatch signature_of(Mismatch /*parameters*/) {
    return {};
}

template <class... Given, class... P>
constexpr auto signature_of(List<P...> parameters) {
    return match_all<void>(parameters, List<Given...>{}, std::index_sequence_for<Given...>{});
}

template <class... Given, ThreadParameter First, class... P>
constexpr auto signature_of(List<First, P...> /*parameters*/) {
    if constexpr (is_written_reference<First>) {
        static_assert(fits<First>, "weft: take the thread as const Thread& or const TileThread&");
        return Mismatch{};
    } else {
        return match_all<std::remove_cvref_t<First>>(List<P...>{}, List<Given...>{},
                                                     std::index_sequence_for<Given...>{});
    }
}

/// Calls a kernel. A function object that may change itself gets a copy for each thread.
template <class Callable, class... Bound>
[[gnu::always_inline]] inline void call(const Callable& callable, Bound&&... bound) {
    if constexpr (std::is_invocable_v<const Callable&, Bound&...>) {
        static_cast<void>(callable(bound...));
    } else {
        Callable copy = callable;
        static_cast<void>(copy(bound...));
    }
}

}  // namespace weft::detail
