// Carries the extents and strides of a launch's `View`s in the value of its function object, so
// that the runtime and the IR know only spans.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <weft/detail/signature.hpp>

namespace weft::detail {

template <class Callable, class Signature, class Numbers>
struct WithViews;

template <class Callable, class Self, class... Slots, std::size_t... I>
struct WithViews<Callable, Signature<Self, Slots...>, std::index_sequence<I...>> {
    template <class... Converted>
    explicit WithViews(const Callable& kernel, const Converted&... converted) : callable(kernel) {
        (keep<Slots, I>(converted), ...);
    }

    template <class... Bound>
        requires(sizeof...(Bound) == sizeof...(Slots))
    [[gnu::always_inline]] void operator()(Bound&... bound) const {
        detail::call(callable, restore<Slots, I>(bound)...);
    }

    template <class Position, class... Bound>
        requires(sizeof...(Bound) == sizeof...(Slots))
    [[gnu::always_inline]] void operator()(const Position& self, Bound&... bound) const {
        detail::call(callable, self, restore<Slots, I>(bound)...);
    }

    template <std::size_t Number>
    static constexpr std::size_t first_word = ((I < Number ? Slots::view_words : 0) + ...);

    /// On the host: stores the words of argument `Number`, if it is a `View`.
    template <class Slot, std::size_t Number, class Converted>
    void keep(const Converted& converted) {
        if constexpr (Slot::view_words != 0) {
            for (std::size_t i = 0; i < Slot::view_words; ++i) {
                words[first_word<Number> + i] = converted.words[i];
            }
        }
    }

    /// In the kernel: rebuilds a `View` from its span and its words. Other arguments pass through.
    template <class Slot, std::size_t Number, class Bound>
    [[gnu::always_inline]] decltype(auto) restore(Bound& bound) const {
        if constexpr (Slot::view_words != 0) {
            return Slot::view(bound, words.data() + first_word<Number>);
        } else {
            return bound;
        }
    }

    std::array<std::ptrdiff_t, first_word<sizeof...(Slots)>> words{};
    Held<Callable> callable;
};

/// The function object that a launch passes: the kernel itself, unless it takes a `View`.
template <class Callable, class Self, class... Slots>
using Passed = std::conditional_t<
    ((Slots::view_words == 0) && ...), Callable,
    WithViews<Callable, Signature<Self, Slots...>, std::index_sequence_for<Slots...>>>;

}  // namespace weft::detail
