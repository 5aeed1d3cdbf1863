// Reduces each partition to one value, and then those values, until one is left. The order depends
// only on the length and the device, so floats give the same bits from run to run. All but integers
// are combined as a tree, whose rounding error grows with the logarithm of the length.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <type_traits>

#include <weft/detail/algorithms/conversions.hpp>
#include <weft/detail/algorithms/partitions.hpp>

namespace weft::detail {

template <class A, class B, class T, class Operator, class Transform>
WEFT_GPU_KERNEL void reduce_tiles(const TileThread& thread, std::span<const A> a,
                                  std::span<const B> b, std::span<T> totals, Lines lines,
                                  bool aligned, const PartialResult<T>& seed, Operator op,
                                  Transform transform, TileMem<T> memory) {
    const ThreadFragment<A> fragment(thread, Partition(lines, thread.tile_x(), 1),
                                     {aligned, false});
    const auto first = fragment.load(a.data());
    const auto second = fragment.load(b.data());
    const auto own = fragment.template scan_subgroup<T>(op, [&](unsigned round, unsigned i) {
        return static_cast<T>(transform(first[round][i].get(), second[round][i].get()));
    });
    PartialResult<T> total = seed;
    fragment.append_subgroups(total, op, own.back(), memory);
    WEFT_UNROLL
    for (unsigned round = 0; round < own.size(); ++round) {
        if (fragment.has_last(round)) {
            total.append(op, own[round].get());
            totals[thread.tile_x()] = total.get();
        }
    }
}

/// The result over `Count` elements from `first` on, as a balanced tree.
template <class T, std::size_t Count, class Operator, class Fetch>
T reduce_pairwise(Operator& op, std::size_t first, const Fetch& fetch) {
    if constexpr (Count == 1) {
        return fetch(first);
    } else {
        const T left = reduce_pairwise<T, Count / 2>(op, first, fetch);
        const T right = reduce_pairwise<T, Count / 2>(op, first + Count / 2, fetch);
        return static_cast<T>(op(left, right));
    }
}

// Each of these two appends all but the last few of `count` elements, and returns how many it took.

/// Reduces four quarters side by side, so that an operation need not wait for the one before it.
template <class T, class Operator, class Fetch>
std::size_t append_quarters(PartialResult<T>& total, Operator& op, std::size_t count,
                            const Fetch& fetch) {
    const std::size_t quarter = count / 4;
    if (quarter != 0) {
        std::array<T, 4> parts{fetch(0), fetch(quarter), fetch(2 * quarter), fetch(3 * quarter)};
        for (std::size_t i = 1; i < quarter; ++i) {
            for (std::size_t part = 0; part < 4; ++part) {
                parts[part] = static_cast<T>(op(parts[part], fetch(part * quarter + i)));
            }
        }
        for (const T& part : parts) {
            total.append(op, part);
        }
    }
    return 4 * quarter;
}

/// Pairwise summation without recursion: a subtree's result waits on a stack until the next subtree
/// is as large. See Higham, "The Accuracy of Floating Point Summation" (1993).
template <class T, class Operator, class Fetch>
std::size_t append_pairwise(PartialResult<T>& total, Operator& op, std::size_t count,
                            const Fetch& fetch) {
    constexpr std::size_t leaf = 16;
    std::array<RawValue<T>, std::bit_width(longest_run / leaf)> stack;
    unsigned depth = 0;
    for (std::size_t leaves = 0; leaves < count / leaf; ++leaves) {
        PartialResult<T> subtree(reduce_pairwise<T, leaf>(op, leaves * leaf, fetch));
        for (std::size_t carries = leaves; carries % 2 != 0; carries /= 2) {
            subtree.prepend(op, stack[--depth].get());
        }
        stack[depth++].set(subtree.get());
    }
    for (unsigned level = 0; level < depth; ++level) {
        total.append(op, stack[level].get());
    }
    return count / leaf * leaf;
}

template <class A, class B, class T, class Operator, class Transform>
void reduce_runs(const Thread& thread, std::span<const A> a, std::span<const B> b,
                 std::span<T> totals, Lines lines, const PartialResult<T>& seed, Operator op,
                 Transform transform) {
    const Partition partition(lines, thread.index(), lines.stride);
    const auto fetch = [&](std::size_t i) {
        const std::size_t index = partition.start + i * lines.stride;
        return static_cast<T>(transform(a[index], b[index]));
    };
    PartialResult<T> total = seed;
    std::size_t done = 0;
    if constexpr (std::is_integral_v<T>) {
        done = append_quarters(total, op, partition.count, fetch);
    } else if constexpr (fit_tiles<A, B, T>) {
        done = append_pairwise(total, op, partition.count, fetch);
    }
    PartialResult<T> rest;
    for (std::size_t i = done; i < partition.count; ++i) {
        rest.append(op, fetch(i));
    }
    total.append(op, rest);
    totals[thread.index()] = total.get();
}

/// On the cpu device, a sum is carried in this many lanes of vectors, whatever the processor.
inline constexpr std::size_t sum_lanes = 16;

/// Whether the order of the operands makes no difference but for rounding.
template <class Operator, class T>
concept NumberSum = TileNumber<T> && (Plus<Operator, T> || std::is_same_v<Operator, Add>);

/// What changes no number when it is added, not even the sign of a zero.
template <class T>
inline constexpr T additive_identity = -T{0};

/// Row y of the space sums `run` terms, and x is the lane. So neighbouring threads read
/// neighbouring elements, as the cpu device's vectors want.
template <class A, class B, class T, class Transform>
void sum_in_lanes(const Thread& thread, std::span<const A> a, std::span<const B> b, T& total,
                  std::size_t run, Transform transform) {
    const std::size_t start = thread.y() * run;
    const std::size_t count = lesser(run, a.size() - start);
    const auto fetch = [&](std::size_t round) {
        const std::size_t index = start + round * sum_lanes + thread.x();
        return static_cast<T>(transform(a[index], b[index]));
    };
    Add op;
    PartialResult<T> sum(additive_identity<T>);
    T rest = additive_identity<T>;
    for (std::size_t round = append_pairwise(sum, op, count / sum_lanes, fetch);
         round * sum_lanes < count; ++round) {
        if (round * sum_lanes + thread.x() < count) {
            rest = op(rest, fetch(round));
        }
    }
    total = op(sum.get(), rest);
}

/// Sets each of `totals` to `seed` and the elements of that partition.
template <KernelTable* Table, class A, class B, class T, class Operator, class Transform>
void reduce_partitions(Items<T> totals, Items<const A> a, Items<const B> b, bool tiled,
                       const Lines& lines, const PartialResult<T>& seed, const Operator& op,
                       const Transform& transform) {
    if constexpr (fit_tiles<A, B, T>) {
        if (tiled) {
            launch_tiles<Table, reduce_tiles<A, B, T, Operator, Transform>>(
                totals.size(), a, b, totals, lines,
                constant(ThreadFragment<A>::is_aligned(lines, a.size())), seed, op, transform,
                tile_mem<T>(tile_threads));
            return;
        }
    }
    launch_threads<Table, reduce_runs<A, B, T, Operator, Transform>>(totals.size(), a, b, totals,
                                                                     lines, seed, op, transform);
}

/// `result` is one element, apart from `a` and `b`, which are equally long.
template <KernelTable* Table, class A, class B, class T, class Operator, class Transform>
void reduce_items(Items<T> result, Items<const A> a, Items<const B> b, const T& init,
                  const Operator& op, const Transform& transform) {
    if (a.size() == 0) {
        fill("reduce", result.range, __builtin_addressof(init), sizeof(T));
        return;
    }
    if constexpr (NumberSum<Operator, T> && std::is_floating_point_v<T> && fit_tiles<A, B>) {
        if (a.size() > longest_run && a.device().info().profile.host) {
            constexpr std::size_t run = 2 * longest_run;
            const std::size_t runs = divide_up(a.size(), run);
            const Temporary<T> totals(a.device(), runs * sum_lanes);
            const Items<T> out = totals.items();
            launch_function<Table, sum_in_lanes<A, B, T, Transform>>(
                Action::run, Space(sum_lanes, runs), a, b, out, run, transform);
            reduce_items<Table>(result, totals.read_only(), totals.read_only(), init, op, First{});
            return;
        }
    }
    const auto [tiled, lines] = Partitioning<A, B, T>(a.device(), a.size(), a.size(), 1);
    if (lines.partitions == 1) {
        reduce_partitions<Table>(result, a, b, tiled, lines, PartialResult<T>(init), op, transform);
        return;
    }
    const Temporary<T> totals(a.device(), lines.partitions);
    reduce_partitions<Table>(totals.items(), a, b, tiled, lines, PartialResult<T>(), op, transform);
    reduce_items<Table>(result, totals.read_only(), totals.read_only(), init, op, First{});
}

}  // namespace weft::detail
