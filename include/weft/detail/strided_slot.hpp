#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include <weft/detail/binding.hpp>
#include <weft/view.hpp>

namespace weft::detail {

/// Binds a `View` as a span. Its offset, extents and strides are passed as extra words in the
/// kernel's function object; see with_views.hpp.
template <class T, std::size_t Rank>
struct StridedSlot : Slot<Binding::span, T> {
    static constexpr std::size_t view_words = 1 + 2 * Rank;

    struct BoundView : BufferRange {
        std::array<std::ptrdiff_t, view_words> words;
    };

    static Argument describe(const BoundView& view) {
        return {.buffer = view, .axes = std::span(view.words).subspan(1)};
    }

    [[gnu::always_inline]] static View<T, Rank> view(std::span<T> span,
                                                     const std::ptrdiff_t* words) {
        return ViewAccess::vetted(view(span, words, std::make_index_sequence<Rank>{}));
    }

private:
    template <std::size_t... Axis>
    [[gnu::always_inline]] static View<T, Rank> view(std::span<T> span, const std::ptrdiff_t* words,
                                                     std::index_sequence<Axis...> /*axes*/) {
        return {span.data() + words[0],
                {static_cast<std::size_t>(words[1 + Axis])...},
                {words[1 + Rank + Axis]...}};
    }
};

}  // namespace weft::detail
