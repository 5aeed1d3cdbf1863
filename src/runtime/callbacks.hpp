// Calls users' functions when a stream reaches a point. Drivers have callbacks too, but forbid
// calling the driver from them.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "runtime/faults.hpp"
#include "runtime/scheduler.hpp"

namespace weft::detail {

class Callbacks {
public:
    Callbacks(Scheduler& scheduler, FaultLedger& faults) : scheduler_(scheduler), faults_(faults) {}

    void add(Ticket ticket, std::function<void()> callback);

    /// Waits for the callbacks up to `ticket`, or all; false if the deadline came first. In a
    /// callback it returns at once.
    bool wait(std::optional<Ticket> ticket, Deadline deadline);

private:
    struct Pending {
        Ticket ticket;
        std::function<void()> callback;
    };

    void serve(StreamState* stream);

    Scheduler& scheduler_;
    FaultLedger& faults_;
    std::mutex mutex_;
    std::condition_variable changed_;
    /// A stream has a thread for as long as it has an entry here.
    std::map<StreamState*, std::deque<Pending>> pending_;
};

}  // namespace weft::detail
