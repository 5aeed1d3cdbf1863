#include "backends/metal/timeline.hpp"

#include "support/errors.hpp"

namespace weft::detail::metal {

void Timeline::add(std::list<Batch>& sent) {
    const std::scoped_lock lock(mutex_);
    running_.splice(running_.end(), sent);
}

bool Timeline::reach(UInt number, bool waits) {
    const AutoreleasePool pool;
    std::unique_lock lock(mutex_);
    while (failure_.empty() && done_ < number && !running_.empty()) {
        const UInt before = done_;
        const Owned oldest = retained(running_.front().buffer.get());
        const std::vector<Point> awaited = running_.front().awaited;
        lock.unlock();
        if (waits) {
            mtl().wait_until_completed(oldest.get());
        }
        const UInt status = mtl().status(oldest.get());
        if (status != completed && status != failed) {
            return false;
        }
        // Those have signalled, so this is short. Nothing else might ask them whether they failed.
        for (const Point& point : awaited) {
            point.timeline->reach(point.number, true);
        }
        lock.lock();
        if (done_ == before) {
            retire_oldest(status == failed);
        }
    }
    if (done_ < number && !failure_.empty()) {
        fail<DeviceError>("Metal failed while running a queue's work: {}", failure_);
    }
    return done_ >= number;
}

void Timeline::retire_oldest(bool has_failed) {
    const auto& [buffer, times, awaited] = running_.front();
    if (has_failed) {
        failure_ = describe_error(mtl().error(buffer.get()));
        return;
    }
    // A command buffer may start early, and then wait for the last one.
    times->start = std::max(mtl().start_time(buffer.get()), last_end_);
    times->end = last_end_ = std::max(mtl().end_time(buffer.get()), times->start);
    running_.pop_front();
    ++done_;
}

}  // namespace weft::detail::metal
