// The merge sort's kernels for independent threads. Each merge is divided evenly by its output,
// along the merge path, so the last merges are as parallel as the first. See Green, McColl and
// Bader, "GPU Merge Path: A GPU Merging Algorithm" (2012). No access leaves its run, whatever the
// comparator answers.
//
// `in_mark` and `out_mark` are the error marks of the copies that a merge reads and writes; see
// merge_checks.hpp.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/detail/algorithms/items.hpp>
#include <weft/detail/algorithms/merge_checks.hpp>

namespace weft::detail {

template <class T, class Less>
void insertion_sort(T* values, unsigned count, Less& less) {
    for (unsigned next = 1; next < count; ++next) {
        const T value = values[next];
        unsigned place = next;
        for (; place != 0 && less(value, std::as_const(values[place - 1])); --place) {
            values[place] = values[place - 1];
        }
        values[place] = value;
    }
}

/// Two sorted runs, [start, middle) and [middle, end).
template <class Index>
struct RunPair {
    Index start;
    Index middle;
    Index end;

    /// The pair that holds `index`, among `count` elements in runs of `width`.
    static RunPair around(Index index, Index width, Index count) {
        const Index start = index - index % (2 * width);
        return {start, lesser(start + width, count), lesser(start + 2 * width, count)};
    }

    /// Searches the merge path's diagonal: returns the next element of the first run once the merge
    /// has written all before `index`. While it can, a step of the search divides its range in
    /// `Ways`, by gaps that are multiples of `Granule`.
    template <unsigned Ways = 1, unsigned Granule = 1, class T, class Less>
    Index merge_path(const T* in, Index index, Less& less) const {
        Index low = index - lesser(index - start, end - middle);
        Index high = lesser(index, middle);
        const auto is_past = [&](Index probe) {
            return static_cast<bool>(less(in[middle + (index - probe) - 1], in[probe]));
        };
        while (Ways > 1 && high - low >= Ways) {
            Index gap = (high - low) / Ways;
            gap -= gap < Granule ? 0 : gap % Granule;
            Index before = 0;
            WEFT_UNROLL
            for (unsigned way = 1; way < Ways; ++way) {
                before += is_past(low + way * gap) ? 0 : 1;
            }
            high = before + 1 == Ways ? high : low + (before + 1) * gap;
            low += before * gap;
        }
        while (low < high) {
            const Index probe = low + (high - low) / 2;
            if (is_past(probe)) {
                high = probe;
            } else {
                low = probe + 1;
            }
        }
        return low;
    }

    /// Writes the merge from `index` up to `stop`. `first` is the next element of the first run,
    /// and so is the result, after the merge.
    template <class T, class Out, class Less>
    Index merge_from(Index first, const T* in, Out out, Index index, Index stop, Less& less) const {
        Index second = middle + (index - first);
        if constexpr (std::is_arithmetic_v<T>) {
            // With the heads of both runs in registers, a step loads one number instead of three.
            T a = in[lesser(first, end - 1)];
            T b = in[lesser(second, end - 1)];
            for (; index < stop; ++index) {
                const bool from_second =
                    first == middle || (second != end && less(std::as_const(b), std::as_const(a)));
                out[index] = from_second ? b : a;
                const T next = in[lesser(from_second ? ++second : ++first, end - 1)];
                a = from_second ? a : next;
                b = from_second ? next : b;
            }
        }
        for (; index < stop; ++index) {
            const bool from_second =
                first == middle || (second != end && less(in[second], in[first]));
            out[index] = in[from_second ? second : first];
            first += from_second ? 0 : 1;
            second += from_second ? 1 : 0;
        }
        return first;
    }

    /// Writes up to `count` elements of the merge, from `index` on. It returns whether it ended
    /// where the next thread starts.
    template <class T, class Out, class Less>
    bool merge(const T* in, Out out, Index index, Index count, Less& less) const {
        const Index stop = lesser(index + count, end);
        return merge_from(merge_path(in, index, less), in, out, index, stop, less) ==
               merge_path(in, stop, less);
    }

    /// The same for a CPU, where each step waits for the previous one's loads and a branch can't be
    /// predicted. To overlap two such chains, it merges inwards from both ends at once, for as long
    /// as neither run can be exhausted.
    template <class T, class Less>
    bool merge_from_both_ends(const T* in, T* out, Index index, Index count, Less& less) const {
        Index stop = lesser(index + count, end);
        Index first = merge_path(in, index, less);
        Index second = middle + (index - first);
        Index first_end = merge_path(in, stop, less);
        Index second_end = middle + (stop - first_end);
        const Index room = lesser(lesser(middle - first, end - second),
                                  lesser(first_end - start, second_end - middle));
        for (Index steps = lesser((stop - index) / 2, room); steps != 0; --steps) {
            const bool front(less(in[second], in[first]));
            out[index++] = in[choose(front, second, first)];
            first += Index{!front};
            second += Index{front};
            const bool back(less(in[second_end - 1], in[first_end - 1]));
            out[--stop] = in[choose(back, first_end, second_end) - 1];
            first_end -= Index{back};
            second_end -= Index{!back};
        }
        return merge_from(first, in, out, index, stop, less) == first_end;
    }

    /// Selects with a mask, since compilers would turn `?:` into a branch.
    static Index choose(bool condition, Index yes, Index no) {
        return no ^ ((yes ^ no) & (Index{0} - Index{condition}));
    }
};

template <class T, class Less>
void sort_runs(const Thread& thread, std::span<T> values, std::size_t width, Less less) {
    const std::size_t start = thread.index() * width;
    insertion_sort(&values[start], static_cast<unsigned>(lesser(width, values.size() - start)),
                   less);
}

template <class T, class Less>
void merge_runs(const Thread& thread, std::span<const T> in, std::span<T> out,
                std::span<ErrorMark> in_mark, std::span<const ErrorMark> out_mark,
                std::size_t width, std::size_t grain, Less less) {
    if (out_mark[0] != 0) {
        return;
    }
    const std::size_t index = thread.index() * grain;
    const auto runs = RunPair<std::size_t>::around(index, width, in.size());
    bool meets_next = false;
    // Elements that fit tiles come here only on the cpu device.
    if constexpr (fit_tiles<T>) {
        meets_next = runs.merge_from_both_ends(in.data(), out.data(), index, grain, less);
    } else {
        meets_next = runs.merge(in.data(), out.data(), index, grain, less);
    }
    if (!meets_next) {
        mark_error(in_mark);
    }
}

}  // namespace weft::detail
