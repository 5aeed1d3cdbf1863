#include "runtime/device/context.hpp"

#include <algorithm>

#include "runtime/cache/disk_cache.hpp"
#include "runtime/diagnostics/profiler.hpp"
#include "support/errors.hpp"

namespace weft::detail {
namespace {

/// A device that shares the host's memory keeps less of it.
std::size_t default_cache_limit(const Adapter& adapter) {
    const bool shared = adapter.integrated || adapter.info.software || adapter.info.profile.host;
    return adapter.info.memory / (shared ? 16 : 4);
}

}  // namespace

Context::Context(const Adapter& adapter, const Storage& empty)
    : backend(adapter.open(compile_cached)),
      scheduler(*backend),
      allocator(*backend, scheduler, adapter.info, default_cache_limit(adapter)),
      pinned(*backend, scheduler, adapter.info, /*cache_limit=*/std::size_t{64} << 20,
             Placement::staging),
      staging(*backend, scheduler),
      internal(empty, *backend, scheduler, adapter.info, allocator, staging),
      faults(*backend, scheduler, internal),
      printer(internal),
      callbacks(scheduler, faults),
      external_memory(scheduler.on_host()),
      empty_(empty),
      fork_guard_(retired_mutex_, scheduler.on_host()) {}

Buffer Context::allocate(std::size_t bytes) {
    Buffer buffer = allocate_buffer(empty_, allocator, bytes);
    trace_memory(scheduler, allocator);
    return buffer;
}

void Context::release(Storage& storage) noexcept {
    if (storage.exposed.load(std::memory_order_relaxed)) {
        external_memory.withdraw(storage);
    }
    // The fault tracker drops internal buffers under its own lock, and never follows them.
    if (storage.allocator == &allocator || storage.allocator == &pinned) {
        forget_faults(storage);
    }
    storage.allocator->release(*storage.block);
    trace_memory(scheduler, allocator);
    delete &storage;
}

void Context::forget_faults(Storage& storage) noexcept {
    if (faults.active()) {
        const std::array all{access_to(all_of_block(storage), true, Overwrite::certain)};
        best_effort([&] { faults.note(all); });
    }
}

void Context::clear_caches() {
    allocator.clear_cache();
    pinned.clear_cache();
    internal.clear_cache();
    staging.clear();
}

void Context::retire(const std::shared_ptr<const void>& object) {
    {
        const std::scoped_lock lock(retired_mutex_);
        retired_.push_back({object, scheduler.ends(Scheduler::WaitScope::own_work)});
    }
    best_effort([&] { collect_retired(); });
}

void Context::collect_retired() {
    // Destroyed after the lock is released, since a user's destructor may be among them.
    std::list<Retired> unused;
    const std::scoped_lock lock(retired_mutex_);
    const auto in_use = std::ranges::find_if_not(retired_, [&](const Retired& retired) {
        return std::ranges::all_of(retired.tickets,
                                   [&](Ticket ticket) { return scheduler.done(ticket); });
    });
    unused.splice(unused.end(), retired_, retired_.begin(), in_use);
}

bool Context::wait(Scheduler::WaitScope scope, Deadline deadline) {
    for (const Ticket ticket : scheduler.ends(scope)) {
        if (!scheduler.wait(ticket, deadline)) {
            return false;
        }
    }
    collect_retired();
    return true;
}

}  // namespace weft::detail
