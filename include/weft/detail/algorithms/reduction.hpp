// Reduces each piece to one value, and then those values, until one is left. The order depends
// only on the length and the device, so floats give the same bits from run to run.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <weft/detail/algorithms/pieces.hpp>

namespace weft::detail {

template <class A, class B, class T, class Operator, class Transform>
WEFT_DETAIL_GPU_KERNEL void reduce_tiles(const TileThread& thread, std::span<const A> a,
                                         std::span<const B> b, std::span<T> totals, Lines lines,
                                         bool aligned, const Running<T>& seed, Operator op,
                                         Transform transform, TileMem<T> memory) {
    const Share<A> share(thread, Piece(lines, thread.tile_x(), 1), {aligned, false});
    const auto first = share.load(a.data());
    const auto second = share.load(b.data());
    const auto own = share.template scan_subgroup<T>(op, [&](unsigned round, unsigned i) {
        return static_cast<T>(transform(first[round][i].get(), second[round][i].get()));
    });
    Running<T> total = seed;
    share.append_subgroups(total, op, own.back(), memory);
    WEFT_DETAIL_UNROLL
    for (unsigned round = 0; round < own.size(); ++round) {
        if (share.has_last(round)) {
            total.append(op, own[round].get());
            totals[thread.tile_x()] = total.get();
        }
    }
}

template <class A, class B, class T, class Operator, class Transform>
void reduce_runs(const Thread& thread, std::span<const A> a, std::span<const B> b,
                 std::span<T> totals, Lines lines, const Running<T>& seed, Operator op,
                 Transform transform) {
    const Piece piece(lines, thread.index(), lines.stride);
    const auto fetch = [&](std::size_t i) {
        const std::size_t index = piece.start + i * lines.stride;
        return static_cast<T>(transform(a[index], b[index]));
    };
    Running<T> total = seed;
    // Four quarters at once, so that an operation need not wait for the one before it.
    const std::size_t quarter = fit_tiles<T> ? piece.count / 4 : 0;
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
    for (std::size_t i = 4 * quarter; i < piece.count; ++i) {
        total.append(op, fetch(i));
    }
    totals[thread.index()] = total.get();
}

/// Sets each of `totals` to `seed` and the elements of that piece.
template <KernelTable* Table, class A, class B, class T, class Operator, class Transform>
void reduce_pieces(Items<T> totals, Items<const A> a, Items<const B> b, bool tiled,
                   const Lines& lines, const Running<T>& seed, const Operator& op,
                   const Transform& transform) {
    if constexpr (fit_tiles<A, B, T>) {
        if (tiled) {
            launch_tiles<Table, reduce_tiles<A, B, T, Operator, Transform>>(
                totals.size(), a, b, totals, lines, constant(Share<A>::is_aligned(lines, a.size())),
                seed, op, transform, tile_mem<T>(tile_threads));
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
    const auto [tiled, lines] = Cutting<A, B, T>(a, a.size(), 1);
    if (lines.pieces == 1) {
        reduce_pieces<Table>(result, a, b, tiled, lines, Running<T>(init), op, transform);
        return;
    }
    const Temporary<T> totals(a.device(), lines.pieces);
    reduce_pieces<Table>(totals.items(), a, b, tiled, lines, Running<T>(), op, transform);
    reduce_items<Table>(result, totals.read_only(), totals.read_only(), init, op, First{});
}

}  // namespace weft::detail
