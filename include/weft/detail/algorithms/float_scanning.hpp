// Scans floats in the order of sklansky.hpp. The partitions before the one of rank r form a block
// of 2^k partitions for each bit k that is set in r. A Fenwick tree holds the totals of those
// blocks: a partition's entry is the total of the largest block that ends with it. See Fenwick, "A
// New Data Structure for Cumulative Frequency Tables" (1994).
//
// Where tiles may wait for each other, they build the tree within the one pass, by decoupled
// look-back (see look_back.hpp). Elsewhere, earlier launches build it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/detail/algorithms/scanning.hpp>
#include <weft/detail/algorithms/sklansky.hpp>

namespace weft::detail {

/// The elements that an independent thread scans.
inline constexpr unsigned prefix_run = 32;
inline constexpr unsigned short_prefix_run = 8;
/// The entries of the tree that a thread joins in one launch.
inline constexpr unsigned joined_entries = 16;

/// What is put before each line, and whether each result leaves out its own element.
template <class S>
struct LineStart {
    template <class Results>
    void prepend_to(Results& results) const {
        if (present) {
            results.prepend(value);
        }
    }

    S value;
    bool present;
    bool exclusive;
};

/// Puts the totals of the earlier blocks before `results`, the nearest first. The partition's own
/// entry in the tree is `number`.
template <class Results, class S>
void prepend_blocks(Results& results, std::span<const S> tree, std::size_t number, std::size_t rank,
                    std::size_t stride) {
    for (std::size_t end = rank; end != 0; end &= end - 1) {
        results.prepend(tree[number - (rank - end + 1) * stride]);
    }
}

/// Sets each partition's entry to its own total. It skips the last of a line, whose total no other
/// partition needs.
template <class A, class S, class Operator>
void total_runs(const Thread& thread, std::span<const A> in, std::span<S> tree, Lines lines,
                Operator op) {
    const Partition partition(lines, thread.index(), lines.stride);
    if (partition.rank + 1 != lines.partitions) {
        tree[thread.index()] = reduce_pairwise<S, prefix_run>(op, 0, [&](std::size_t i) {
            return static_cast<S>(in[partition.start + i * lines.stride]);
        });
    }
}

/// The same with tiles. None is launched for the last partition of a line.
template <class A, class S, class Operator>
WEFT_GPU_KERNEL void total_tiles(const TileThread& thread, std::span<const A> in, std::span<S> tree,
                                 Lines lines, bool aligned, Operator op, TileMem<S> memory) {
    const std::size_t number = thread.tile_x() + thread.tile_x() / (lines.partitions - 1);
    const ThreadFragment<A> fragment(thread, Partition(lines, number, 1), {aligned, true});
    TilePrefixes<ThreadFragment<A>, A, S, Operator> results(thread, fragment,
                                                            fragment.load(in.data()), op, memory);
    if (thread.local_index() == tile_threads - 1) {
        tree[number] = results.last();
    }
}

/// Builds four more levels of the tree. On entry, every `step`th entry of a line holds the total of
/// `step` partitions, and `entries` describes the lines of just those entries.
template <class S, class Operator>
void join_entries(const Thread& thread, std::span<S> tree, Lines entries, std::size_t partitions,
                  std::size_t step, Operator op) {
    const Partition own(entries, thread.index(), entries.stride);
    const auto entry = [&](unsigned k) -> S& {
        const std::size_t rank = (own.rank * joined_entries + k + 1) * step - 1;
        return tree[(own.line * partitions + rank) * entries.stride +
                    thread.index() % entries.stride];
    };
    for (unsigned span = 1; span < joined_entries; span *= 2) {
        for (unsigned k = 2 * span - 1; k < own.count; k += 2 * span) {
            entry(k) = static_cast<S>(op(entry(k - span), entry(k)));
        }
    }
}

/// `is_short` tells that no line is longer than `short_prefix_run`.
template <class A, class S, class T, class Operator>
void prefix_runs(const Thread& thread, std::span<const A> in, std::span<T> out,
                 std::span<const S> tree, Lines lines, bool is_short, bool in_place,
                 LineStart<S> start, Operator op) {
    const Partition partition(lines, thread.index(), lines.stride);
    const auto scan = [&]<unsigned Most>(unsigned count, std::size_t stride) {
        const auto has = [count](unsigned k) { return k < count; };
        Prefixes<S, Most, Operator, decltype(has)> results(op, has);
        const auto for_present = [&](const auto& visit) {
            WEFT_UNROLL
            for (unsigned k = 0; k < Most; ++k) {
                if (has(k)) {
                    visit(k, partition.start + k * stride);
                }
            }
        };
        from_source(in, out, in_place, [&](const A* source) {
            for_present(
                [&](unsigned k, std::size_t index) { results[k] = static_cast<S>(source[index]); });
        });
        results.template scan<Most>(0);
        prepend_blocks(results, tree, thread.index(), partition.rank, stride);
        start.prepend_to(results);
        if (start.exclusive) {
            for_present([&](unsigned k, std::size_t index) {
                out[index] = static_cast<T>(k == 0 ? results.before() : results[k - 1]);
            });
        } else {
            for_present(
                [&](unsigned k, std::size_t index) { out[index] = static_cast<T>(results[k]); });
        }
    };
    const auto count = static_cast<unsigned>(partition.count);
    if (is_short) {
        return scan.template operator()<short_prefix_run>(count, lines.stride);
    }
    // With constants, the cpu device's loops become a few vector instructions.
    if (is_on_cpu() && count == prefix_run && lines.stride == 1) {
        return scan.template operator()<prefix_run>(prefix_run, 1);
    }
    scan.template operator()<prefix_run>(count, lines.stride);
}

template <class A, class S, class T, class Operator>
WEFT_GPU_KERNEL void prefix_tiles(const TileThread& thread, std::span<const A> in, std::span<T> out,
                                  std::span<const S> tree, Lines lines, bool aligned, bool in_place,
                                  LineStart<S> start, Operator op, TileMem<S> memory) {
    const Partition partition(lines, thread.tile_x(), 1);
    const ThreadFragment<A> fragment(thread, partition, {aligned, false});
    const auto elements =
        from_source(in, out, in_place, [&](const A* source) { return fragment.load(source); });
    TilePrefixes<ThreadFragment<A>, A, S, Operator> results(thread, fragment, elements, op, memory);
    prepend_blocks(results, tree, thread.tile_x(), partition.rank, 1);
    start.prepend_to(results);
    results.store(out.data(), start.exclusive);
}

/// A line has fewer than 2^32 partitions.
inline constexpr unsigned rank_bits = 32;

/// Looks back. For each bit k that is set in `rank`, it sets `blocks[k]` to the total of that block
/// of earlier partitions. The tile's last thread gives the partition's own `total`, which is not
/// used if the partition `ends_line`.
///
/// Fetching only entries of the tree would make long chains of tiles that wait for each other. So
/// within a window of one partition for each lane, a subgroup combines the partitions' own `totals`
/// by itself.
template <class S, class Operator>
void look_back_at_blocks(const TileThread& thread, const LookBack<S>& totals,
                         const LookBack<S>& tree, std::size_t number, unsigned rank, S total,
                         bool ends_line, Operator& op, TileMem<S> blocks) {
    const auto self = static_cast<unsigned>(thread.local_index());
    const auto lanes = static_cast<unsigned>(thread.subgroup_size());
    if (self >= tile_threads - lanes) {
        const unsigned lane = self % lanes;
        const unsigned place = rank % lanes;
        const bool has_total = lane < place || (lane == place && !ends_line);
        if (lane == lanes - 1) {
            totals.publish(number, total);
        }
        total = shuffled(thread, total, lanes - 1);
        if (lane < place) {
            total = totals.fetch(number - place + lane).get();
        }
        for (unsigned span = 1; span < lanes; span *= 2) {
            const S left = shuffled(thread, total, (lane & ~(span - 1)) - 1);
            if ((lane & span) != 0 && has_total) {
                total = static_cast<S>(op(left, total));
            }
            if (lane == place) {
                blocks[std::countr_zero(span)] = left;
            }
        }
        if (lane == lanes - 1 && has_total) {
            for (unsigned span = lanes; (rank & span) != 0; span *= 2) {
                total = static_cast<S>(op(tree.fetch(number - span).get(), total));
            }
            tree.publish(number, total);
        }
    }
    if (const unsigned span = 1U << self % rank_bits;
        self < rank_bits && span >= lanes && (rank & span) != 0) {
        blocks[self] = tree.fetch(number - (rank & (span - 1)) - 1).get();
    }
    thread.sync();
}

/// `slots` holds the partitions' own totals, and then the tree.
template <class A, class S, class T, class Operator>
WEFT_GPU_KERNEL void look_back_float_scan(const TileThread& thread, std::span<const A> in,
                                          std::span<T> out, std::span<std::uint64_t> taken,
                                          std::span<std::uint64_t> slots, Lines lines,
                                          PartitionTraits known, bool in_place, bool exclusive,
                                          LineStart<S> start, Operator op, TileMem<S> memory,
                                          TileMem<S> blocks) {
    const std::size_t number = take_partition(thread, taken[0]);
    const Partition partition(lines, number, 1);
    const LookBackFragment<A, S> fragment(thread, partition, known);
    const auto elements =
        from_source(in, out, in_place, [&](const A* source) { return fragment.load(source); });
    TilePrefixes<LookBackFragment<A, S>, A, S, Operator> results(thread, fragment, elements, op,
                                                                 memory);

    const auto rank = static_cast<unsigned>(partition.rank);
    const std::size_t middle = slots.size() / 2;
    look_back_at_blocks(thread, LookBack<S>(thread, slots.first(middle)),
                        LookBack<S>(thread, slots.subspan(middle)), number, rank, results.last(),
                        partition.rank + 1 == lines.partitions, op, blocks);
    for (unsigned bits = rank; bits != 0; bits &= bits - 1) {
        results.prepend(blocks[std::countr_zero(bits)]);
    }
    start.prepend_to(results);
    results.store(out.data(), exclusive);
}

/// Scans the `Lines` of `A`s as `S`s, and rounds each result to a `T`.
template <KernelTable* Table, class A, class S, class T>
class FloatScan {
public:
    /// `in` is not empty.
    FloatScan(Items<const A> in, std::size_t length, std::size_t stride)
        : in_(in),
          tiled_(Partitioning<A, S>(in.device(), in.size(), length, stride).tiled),
          looks_back_(tiled_ && length > ThreadFragment<A>::partition_length &&
                      tiles_may_wait(in.device())),
          lines_(length, stride, partition_length()),
          partitions_(lines_.partition_count(in.size())) {}

    std::size_t workspace_bytes() const {
        if (looks_back_) {
            return look_back_bytes(2 * partitions_ * LookBack<S>::words);
        }
        return lines_.partitions == 1 ? 0 : partitions_ * sizeof(S);
    }

    /// `out` is as long as the input, and either the same range or apart.
    template <class Operator>
    void run(Items<T> out, LineStart<S> start, const Operator& op,
             const BufferRange& workspace) const {
        const Items<const A> source = source_for(in_, out);
        const auto in_place = constant(source.size() == 0);
        const Items<S> tree{workspace};
        if constexpr (fit_tiles<A>) {
            const bool aligned = ThreadFragment<A>::is_aligned(lines_, in_.size());
            const auto memory = tile_mem<S>(tile_threads);
            if (looks_back_) {
                launch_look_back(
                    lines_, out, workspace, [&](std::size_t tiles, bool whole, auto... state) {
                        launch_tiles<Table, look_back_float_scan<A, S, T, Operator>>(
                            tiles, source, out, state..., lines_,
                            constant(PartitionTraits{aligned, whole}), in_place,
                            constant(start.exclusive), start, op, memory, tile_mem<S>(rank_bits));
                    });
                return;
            }
            if (tiled_) {
                launch_tiles<Table, total_tiles<A, S, Operator>>(
                    partitions_ - partitions_ / lines_.partitions, in_, tree, lines_,
                    constant(aligned), op, memory);
                join(tree, op);
                launch_tiles<Table, prefix_tiles<A, S, T, Operator>>(
                    partitions_, source, out, tree.read_only(), lines_, constant(aligned), in_place,
                    start, op, memory);
                return;
            }
        }
        launch_threads<Table, total_runs<A, S, Operator>>(tree.size(), in_, tree, lines_, op);
        join(tree, op);
        launch_threads<Table, prefix_runs<A, S, T, Operator>>(
            partitions_, source, out, tree.read_only(), lines_,
            constant(lines_.length <= short_prefix_run), in_place, start, op);
    }

private:
    std::size_t partition_length() const {
        if (looks_back_) {
            return LookBackFragment<A, S>::partition_length;
        }
        return tiled_ ? ThreadFragment<A>::partition_length : prefix_run;
    }

    /// Turns the partitions' totals into the tree.
    template <class Operator>
    void join(Items<S> tree, const Operator& op) const {
        for (std::size_t step = 1; 2 * step < lines_.partitions; step *= joined_entries) {
            const Lines entries((lines_.partitions - 1) / step, lines_.stride, joined_entries);
            launch_threads<Table, join_entries<S, Operator>>(
                partitions_ / lines_.partitions * entries.partitions, tree, entries,
                lines_.partitions, step, op);
        }
    }

    Items<const A> in_;
    bool tiled_;
    bool looks_back_;
    Lines lines_;
    std::size_t partitions_;
};

}  // namespace weft::detail
