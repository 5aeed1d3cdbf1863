#include "runtime/memory/allocator.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <weft/detail/arithmetic.hpp>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace weft::detail {

std::size_t size_class(std::size_t bytes) {
    const std::size_t step = std::clamp<std::size_t>(std::bit_floor(bytes) / 4, 256, 1U << 20);
    return round_up(bytes, step);
}

Allocator::Allocator(Backend& backend, Scheduler& scheduler, const DeviceInfo& info,
                     std::size_t cache_limit, Placement placement)
    : backend_(backend),
      scheduler_(scheduler),
      info_(info),
      placement_(placement),
      fork_guard_(mutex_, backend.traits().host) {
    use_.memory_limit = info.memory;
    use_.cache_limit = cache_limit;
}

MemoryBlock& Allocator::allocate(std::size_t bytes) {
    Lock lock(mutex_);
    if (bytes > info_.max_buffer) {
        const std::string_view limit = backend_.traits().buffer_limit;
        const std::string cause =
            limit.empty() || bytes > info_.memory
                ? ""
                : fmt::format(", by the driver's {}. Divide the data, or try another API", limit);
        fail<OutOfMemory>("can't allocate {} bytes ({}) on {}: its largest buffer is {} bytes{}",
                          bytes, describe_bytes(bytes), info_.name, info_.max_buffer, cause);
    }
    const std::size_t rounded = std::min(size_class(bytes), info_.max_buffer);
    if (use_.active + rounded > use_.memory_limit) {
        shrink_cache(lock, 0);
        refuse(bytes, "that would pass the memory limit");
    }
    MemoryBlock* block = reuse(rounded);
    if (block == nullptr) {
        block = &allocate_new(lock, rounded, bytes);
    }
    wire(*block);
    use_.peak = std::max(use_.peak, use_.active);
    return *block;
}

MemoryBlock* Allocator::reuse(std::size_t bytes) {
    const StreamState& stream = scheduler_.current_stream();
    // A block that another stream still uses would make this one wait, so it is passed over.
    for (auto bin = bins_.lower_bound(bytes); bin != bins_.end() && bin->first == bytes; ++bin) {
        MemoryBlock& block = *bin->second;
        if (scheduler_.settled(block.history, &stream)) {
            uncache(active_, block);
            use_.active += bytes;
            return &block;
        }
    }
    return nullptr;
}

MemoryBlock& Allocator::allocate_new(Lock& lock, std::size_t bytes, std::size_t requested) {
    std::list<MemoryBlock> fresh(1);
    MemoryBlock& block = fresh.front();
    block.bytes = bytes;
    block.place = fresh.begin();
    block.spare_bin = bins_.extract(bins_.emplace(bytes, &block));
    // Counted first, so that the limit holds while the lock is released.
    use_.active += bytes;
    try {
        shrink_cache(lock, cache_room());
        block.memory = backend_.allocate(bytes, placement_);
        if (block.memory == nullptr) {
            shrink_cache(lock, 0);
            block.memory = backend_.allocate(bytes, placement_);
        }
    } catch (...) {
        use_.active -= bytes;
        throw;
    }
    if (block.memory == nullptr) {
        use_.active -= bytes;
        refuse(requested, placement_ == Placement::device ? "the device has no room"
                                                          : "the host can pin no more memory");
    }
    active_.splice(active_.end(), fresh);
    return block;
}

void Allocator::release(MemoryBlock& block) noexcept {
    Lock lock(mutex_);
    use_.active -= block.bytes;
    // A block that is too large for the cache is put first in line for eviction. Otherwise all the
    // others would be evicted before it.
    cache(active_, block, block.bytes > cache_room());
    shrink_cache(lock, cache_room());
}

void Allocator::cache(std::list<MemoryBlock>& from, MemoryBlock& block, bool oldest) {
    cached_.splice(oldest ? cached_.begin() : cached_.end(), from, block.place);
    block.bin = bins_.insert(std::move(block.spare_bin));
    use_.cache += block.bytes;
}

void Allocator::uncache(std::list<MemoryBlock>& to, MemoryBlock& block) {
    to.splice(to.end(), cached_, block.place);
    block.spare_bin = bins_.extract(block.bin);
    use_.cache -= block.bytes;
}

std::size_t Allocator::cache_room() const {
    return std::min(use_.cache_limit, use_.memory_limit - std::min(use_.active, use_.memory_limit));
}

void Allocator::shrink_cache(Lock& lock, std::size_t bytes) {
    if (use_.cache <= bytes) {
        return;
    }
    std::list<MemoryBlock> evicted;
    while (use_.cache > bytes) {
        uncache(evicted, cached_.front());
    }
    lock.unlock();
    std::size_t unwired = 0;
    evicted.remove_if([&](const MemoryBlock& block) {
        const bool idle = best_effort([&] { scheduler_.wait(block.history); });
        unwired += idle && block.wired ? block.bytes : 0;
        return idle;
    });
    lock.lock();
    use_.wired -= unwired;
    while (!evicted.empty()) {
        cache(evicted, evicted.back(), true);
    }
}

void Allocator::wire(MemoryBlock& block) {
    if (!block.wired && use_.wired + block.bytes <= use_.wired_limit &&
        backend_.wire(*block.memory, true)) {
        block.wired = true;
        use_.wired += block.bytes;
    }
}

void Allocator::refuse(std::size_t requested, const char* reason) const {
    fail<OutOfMemory>("can't allocate {} bytes ({}) on {}: {}; {} bytes are active, of {} allowed",
                      requested, describe_bytes(requested), info_.name, reason, use_.active,
                      use_.memory_limit);
}

MemoryUse Allocator::use() const {
    const Lock lock(mutex_);
    return use_;
}

void Allocator::reset_peak() {
    const Lock lock(mutex_);
    use_.peak = use_.active;
}

void Allocator::clear_cache() {
    Lock lock(mutex_);
    shrink_cache(lock, 0);
}

std::size_t Allocator::set_memory_limit(std::size_t bytes) {
    Lock lock(mutex_);
    const std::size_t old = std::exchange(use_.memory_limit, bytes);
    shrink_cache(lock, cache_room());
    return old;
}

std::size_t Allocator::set_cache_limit(std::size_t bytes) {
    Lock lock(mutex_);
    const std::size_t old = std::exchange(use_.cache_limit, bytes);
    shrink_cache(lock, cache_room());
    return old;
}

std::size_t Allocator::set_wired_limit(std::size_t bytes) {
    const Lock lock(mutex_);
    const std::size_t old = std::exchange(use_.wired_limit, bytes);
    for (std::list<MemoryBlock>* blocks : {&cached_, &active_}) {
        for (MemoryBlock& block : *blocks) {
            if (block.wired && use_.wired > bytes && backend_.wire(*block.memory, false)) {
                block.wired = false;
                use_.wired -= block.bytes;
            }
        }
    }
    for (MemoryBlock& block : active_) {
        wire(block);
    }
    return old;
}

}  // namespace weft::detail
