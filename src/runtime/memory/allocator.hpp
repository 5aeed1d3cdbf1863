// A caching allocator. It keeps freed blocks in bins by size class for reuse, since drivers take
// far longer to allocate than to launch.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include <weft/device_info.hpp>

#include "backends/interface/backend.hpp"
#include "runtime/schedule/scheduler.hpp"

namespace weft::detail {

/// One allocation from the driver. Its access history outlasts each buffer that uses it, so the
/// next buffer's work is ordered after the last one's, and freeing need not wait.
struct MemoryBlock {
    std::unique_ptr<Memory> memory;
    std::size_t bytes = 0;
    AccessHistory history;
    bool wired = false;

    // Its places in the allocator, kept so that caching it allocates nothing.
    std::list<MemoryBlock>::iterator place;
    std::multimap<std::size_t, MemoryBlock*>::iterator bin;
    std::multimap<std::size_t, MemoryBlock*>::node_type spare_bin;
};

/// The size of the block that holds `bytes`: at most a quarter more, and less than 1 MiB more.
std::size_t size_class(std::size_t bytes);

class Allocator {
public:
    Allocator(Backend& backend, Scheduler& scheduler, const DeviceInfo& info,
              std::size_t cache_limit, Placement placement = Placement::device);

    /// Throws `OutOfMemory` only if emptying the cache didn't help.
    MemoryBlock& allocate(std::size_t bytes);
    /// Work on the block may still be in flight.
    void release(MemoryBlock& block) noexcept;

    MemoryUse use() const;
    void reset_peak();
    void clear_cache();
    std::size_t set_memory_limit(std::size_t bytes);
    std::size_t set_cache_limit(std::size_t bytes);
    std::size_t set_wired_limit(std::size_t bytes);

private:
    using Lock = std::unique_lock<std::mutex>;

    MemoryBlock* reuse(std::size_t bytes);
    MemoryBlock& allocate_new(Lock& lock, std::size_t bytes, std::size_t requested);
    void cache(std::list<MemoryBlock>& from, MemoryBlock& block, bool oldest);
    void uncache(std::list<MemoryBlock>& to, MemoryBlock& block);
    /// Frees the oldest blocks until the cache holds at most `bytes`, but for those whose work it
    /// fails to wait for. It unlocks meanwhile.
    void shrink_cache(Lock& lock, std::size_t bytes);
    std::size_t cache_room() const;
    void wire(MemoryBlock& block);
    [[noreturn]] void refuse(std::size_t requested, const char* reason) const;

    Backend& backend_;
    Scheduler& scheduler_;
    const DeviceInfo& info_;
    Placement placement_;
    mutable std::mutex mutex_;
    ForkGuard fork_guard_;
    MemoryUse use_;
    std::list<MemoryBlock> active_;
    /// Oldest first.
    std::list<MemoryBlock> cached_;
    std::multimap<std::size_t, MemoryBlock*> bins_;
};

}  // namespace weft::detail
