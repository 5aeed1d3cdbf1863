// Delivers a kernel's fault to the next wait, or to the next host read that depends on it.
//
// A launch that can fault is watched until it has ended and its record is known to be blank, or has
// been read (fault_records.hpp). While any launch is watched, the accesses of all later work are
// logged. A fault can then be followed to all the data that it spoilt, as in dynamic taint
// tracking. With no launch watched and no data spoilt, the cost is one atomic load.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <weft/detail/buffer.hpp>

#include "runtime/diagnostics/fault_records.hpp"
#include "runtime/diagnostics/kernel_info.hpp"
#include "runtime/diagnostics/pending_faults.hpp"
#include "runtime/schedule/scheduler.hpp"
#include "support/fork.hpp"
#include "support/sliding_queue.hpp"

namespace weft::detail {

/// What each run of a graph does. The log refers to it, so a run is one entry however long it is.
struct GraphSummary {
    struct Step {
        /// The temporaries that start at this step.
        std::vector<Access> discarded;
        std::vector<Access> accesses;
        /// Set if it can fault. Those steps have a run's records, in order.
        std::optional<LaunchInfo> launch;
    };

    std::vector<Step> steps;
    /// Keeps the records alive.
    std::optional<Buffer> records;
};

class FaultTracker {
public:
    FaultTracker(Backend& backend, Scheduler& scheduler, InternalMemory& memory)
        : scheduler_(scheduler),
          memory_(memory),
          fork_guard_(mutex_, scheduler.on_host()),
          records_(backend, scheduler, memory) {}

    /// For the next launch on `stream`. It must be passed to `watch`, which frees it in the end.
    FaultChannel open_channel(StreamState& stream);
    /// For a graph, which has records of its own: an alarm to build it with, and a run's channel.
    const Memory* alarm(StreamState& stream);
    FaultChannel open_channel(const BufferRange& records, const Memory* alarm);

    bool active() const { return active_.load(std::memory_order_acquire); }

    /// Notes work that can't fault, but may pass spoilt data on or overwrite it.
    void note(std::span<const Access> accesses) {
        if (active()) {
            note_while_active(accesses);
        }
    }
    void note(const std::shared_ptr<const GraphSummary>& graph);

    /// Notes work that may fault. If it does, `channel` says so by the time `ticket` is done.
    void watch(LaunchInfo launch, const FaultChannel& channel, Ticket ticket,
               std::span<const Access> accesses);
    void watch(const std::shared_ptr<const GraphSummary>& graph, const FaultChannel& channel,
               Ticket ticket);

    /// Waits for `ticket`. The records of the work that has ended may then be overwritten.
    void settle(Ticket ticket);

    /// A launch that has faulted.
    void add(const LaunchInfo& launch, const ThreadFault& fault, StreamState& stream,
             std::span<const Access> accesses);

    /// A failure of the host's part of a stream's work.
    void add(std::exception_ptr error, Ticket ticket, ThreadToken launcher);

    // Each of these throws the first fault that it covers, if the calling thread should hear of it.
    // pending_faults.hpp has the rules.

    void throw_for(const Access& read);
    /// Without a ticket, it covers all the work that has ended.
    void throw_until(std::optional<Ticket> ticket);
    /// Throws a fault that no thread has heard of. It is called when the process exits.
    void throw_unreported();

    /// Whether a known fault, thrown or not, has spoilt any of these bytes.
    bool is_spoilt(const Access& access);
    void mark_spoilt(const Access& access);

private:
    struct Watch {
        /// Empty for a graph.
        LaunchInfo launch;
        FaultChannel channel;
        Ticket ticket;
        ThreadToken launcher;
        /// Whether it was known to have ended before the alarms were last looked at.
        bool ended = false;
        /// Whether a checkpoint of the log has passed since it was submitted.
        bool overdue = false;
    };

    /// One operation with its accesses, or one run of a graph.
    struct LoggedWork {
        std::size_t access_count = 0;
        std::shared_ptr<const GraphSummary> graph;
        std::optional<Watch> watch;
    };

    void note_while_active(std::span<const Access> accesses);
    void reserve_log();
    void log(LoggedWork work, std::span<const Access> accesses);
    void checkpoint();

    /// Finds the faults of the watched work that is known to have ended, and shortens the log.
    void resolve();
    /// The part of that which must go through the whole log.
    void inspect_ended();
    /// Adds the faults in an entry's records, and says whether there were any.
    bool report(std::size_t entry, std::size_t first_access, const std::byte* records);
    void end_watch(LoggedWork& work, bool faulted);

    void throw_taken(FunctionRef<std::exception_ptr()> take);

    Scheduler& scheduler_;
    InternalMemory& memory_;
    std::atomic<bool> active_ = false;
    std::mutex mutex_;
    ForkGuard fork_guard_;
    FaultRecords records_;
    SlidingQueue<LoggedWork> entries_;
    SlidingQueue<Access> accesses_;
    /// What has been logged since the last checkpoint, or since the log was last empty.
    std::size_t recent_entries_ = 0;
    std::size_t recent_accesses_ = 0;
    /// No watch has a lesser `alarms_before`.
    std::uint64_t least_alarms_ = UINT64_MAX;
    PendingFaults faults_;
};

}  // namespace weft::detail
