// Opening devices, and what happens to them at `fork` and `exit`.
#include "runtime/device/device_state.hpp"

#include <cstdlib>
#include <vector>

#include "runtime/diagnostics/profiler.hpp"
#include "support/errors.hpp"
#include "support/fork.hpp"
#include "support/platform/platform.hpp"

namespace weft::detail {
namespace {

constinit std::atomic<bool> exiting = false;
constinit std::atomic<bool> left_unreported = false;

struct Process {
    std::mutex mutex;
    std::vector<DeviceState*> opened;
    /// Objects whose drivers may no longer be called.
    std::vector<std::shared_ptr<const void>> abandoned;
};

Process& process() {
    static Process& instance = *new Process;
    return instance;
}

/// Prints what `check` throws, and says whether it threw.
bool reports(const DeviceState& device, FunctionRef<void()> check) {
    try {
        check();
        return false;
    } catch (const std::exception& error) {
        fmt::print(stderr, "weft: unreported on {}: {}\n", device.id, error.what());
    } catch (...) {
        fmt::print(stderr, "weft: unreported on {}: a callback threw\n", device.id);
    }
    return true;
}

std::vector<DeviceState*> usable_devices() {
    const std::scoped_lock lock(process().mutex);
    std::vector<DeviceState*> devices = process().opened;
    std::erase_if(devices, [](const DeviceState* device) { return device->forked(); });
    return devices;
}

/// Drivers crash if they are unloaded under running work. With no new work, it calls none of them.
void finish_work() {
    for (DeviceState* device : usable_devices()) {
        Context& context = device->context();
        // A failed device throws at every wait. If the program has seen that once, it is not
        // reported again.
        const bool was_thrown = context.scheduler.has_failed();
        const auto wait = [&] {
            context.wait(Scheduler::WaitScope::own_work);
            context.callbacks.wait(std::nullopt, {});
            context.printer.drain();
        };
        if (reports(*device, wait) ? !was_thrown
                                   : reports(*device, [&] { context.faults.throw_unreported(); })) {
            left_unreported = true;
        }
    }
    if (!exiting.exchange(true)) {
        finish_profile();
    }
}

/// Whether a fault was never thrown. It is asked after the destructors of the program's globals,
/// which may still launch.
bool has_left_fault() {
    for (DeviceState* device : usable_devices()) {
        Context* const context = device->context_if_usable();
        if (context != nullptr && reports(*device, [&] { context->faults.throw_unreported(); })) {
            left_unreported = true;
        }
    }
    return left_unreported;
}

[[maybe_unused]] const bool fails_at_exit = (platform::fail_exit_if(has_left_fault), true);

/// Finishes the devices' work when the main thread exits. `exit` destroys that thread's
/// thread-local objects first, while the drivers' globals still exist. A handler from `atexit`
/// would run too late: after the destructors of any globals that a driver made after it was
/// registered.
struct MainThread {
    ~MainThread() {
        if (platform::on_main_thread()) {
            finish_work();
        }
    }
};

thread_local MainThread main_thread;
[[maybe_unused]] const MainThread* const loading_thread = &main_thread;

void delete_external(const Storage* storage) {
    delete storage->block;
    delete storage;
}

/// Waits for the work on another library's memory, and then lets go of that memory's owner.
void release_external(PostponedCall& postponed) noexcept {
    auto& storage = static_cast<Storage&>(postponed);
    Context& context = storage.device.context();
    const Access all = access_to(all_of_block(storage), true);
    const bool idle = best_effort([&] { context.scheduler.wait(all); });
    // If it wraps Weft's own memory, this may free that. The two share a history, so the block's
    // next user still follows this storage's work.
    if (context.external_memory.remove(storage)) {
        context.forget_faults(storage);
    }
    if (idle) {
        delete_external(&storage);
    } else {
        best_effort([&] { storage.device.retire({&storage, delete_external}); });
    }
}

void destroy_storage(Storage& storage) noexcept {
    Context* const context = storage.device.context_if_usable();
    if (context == nullptr) {
        // It stays reachable, so that a leak checker doesn't report it.
        best_effort([&] { storage.device.retire({&storage, [](const Storage*) {}}); });
    } else if (storage.allocator != nullptr) {
        context->release(storage);
    } else {
        storage.call = release_external;
        ThreadLocks::current().call_outside(storage);
    }
}

}  // namespace

DeviceState::DeviceState(Adapter listed, std::string selector)
    : adapter(std::move(listed)),
      id(std::move(selector)),
      empty_storage(*this, destroy_storage),
      forks_when_listed_(count_forks()) {}

bool DeviceState::forked() const {
    return info().profile.host ? forked_amid_work() : count_forks() != forks_when_listed_;
}

Context& DeviceState::context() {
    if (forked()) [[unlikely]] {
        if (info().profile.host) {
            fail<DeviceError>(
                "{} can't be used after this fork, which came in the middle of another thread's "
                "long launch; let that end before you fork",
                id);
        }
        fail<DeviceError>(
            "{} can't be used after fork, since its driver was started in the parent process; "
            "exec, or fork before Weft first looks for a GPU",
            id);
    }
    if (Context* context = context_.load(std::memory_order_acquire)) {
        return *context;
    }
    const std::scoped_lock lock(mutex_, process().mutex);
    if (context_ == nullptr) {
        process().opened.reserve(process().opened.size() + 1);
        context_ = new Context(adapter, empty_storage);
        process().opened.push_back(this);
        // Made after any thread-local objects of the driver's own, and so destroyed before them.
        [[maybe_unused]] thread_local const MainThread after_driver;
        // For an exit from another thread, and for what the destructors of globals launch.
        std::atexit(finish_work);
    }
    return *context_;
}

Context* DeviceState::context_if_usable() const {
    const bool unloading = exiting.load(std::memory_order_relaxed) && !info().profile.host;
    return forked() || unloading ? nullptr : context_.load(std::memory_order_acquire);
}

void DeviceState::retire(std::shared_ptr<const void> object) noexcept {
    if (Context* context = context_if_usable()) {
        if (!best_effort([&] { context->retire(object); })) {
            best_effort([&] { context->wait(Scheduler::WaitScope::own_work); });
        }
    } else {
        const std::scoped_lock lock(process().mutex);
        process().abandoned.push_back(std::move(object));
    }
}

bool is_exiting() { return exiting; }

}  // namespace weft::detail
