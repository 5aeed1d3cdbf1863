// A call that goes on while the program computes.
//
// It is the ordinary call, made by another thread on copies of the program's buffers, so the ranks
// can't tell the difference. A communicator's calls run in the order in which they were started.
// Where MPI allows no second thread, a call runs when it is first waited for.
#pragma once

#include <functional>
#include <future>
#include <memory>

#include <weft/stream.hpp>

#include "mpi/group.hpp"

namespace weft::detail::messaging {

struct StartedCall {
    std::shared_ptr<const RankGroup> group;
    /// Gives the sender of what was received.
    std::shared_future<int> moved;
    /// Writes that into the program's buffers.
    std::function<void()> deliver;
};

/// `move` makes the call. Unless it `overlaps`, it runs when the request is waited for.
mpi::Request start_call(const std::shared_ptr<const RankGroup>& group, bool overlaps,
                        std::function<int()> move, std::function<void()> deliver);

}  // namespace weft::detail::messaging
