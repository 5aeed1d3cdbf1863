// The merge sort's kernels for tiles. A tile stages its elements in tile memory, and each thread
// merges a short run of them into its registers. merging.hpp describes the method and the marks.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include <weft/detail/algorithms/merging.hpp>
#include <weft/detail/algorithms/partial_result.hpp>
#include <weft/tile_mem.hpp>

namespace weft::detail {

/// The elements that a thread merges. The number is odd, so that neighbouring threads start in
/// different banks of tile memory.
template <class T>
inline constexpr unsigned merge_grain = (lesser<unsigned>(100 / sizeof(T), 25) - 1) | 1;
template <class T>
inline constexpr unsigned merge_block = merge_grain<T> * tile_threads;

/// A tile's block of elements in tile memory, and one thread's share of the work on them.
template <class T>
class StagedBlock {
public:
    static constexpr unsigned grain = merge_grain<T>;

    /// `memory` has `grain` elements for each thread, and one more that a merge may load past the
    /// end.
    /// `starts` has a place for each thread.
    StagedBlock(const TileThread& thread, unsigned count, TileMem<T> memory,
                TileMem<unsigned> starts)
        : thread_(&thread),
          memory_(memory.data()),
          starts_(starts.data()),
          self_(static_cast<unsigned>(thread.local_index())),
          count_(count) {}

    /// Where the thread's own run starts.
    unsigned index() const { return self_ * grain; }

    /// Stages `source(i)` as element `i`. All of a thread's loads start before the first is needed.
    template <class Source>
    void load(const Source& source) const {
        Own own;
        for_steps([&](unsigned step) { own[step].set(source(lesser(striped(step), count_ - 1))); });
        for_steps([&](unsigned step) { memory_[striped(step)] = own[step].get(); });
        if (self_ == 0) {
            memory_[tile_threads * grain] = own[0].get();
        }
        thread_->sync();
    }

    void store(T* out) const {
        for_steps([&](unsigned step) {
            if (striped(step) < count_) {
                out[striped(step)] = memory_[striped(step)];
            }
        });
    }

    /// Sorts each thread's own run.
    template <class Less>
    void sort_runs(Less& less) const {
        if (index() + grain > count_) {
            insertion_sort(memory_ + index(), count_ - lesser(index(), count_), less);
        } else {
            sort_whole_run(less);
        }
        thread_->sync();
    }

    /// Merges the `runs` that hold this thread's. It returns whether the thread ended where the
    /// next one started.
    template <class Less>
    bool merge(RunPair<unsigned> runs, Less& less) const {
        const T* const in = memory_;
        const unsigned start = lesser(index(), runs.end);
        unsigned first = runs.merge_path(in, start, less);
        unsigned second = runs.middle + (start - first);
        starts_[self_] = first;

        // With the heads of both runs in registers, a step loads just one element. Once both runs
        // are exhausted, the steps give leftovers that no one uses, and compare nothing.
        const auto head = [&](unsigned i) { return RawValue<T>::from_bytes(in + i); };
        RawValue<T> a = head(first);
        RawValue<T> b = head(second);
        Own own;
        for_steps([&](unsigned step) {
            const bool from_second =
                second < runs.end && (first >= runs.middle || less(b.get(), a.get()));
            own[step] = from_second ? b : a;
            const RawValue<T> next = head(from_second ? ++second : ++first);
            a = from_second ? a : next;
            b = from_second ? next : b;
        });
        thread_->sync();
        const bool meets_next = start + grain >= runs.end || first == starts_[self_ + 1];
        put(own);
        thread_->sync();
        return meets_next;
    }

private:
    using Own = std::array<RawValue<T>, grain>;

    template <class Visit>
    static void for_steps(const Visit& visit) {
        WEFT_UNROLL
        for (unsigned step = 0; step < grain; ++step) {
            visit(step);
        }
    }

    unsigned striped(unsigned step) const { return step * tile_threads + self_; }

    /// Odd-even transposition is stable, and stays in registers.
    template <class Less>
    void sort_whole_run(Less& less) const {
        Own own;
        for_steps([&](unsigned step) { own[step].set(memory_[index() + step]); });
        for_steps([&](unsigned round) {
            WEFT_UNROLL
            for (unsigned pair = 0; pair < grain / 2; ++pair) {
                const unsigned low = 2 * pair + round % 2;
                if (less(own[low + 1].get(), own[low].get())) {
                    std::swap(own[low], own[low + 1]);
                }
            }
        });
        put(own);
    }

    void put(const Own& own) const {
        for_steps([&](unsigned step) { memory_[index() + step] = own[step].get(); });
    }

    const TileThread* thread_;
    T* memory_;
    unsigned* starts_;
    unsigned self_;
    unsigned count_;
};

/// Sorts each block into `out`, which for a sort in place is the input, and `in` is then empty. A
/// tile that meets an error leaves its block unsorted.
template <class T, class Less>
WEFT_GPU_KERNEL void sort_tiles(const TileThread& thread, std::span<const T> in, std::span<T> out,
                                bool in_place, std::span<ErrorMark> mark, Less less,
                                TileMem<T> memory, TileMem<unsigned> starts) {
    const std::size_t start = thread.tile_x() * merge_block<T>;
    const auto count = static_cast<unsigned>(lesser(out.size() - start, merge_block<T>));
    const StagedBlock<T> block(thread, count, memory, starts);
    const auto load = [&] {
        from_source(in, out, in_place, [&](const T* source) {
            block.load([from = source + start](unsigned i) -> const T& { return from[i]; });
        });
    };
    load();
    block.sort_runs(less);
    unsigned failed = 0;
    for (unsigned threads = 1; threads * merge_grain<T> < count; threads *= 2) {
        const unsigned width = threads * merge_grain<T>;
        const unsigned first = (thread.local_index() & ~(2 * threads - 1)) * merge_grain<T>;
        const RunPair<unsigned> runs{lesser(first, count), lesser(first + width, count),
                                     lesser(first + 2 * width, count)};
        failed |= block.merge(runs, less) ? 0 : 1;
    }
    if (thread.max(failed) != 0) {
        mark_error(mark);
        load();
    }
    block.store(&out[start]);
}

/// Finds where each tile's merge starts. This is a launch of its own, since each step of a search
/// waits for memory, and a whole tile would wait with it. To wait less often, a step probes three
/// places at once. The first steps probe the ends of blocks, which many threads share.
template <class T, class Less>
void find_merge_paths(const Thread& thread, std::span<const T> in, std::size_t& split,
                      std::size_t width, Less less) {
    const std::size_t index = thread.index() * merge_block<T>;
    split = RunPair<std::size_t>::around(index, width, in.size())
                .template merge_path<4, merge_block<T>>(in.data(), index, less);
}

/// Successive merges take the blocks in opposite orders, so that each starts with what the last one
/// left in the cache.
template <class T, class Less>
WEFT_GPU_KERNEL void merge_tiles(const TileThread& thread, std::span<const T> in, std::span<T> out,
                                 std::span<ErrorMark> in_mark, std::span<const ErrorMark> out_mark,
                                 std::span<const std::size_t> splits, std::size_t width,
                                 bool backwards, Less less, TileMem<T> memory,
                                 TileMem<unsigned> starts) {
    const bool may_write = out_mark[0] == 0;
    const std::size_t number = backwards ? splits.size() - 1 - thread.tile_x() : thread.tile_x();
    const std::size_t start = number * merge_block<T>;
    // A run has a power of two of blocks, which spares a division.
    const std::size_t pair_start = (number & ~(2 * width / merge_block<T> - 1)) * merge_block<T>;
    const RunPair<std::size_t> runs{pair_start, lesser(pair_start + width, in.size()),
                                    lesser(pair_start + 2 * width, in.size())};
    const std::size_t count = lesser(runs.end - start, merge_block<T>);
    const std::size_t first = splits[number];
    const std::size_t next = splits[lesser(number + 1, splits.size() - 1)];
    const std::size_t second = runs.middle + (start - first);
    const std::size_t wanted = (start + count == runs.end ? runs.middle : next) - first;
    // Under a strict weak order this is just `count - wanted`.
    const std::size_t of_second =
        lesser(count - lesser(wanted, lesser(count, runs.middle - first)), runs.end - second);
    const RunPair<unsigned> staged{0, static_cast<unsigned>(count - of_second),
                                   static_cast<unsigned>(count)};

    const StagedBlock<T> block(thread, staged.end, memory, starts);
    block.load([&](unsigned i) -> const T& {
        return in[(i < staged.middle ? first : second - staged.middle) + i];
    });
    const bool meets_next = block.merge(staged, less);
    if (may_write) {
        block.store(&out[start]);
        if (!meets_next || wanted > count) {
            mark_error(in_mark);
        }
    }
}

}  // namespace weft::detail
