// Times work by the devices' own clocks, for `profile::report` and for captures.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "backends/interface/backend.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/schedule/scheduler.hpp"

namespace weft::detail {

/// Whether the profile is enabled or a capture is running.
extern constinit std::atomic<bool> measuring;

/// One launch, copy or fill. It does nothing unless something is being measured.
class DeviceSpan {
public:
    struct Subject {
        Scheduler* scheduler = nullptr;
        StreamState* stream = nullptr;
        /// The space of a launch; zeros for a transfer.
        Extents space{};
        std::size_t bytes = 0;
    };

    DeviceSpan(std::string_view name, const Subject& subject) : subject_(subject), name_(name) {}

    template <class Body>
    void measure(Queue& queue, Body body) {
        if (!measuring.load(std::memory_order_relaxed)) {
            body();
            return;
        }
        interval_.start = queue.record(true);
        body();
        interval_.end = queue.record(true);
    }

    /// Gives the events to the profiler. Call it outside the scheduler's lock.
    void finish() {
        if (interval_.end != nullptr) {
            finish(std::move(interval_));
        }
    }

    /// The same for work that was timed as part of a graph.
    void finish(Interval interval);

private:
    Subject subject_;
    std::string_view name_;
    Interval interval_;
};

/// Something that the calling thread does while this lives, as a capture shows it.
class HostSpan : NonCopyable {
public:
    HostSpan(std::string_view name, std::size_t bytes);
    ~HostSpan();

private:
    std::string_view name_;
    std::size_t bytes_;
    std::chrono::steady_clock::time_point start_;
};

/// A capture is known by its device's scheduler. Each of these returns false, and does nothing, if
/// the device's capture is already in the state that it asks for.
bool start_capture(Scheduler& scheduler, const std::string& path, const std::string& device_name);
bool stop_capture(const Scheduler& scheduler);

bool is_captured(const Scheduler& scheduler);

/// Adds a device's use of memory to its capture, if one is running.
void trace_memory(const Scheduler& scheduler, const Allocator& allocator) noexcept;

/// Prints what `WEFT_PROFILE` asked for.
void finish_profile();

}  // namespace weft::detail
