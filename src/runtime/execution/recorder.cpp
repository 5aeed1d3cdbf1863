#include "runtime/execution/recorder.hpp"

#include <utility>

#include <weft/detail/handle.hpp>

#include "support/errors.hpp"

namespace weft::detail {
namespace {

constinit thread_local Recorder* current_recorder = nullptr;

}  // namespace

constinit std::atomic<unsigned> open_recordings = 0;

Recorder::Recorder() {
    if (current_recorder != nullptr) {
        fail<InvalidArgument>("record: this thread is already recording, and can't nest another");
    }
    current_recorder = this;
    ++open_recordings;
}

Recorder::~Recorder() {
    --open_recordings;
    current_recorder = nullptr;
}

Recorder* Recorder::current() {
    // This is quicker to read than a thread-local of a shared library.
    return open_recordings.load(std::memory_order_relaxed) != 0 ? current_recorder : nullptr;
}

Recorder::Pause::Pause() : paused_(std::exchange(current_recorder, nullptr)) {}

Recorder::Pause::~Pause() { current_recorder = paused_; }

void refuse_while_recording(const char* operation) {
    if (current_recorder != nullptr) {
        fail<InvalidArgument>("{}: the host can't read or wait inside record, where nothing runs",
                              operation);
    }
}

}  // namespace weft::detail
