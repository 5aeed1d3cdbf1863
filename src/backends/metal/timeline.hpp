// The command buffers that one queue has sent, in order. Its events may outlive the queue.
#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "backends/interface/backend.hpp"
#include "backends/metal/frameworks.hpp"

namespace weft::detail::metal {

class Timeline;

/// The end of a command buffer. They are numbered from 1.
struct Point {
    std::shared_ptr<Timeline> timeline;
    UInt number;
};

/// When a command buffer ran, in the GPU's seconds. It is known once that is done.
struct Times {
    double start = 0;
    double end = 0;
};

struct Batch {
    Owned buffer;
    std::shared_ptr<Times> times = std::make_shared<Times>();
    /// What the command buffer waits for on other queues.
    std::vector<Point> awaited;
};

class Timeline : NonCopyable {
public:
    explicit Timeline(Id device) : event_(mtl().new_shared_event(device)) {}

    /// Each command buffer ends by setting it to its own number.
    Id event() const { return event_.get(); }

    /// Takes the list's nodes, so it allocates nothing.
    void add(std::list<Batch>& sent);

    /// Whether that command buffer and all before it have ended. Throws `DeviceError` if one of
    /// them has failed, or has waited for one that did.
    bool reach(UInt number, bool waits);

private:
    void retire_oldest(bool has_failed);

    Owned event_;
    std::mutex mutex_;
    std::list<Batch> running_;
    UInt done_ = 0;
    double last_end_ = 0;
    std::string failure_;
};

/// A point in a timeline. If its command buffer was still empty, it is timed by the start of that.
/// So an interval leaves out the time before the GPU gets to it.
struct MetalEvent final : Event {
    MetalEvent(Point end, std::shared_ptr<const Times> buffer_times, bool at_start = false)
        : point(std::move(end)), times(std::move(buffer_times)), is_at_start(at_start) {}

    bool done() const override { return point.timeline->reach(point.number, false); }
    void wait() const override { point.timeline->reach(point.number, true); }

    double seconds_since(const Event& earlier) const override {
        return seconds() - static_cast<const MetalEvent&>(earlier).seconds();
    }

    double seconds() const {
        wait();
        return is_at_start ? times->start : times->end;
    }

    Point point;
    std::shared_ptr<const Times> times;
    bool is_at_start;
};

}  // namespace weft::detail::metal
