// The first step of `parallel_reduce`: it calls the body for each index, and leaves one value for
// each partition of the range. Partitions follow each other in row-major order, and only a sum of
// numbers is reordered within one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/detail/algorithms/reduction.hpp>
#include <weft/detail/loop_body.hpp>

namespace weft::detail {

/// An extent of a range that is not empty. It divides numbers below 2^31 by a multiplication; see
/// Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994).
class Extent {
public:
    Extent() = default;
    explicit Extent(std::size_t extent)
        : last_(extent - 1), shift_(lesser<std::uint32_t>(std::bit_width(last_), 31)) {
        factor_ = static_cast<std::uint32_t>(divide_up(std::uint64_t{1} << (31 + shift_), extent));
    }

    std::size_t last() const { return last_; }
    std::size_t size() const { return last_ + 1; }

    std::size_t divide(std::size_t number, bool is_narrow) const {
        if (!is_narrow) {
            return number / size();
        }
        const std::uint64_t product =
            std::uint64_t{2 * static_cast<std::uint32_t>(number)} * factor_;
        return static_cast<std::uint32_t>(product >> 32) >> shift_;
    }

private:
    std::size_t last_ = 0;
    std::uint32_t shift_ = 0;
    std::uint32_t factor_ = 0;
};

/// The terms of a reduction: what the body returns for each index of a range that is not empty.
template <class T, class Body, std::size_t N, class Operator>
struct RangeTerms {
    RangeTerms(const Range<N>& range, const Body& loop_body, const Operator& combine)
        : begin(begins_of(range)), size(range.size()), body(loop_body), op(combine) {
        for (std::size_t axis = 0; axis < N; ++axis) {
            extents[axis] = Extent(range.extent(axis));
        }
    }

    /// How far the `number`th index is from the range's begin, along each axis.
    std::array<std::size_t, N> position(std::size_t number, bool is_narrow) const {
        std::array<std::size_t, N> place{};
        WEFT_UNROLL
        for (std::size_t axis = N - 1; axis > 0; --axis) {
            const std::size_t outer = extents[axis].divide(number, is_narrow);
            place[axis] = number - outer * extents[axis].size();
            number = outer;
        }
        place[0] = number;
        // This changes nothing, but lets the body's guards be proved needless.
        WEFT_UNROLL
        for (std::size_t axis = 0; axis < N; ++axis) {
            const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
            place[axis] = is_narrow ? lesser(narrow(place[axis]), narrow(extents[axis].last()))
                                    : lesser(place[axis], extents[axis].last());
        }
        return place;
    }

    T at(const std::array<std::size_t, N>& place) const {
        Indices<N> indices = begin;
        WEFT_UNROLL
        for (std::size_t axis = 0; axis < N; ++axis) {
            indices[axis] += static_cast<std::ptrdiff_t>(place[axis]);
        }
        return static_cast<T>(BodyOf<Body, N>::evaluate(body, indices));
    }

    T operator()(const T& left, const T& right) const {
        if constexpr (NumberSum<Operator, T>) {
            return Add{}(left, right);
        } else {
            return static_cast<T>(detail::call_for_result(op, left, right));
        }
    }

    Indices<N> begin;
    std::array<Extent, N> extents;
    std::size_t size;
    const Body& body;
    const Operator& op;
};

/// Each independent thread takes up to `run` terms. For a sum, `sum_lanes` neighbouring threads
/// share a run instead, each taking every so many terms, as the cpu device's vectors want.
template <class T, class Body, std::size_t N, class Operator>
struct ReduceRuns {
    using WeftNamesake = Body;
    static constexpr std::size_t lanes = NumberSum<Operator, T> ? sum_lanes : 1;

    [[gnu::always_inline]] void operator()(const Thread& thread, T& total, std::size_t run) const {
        const std::size_t lane = lanes == 1 ? 0 : thread.x();
        std::size_t next = (lanes == 1 ? thread.index() : thread.y()) * run;
        const std::size_t end = lesser(next + run, terms.size);
        PartialResult<T> result;
        if constexpr (lanes > 1) {
            result = PartialResult<T>(additive_identity<T>);
        }
        while (next < end) {
            const std::array<std::size_t, N> first = terms.position(next, false);
            const std::size_t row_end =
                lesser(first[N - 1] + (end - next), terms.extents[N - 1].size());
            const auto take = [&](std::size_t column) {
                std::array<std::size_t, N> place = first;
                place[N - 1] = column + lane;
                result.append(terms, terms.at(place));
            };
            // Only the last few terms of a row need a mask.
            const std::size_t rest = row_end - (row_end - first[N - 1]) % lanes;
            for (std::size_t column = first[N - 1]; column < rest; column += lanes) {
                take(column);
            }
            if (lanes > 1 && rest + lane < row_end) {
                take(rest);
            }
            next += row_end - first[N - 1];
        }
        total = result.get();
    }

    RangeTerms<T, Body, N, Operator> terms;
};

/// Each tile takes `rounds` terms for each of its threads. In a round, neighbouring threads have
/// neighbouring indices, so that the body's accesses are coalesced.
template <class T, class Body, std::size_t N, class Operator>
struct ReduceTiles {
    using WeftNamesake = Body;
    static constexpr bool keeps_order = !NumberSum<Operator, T>;

    /// To keep the order, a tile's terms wait in 16 KiB of tile memory, and each thread then reads
    /// `rounds` neighbours. An odd number spreads those reads over all banks.
    static constexpr unsigned max_rounds = !keeps_order ? 8 : (lesser(64 / sizeof(T), 8) - 1) | 1;

    WEFT_GPU_KERNEL void operator()(const TileThread& thread, std::span<T> totals, unsigned rounds,
                                    bool is_narrow, TileMem<T> memory) const {
        const auto own = static_cast<unsigned>(thread.local_index());
        const unsigned full = rounds * tile_threads;
        const std::size_t start = thread.tile_x() * full;
        const auto count = static_cast<unsigned>(lesser<std::size_t>(full, terms.size - start));
        RawValue<T> value;
        if constexpr (!keeps_order) {
            value.set(additive_identity<T>);
        }
        const auto take = [&](unsigned place) {
            const T term = terms.at(terms.position(start + place, is_narrow));
            if constexpr (keeps_order) {
                memory[place] = term;
            } else {
                value.set(terms(value.get(), term));
            }
        };
        // Without a branch between the rounds, all their loads can be in flight together.
        if (count == full) {
            for (unsigned round = 0; round < rounds; ++round) {
                take(round * tile_threads + own);
            }
        } else {
            for (unsigned place = own; place < count; place += tile_threads) {
                take(place);
            }
        }
        unsigned holders = tile_threads;
        if constexpr (keeps_order) {
            holders = (count + rounds - 1) / rounds;
            thread.sync();
            if (own < holders) {
                value.set(fold(memory, own * rounds, rounds, 1, count));
            }
            thread.sync();
        }
        reduce_tile(thread, value, holders, memory);
        if (own == 0) {
            totals[thread.tile_x()] = memory[0];
        }
    }

    /// The result over up to `count` values below `end`, which lie `step` apart from `first` on.
    T fold(TileMem<T> memory, unsigned first, unsigned count, unsigned step, unsigned end) const {
        RawValue<T> result;
        result.set(memory[first]);
        for (unsigned i = 1; i < count; ++i) {
            if (first + i * step < end) {
                result.set(terms(result.get(), memory[first + i * step]));
            }
        }
        return result.get();
    }

    /// Thread 0 leaves in `memory[0]` the result over the values of the first `holders` threads.
    void reduce_tile(const TileThread& thread, RawValue<T> value, unsigned holders,
                     TileMem<T> memory) const {
        const auto own = static_cast<unsigned>(thread.local_index());
        const auto lanes = static_cast<unsigned>(thread.subgroup_size());
        for (unsigned distance = 1; distance < lanes; distance *= 2) {
            const RawValue<T> right = value.shuffled(thread, own + distance);
            if (own % (2 * distance) == 0 && own + distance < holders) {
                value.set(terms(value.get(), right.get()));
            }
        }
        if (own % lanes == 0 && own < holders) {
            memory[own / lanes] = value.get();
        }
        const unsigned subgroups = (holders + lanes - 1) / lanes;
        const unsigned radix = lesser(tile_threads / lanes, 16);
        for (unsigned step = 1; step < tile_threads / lanes; step *= radix) {
            thread.sync();
            if (const unsigned first = own * step * radix; first < subgroups) {
                memory[first] = fold(memory, first, radix, step, subgroups);
            }
        }
    }

    RangeTerms<T, Body, N, Operator> terms;
};

/// Launches the first step of a reduction over a range that is not empty.
template <KernelTable* Table, class T, class Body, std::size_t N, class Operator>
class RangeReduction {
public:
    RangeReduction(const Range<N>& range, const Body& body, const Operator& op)
        : range_(range), runs_{{range, body, op}} {}

    /// That of the buffers which the body and the operator capture, or else the current one.
    Device find_device() const { return launch_runs(Action::locate, {}, 1); }

    /// Calls `finish` with the partitions' values.
    void run(Device device, const auto& finish) const {
        if constexpr (sizeof(T) <= 64) {
            if (prefers_tiles(device)) {
                run_tiles(device, finish);
                return;
            }
        }
        // Short runs keep a float's rounding small, and give a small range enough threads. On the
        // cpu device long ones leave fewer totals to fetch from other cores' caches.
        const bool is_host = device.info().profile.host;
        const std::size_t longest = !is_host ? 8 : sizeof(T) < sizeof(double) ? 64 : 512;
        const std::size_t each =
            divide_up(range_.size(), Runs::lanes == 1 ? 256 : 64 * Runs::lanes);
        const std::size_t run = lesser(each, longest) * Runs::lanes;
        const Temporary<T> totals(device, divide_up(range_.size(), run) * Runs::lanes);
        launch_runs(Action::run, totals.items(), run);
        finish(totals.read_only());
    }

private:
    using Runs = ReduceRuns<T, Body, N, Operator>;
    using Tiles = ReduceTiles<T, Body, N, Operator>;

    Device launch_runs(Action action, const Items<T> totals, const std::size_t run) const {
        const Space space = Runs::lanes == 1 ? Space(totals.size())
                                             : Space(Runs::lanes, totals.size() / Runs::lanes);
        return launch_callable<Table>(action, space_for(range_, space), runs_, totals, run);
    }

    void run_tiles(Device device, const auto& finish) const {
        // A thread takes several terms only if that leaves enough tiles to fill the device.
        const std::size_t most =
            range_.size() / (8 * tile_threads * device.info().compute_units + 1);
        const auto rounds = constant(most >= Tiles::max_rounds ? Tiles::max_rounds
                                     : most >= 3               ? lesser(3U, Tiles::max_rounds)
                                                               : 1U);
        const auto is_narrow = constant(range_.size() <= INT32_MAX);
        const auto memory = tile_mem<T>(tile_threads * (Tiles::keeps_order ? rounds.value : 1));
        const Temporary<T> totals(device, divide_up(range_.size(), rounds.value * tile_threads));
        const Items<T> out = totals.items();
        const Space space = Space(totals.size() * tile_threads).tile(tile_threads);
        launch_callable<Table>(Action::run, space_for(range_, space), Tiles{runs_.terms}, out,
                               rounds, is_narrow, memory);
        finish(totals.read_only());
    }

    Range<N> range_;
    Runs runs_;
};

}  // namespace weft::detail
