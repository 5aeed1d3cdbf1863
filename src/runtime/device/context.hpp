#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include <weft/detail/buffer.hpp>

#include "backends/interface/backend.hpp"
#include "runtime/device/callbacks.hpp"
#include "runtime/diagnostics/fault_tracker.hpp"
#include "runtime/diagnostics/printf_buffer.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/memory/external_memory.hpp"
#include "runtime/memory/internal_memory.hpp"
#include "runtime/memory/staging.hpp"
#include "runtime/schedule/scheduler.hpp"

namespace weft::detail {

/// A device that has been opened: its back end, and all that the runtime keeps for it. Each part
/// has a lock. They are taken in the order printer, faults, staging or allocator, scheduler.
class Context {
public:
    /// `empty` is the device's storage for empty buffers. It and `adapter` must outlive this.
    Context(const Adapter& adapter, const Storage& empty);

    /// A buffer for the user, within the device's limits.
    Buffer allocate(std::size_t bytes);
    Buffer allocate_pinned(std::size_t bytes) { return allocate_buffer(empty_, pinned, bytes); }

    /// Destroys a storage that nothing refers to, and returns its block to the allocator.
    void release(Storage& storage) noexcept;

    /// Notes that a storage's bytes are gone, so that no fault is blamed for their next use.
    void forget_faults(Storage& storage) noexcept;

    /// Frees all that is kept for reuse.
    void clear_caches();

    /// Keeps a driver's object until the work submitted so far has ended.
    void retire(const std::shared_ptr<const void>& object);

    /// Waits for all streams; false if the deadline came first. It reports nothing.
    bool wait(Scheduler::WaitScope scope, Deadline deadline = {});

    const std::unique_ptr<Backend> backend;
    Scheduler scheduler;
    Allocator allocator;
    /// For the user's `Pinned` buffers.
    Allocator pinned;
    StagingPool staging;
    InternalMemory internal;
    FaultTracker faults;
    PrintfBuffer printer;
    Callbacks callbacks;
    ExternalMemory external_memory;
    /// Whether the driver is recording a trace for its own tools.
    std::atomic<bool> traces_gpu = false;

    /// Whether uploads and downloads go through staging memory, which is then what is wired.
    bool is_staged() const { return !backend->traits().host && !backend->traits().unified; }

private:
    struct Retired {
        std::shared_ptr<const void> object;
        std::vector<Ticket> tickets;
    };

    void collect_retired();

    const Storage& empty_;
    std::mutex retired_mutex_;
    ForkGuard fork_guard_;
    std::list<Retired> retired_;
};

}  // namespace weft::detail
