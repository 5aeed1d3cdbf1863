// A `Pinned` is a buffer of its device that lies in the host's memory. So its copies are ordinary
// ones, for hazards, flows and faults alike.
#include <cstring>

#include <weft/detail/components.hpp>
#include <weft/pinned.hpp>

#include "runtime/device/device_state.hpp"
#include "runtime/execution/recorder.hpp"
#include "runtime/memory/storage.hpp"
#include "support/errors.hpp"

namespace weft::detail {

Buffer allocate_pinned(Device device, std::size_t bytes) {
    if (bytes == 0) {
        return {device, 0};
    }
    Context& context = device.state().context();
    Buffer buffer = context.allocate_pinned(bytes);
    // The block's last owner may have left a copy running.
    context.scheduler.wait(access_to(buffer.range(), true));
    std::memset(buffer.range().storage->memory()->host, 0, bytes);
    return buffer;
}

void copy_pinned(const char* operation, const BufferRange& to, const BufferRange& from) {
    if (device_of(to) != device_of(from)) {
        fail<InvalidArgument>("{}: a Pinned serves one device, and got a copy from {} to {}",
                              operation, device_of(from).id(), device_of(to).id());
    }
    copy(operation, to, from);
    Scheduler& scheduler = to.storage->device.context().scheduler;
    if (Recorder::current() == nullptr && !scheduler.on_host()) {
        // This starts the copy, and records a fence, so that a wait for it leaves out later work.
        scheduler.done(scheduler.end_of(scheduler.current_stream()));
    }
}

void* await_pinned(const BufferRange& range) {
    refuse_while_recording("span");
    if (range.bytes == 0) {
        return nullptr;
    }
    Context& context = range.storage->device.context();
    context.scheduler.wait(access_to(range, true));
    context.printer.drain();
    context.faults.throw_for(access_to(range, false));
    lending::mark_written(range);
    return range.storage->memory()->host + range.offset;
}

bool is_pinned_idle(const BufferRange& range) {
    return range.bytes == 0 || range.storage->device.context().scheduler.wait(
                                   access_to(range, true), std::chrono::steady_clock::now());
}

}  // namespace weft::detail
