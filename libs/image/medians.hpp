// Median filters, on ranks. None branches on the data or indexes an array by it, so they vectorise
// and stay in registers.
//
// The 3 x 3 median follows Paeth, "Median Finding on a 3 x 3 Grid" (Graphics Gems, 1990). Other
// small ones take the odd-even merge sort of Batcher, "Sorting Networks and Their Applications"
// (1968). A GPU's larger ones are in median_patches.hpp. Any other window takes a radix selection,
// one bit at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "image/windows.hpp"

namespace weft::image {

inline Word middle_of(Word a, Word b, Word c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

/// Once each of the three rows is sorted, the median is the middle one of three values: the highest
/// of the rows' minima, the median of their medians, and the lowest of their maxima. Windows above
/// each other share the sorting.
struct MedianOfNine {
    static constexpr int run_in_tile = 8;

    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        Run<Count> medians;
        repeat<Count>([&](int i) {
            const auto sorted = [&](int y) {
                const Word a = windows.at(i, y, 0);
                const Word b = windows.at(i, y, 1);
                const Word c = windows.at(i, y, 2);
                return Run<3>{std::min(std::min(a, b), c), middle_of(a, b, c),
                              std::max(std::max(a, b), c)};
            };
            const auto [low0, middle0, high0] = sorted(0);
            const auto [low1, middle1, high1] = sorted(1);
            const auto [low2, middle2, high2] = sorted(2);
            medians[i] = middle_of(std::max(std::max(low0, low1), low2),
                                   middle_of(middle0, middle1, middle2),
                                   std::min(std::min(high0, high1), high2));
        });
        return medians;
    }
};

/// The comparators of Batcher's odd-even merge sort of `count` values.
struct SortingNetwork {
    struct Comparator {
        std::uint8_t low;
        std::uint8_t high;
    };

    static constexpr int max_values = 64;

    constexpr explicit SortingNetwork(int count) {
        for (int sorted = 1; sorted < count; sorted *= 2) {
            for (int gap = sorted; gap > 0; gap /= 2) {
                for (int low = gap % sorted; low + gap < count; ++low) {
                    const bool leads = (low - gap % sorted) / gap % 2 == 0;
                    if (leads && low / (2 * sorted) == (low + gap) / (2 * sorted)) {
                        comparators[size++] = {static_cast<std::uint8_t>(low),
                                               static_cast<std::uint8_t>(low + gap)};
                    }
                }
            }
        }
    }

    /// Only those that one of the results depends on.
    constexpr SortingNetwork pruned_to(int result) const {
        SortingNetwork pruned = *this;
        std::array<bool, max_values> matters{};
        matters[result] = true;
        for (int i = size - 1; i >= 0; --i) {
            const auto [low, high] = comparators[i];
            if (matters[low] || matters[high]) {
                matters[low] = matters[high] = true;
            } else {
                std::shift_left(&pruned.comparators[i], &pruned.comparators[pruned.size--], 1);
            }
        }
        return pruned;
    }

    std::array<Comparator, 9 * max_values> comparators{};
    int size = 0;
};

inline void order(Word& low, Word& high) {
    // g++ would merge `std::min` and `std::max` into one branch, and not vectorise that.
    const Word a = low;
    const Word b = high;
    low = a < b ? a : b;
    high = a > b ? a : b;
}

template <int Count>
void order(Run<Count>& low, Run<Count>& high) {
    repeat<Count>([&](int i) { order(low[i], high[i]); });
}

/// For a square window, on the cpu device.
template <int Side>
struct MedianByNetwork {
    static constexpr int area = Side * Side;
    static constexpr SortingNetwork network = SortingNetwork(area).pruned_to(area / 2);

    template <int Count>
    static Run<Count> of(const Windows<Count>& windows) {
        std::array<Run<Count>, area> values;
        repeat<area, is_unrolled(Count)>([&](int n) {
            repeat<Count>([&](int i) { values[n][i] = windows.at(i, n / Side, n % Side); });
        });
        repeat<network.size, is_unrolled(Count)>([&](int n) {
            const auto [low, high] = network.comparators[n];
            order<Count>(values[low], values[high]);
        });
        return values[area / 2];
    }
};

/// For any small window, on a GPU. Two windows above each other share all their rows but one, which
/// are sorted once. Each median is then selected from those and from its own sorted row. See Adams,
/// "Fast Median Filters Using Separable Sorting Networks" (2021).
///
/// The networks have fixed sizes, and are padded with the highest word. The window's size is a
/// constant of the JIT, so the compiler drops the comparators that padding or no result needs.
struct MedianOfPairs {
    static constexpr int run_in_tile = 2;
    static constexpr int max_area = SortingNetwork::max_values;
    static constexpr int max_width = 16;

    static Run<2> of(const Windows<2>& windows) {
        const int width = windows.footprint.width;
        const int area = windows.footprint.area();
        const Run<max_area> shared = sorted<max_area>(
            area - width, [&](int n) { return windows.at(1, n / width, n % width); });
        Run<2> medians;
        repeat<2>([&](int i) {
            const int own_row = i * (windows.footprint.height - 1);
            const Run<max_width> own =
                sorted<max_width>(width, [&](int x) { return windows.at(i, own_row, x); });
            // Of all the ways to take that many from the starts of both lists, the least words end
            // lowest.
            const int wanted = area / 2 + 1;
            medians[i] = shared[wanted - 1];
            repeat<max_width>([&](int last) {
                const int rest = wanted - (last + 1);
                if (rest >= 0) {
                    const Word end = std::max(own[last], rest == 0 ? Word{0} : shared[rest - 1]);
                    medians[i] = std::min(medians[i], end);
                }
            });
        });
        return medians;
    }

private:
    template <int Most>
    static Run<Most> sorted(int count, const auto& word) {
        Run<Most> words;
        repeat<Most, true>(
            [&](int n) { words[n] = n < count ? word(n) : std::numeric_limits<Word>::max(); });
        repeat<network<Most>.size, true>([&](int n) {
            const auto [low, high] = network<Most>.comparators[n];
            order(words[low], words[high]);
        });
        return words;
    }

    template <int Count>
    static constexpr SortingNetwork network{Count};
};

/// One step of the radix selection, which finds a median's bits from the top. It sets bit number
/// `bit` in each of `medians` for which no more than half of the window would then lie below it.
template <int Count>
void refine(Run<Count>& medians, const Windows<Count>& windows, int bit) {
    Run<Count> guesses;
    Run<Count> below{};
    repeat<Count>([&](int i) { guesses[i] = medians[i] | Word{1} << bit; });
    windows.for_each([&](int /*number*/, const auto& words) {
        repeat<Count>([&](int i) { below[i] += words(i) < guesses[i] ? 1 : 0; });
    });
    const auto most = static_cast<Word>(windows.footprint.area() / 2);
    repeat<Count>([&](int i) { medians[i] |= Word{below[i] <= most} << bit; });
}

}  // namespace weft::image
