// How `parallel_for` and `parallel_reduce` call their bodies.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>

#include <weft/detail/signature.hpp>
#include <weft/range.hpp>

namespace weft::detail {

template <std::size_t N>
using Indices = std::array<std::ptrdiff_t, N>;

template <std::size_t>
using AutoIndex = std::ptrdiff_t;

/// The parameters of a generic body, with `std::ptrdiff_t` for each `auto`. It tries fewer and
/// fewer of those, and gives `Otherwise` if no number fits, as for a body with overloads.
template <class Body, class Otherwise, std::size_t... Auto>
constexpr auto generic_parameters(std::index_sequence<Auto...> /*autos*/) {
    if constexpr (sizeof...(Auto) == 0) {
        return Otherwise{};
    } else if constexpr (requires {
                             parameters_of(&Body::template operator()<AutoIndex<Auto>...>);
                         }) {
        return decltype(parameters_of(&Body::template operator()<AutoIndex<Auto>...>)) {};
    } else {
        return generic_parameters<Body, Otherwise>(std::make_index_sequence<sizeof...(Auto) - 1>{});
    }
}

template <class Body, std::size_t... Axis>
constexpr auto loop_parameters(std::index_sequence<Axis...> axes) {
    if constexpr (requires { parameters_of(&Body::operator()); }) {
        return decltype(parameters_of(&Body::operator())){};
    } else {
        return generic_parameters<Body, List<AutoIndex<Axis>...>>(axes);
    }
}

[[noreturn]] void refuse_index_type(const char* operation, std::size_t axis, std::ptrdiff_t index,
                                    bool is_signed, std::size_t bytes);

/// Calls a body whose parameters have the types `Index`.
template <class Body, class... Index>
struct LoopBody {
    static constexpr std::size_t rank = sizeof...(Index);
    using Result = decltype(call_for_result(std::declval<const Body&>(), Index{}...));

    /// Throws `InvalidArgument` if a parameter can't hold one of the range's indices.
    static void check(const char* operation, const Range<rank>& range) {
        std::size_t axis = 0;
        (check_axis<Index>(operation, range, axis++), ...);
    }

    template <std::size_t... Axis>
    [[gnu::always_inline]] static void run(const Body& body, const Indices<rank>& at,
                                           std::index_sequence<Axis...> /*axes*/) {
        detail::call(body, static_cast<Index>(at[Axis])...);
    }

    static Result evaluate(const Body& body, const Indices<rank>& at) {
        return evaluate(body, at, std::make_index_sequence<rank>{});
    }

private:
    template <std::size_t... Axis>
    static Result evaluate(const Body& body, const Indices<rank>& at,
                           std::index_sequence<Axis...> /*axes*/) {
        return detail::call_for_result(body, static_cast<Index>(at[Axis])...);
    }

    template <class Integer>
    static void check_axis(const char* operation, const Range<rank>& range, std::size_t axis) {
        if (range.size() == 0) {
            return;
        }
        for (const std::ptrdiff_t index : {range.begin(axis), range.end(axis) - 1}) {
            if (!holds_exactly<Integer>(index)) {
                refuse_index_type(operation, axis, index, std::is_signed_v<Integer>,
                                  sizeof(Integer));
            }
        }
    }
};

template <class Body, std::size_t N, class... P>
constexpr auto judge_parameters(List<P...> /*parameters*/) {
    if constexpr (sizeof...(P) != N || !(std::integral<std::remove_cvref_t<P>> && ...)) {
        return Refused<mistake::LoopBody<N>>{};
    } else if constexpr (!std::is_invocable_v<Body&, std::remove_cvref_t<P>&...>) {
        return Refused<mistake::LoopBody<N>>{};
    } else {
        return LoopBody<Body, std::remove_cvref_t<P>...>{};
    }
}

template <class Body, std::size_t N>
constexpr auto judge_body() {
    if constexpr (std::is_class_v<Body>) {
        return judge_parameters<Body, N>(loop_parameters<Body>(std::make_index_sequence<N>{}));
    } else {
        return Refused<mistake::LoopBody<N>>{};
    }
}

/// The `LoopBody` of `Body` over `N` axes, or the mistake.
template <class Body, std::size_t N>
using BodyOf = decltype(judge_body<Body, N>());

/// What stands for a range of so many axes: a `Range`, or for one axis an integer. Otherwise 0.
template <class Given>
inline constexpr std::size_t range_rank = std::integral<Given> ? 1 : 0;
template <std::size_t N>
inline constexpr std::size_t range_rank<Range<N>> = N;

template <class Given>
concept LoopRange = (range_rank<Given> != 0);

template <std::size_t N>
Indices<N> begins_of(const Range<N>& range) {
    Indices<N> begins{};
    for (std::size_t axis = 0; axis < N; ++axis) {
        begins[axis] = range.begin(axis);
    }
    return begins;
}

template <std::size_t N>
Space space_for(const Range<N>& range, const Space& space) {
    return with_guards(space, range.is_guarded());
}

}  // namespace weft::detail
