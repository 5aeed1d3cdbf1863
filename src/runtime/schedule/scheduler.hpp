// A device's streams, and the hazard tracking that keeps their results in program order.
//
// Each block of memory remembers the unfinished accesses to it. A submission that conflicts with
// one (a read after a write, or a write after either) gets a barrier if both are on one stream, and
// otherwise waits for a fence on the other stream.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <weft/detail/function_ref.hpp>

#include "backends/interface/backend.hpp"
#include "runtime/schedule/access.hpp"
#include "runtime/schedule/range_lock.hpp"
#include "support/fork.hpp"

namespace weft::detail {

struct StreamState;

/// A point on a stream's timeline: all its work up to its `number`th submission.
struct Ticket {
    StreamState* stream = nullptr;
    std::uint64_t number = 0;

    /// Whether the work is known to have ended. It doesn't ask the driver, so it may lag.
    bool known_done() const;
    bool covers(Ticket other) const { return other.stream == stream && other.number <= number; }
};

/// It lives as long as its device, so that a ticket never dangles; a `Stream` borrows one.
struct StreamState {
    struct Fence {
        std::uint64_t number = 0;
        std::shared_ptr<const Event> event;
    };

    std::size_t index = 0;
    std::unique_ptr<Queue> queue;
    bool borrowed = false;
    /// Whether others have its native queue, and may put work on it.
    bool shared = false;
    std::uint64_t submitted = 0;
    std::atomic<std::uint64_t> completed = 0;
    /// The last submission that a barrier has followed.
    std::uint64_t behind_barrier = 0;
    /// The submission at which the host last stopped to let the queue shrink.
    std::uint64_t checkpoint = 0;
    /// The last submission of deferred work that started after the program had ordered its earlier
    /// work, as by a wait. Another library can't know of it, so `native` waits for it.
    std::uint64_t belated = 0;
    /// For each other stream, the last submission that this one has waited for.
    std::vector<std::uint64_t> awaited;
    /// Other streams' work that this one has waited for. Each comes with the number of a submission
    /// here whose end proves that the other work has ended too.
    std::deque<std::pair<std::uint64_t, Ticket>> implied;
    /// Recorded only when something must wait, so that a plain launch pays for no event.
    std::deque<Fence> fences;
};

inline bool Ticket::known_done() const {
    return number <= stream->completed.load(std::memory_order_acquire);
}

/// The accesses to one block that later ones may have to follow.
struct AccessHistory {
    struct PastAccess {
        Footprint footprint;
        Ticket ticket;
    };

    std::vector<PastAccess> uses;
};

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

Deadline deadline_after(std::chrono::duration<double> timeout);

class Scheduler {
public:
    /// Whether a wait covers only Weft's work, or also what other libraries have put on its queues.
    enum class WaitScope : std::uint8_t { own_work, all_work };

    explicit Scheduler(Backend& backend);

    /// Whether the device is the host, whose commands end before `submit` returns.
    bool on_host() const { return backend_.traits().host; }

    RangeLockTable& range_locks() { return range_locks_; }

    /// The calling thread's.
    StreamState& current_stream();
    void with_current_stream(StreamState& stream, FunctionRef<void()> body);

    StreamState& borrow_stream(void* native_queue);
    /// Frees the stream for reuse. With `close`, it first waits for its work and drops its queue.
    void return_stream(StreamState& stream, bool close);
    /// Its native queue, with all work so far handed to it.
    void* share(StreamState& stream);

    /// Calls `enqueue` once `stream` is set to follow all work that conflicts with `accesses`. It
    /// first waits if the stream has thousands of submissions unfinished.
    Ticket submit(StreamState& stream, std::span<const Access> accesses,
                  FunctionRef<void(Queue&)> enqueue);

    /// A ticket for all the stream's work so far. It stays the same while no work is added, so that
    /// a loop which polls it comes to an end.
    Ticket end_of(StreamState& stream);
    std::vector<Ticket> ends(WaitScope scope);

    /// Records a timed event after all the stream's work so far, and returns its ticket.
    Ticket mark(StreamState& stream, std::shared_ptr<const Event>& event);

    /// Holds `stream` back until `ticket`.
    void order(StreamState& stream, Ticket ticket);

    /// Asks the driver, and doesn't block.
    bool done(Ticket ticket);
    /// False if the deadline came first.
    bool wait(Ticket ticket, Deadline deadline = {});

    /// Waits for the work so far that conflicts with it. False if the deadline came first.
    bool wait(const Access& access, Deadline deadline = {});
    /// Whether a submission or a wait has ever thrown a `DeviceError`.
    bool has_failed() const { return has_failed_; }

    /// Whether another library has ever had one of the queues.
    bool has_shared() const { return has_shared_.load(std::memory_order_relaxed); }
    /// The first marks the calling thread's last submission as `StreamState::belated`. The second
    /// waits for all that are so marked.
    void note_belated();
    void wait_for_belated();

    // These two read a history without the lock, so no other thread may be using its block.

    /// Whether all its work has ended or, if `stream` is given, is on that stream.
    bool settled(const AccessHistory& history, const StreamState* stream = nullptr);
    void wait(const AccessHistory& history);

private:
    void limit_queue(std::unique_lock<std::mutex>& lock, StreamState& stream);
    void order_locked(StreamState& stream, Ticket ticket);
    StreamState::Fence fence_locked(Ticket ticket) const;

    Backend& backend_;
    std::mutex mutex_;
    RangeLockTable range_locks_{mutex_};
    ForkGuard fork_guard_;
    std::atomic<bool> has_failed_ = false;
    std::atomic<bool> has_shared_ = false;
    std::deque<StreamState> streams_;
    StreamState* default_stream_;
};

}  // namespace weft::detail
