#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/backend.hpp"
#include "runtime/storage.hpp"

namespace weft::detail {

class Context;

/// What a `Device` refers to. It is never destroyed, since globals may use it after `main`.
class DeviceState {
public:
    DeviceState(Adapter listed, std::string selector);

    const DeviceInfo& info() const { return adapter.info; }

    /// Whether its driver was started by a parent process.
    bool forked() const;

    /// Opens the device at first use. Throws `DeviceError` in the child of a `fork`.
    Context& context();

    /// For destructors. Null if it was never opened, or its driver must be left alone: in the
    /// child of a `fork`, or once the process has begun to exit.
    Context* context_if_usable() const;

    /// Frees a driver's object once the work submitted so far has ended.
    void retire(std::shared_ptr<const void> object) noexcept;

    const Adapter adapter;
    const std::string id;
    Storage empty_storage{*this};

private:
    const unsigned forks_when_listed_;
    std::mutex mutex_;
    std::atomic<Context*> context_ = nullptr;
};

}  // namespace weft::detail
