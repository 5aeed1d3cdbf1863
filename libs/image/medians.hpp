// Median filters, on ranks. None branches on the data or indexes an array by it, so they vectorise
// and stay in registers.
//
// The 3 x 3 median follows Paeth, "Median Finding on a 3 x 3 Grid" (Graphics Gems, 1990). Those of
// 5 x 5 and 7 x 7 prune the odd-even merge sort of Batcher, "Sorting Networks and Their
// Applications" (1968). Any other window takes a radix selection, one bit at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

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

/// The comparators of Batcher's odd-even merge sort that the middle one of `count` values depends
/// on.
struct MedianNetwork {
    struct Comparator {
        std::uint8_t low;
        std::uint8_t high;
    };

    static constexpr int max_values = 64;

    constexpr explicit MedianNetwork(int count) {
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
        keep_those_for(count / 2);
    }

    constexpr void keep_those_for(int result) {
        std::array<bool, max_values> matters{};
        matters[result] = true;
        for (int i = size - 1; i >= 0; --i) {
            const auto [low, high] = comparators[i];
            if (matters[low] || matters[high]) {
                matters[low] = matters[high] = true;
            } else {
                std::shift_left(&comparators[i], &comparators[size--], 1);
            }
        }
    }

    std::array<Comparator, 9 * max_values> comparators{};
    int size = 0;
};

template <int Count>
void order(Run<Count>& low, Run<Count>& high) {
    repeat<Count>([&](int i) {
        // g++ would merge `std::min` and `std::max` into one branch, and not vectorise that.
        const Word a = low[i];
        const Word b = high[i];
        low[i] = a < b ? a : b;
        high[i] = a > b ? a : b;
    });
}

/// For a square window.
template <int Side>
struct MedianByNetwork {
    static constexpr int run_in_tile = 1;
    static constexpr int area = Side * Side;
    static constexpr MedianNetwork network{area};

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
