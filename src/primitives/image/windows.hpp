// What each filter makes of the window around a pixel. A thread works out several results at once:
// neighbours in a row fill the cpu's vectors, and neighbours in a column share a GPU's loads.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>

#include "primitives/image/pixels.hpp"

namespace weft::detail::imaging {

/// A window's extents, and how many of its rows and columns come before its own pixel.
struct Reach {
    int area() const { return height * width; }
    int halo(int channels) const { return (width - 1) * channels; }

    int height;
    int width;
    int top;
    int left;
};

/// What a filter's kernels are compiled for.
struct Coding {
    Format in;
    Format out;
    Border border;
    std::uint16_t channels;
};

/// The results of one thread.
template <int Count>
using Run = std::array<Word, Count>;

/// Longer runs are the cpu device's.
constexpr bool is_unrolled(int run) { return run <= 16; }

template <int Count, bool Unrolled = is_unrolled(Count)>
void repeat(const auto& body) {
    if constexpr (Unrolled) {
        WEFT_DETAIL_UNROLL
        for (int i = 0; i < Count; ++i) {
            body(i);
        }
    } else {
        // This unrolls the loop once it is vectorised, which keeps a run in registers.
#if !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#pragma GCC unroll 8
#endif
        for (int i = 0; i < Count; ++i) {
            body(i);
        }
    }
}

/// The windows of a run, in words whose border is already filled in.
template <int Count>
struct Windows {
    /// The word in row `y` and column `x` of window `i`.
    Word at(int i, int y, int x) const { return corner[y * pitch + x * channels + i * step]; }

    /// Calls `visit(number, words)` for each place in a window, where `words(i)` is window `i`'s.
    /// It is one loop, so that lavapipe counts no more iterations than places.
    void for_each(const auto& visit) const {
        std::ptrdiff_t offset = 0;
        int x = 0;
        WEFT_DETAIL_UNROLL
        for (int number = 0; number < reach.area(); ++number) {
            visit(number, [&](int i) { return corner[offset + i * step]; });
            x = x + 1 < reach.width ? x + 1 : 0;
            offset += x == 0 ? pitch - (reach.width - 1) * channels : channels;
        }
    }

    const Word* corner;
    std::ptrdiff_t pitch;
    /// From one window to the next.
    std::ptrdiff_t step;
    std::ptrdiff_t channels;
    Reach reach;
    Meaning meaning;
    std::span<const float> weights;
};

/// Takes one more word into each of `totals`, which start at 0: values are weighted and summed, and
/// of ranks the highest is kept.
template <int Count>
void accumulate(Run<Count>& totals, Meaning meaning, const float* weights, int number,
                const auto& words) {
    if (meaning == Meaning::value) {
        const float weight = weights[number];
        repeat<Count>(
            [&](int i) { totals[i] = word_of(value_of(totals[i]) + weight * value_of(words(i))); });
    } else {
        repeat<Count>([&](int i) { totals[i] = std::max(words(i), totals[i]); });
    }
}

// Each of the following gives a run's results. `run_in_tile` is as long as a GPU's registers allow.

/// A weighted sum, or a maximum.
struct Accumulation {
    static constexpr int run_in_tile = 8;

    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        Run<Count> totals{};
        windows.for_each([&](int number, const auto& words) {
            accumulate<Count>(totals, windows.meaning, windows.weights.data(), number, words);
        });
        return totals;
    }
};

/// The length of Sobel's gradient.
struct Gradient {
    static constexpr int run_in_tile = 8;

    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        Run<Count> lengths;
        repeat<Count>([&](int i) {
            const auto at = [&](int y, int x) { return value_of(windows.at(i, y, x)); };
            // As in each derivative alone, the middle weight of 0 still passes on a NaN.
            const auto rise = [&](int x) { return at(2, x) - at(0, x) + 0 * at(1, x); };
            const auto slope = [&](int y) { return at(y, 2) - at(y, 0) + 0 * at(y, 1); };
            const float down = rise(0) + 2 * rise(1) + rise(2);
            const float across = slope(0) + 2 * slope(1) + slope(2);
            lengths[i] = word_of(std::sqrt(down * down + across * across));
        });
        return lengths;
    }
};

}  // namespace weft::detail::imaging
