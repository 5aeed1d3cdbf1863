// A stable sort by a comparator: sort short runs, then merge neighbouring runs until one is left.
// Every merge is shared out by its output, so the last ones are as parallel as the first. No access
// leaves its run, whatever the comparator answers.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include <weft/detail/algorithms/items.hpp>
#include <weft/tile_mem.hpp>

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
struct Runs {
    Index start;
    Index middle;
    Index end;

    /// The pair that holds `index`, among `count` elements in runs of `width`.
    static Runs around(Index index, Index width, Index count) {
        const Index start = index - index % (2 * width);
        return {start, lesser(start + width, count), lesser(start + 2 * width, count)};
    }

    /// Where the merge stands in the first run when it has got to `index`.
    template <class T, class Less>
    Index split(const T* in, Index index, Less& less) const {
        Index low = index - lesser(index - start, end - middle);
        Index high = lesser(index, middle);
        while (low < high) {
            const Index probe = low + (high - low) / 2;
            if (less(in[middle + (index - probe) - 1], in[probe])) {
                high = probe;
            } else {
                low = probe + 1;
            }
        }
        return low;
    }

    /// Writes up to `count` elements of the merge, from `index` on.
    template <class T, class Out, class Less>
    void merge(const T* in, Out out, Index index, Index count, Less& less) const {
        Index first = split(in, index, less);
        Index second = middle + (index - first);
        for (const Index stop = lesser(index + count, end); index < stop; ++index) {
            const bool from_second =
                first == middle || (second != end && less(in[second], in[first]));
            out[index] = in[from_second ? second : first];
            first += from_second ? 0 : 1;
            second += from_second ? 1 : 0;
        }
    }

    /// The same, for a processor, where each step waits for the loads of the last and a branch
    /// can't be predicted. It works inwards from both ends at once, as far as no run can run out.
    template <class T, class Less>
    void merge_from_both_ends(const T* in, T* out, Index index, Index count, Less& less) const {
        Index stop = lesser(index + count, end);
        Index first = split(in, index, less);
        Index second = middle + (index - first);
        Index first_end = split(in, stop, less);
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
        if (index != stop) {
            merge(in, out, index, stop - index, less);
        }
    }

    /// Compilers turn `?:` into a branch.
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
void merge_runs(const Thread& thread, std::span<const T> in, std::span<T> out, std::size_t width,
                std::size_t share, Less less) {
    const std::size_t index = thread.index() * share;
    const auto runs = Runs<std::size_t>::around(index, width, in.size());
    // Elements that fit tiles come here only on the cpu device.
    if constexpr (fit_tiles<T>) {
        runs.merge_from_both_ends(in.data(), out.data(), index, share, less);
    } else {
        runs.merge(in.data(), out.data(), index, share, less);
    }
}

/// Odd, so that neighbouring threads start in different banks of tile memory.
template <class T>
inline constexpr unsigned merge_share = (lesser<unsigned>(48 / sizeof(T), 11) - 1) | 1;
template <class T>
inline constexpr unsigned merge_block = merge_share<T> * tile_threads;

/// `memory` has room for two blocks.
template <class T, class Less>
WEFT_DETAIL_GPU_KERNEL void sort_tiles(const TileThread& thread, std::span<T> values, Less less,
                                       TileMem<T> memory) {
    const std::size_t start = thread.tile_x() * merge_block<T>;
    const auto count = static_cast<unsigned>(lesser(values.size() - start, merge_block<T>));
    const auto index = static_cast<unsigned>(thread.local_index()) * merge_share<T>;
    copy_by_tile(thread, &values[start], memory.data(), count);
    thread.sync();
    if (index < count) {
        insertion_sort(&memory[index], lesser(count - index, merge_share<T>), less);
    }
    thread.sync();
    unsigned half = 0;
    for (unsigned width = merge_share<T>; width < count; width *= 2) {
        const auto runs = Runs<unsigned>::around(index, width, count);
        if (index < count) {
            runs.merge(&memory[half], &memory[merge_block<T> - half], index, merge_share<T>, less);
        }
        half = merge_block<T> - half;
        thread.sync();
    }
    copy_by_tile(thread, &memory[half], &values[start], count);
}

/// Finds where each tile's merge starts, all at once, since a search waits on memory at each step.
template <class T, class Less>
void split_tiles(const Thread& thread, std::span<const T> in, std::size_t& split, std::size_t width,
                 Less less) {
    const std::size_t index = thread.index() * merge_block<T>;
    split = Runs<std::size_t>::around(index, width, in.size()).split(in.data(), index, less);
}

template <class T, class Less>
WEFT_DETAIL_GPU_KERNEL void merge_tiles(const TileThread& thread, std::span<const T> in,
                                        std::span<T> out, std::span<const std::size_t> splits,
                                        std::size_t width, Less less, TileMem<T> memory) {
    const std::size_t start = thread.tile_x() * merge_block<T>;
    const auto runs = Runs<std::size_t>::around(start, width, in.size());
    const std::size_t count = lesser(runs.end - start, merge_block<T>);
    const std::size_t first = splits[thread.tile_x()];
    const std::size_t second = runs.middle + (start - first);
    const std::size_t wanted =
        (start + count == runs.end ? runs.middle : splits[thread.tile_x() + 1]) - first;
    // Under a strict weak order this is just `count - wanted`.
    const std::size_t of_second =
        lesser(count - lesser(wanted, lesser(count, runs.middle - first)), runs.end - second);
    const Runs<unsigned> staged{0, static_cast<unsigned>(count - of_second),
                                static_cast<unsigned>(count)};
    WEFT_DETAIL_UNROLL
    for (unsigned step = 0; step < merge_share<T>; ++step) {
        const unsigned i = step * tile_threads + static_cast<unsigned>(thread.local_index());
        if (i < staged.end) {
            memory[i] = in[i < staged.middle ? first + i : second + (i - staged.middle)];
        }
    }
    thread.sync();
    T* const merged = &memory[merge_block<T>];
    if (const auto index = static_cast<unsigned>(thread.local_index()) * merge_share<T>;
        index < staged.end) {
        staged.merge(memory.data(), merged, index, merge_share<T>, less);
    }
    thread.sync();
    copy_by_tile(thread, merged, &out[start], staged.end);
}

/// Calls `merge(in, out, width)` for each doubling of `width`, and leaves the result in `values`.
template <class T, class Merge>
void merge_all(Items<T> values, Items<T> spare, std::size_t width, const Merge& merge) {
    Items<T> current = values;
    for (; width < values.size(); width *= 2) {
        merge(current.read_only(), spare, width);
        std::swap(current, spare);
    }
    if (!is_same_range(current.range, values.range)) {
        copy("sort", values.range, current.range);
    }
}

/// `spare` is as long as `values`.
template <KernelTable* Table, class T, class Less>
void merge_sort(Items<T> values, Items<T> spare, const Less& less) {
    const std::size_t count = values.size();
    const Device device = values.device();
    if constexpr (fit_tiles<T>) {
        if (prefers_tiles(device)) {
            const std::size_t tiles = divide_up(count, merge_block<T>);
            const Temporary<std::size_t> splits(device, tiles);
            const auto memory = tile_mem<T>(2 * merge_block<T>);
            launch_tiles<Table, sort_tiles<T, Less>>(tiles, values, less, memory);
            merge_all(values, spare, merge_block<T>,
                      [&](Items<const T> in, Items<T> out, std::size_t width) {
                          launch_threads<Table, split_tiles<T, Less>>(tiles, in, splits.items(),
                                                                      width, less);
                          launch_tiles<Table, merge_tiles<T, Less>>(
                              tiles, in, out, splits.read_only(), width, less, memory);
                      });
            return;
        }
    }
    const bool on_cpu = device.api() == Api::cpu;
    const std::size_t first_width = on_cpu ? 8 : 2;
    launch_threads<Table, sort_runs<T, Less>>(divide_up(count, first_width), values, first_width,
                                              less);
    merge_all(values, spare, first_width, [&](Items<const T> in, Items<T> out, std::size_t width) {
        const std::size_t share = lesser(2 * width, on_cpu ? 4096 : 4);
        launch_threads<Table, merge_runs<T, Less>>(divide_up(count, share), in, out, width, share,
                                                   less);
    });
}

}  // namespace weft::detail
