// Stream compaction. Where tiles may wait for each other, it is one pass with decoupled look-back,
// into room for every element. Otherwise it marks the wanted elements, scans the counts of the
// marks, and then copies into a result of just the right size. See Blelloch, "Prefix Sums and Their
// Applications" (1990).
//
// The predicate is evaluated only once, since two kernels might round its floats differently.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <weft/detail/algorithms/partitions.hpp>
#include <weft/detail/algorithms/scanning.hpp>
#include <weft/detail/algorithms/sums.hpp>
#include <weft/error.hpp>
#include <weft/vec.hpp>

namespace weft::detail {

inline constexpr unsigned marks_per_word = 32;

template <class T, class Predicate>
void mark_runs(const Thread& thread, std::span<const T> in, std::uint32_t& marks,
               std::uint64_t& count, Predicate predicate) {
    const std::size_t start = thread.index() * marks_per_word;
    std::uint32_t word = 0;
    const auto mark = [&](std::size_t length) {
        for (unsigned i = 0; i < length; ++i) {
            word |= (predicate(in[start + i]) ? 1U : 0U) << i;
        }
    };
    if (in.size() - start >= marks_per_word) {
        mark(marks_per_word);
    } else {
        mark(in.size() - start);
    }
    marks = word;
    count = std::popcount(word);
}

/// A thread takes `grain` marks. `ends` has the number of marks set up to the end of each word.
template <class T>
void copy_runs(const Thread& thread, std::span<const T> in, std::span<const std::uint32_t> marks,
               std::span<const std::uint64_t> ends, unsigned grain, std::span<T> out) {
    const std::size_t start = thread.index() * grain;
    const std::uint32_t onwards = marks[start / marks_per_word] >> start % marks_per_word;
    std::size_t place = ends[start / marks_per_word] - std::popcount(onwards);
    for (std::uint32_t own = onwards & (~0U >> (marks_per_word - grain)); own != 0;
         own &= own - 1) {
        out[place++] = in[start + std::countr_zero(own)];
    }
}

/// A bit for each of the `values` that a thread has loaded, set if it is wanted.
template <class Fragment, class Values, class Predicate>
std::uint32_t mark_fragment(const Fragment& fragment, const Values& values, Predicate& predicate) {
    static_assert(Fragment::rounds * Fragment::width <= marks_per_word);
    std::uint32_t marks = 0;
    fragment.for_present([&](unsigned round, unsigned i) {
        marks |= (predicate(values[round][i].get()) ? 1U : 0U) << (round * Fragment::width + i);
    });
    return marks;
}

/// Gathers a tile's marked values in `kept`, so that neighbouring threads can then write
/// neighbouring elements. A barrier must follow.
template <class Fragment, class Values, class T>
void stage_marked(const TileThread& thread, const Values& values, std::uint32_t marks,
                  TileMem<T> kept) {
    constexpr unsigned width = Fragment::width;
    const auto lanes = static_cast<unsigned>(thread.subgroup_size());
    unsigned start = thread.shuffle(thread.exclusive_sum(std::popcount(marks)), 0);
    // The subgroup scans the counts of two rounds at once, each in half of a word.
    WEFT_UNROLL
    for (unsigned pair = 0; pair < Fragment::rounds; pair += 2) {
        const auto marks_of = [&](unsigned half) {
            return marks >> (pair + half) * width & ((1U << width) - 1);
        };
        const unsigned own = std::popcount(marks_of(0)) | std::popcount(marks_of(1)) << 16;
        unsigned through = own;
        for (unsigned distance = 1; distance < lanes; distance *= 2) {
            const unsigned left = thread.shuffle(through, thread.lane() - distance);
            through += thread.lane() >= distance ? left : 0;
        }
        const unsigned all = thread.shuffle(through, lanes - 1);
        WEFT_UNROLL
        for (unsigned half = 0; half < 2; ++half) {
            unsigned place = start + ((through - own) >> 16 * half & 0xFFFF);
            start += all >> 16 * half & 0xFFFF;
            WEFT_UNROLL
            for (unsigned i = 0; i < width; ++i) {
                if ((marks_of(half) >> i & 1) != 0) {
                    kept[place++] = values[pair + half][i].get();
                }
            }
        }
    }
}

/// Writes `count` elements from `start` on. The threads are shifted so that each 32 of them write
/// within one cache line, since stores across two take half as long again.
template <class T>
void write_staged(const TileThread& thread, TileMem<T> kept, unsigned count, std::span<T> out,
                  std::size_t start) {
    T* const to = out.data() + start;
    const int first = static_cast<int>(thread.local_index()) - static_cast<int>(start % 32);
    for (int i = first; i < static_cast<int>(count); i += tile_threads) {
        if (i >= 0) {
            to[i] = kept[i];
        }
    }
}

/// Each thread writes a word, with a mark for each element of its `ThreadFragment`.
template <class T, class Predicate>
WEFT_GPU_KERNEL void mark_tiles(const TileThread& thread, std::span<const T> in,
                                std::span<std::uint32_t> marks, std::span<std::uint64_t> counts,
                                Lines lines, Predicate predicate) {
    const ThreadFragment<T> fragment(thread, Partition(lines, thread.tile_x(), 1), {true, false});
    const std::uint32_t word = mark_fragment(fragment, fragment.load(in.data()), predicate);
    marks[thread.index()] = word;
    const int count = thread.sum(std::popcount(word));
    if (thread.local_index() == 0) {
        counts[thread.tile_x()] = count;
    }
}

template <class T>
WEFT_GPU_KERNEL void copy_tiles(const TileThread& thread, std::span<const T> in,
                                std::span<const std::uint32_t> marks,
                                std::span<const std::uint64_t> ends, Lines lines, std::span<T> out,
                                TileMem<T> kept) {
    const std::size_t start = thread.tile_x() == 0 ? 0 : ends[thread.tile_x() - 1];
    const auto count = static_cast<unsigned>(ends[thread.tile_x()] - start);
    if (count == 0) {
        return;
    }
    const ThreadFragment<T> fragment(thread, Partition(lines, thread.tile_x(), 1), {true, false});
    stage_marked<ThreadFragment<T>>(thread, fragment.load(in.data()), marks[thread.index()], kept);
    thread.sync();
    write_staged(thread, kept, count, out, start);
}

/// A tile that looks back takes twice as many elements, where their marks still fit a word.
template <class T>
using SelectionFragment = ThreadFragment<T, ThreadFragment<T>::width <= 4 ? 2 : 1>;

/// The one pass. The last partition's tile writes the number of elements kept to `total`.
template <class T, class Predicate>
WEFT_GPU_KERNEL void select_tiles(const TileThread& thread, std::span<const T> in, std::span<T> out,
                                  std::span<std::uint64_t> total, std::span<std::uint64_t> taken,
                                  std::span<std::uint64_t> slots, Lines lines, bool whole,
                                  Predicate predicate, TileMem<T> kept,
                                  TileMem<std::uint64_t> look_back_memory) {
    const LookBack<std::uint64_t> look_back(thread, slots);
    const std::size_t number = take_partition(thread, taken[0]);
    const SelectionFragment<T> fragment(thread, Partition(lines, number, 1), {true, whole});
    const auto values = fragment.load(in.data());
    // Unless a shuffle hides where the marks come from, compilers keep each in its own register.
    const std::uint32_t marks =
        thread.shuffle(mark_fragment(fragment, values, predicate), thread.lane());
    const unsigned count = thread.sum(std::popcount(marks));

    const bool leads = thread.local_index() == 0;
    const bool ends_window = LookBack<std::uint64_t>::ends_window(number);
    if (leads && !ends_window) {
        look_back.publish(number, count);
    }
    stage_marked<SelectionFragment<T>>(thread, values, marks, kept);
    Add add;
    PartialResult<std::uint64_t> start(0);
    start.append(add, look_back.exclusive_prefix(number, number, add, look_back_memory));
    if (leads && ends_window) {
        look_back.publish(number, start.get() + count);
    }
    if (leads && number + 1 == lines.partitions) {
        total[0] = start.get() + count;
    }
    write_staged(thread, kept, count, out, start.get());
}

/// It gives nothing if the device has no room for every element.
template <KernelTable* Table, class T, class Predicate>
std::optional<Vec<T>> select_in_one_pass(Items<const T> in, const Predicate& predicate) {
    const Device device = in.device();
    const Lines lines(in.size(), 1, SelectionFragment<T>::partition_length);
    const Temporary<std::byte> workspace(
        device, look_back_bytes(lines.partitions * LookBack<std::uint64_t>::words));
    const auto total = Vec<std::uint64_t>::uninitialized(1, device);
    Vec<T> out(device);
    try {
        out = Vec<T>::uninitialized(in.size(), device);
    } catch (const OutOfMemory&) {
        return std::nullopt;
    }
    launch_look_back(lines, in, workspace.range, [&](std::size_t tiles, bool whole, auto... state) {
        launch_tiles<Table, select_tiles<T, Predicate>>(
            tiles, in, to_write(out), to_write(total), state..., lines, constant(whole), predicate,
            tile_mem<T>(lines.partition_length), tile_mem<std::uint64_t>(tile_threads));
    });
    out.resize(total.get(0));
    // A small result moves to memory of its own size, which costs less than a second pass.
    if (out.size() < in.size() / 3) {
        try {
            return Vec<T>(out);
        } catch (const OutOfMemory&) {
            return out;
        }
    }
    return out;
}

/// Turns `counts` into their running sum, and returns room for that many elements.
template <class T>
Vec<T> make_room(const Vec<std::uint64_t>& counts) {
    RunningSums<std::uint64_t>(to_read(counts), counts.size(), 1).run(to_write(counts));
    return Vec<T>::uninitialized(counts.get(counts.size() - 1), counts.device());
}

/// `in` is not empty.
template <KernelTable* Table, class T, class Predicate>
Vec<T> select_items(Items<const T> in, const Predicate& predicate) {
    const Device device = in.device();
    if constexpr (fit_tiles<T>) {
        if (prefers_tiles(device) && tiles_may_wait(device)) {
            if (std::optional<Vec<T>> out = select_in_one_pass<Table>(in, predicate)) {
                return std::move(*out);
            }
        }
        if (prefers_tiles(device)) {
            const Lines lines(in.size(), 1, ThreadFragment<T>::partition_length);
            const Temporary<std::uint32_t> marks(device, lines.partitions * tile_threads);
            const auto counts = Vec<std::uint64_t>::uninitialized(lines.partitions, device);
            launch_tiles<Table, mark_tiles<T, Predicate>>(lines.partitions, in, marks.items(),
                                                          to_write(counts), lines, predicate);
            Vec<T> out = make_room<T>(counts);
            launch_tiles<Table, copy_tiles<T>>(lines.partitions, in, marks.read_only(),
                                               to_read(counts), lines, to_write(out),
                                               tile_mem<T>(ThreadFragment<T>::partition_length));
            return out;
        }
    }
    const std::size_t words = divide_up(in.size(), marks_per_word);
    const Temporary<std::uint32_t> marks(device, words);
    const auto counts = Vec<std::uint64_t>::uninitialized(words, device);
    launch_threads<Table, mark_runs<T, Predicate>>(words, in, marks.items(), to_write(counts),
                                                   predicate);
    Vec<T> out = make_room<T>(counts);
    const unsigned grain = device.info().profile.host ? marks_per_word : 1;
    launch_threads<Table, copy_runs<T>>(divide_up(in.size(), grain), in, marks.read_only(),
                                        to_read(counts), constant(grain), to_write(out));
    return out;
}

}  // namespace weft::detail
