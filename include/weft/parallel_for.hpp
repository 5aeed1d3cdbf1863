#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/abi.hpp>
#include <weft/detail/loop_body.hpp>
#include <weft/launch.hpp>
#include <weft/range.hpp>

namespace weft {
namespace detail {

/// A thread for each index. The last axis is the space's x; of four, the first two share its z.
template <class Body, std::size_t N>
struct Loop {
    using WeftNamesake = Body;

    /// The JIT can give a thread several elements only if it knows that the loop begins at 0.
    [[gnu::always_inline]] void operator()(const Thread& thread, bool begins_at_zero) const {
        Indices<N> at = begin;
        const auto add = [&](std::size_t axis, std::size_t position) {
            at[axis] += static_cast<std::ptrdiff_t>(position);
        };
        if constexpr (N == 1) {
            at[0] = begins_at_zero ? 0 : begin[0];
            add(0, thread.index());
        } else {
            if (thread.x() < idle) {
                return;
            }
            add(N - 1, thread.x() - idle);
            add(N - 2, thread.y());
        }
        if constexpr (N == 3) {
            add(0, thread.z());
        } else if constexpr (N == 4) {
            const std::size_t divisor = second_extent == 0 ? 1 : second_extent;
            add(1, thread.z() % divisor);
            add(0, thread.z() / divisor);
        }
        BodyOf<Body, N>::run(body, at, std::make_index_sequence<N>{});
    }

    Indices<N> begin;
    std::size_t second_extent;
    /// The threads at the start of each row that do nothing.
    std::uint32_t idle;
    const Body& body;
};

template <KernelTable* Table, std::size_t N, class Body>
void run_loop(const Range<N>& range, const Body& body) {
    BodyOf<Body, N>::check("parallel_for", range);
    const auto extent = [&](std::size_t from_last) {
        return from_last < N ? range.extent(N - 1 - from_last) : 1;
    };
    // A GPU is faster if its subgroups start at round indices, and a grid's interior starts at 1.
    const std::uint32_t idle = N > 1 && extent(0) >= 256 ? range.begin(N - 1) & 31 : 0;
    const Space space =
        range.size() == 0 ? Space(0) : Space(idle + extent(0), extent(1), extent(2) * extent(3));
    const Loop<Body, N> loop{begins_of(range), extent(2), idle, body};
    const auto begins_at_zero = constant(N == 1 && range.begin(0) == 0);
    launch_callable<Table>(Action::run, space_for(range, space), loop, begins_at_zero);
}

}  // namespace detail

/// Calls `body` once for each index of `range`, in any order, on the device of the buffers that it
/// captures. `range` is a `Range<N>` or an integer, and `body` takes N integers. Like a launch, it
/// doesn't wait. Throws `InvalidArgument` if one of the body's parameters can't hold its indices.
template <detail::LoopRange Given, class Body, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
    requires(!detail::is_refused<detail::BodyOf<Body, detail::range_rank<Given>>>)
void parallel_for(const Given& range, const Body& body) {
    detail::run_loop<Table>(Range<detail::range_rank<Given>>(range), body);
}

/// Reports a body that doesn't suit the range.
template <detail::LoopRange Given>
void parallel_for(const Given& /*range*/, mistake::LoopBody<detail::range_rank<Given>> /*body*/) {}

}  // namespace weft
