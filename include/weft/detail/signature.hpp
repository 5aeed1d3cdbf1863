// Finds the parameters of a kernel, and from them and a launch's arguments its `Signature`.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/detail/call.hpp>
#include <weft/detail/matching.hpp>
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
    [[gnu::always_inline]] decltype(auto) operator()(Arguments&&... arguments) const {
        return Function(std::forward<Arguments>(arguments)...);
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
constexpr Refused<mistake::GenericKernel> first_callable() {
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

template <class First, class... Others>
constexpr auto first_refused(First first, Others... others) {
    if constexpr (is_refused<First>) {
        return first;
    } else {
        return first_refused(others...);
    }
}

template <class Self, class... Slots>
constexpr auto make_signature([[maybe_unused]] Slots... slots) {
    if constexpr ((is_refused<Slots> || ...)) {
        return first_refused(slots...);
    } else {
        return Signature<Self, Slots...>{};
    }
}

template <class Self, class... P, class... Given, std::size_t... I>
constexpr auto match_all(List<P...> /*parameters*/, List<Given...> /*arguments*/,
                         std::index_sequence<I...> /*numbers*/) {
    if constexpr (sizeof...(Given) < sizeof...(P)) {
        return Refused<mistake::TooFewArguments<sizeof...(P), sizeof...(Given)>>{};
    } else if constexpr (sizeof...(Given) > sizeof...(P)) {
        return Refused<mistake::TooManyArguments<sizeof...(P), sizeof...(Given)>>{};
    } else if constexpr (sizeof...(Given) > max_arguments) {
        return Refused<mistake::PastArgumentLimit>{};
    } else {
        return make_signature<Self>(match<I + 1, P, Given, std::is_same_v<Self, TileThread>>()...);
    }
}

template <class P>
concept ThreadParameter = std::is_same_v<std::remove_cvref_t<P>, Thread> ||
                          std::is_same_v<std::remove_cvref_t<P>, TileThread>;

template <class... Given, class Mistake>
constexpr auto signature_of(Refused<Mistake> parameters) {
    return parameters;
}

template <class... Given, class... P>
constexpr auto signature_of(List<P...> parameters) {
    return match_all<void>(parameters, List<Given...>{}, std::index_sequence_for<Given...>{});
}

template <class... Given, ThreadParameter First, class... P>
constexpr auto signature_of(List<First, P...> /*parameters*/) {
    if constexpr (is_written_reference<First>) {
        return Refused<mistake::WrittenThread>{};
    } else {
        return match_all<std::remove_cvref_t<First>>(List<P...>{}, List<Given...>{},
                                                     std::index_sequence_for<Given...>{});
    }
}

template <class Callable, class... Given>
constexpr auto judge_callable() {
    if constexpr (!std::is_class_v<Callable>) {
        return Refused<mistake::FunctionAsObject>{};
    } else if constexpr (is_device_copyable_v<Callable> && sizeof(Callable) > max_value_bytes) {
        return Refused<mistake::LargeCallable>{};
    } else {
        return decltype(signature_of<Given...>(kernel_parameters<Callable, Given...>())){};
    }
}

template <auto Function, class... Given>
constexpr auto judge_function() {
    using Pointer = decltype(Function);
    if constexpr (std::is_function_v<std::remove_pointer_t<Pointer>>) {
        return judge_callable<FunctionKernel<Pointer, Function>, Given...>();
    } else {
        return Refused<mistake::ObjectAsFunction>{};
    }
}

/// `Type` is `Space` if a launch's arguments fit its kernel, and otherwise the mistake.
template <class Callable, class... Arguments>
struct SpaceForCallable
    : Unless<Space, decltype(judge_callable<Callable, std::remove_reference_t<Arguments>...>())> {};

template <auto Function, class... Arguments>
struct SpaceForFunction
    : Unless<Space, decltype(judge_function<Function, std::remove_reference_t<Arguments>...>())> {};

}  // namespace weft::detail
