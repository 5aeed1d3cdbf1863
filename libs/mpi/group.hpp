// What stands behind a `Communicator`.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>

#include <weft/mpi.hpp>

#include "mpi/control_channel.hpp"

namespace weft::detail::messaging {

struct RankGroup {
    RankGroup(MPI_Comm ranks, mpi::Transport transport);
    ~RankGroup();

    bool is_direct(Device device) const;

    std::shared_ptr<ControlChannel> channel;
    int local_rank = 0;
    int local_size = 0;
    bool direct_on_host;
    bool direct_on_cuda;
    /// Whether MPI lets threads call it at once.
    bool is_threaded = false;
    /// `std::uncaught_exceptions()` when it was made, to tell whether an exception destroys it.
    int exceptions;
    mutable std::atomic<bool> is_in_use = false;
    /// Whether a call has been refused because another thread's was under way.
    mutable std::atomic<bool> was_contended = false;
    /// The last call that was started; see started_call.hpp.
    mutable std::shared_future<int> last_started;
    mutable std::mutex started_mutex;
};

/// While one lives, its thread is making a started call, and so waits for no other.
class InStartedCall {
public:
    InStartedCall();
    InStartedCall(const InStartedCall&) = delete;
    InStartedCall& operator=(const InStartedCall&) = delete;
    ~InStartedCall();

private:
    bool outer_;
};

/// Gives one call the sole use of a group's channel. A second thread is refused, not made to wait,
/// since the order of its messages would be left to chance.
class CallGuard {
public:
    /// It first waits for the group's started calls. Throws `InvalidArgument` unless MPI is running
    /// and the group is free.
    CallGuard(const char* name, const RankGroup& ranks);
    CallGuard(const CallGuard&) = delete;
    CallGuard& operator=(const CallGuard&) = delete;
    ~CallGuard();

    /// Throws `InvalidArgument` if another thread's call has been refused.
    void require_uncontended() const;

    const char* const operation;
    const RankGroup& group;
    ControlChannel& channel;

private:
    void end() noexcept;

    std::atomic<bool>& is_in_use_;
};

}  // namespace weft::detail::messaging
