// How one thread of the cpu device sorts a run of keys: a row, or a bucket of a long row.
//
// A GPU passes over all its keys once for each byte, but here memory is slow and caches are large.
// So a run is ordered only by its highest bits that differ, and then so is each stretch of it that
// still ties on them. Once a run fits the cache, two passes order it by enough bits that few keys
// still tie, however wide they are.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <utility>

#include "algorithms/sort/radix_batches.hpp"

namespace weft::detail::radix::on_host {

/// Up to here, comparing all pairs costs less than counting digits.
inline constexpr std::size_t max_ranked = 24;
/// This many bytes of keys and values, and their spare copy, fit in a second-level cache.
inline constexpr std::size_t max_cached_bytes = std::size_t{256} << 10;
/// The first-level cache holds a line for each digit that is being filled from memory.
inline constexpr unsigned uncached_digit_bits = 8;
inline constexpr unsigned max_digit_bits = 11;

/// Some neighbouring bits of an encoded key's distance from `least`.
template <class Key>
struct Digit {
    Key least;
    unsigned shift;
    unsigned bits;

    unsigned values() const { return 1U << bits; }
    unsigned of(Key encoded) const {
        return static_cast<Key>(encoded - least) >> shift & (values() - 1);
    }

    void operator()(const Batch<Key>& encoded, std::size_t count, Batch<unsigned>& found) const {
        for (std::size_t i = 0; i < count; ++i) {
            found[i] = of(encoded[i]);
        }
    }
};

/// Every step is stable, moves keys to the spare copy, and brings them back. That costs little in
/// the cache, and spares a second copy of the code for the other direction.
template <class Key>
class RunSorter {
public:
    RunSorter(const Records<Key>& records, KeyOrder order) : records_(records), encode_(order) {}

    void sort(Run run) const {
        // A stack of the runs whose ties are being sorted. Each has used up a byte of the key.
        std::array<CoarseRun, sizeof(Key)> open;
        unsigned depth = 0;
        do {
            std::size_t sorted_end = run.end;
            if (run.size() <= max_ranked) {
                sort_by_rank(run);
            } else if (first_descent(run) != run.end) {
                const Digit<Key> top = top_bits(run);
                sort_by(run, top);
                if (top.shift != 0) {
                    open[depth++] = {run.end, top};
                    sorted_end = run.begin;
                }
            }
            for (; depth != 0; sorted_end = open[--depth].end) {
                run = first_unsorted_ties({sorted_end, open[depth - 1].end}, open[depth - 1].top);
                if (run.size() != 0) {
                    break;
                }
            }
        } while (depth != 0);
    }

private:
    /// A run that is in order by its `top` bits.
    struct CoarseRun {
        std::size_t end;
        Digit<Key> top;
    };

    /// Each key finds its place by counting those that go before it, with no branch to mispredict.
    void sort_by_rank(Run run) const {
        const auto count = static_cast<unsigned>(run.size());
        std::array<Key, max_ranked> encoded;
        for (unsigned i = 0; i < count; ++i) {
            encoded[i] = encode_(records_.keys[run.begin + i]);
        }
        std::array<unsigned, max_ranked> ranks;
        for (unsigned i = 0; i < count; ++i) {
            unsigned before = 0;
            for (unsigned k = 0; k < i; ++k) {
                before += encoded[k] <= encoded[i] ? 1 : 0;
            }
            for (unsigned k = i + 1; k < count; ++k) {
                before += encoded[k] < encoded[i] ? 1 : 0;
            }
            ranks[i] = before;
        }
        records_.for_columns([&](auto from, auto to) {
            for (unsigned i = 0; i < count; ++i) {
                to[run.begin + ranks[i]] = from[run.begin + i];
            }
        });
        records_.bring_back(run);
    }

    /// The first key that belongs before its predecessor, or else the run's end.
    std::size_t first_descent(Run run) const {
        std::size_t next = run.begin;
        encode_.unswitch([&](auto encode) {
            for (Key last = 0; next != run.end && encode(records_.keys[next]) >= last; ++next) {
                last = encode(records_.keys[next]);
            }
        });
        return next;
    }

    /// The first stretch of keys that have the same `top` bits and are out of order; empty if there
    /// is none.
    Run first_unsorted_ties(Run run, Digit<Key> top) const {
        const std::size_t descent = first_descent(run);
        Run ties{descent, descent};
        if (descent == run.end) {
            return ties;
        }
        const auto bits_at = [&](std::size_t i) { return top.of(encode_(records_.keys[i])); };
        const std::size_t shared = bits_at(descent);
        while (ties.begin != run.begin && bits_at(ties.begin - 1) == shared) {
            --ties.begin;
        }
        // The step grows with the stretch, so that a long one is not read whole.
        for (std::size_t step = 1; ties.end != run.end;) {
            if (step <= run.end - ties.end && bits_at(ties.end + step - 1) == shared) {
                ties.end += step;
                step = ties.size() / 8 + 1;
            } else if (std::exchange(step, 1) == 1) {
                break;
            }
        }
        return ties;
    }

    /// The bits by which to sort the run next.
    Digit<Key> top_bits(Run run) const {
        auto least = static_cast<Key>(~Key{0});
        Key greatest = 0;
        encode_.unswitch([&](auto encode) {
            for (std::size_t i = run.begin; i < run.end; ++i) {
                least = std::min(least, encode(records_.keys[i]));
                greatest = std::max(greatest, encode(records_.keys[i]));
            }
        });
        const unsigned width = std::bit_width(static_cast<Key>(greatest - least));
        // With 64 times as many values as keys, few keys share one.
        const unsigned wanted =
            run.size() * (sizeof(Key) + records_.value_bytes()) <= max_cached_bytes
                ? lesser(2 * max_digit_bits, std::bit_width(run.size()) + 6)
                : uncached_digit_bits;
        const unsigned bits = lesser(width, wanted);
        return {least, width - bits, bits};
    }

    /// Takes one pass if that needs about as many counts as keys, or fewer. Otherwise it takes two,
    /// the lower bits first.
    void sort_by(Run run, Digit<Key> top) const {
        const bool is_narrow = top.bits <= lesser(max_digit_bits, std::bit_width(run.size()));
        Digit<Key> digit{top.least, top.shift, is_narrow ? top.bits : top.bits / 2};
        for (unsigned left = top.bits; left != 0; digit.bits = left) {
            std::array<std::size_t, 1 << max_digit_bits> places;
            for (std::size_t value = 0; value < digit.values(); ++value) {
                places[value] = 0;
            }
            count_by(records_.keys.data(), run, encode_, digit, places.data());
            for (std::size_t value = 0, place = run.begin; value < digit.values(); ++value) {
                place += std::exchange(places[value], place);
            }
            records_.scatter_by(run, encode_, digit, places.data());
            records_.bring_back(run);
            digit.shift += digit.bits;
            left -= digit.bits;
        }
    }

    Records<Key> records_;
    Encoder<Key> encode_;
};

}  // namespace weft::detail::radix::on_host
