// What each filter computes from the window around a pixel. A thread works out a run of several
// results at once: neighbours in a row fill the cpu's vectors, and neighbours in a column share a
// GPU's loads. Long sums are compensated as in Kahan, "Further Remarks on Reducing Truncation
// Errors" (1965).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>

#include <weft/hints.hpp>

#include "image/pixels.hpp"

namespace weft::image {

/// A window's extents, and how many of its rows and columns come before its own pixel.
struct FilterFootprint {
    int area() const { return height * width; }
    int halo(int channels) const { return (width - 1) * channels; }

    int height;
    int width;
    int top;
    int left;
};

/// What a filter's kernels are compiled for.
struct FilterConfig {
    PixelFormat in;
    PixelFormat out;
    Border border;
    std::uint16_t channels;
};

/// The results of one thread.
template <int Count>
using Run = std::array<Word, Count>;

/// A GPU's runs are short and unrolled whole. Longer ones are the cpu device's, which vectorises
/// them.
constexpr bool is_unrolled(int run) { return run <= 16; }

template <int Count, bool Unrolled = is_unrolled(Count)>
void repeat(const auto& body) {
    if constexpr (Unrolled) {
        WEFT_UNROLL
        for (int i = 0; i < Count; ++i) {
            body(i);
        }
    } else {
        // This unrolls the loop once it is vectorised, which keeps a run in registers.
#if !defined(__clang__) && !defined(WEFT_DEVICE_PASS) && !defined(__SANITIZE_ADDRESS__)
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
    /// It is one loop, so that a device which limits loop iterations counts just one for each
    /// place.
    void for_each(const auto& visit) const {
        std::ptrdiff_t offset = 0;
        int x = 0;
        WEFT_UNROLL
        for (int number = 0; number < footprint.area(); ++number) {
            visit(number, [&](int i) { return corner[offset + i * step]; });
            x = x + 1 < footprint.width ? x + 1 : 0;
            offset += x == 0 ? pitch - (footprint.width - 1) * channels : channels;
        }
    }

    const Word* corner;
    std::ptrdiff_t pitch;
    /// From one window to the next.
    std::ptrdiff_t step;
    std::ptrdiff_t channels;
    FilterFootprint footprint;
    WordKind kind;
    std::span<const float> weights;
};

/// Takes one more word into each of `totals`, which start at 0: values are weighted and summed, and
/// of ranks the highest is kept.
template <int Count>
void accumulate(Run<Count>& totals, WordKind kind, const float* weights, int number,
                const auto& words) {
    if (kind == WordKind::value) {
        const float weight = weights[number];
        repeat<Count>(
            [&](int i) { totals[i] = word_of(value_of(totals[i]) + weight * value_of(words(i))); });
    } else {
        repeat<Count>([&](int i) { totals[i] = std::max(words(i), totals[i]); });
    }
}

/// A longer sum of `f32` could drift by a level of `u16`, so it is compensated.
inline constexpr int max_plain_sum = 128;

/// A long sum is taken in blocks of this many terms, each of which ends in a `carry`.
inline constexpr int sum_block = 32;

/// Moves `recent` into `total`, but for what rounding would lose, as in Kahan's summation.
inline void carry(float& total, float& recent) {
    const float sum = total + recent;
    recent = std::abs(sum) <= std::numeric_limits<float>::max() ? recent - (sum - total) : 0;
    total = sum;
}

/// The weighted sums of a run, which don't drift however many terms they get.
template <int Count>
class LongSums {
public:
    void add(const float* weights, int number, const auto& words) {
        accumulate<Count>(recent_, WordKind::value, weights, number, words);
        if (number % sum_block == sum_block - 1) {
            repeat<Count>([&](int i) {
                float recent = value_of(recent_[i]);
                carry(totals_[i], recent);
                recent_[i] = word_of(recent);
            });
        }
    }

    Run<Count> results() const {
        Run<Count> sums;
        repeat<Count>([&](int i) { sums[i] = word_of(totals_[i] + value_of(recent_[i])); });
        return sums;
    }

private:
    Run<Count> recent_{};
    std::array<float, Count> totals_{};
};

// Each of the following gives a run's results. `run_in_tile` is as long as a GPU's registers allow.

/// A weighted sum, or a maximum.
struct Accumulation {
    static constexpr int run_in_tile = 8;

    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        Run<Count> totals{};
        windows.for_each([&](int number, const auto& words) {
            accumulate<Count>(totals, windows.kind, windows.weights.data(), number, words);
        });
        return totals;
    }
};

/// A weighted sum over a large window.
struct LongAccumulation {
    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        LongSums<Count> sums;
        windows.for_each([&](int number, const auto& words) {
            sums.add(windows.weights.data(), number, words);
        });
        return sums.results();
    }
};

/// Sobel's derivative. The differences come first, so that an offset in the pixels costs no digits.
template <int Axis>
struct Derivative {
    static constexpr int run_in_tile = 8;

    template <int Count>
    static float at(const Windows<Count>& windows, int i) {
        const auto pixel = [&](int along, int beside) {
            return value_of(Axis == 0 ? windows.at(i, along, beside)
                                      : windows.at(i, beside, along));
        };
        // The middle weight of 0 still passes on a NaN.
        const auto rise = [&](int line) {
            return pixel(2, line) - pixel(0, line) + 0 * pixel(1, line);
        };
        return rise(0) + 2 * rise(1) + rise(2);
    }

    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        Run<Count> slopes;
        repeat<Count>([&](int i) { slopes[i] = word_of(at(windows, i)); });
        return slopes;
    }
};

/// The length of Sobel's gradient.
struct Gradient {
    static constexpr int run_in_tile = 8;

    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        Run<Count> lengths;
        repeat<Count>([&](int i) {
            const float down = Derivative<0>::at(windows, i);
            const float across = Derivative<1>::at(windows, i);
            // A power of two keeps the squares from overflowing or vanishing.
            const float larger = std::max(std::abs(down), std::abs(across));
            float scale = larger > 0x1p50F ? 0x1p-90F : 1;
            scale = larger < 0x1p-50F ? 0x1p90F : scale;
            const float y = down * scale;
            const float x = across * scale;
            lengths[i] = word_of(std::sqrt(y * y + x * x) / scale);
        });
        return lengths;
    }
};

}  // namespace weft::image
