#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/device/context.hpp"

namespace weft::detail {

/// What a `Device` refers to. It is never destroyed, since globals may use it after `main`.
class DeviceState {
public:
    DeviceState(Adapter listed, std::string selector);

    const DeviceInfo& info() const { return adapter.info; }

    /// Whether a `fork` has left it unusable.
    bool forked() const;

    /// Opens the device at first use. Throws `DeviceError` in the child of a `fork`.
    Context& context();

    /// For destructors. Null if it was never opened, or its driver must be left alone: in the
    /// child of a `fork`, or once the process has begun to exit.
    Context* context_if_usable() const;

    /// Frees a driver's object once the work submitted so far has ended.
    void retire(std::shared_ptr<const void> object) noexcept;

    /// It is not `const`, so that tests may override the profile in it.
    Adapter adapter;
    const std::string id;
    Storage empty_storage;
    /// Whether the `WriteObserver` has deferred any work on this device.
    std::atomic<bool> has_deferred = false;
    /// The bytes allocated since the `WriteObserver` last looked for memory to reclaim. It is only
    /// a hint, so it doesn't matter that racing threads may lose counts.
    std::atomic<std::size_t> allocated_since_release = 0;
    /// Counts the calls after which a program may take its earlier work to be ordered: waits,
    /// marks, changes of stream, and sharing a queue.
    std::atomic<std::uint64_t> ordering_points = 0;

private:
    const unsigned forks_when_listed_;
    std::mutex mutex_;
    std::atomic<Context*> context_ = nullptr;
};

/// Whether the process has begun to exit, after it opened a device.
bool is_exiting();

}  // namespace weft::detail
