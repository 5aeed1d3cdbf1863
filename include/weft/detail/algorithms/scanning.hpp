// Where tiles may wait for each other, a scan is one pass with decoupled look-back (see
// look_back.hpp). Elsewhere it is reduce-then-scan: it reduces the partitions, scans their totals,
// and then scans each partition from its predecessor's total. See Merrill and Grimshaw, "Parallel
// Scan for Stream Architectures" (2009). Floats take float_scanning.hpp instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/detail/algorithms/look_back.hpp>
#include <weft/detail/algorithms/reduction.hpp>

namespace weft::detail {

/// Appends `next`, and returns the result before or after that.
template <class T, class Operator>
T scan_step(PartialResult<T>& running, Operator& op, const T& next, bool exclusive) {
    const PartialResult<T> before = running;
    running.append(op, next);
    if (exclusive) {
        return before.get();
    }
    return running.get();
}

/// Scans a tile's partition. `prepend(within, last)` must return the result over the earlier
/// partitions and then `within`, which covers the tile's earlier subgroups. `last` covers this
/// subgroup, up to the thread's last element.
template <class Fragment, class A, class T, class Operator, class Prepend>
void scan_partition(const Fragment& fragment, std::span<const A> in, std::span<T> out,
                    bool in_place, bool exclusive, const PartialResult<T>& seed, Operator& op,
                    TileMem<T> memory, const Prepend& prepend) {
    const auto values =
        from_source(in, out, in_place, [&](const A* source) { return fragment.load(source); });
    const auto fetch = [&](unsigned round, unsigned i) {
        return static_cast<T>(values[round][i].get());
    };
    const auto own = fragment.template scan_subgroup<T>(op, fetch);
    PartialResult<T> within;
    fragment.append_subgroups(within, op, own.back(), memory);
    PartialResult<T> before = seed;
    before.append(op, prepend(within, own.back()));

    typename Fragment::template Values<T> results;
    WEFT_UNROLL
    for (unsigned round = 0; round < Fragment::rounds; ++round) {
        PartialResult<T> running = before;
        fragment.append_lanes(running, op, own, round);
        WEFT_UNROLL
        for (unsigned i = 0; i < Fragment::width; ++i) {
            if (fragment.has(round, i)) {
                results[round][i].set(scan_step(running, op, fetch(round, i), exclusive));
            }
        }
    }
    fragment.store(results, out.data());
}

template <class A, class T, class Operator>
WEFT_GPU_KERNEL void scan_tiles(const TileThread& thread, std::span<const A> in, std::span<T> out,
                                std::span<const T> totals, Lines lines, PartitionTraits known,
                                bool in_place, bool exclusive, const PartialResult<T>& seed,
                                Operator op, TileMem<T> memory) {
    const Partition partition(lines, thread.tile_x(), 1);
    PartialResult<T> earlier;
    if (partition.rank != 0) {
        earlier.append(op, totals[thread.tile_x() - 1]);
    }
    scan_partition(ThreadFragment<A>(thread, partition, known), in, out, in_place, exclusive, seed,
                   op, memory, [&](const PartialResult<T>& within, const RawValue<T>& /*last*/) {
                       earlier.append(op, within);
                       return earlier;
                   });
}

/// A tile that looks back takes twice as many elements, where those still fit the registers, so
/// that its wait costs less for each.
template <class A, class T>
using LookBackFragment = ThreadFragment<A, ThreadFragment<A>::width * sizeof(T) <= 16 ? 2 : 1>;

/// `carry` is empty, or holds the result over elements that come between `seed` and the line.
template <class A, class T, class Operator>
WEFT_GPU_KERNEL void look_back_scan(const TileThread& thread, std::span<const A> in,
                                    std::span<T> out, std::span<std::uint64_t> taken,
                                    std::span<std::uint64_t> slots, std::span<const T> carry,
                                    Lines lines, PartitionTraits known, bool in_place,
                                    bool exclusive, PartialResult<T> seed, Operator op,
                                    TileMem<T> memory, TileMem<T> look_back_memory) {
    if (!carry.empty()) {
        seed.append(op, carry[0]);
    }
    const LookBack<T> look_back(thread, slots);
    const std::size_t number = take_partition(thread, taken[0]);
    const Partition partition(lines, number, 1);
    const bool publishes =
        thread.local_index() == tile_threads - 1 && partition.rank + 1 != lines.partitions;
    scan_partition(LookBackFragment<A, T>(thread, partition, known), in, out, in_place, exclusive,
                   seed, op, memory, [&](const PartialResult<T>& within, const RawValue<T>& last) {
                       const auto publish = [&](bool now, PartialResult<T> total) {
                           if (publishes && now) {
                               total.append(op, last.get());
                               look_back.publish(number, total.get());
                           }
                       };
                       publish(!LookBack<T>::ends_window(partition.rank), within);
                       PartialResult<T> earlier =
                           look_back.exclusive_prefix(number, partition.rank, op, look_back_memory);
                       earlier.append(op, within);
                       publish(LookBack<T>::ends_window(partition.rank), earlier);
                       return earlier;
                   });
}

template <class A, class T, class Operator>
void scan_runs(const Thread& thread, std::span<const A> in, std::span<T> out,
               std::span<const T> totals, Lines lines, bool in_place, bool exclusive,
               const PartialResult<T>& seed, Operator op) {
    const Partition partition(lines, thread.index(), lines.stride);
    PartialResult<T> running = seed;
    if (partition.rank != 0) {
        running.append(op, totals[thread.index() - lines.stride]);
    }
    for (std::size_t i = 0; i < partition.count; ++i) {
        const std::size_t index = partition.start + i * lines.stride;
        const A next =
            from_source(in, out, in_place, [&](const A* source) { return source[index]; });
        out[index] = scan_step(running, op, static_cast<T>(next), exclusive);
    }
}

/// A line of this many bytes repays a few more launches, which scan its misaligned head and its
/// incomplete last partition apart from the rest.
inline constexpr std::size_t long_line_bytes = std::size_t{32} << 20;

/// The words before the slots of a `LookBack`, which give the counter of partitions a cache line of
/// its own. The counter is also a separate argument, so that on Vulkan a barrier needs no fence for
/// the slots.
inline constexpr std::size_t look_back_header = 16;

inline std::size_t look_back_bytes(std::size_t slots) {
    return (look_back_header + slots) * sizeof(std::uint64_t);
}

/// Clears `workspace`, and calls `launch(tiles, whole, taken, slots)` until every partition has had
/// a tile.
template <class T, class Launch>
void launch_look_back(const Lines& lines, Items<T> out, const BufferRange& workspace,
                      const Launch& launch) {
    const Items<std::uint64_t> state{workspace};
    const std::uint64_t zero = 0;
    fill("scan", workspace, &zero, sizeof(zero));
    const Items<std::uint64_t> taken = state.slice(0, 1);
    const Items<std::uint64_t> slots =
        state.slice(look_back_header, state.size() - look_back_header);
    const std::size_t partitions = lines.partition_count(out.size());
    if (lines.length % lines.partition_length == 0) {
        launch(partitions, true, taken, slots);
    } else if (lines.length == out.size() && out.range.bytes >= long_line_bytes) {
        launch(partitions - 1, true, taken, slots);
        launch(1, false, taken, slots);
    } else {
        launch(partitions, false, taken, slots);
    }
}

template <KernelTable* Table, class A, class T, class Operator>
void scan_in_one_pass(Items<const A> in, Items<T> out, std::size_t length, bool exclusive,
                      const PartialResult<T>& seed, Items<const T> carry, const Operator& op,
                      const BufferRange& workspace) {
    const Items<const A> source = source_for(in, out);
    const Lines lines(length, 1, LookBackFragment<A, T>::partition_length);
    launch_look_back(lines, out, workspace, [&](std::size_t tiles, bool whole, auto... state) {
        launch_tiles<Table, look_back_scan<A, T, Operator>>(
            tiles, source, out, state..., carry, lines,
            constant(PartitionTraits{ThreadFragment<A>::is_aligned(lines, out.size()), whole}),
            constant(source.size() == 0), exclusive, seed, op, tile_mem<T>(tile_threads),
            tile_mem<T>(tile_threads));
    });
}

/// An independent thread scans its run sequentially. That is exact for integers, but a long run of
/// complex numbers or vectors would drift, so other types get short runs.
template <class A, class T>
Partitioning<A, T> partition_for_scan(Device device, std::size_t count, std::size_t length,
                                      std::size_t stride) {
    return {device, count, length, stride, std::is_integral_v<T>};
}

/// The scratch memory that `scan_lines` needs for `count` elements, of which there are some.
template <class A, class T>
std::size_t scan_workspace_bytes(Device device, std::size_t count, std::size_t length,
                                 std::size_t stride) {
    const auto [tiled, lines] = partition_for_scan<A, T>(device, count, length, stride);
    if (lines.partitions == 1) {
        return 0;
    }
    if (tiled && tiles_may_wait(device)) {
        const std::size_t partitions =
            Lines(length, 1, LookBackFragment<A, T>::partition_length).partition_count(count);
        return buffer_alignment + look_back_bytes(partitions * LookBack<T>::words);
    }
    const std::size_t partitions = lines.partition_count(count);
    return round_up(partitions * sizeof(T), buffer_alignment) +
           scan_workspace_bytes<T, T>(device, partitions, lines.partitions, stride);
}

/// Scans each of the `Lines` of `in`: exclusively from `*init`, or inclusively if that is null.
/// `out` is as long as `in`, not empty, and either the same range or apart. It allocates nothing.
template <KernelTable* Table, class A, class T, class Operator>
void scan_lines(Items<const A> in, Items<T> out, std::size_t length, std::size_t stride,
                const std::type_identity_t<T>* init, const Operator& op,
                const BufferRange& workspace) {
    const PartialResult<T> seed = init != nullptr ? PartialResult<T>(*init) : PartialResult<T>();
    const auto [tiled, lines] = partition_for_scan<A, T>(in.device(), in.size(), length, stride);
    const auto workspace_after = [&](std::size_t bytes) {
        const std::size_t used = round_up(bytes, buffer_alignment);
        return part(workspace, used, workspace.bytes - used);
    };
    if constexpr (fit_tiles<A, T>) {
        if (tiled && lines.partitions != 1 && tiles_may_wait(in.device())) {
            // Misaligned stores take half as long again, so a short head is scanned by itself.
            // Only integers are sure to give the same results wherever the line is cut.
            const bool splits =
                std::is_integral_v<T> && length == out.size() && out.range.bytes >= long_line_bytes;
            const std::size_t head = splits ? bytes_until(out.range, 128) / sizeof(T) : 0;
            const Items<T> carry = Items<T>{workspace}.slice(0, lesser(head, 1));
            if (head != 0) {
                const Items<const A> first = in.slice(0, head);
                reduce_partitions<Table>(carry, first, first, tiled, Lines(head, 1, head),
                                         PartialResult<T>(), op, First{});
                scan_lines<Table>(first, out.slice(0, head), head, 1, init, op,
                                  part(workspace, 0, 0));
            }
            scan_in_one_pass<Table>(
                in.slice(head, in.size() - head), out.slice(head, in.size() - head), length - head,
                init != nullptr, seed, carry.read_only(), op, workspace_after(sizeof(T)));
            return;
        }
    }

    const Items<const A> source = source_for(in, out);
    const bool in_place = source.size() == 0;
    const std::size_t partitions = lines.partition_count(in.size());
    const Items<T> totals = Items<T>{workspace}.slice(0, lines.partitions == 1 ? 0 : partitions);
    if (lines.partitions != 1) {
        reduce_partitions<Table>(totals, in, in, tiled, lines, PartialResult<T>(), op, First{});
        scan_lines<Table>(totals.read_only(), totals, lines.partitions, stride, nullptr, op,
                          workspace_after(totals.range.bytes));
    }
    if constexpr (fit_tiles<A, T>) {
        if (tiled) {
            launch_tiles<Table, scan_tiles<A, T, Operator>>(
                partitions, source, out, totals.read_only(), lines,
                constant(PartitionTraits{ThreadFragment<A>::is_aligned(lines, in.size()), false}),
                constant(in_place), init != nullptr, seed, op, tile_mem<T>(tile_threads));
            return;
        }
    }
    launch_threads<Table, scan_runs<A, T, Operator>>(partitions, source, out, totals.read_only(),
                                                     lines, constant(in_place), init != nullptr,
                                                     seed, op);
}

}  // namespace weft::detail
