// A GPU's median for windows that are too large for a sorting network. A tile sorts a square patch
// of one channel, once for all the windows that lie within it. A set of the patch's pixels is then
// a mask with a bit for each rank. A window is the intersection of a mask of columns and a mask of
// rows, and its median has the rank of the middle bit that is set.
//
// Sorting first follows Suomela, "Median Filtering is Equivalent to Sorting" (2014).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <weft/atomic.hpp>
#include <weft/hints.hpp>
#include <weft/tile_thread.hpp>

#include "image/geometry.hpp"
#include "image/medians.hpp"
#include "image/windows.hpp"

namespace weft::image {

class RankedPatch {
public:
    static constexpr unsigned side = 32;
    static constexpr unsigned pixels = side * side;
    static constexpr unsigned threads = pixels / 4;
    /// A larger window would leave too few results in a patch to repay its sort.
    static constexpr int max_window_side = 25;

    /// Each thread gives four pixels: in column `local_index() % side`, and in every eighth row
    /// from `local_index() / side` on.
    RankedPatch(const TileThread& thread, const Run<4>& own, FilterFootprint window)
        : thread_(&thread),
          self_(static_cast<unsigned>(thread.local_index())),
          sorted_(thread.memory<Word, pixels>()),
          masks_(thread.memory<Mask, 2 * side>()) {
        sort(own);
        mark_lines(own);
        join_lines(window);
    }

    /// The word that `below` others come before, in the window whose corner is at `y` and `x`.
    Word select(unsigned y, unsigned x, unsigned below) const {
        const auto members = [&](unsigned word) {
            return masks_[x].words[word] & masks_[side + y].words[word];
        };
        unsigned word = 0;
        unsigned passed = 0;
        unsigned total = 0;
        repeat<mask_words - 1, true>([&](int i) {
            total += std::popcount(members(i));
            word = total <= below ? i + 1 : word;
            passed = total <= below ? total : passed;
        });
        const std::uint32_t bits = members(word);
        unsigned bit = 0;
        repeat<5>([&](int step) {
            const unsigned guess = bit + (16U >> step);
            bit = passed + std::popcount(bits & ((1U << guess) - 1)) <= below ? guess : bit;
        });
        return sorted_[word * 32 + bit];
    }

private:
    static constexpr unsigned mask_words = pixels / 32;

    /// The padding puts the masks of neighbouring lines in different banks of tile memory.
    struct alignas(16) Mask {
        std::array<std::uint32_t, mask_words + 4> words;
    };

    /// A bitonic sort, which takes two of its steps between barriers. Inverting all the bits of
    /// some words sorts those in descending order.
    void sort(Run<4> words) const {
        const auto inversion = [](unsigned place, unsigned size) {
            return (place & size) != 0 ? ~Word{0} : 0;
        };
        const auto merge_four = [&](bool both_steps) {
            if (both_steps) {
                order(words[0], words[2]);
                order(words[1], words[3]);
            }
            order(words[0], words[1]);
            order(words[2], words[3]);
        };
        repeat<4>([&](int i) { words[i] ^= inversion(4 * self_, 4); });
        merge_four(true);
        order(words[1], words[2]);
        repeat<4>([&](int i) { sorted_[4 * self_ + i] = words[i] ^ inversion(4 * self_, 4); });
        WEFT_UNROLL
        for (unsigned size = 8; size <= pixels; size *= 2) {
            WEFT_UNROLL
            for (unsigned stride = size / 2; stride != 0; stride /= 4) {
                const unsigned gap = std::max(stride / 2, 1U);
                const unsigned first = self_ / gap * 4 * gap + self_ % gap;
                const Word flip = inversion(first, size);
                thread_->sync();
                repeat<4>([&](int i) { words[i] = sorted_[first + i * gap] ^ flip; });
                merge_four(stride > 1);
                repeat<4>([&](int i) { sorted_[first + i * gap] = words[i] ^ flip; });
            }
        }
    }

    /// Gives each column, and then each row, the mask of its pixels. Equal pixels share out their
    /// ranks in any order, which changes no result.
    void mark_lines(const Run<4>& own) const {
        const std::span ties = thread_->memory<unsigned, pixels>();
        repeat<4>([&](int i) { ties[self_ + i * threads] = 0; });
        repeat<2 * side * mask_words / threads>([&](int i) {
            masks_[(self_ + i * threads) / mask_words].words[self_ % mask_words] = 0;
        });
        thread_->sync();
        repeat<4>([&](int i) {
            unsigned rank = 0;
            WEFT_UNROLL
            for (unsigned step = pixels / 2; step != 0; step /= 2) {
                rank += sorted_[rank + step - 1] < own[i] ? step : 0;
            }
            rank += atomic_add(ties[rank], 1);
            for (const unsigned line : {self_ % side, side + (self_ + i * threads) / side}) {
                atomic_add(masks_[line].words[rank / 32 % mask_words], 1U << rank % 32);
            }
        });
        thread_->sync();
    }

    /// Replaces the mask of each line by that of all the lines of a window that starts there.
    void join_lines(FilterFootprint window) const {
        if (self_ < 2 * mask_words) {
            const unsigned axis = self_ / mask_words;
            const unsigned length = axis == 0 ? window.width : window.height;
            const auto line = [&](unsigned i) -> std::uint32_t& {
                return masks_[axis * side + i].words[self_ % mask_words];
            };
            std::uint32_t joined = 0;
            for (unsigned last = 0; last < side; ++last) {
                joined ^= line(last);
                if (last + 1 >= length) {
                    joined ^= std::exchange(line(last + 1 - length), joined);
                }
            }
        }
        thread_->sync();
    }

    const TileThread* thread_;
    unsigned self_;
    std::span<Word, pixels> sorted_;
    std::span<Mask, 2 * side> masks_;
};

/// How many windows of `length` fit along a patch.
constexpr int windows_in_patch(int length) { return int{RankedPatch::side} + 1 - length; }

/// Along x, the tiles take the channels in turn, so that those which share cache lines run
/// together.
WEFT_GPU_KERNEL inline void median_patch(const TileThread& thread, std::span<const std::byte> in,
                                         std::span<std::byte> out, ImageGeometry image,
                                         FilterFootprint window, FilterConfig config) {
    constexpr int side = RankedPatch::side;
    const int across = windows_in_patch(window.width);
    const int down = windows_in_patch(window.height);
    const auto self = static_cast<int>(thread.local_index());
    const int left = static_cast<int>(thread.tile_x() / config.channels) * across;
    const int top = static_cast<int>(thread.tile_y()) * down;
    const auto at = [&](int y, int x) {
        return static_cast<std::size_t>(y) * image.pitch() + x * config.channels +
               thread.tile_x() % config.channels;
    };

    Run<4> own;
    with_codec(config.in, [&]<class Codec>(Codec codec) {
        const Border border = config.border;
        repeat<4>([&](int i) {
            const int y = top - window.top + (self + i * int{RankedPatch::threads}) / side;
            const int x = left - window.left + self % side;
            const auto bits = elements_of<Codec>(
                in)[at(border.source(y, image.height), border.source(x, image.width))];
            const bool is_blank =
                border.is_blank(y, image.height) || border.is_blank(x, image.width);
            own[i] = codec.decode(is_blank ? 0 : bits);
        });
    });
    const RankedPatch patch(thread, own, window);
    for (int result = self; result < across * down; result += RankedPatch::threads) {
        const int y = result / across;
        const int x = result % across;
        if (top + y < image.height && left + x < image.width) {
            const Word median = patch.select(y, x, window.area() / 2);
            with_codec(config.out, [&]<class Codec>(Codec codec) {
                elements_of<Codec>(out)[at(top + y, left + x)] = codec.encode(median);
            });
        }
    }
}

}  // namespace weft::image
