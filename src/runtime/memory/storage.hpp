#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>

#include <weft/detail/buffer.hpp>

#include "runtime/memory/allocator.hpp"
#include "runtime/schedule/lock_scope.hpp"
#include "runtime/schedule/scheduler.hpp"

namespace weft::detail {

class DeviceState;

/// The base of whatever the `WriteObserver` attaches to a storage.
class Subscription {};

/// The memory behind a `Vec` and its slices, counted by `Buffer`.
class Storage : public PostponedCall {
public:
    /// Frees a storage that no `Buffer` refers to any more.
    using Deleter = void (*)(Storage&) noexcept;

    /// The one storage, with no block, that all of a device's empty buffers share.
    Storage(DeviceState& owner_device, Deleter device_deleter)
        : device(owner_device), empty(this), deleter(device_deleter) {}

    /// A new storage on the same device, with a serial number but no block yet.
    std::unique_ptr<Storage> make_sibling() const;

    const Memory* memory() const { return block == nullptr ? nullptr : block->memory.get(); }

    DeviceState& device;
    Storage* empty;
    Deleter deleter;
    MemoryBlock* block = nullptr;
    /// Null for a wrapping, whose memory another library handed over.
    Allocator* allocator = nullptr;
    /// Whatever must live as long as the memory, such as the object that a wrapping came from.
    std::shared_ptr<void> owner;
    /// A number that no other storage has, or ever will.
    std::uint64_t serial = 0;
    /// Storages that may share bytes have one id and one history, and tell their bytes apart by
    /// address. Only wrappings share.
    std::uint64_t id = 0;
    AccessHistory* history = nullptr;
    std::atomic<std::size_t> references = 0;
    /// Nonzero while its bytes have no values, because a recording made it and the flow has not run
    /// yet. It is then the storage's size.
    std::atomic<std::size_t> unrun_bytes = 0;
    /// Set on a new result that the next launch fills, before any other thread knows of it. If a
    /// fault stops that launch, the result is zeroed rather than left uninitialised.
    bool awaits_filling = false;
    /// Its `Vec` has grown into new memory.
    std::atomic<bool> stale = false;
    /// Its native handle has been given out, so another library may write it at any time.
    std::atomic<bool> exposed = false;
    /// Whether the `WriteObserver` wants to hear of writes to it, and that observer's own list of
    /// the reasons. The observer guards the list, and the runtime never reads it.
    std::atomic<bool> is_observed = false;
    std::list<Subscription*> subscriptions;
};

/// A buffer from `allocator`, which belongs to the same device as `empty`.
Buffer allocate_buffer(const Storage& empty, Allocator& allocator, std::size_t bytes);

[[noreturn]] void refuse_unrun(const char* operation);

/// Throws `InvalidArgument` if the range has no values yet, since its flow has not run.
inline void check_has_values(const char* operation, const BufferRange& range) {
    if (range.bytes != 0 && range.storage->unrun_bytes.load(std::memory_order_relaxed) != 0) {
        refuse_unrun(operation);
    }
}

inline BufferRange all_of_block(Storage& storage) { return {&storage, 0, storage.block->bytes}; }

inline std::uint64_t serial_of(const BufferRange& range) {
    return range.bytes != 0 ? range.storage->serial : 0;
}

inline std::uint64_t address_of(const BufferRange& range) {
    return range.bytes == 0 ? 0 : range.storage->memory()->address + range.offset;
}

/// Where a range that is not empty starts, among all the bytes that have its storage's id.
inline std::uint64_t position_of(const BufferRange& range) {
    const Memory& memory = *range.storage->memory();
    return memory.parent_offset + memory.address + range.offset;
}

/// `range` is not empty.
inline Access access_to(const BufferRange& range, bool written,
                        Overwrite overwrite = Overwrite::no) {
    const std::uint64_t begin = position_of(range);
    return {range.storage->history,
            range.storage->id,
            {begin, begin + range.bytes, written},
            overwrite};
}

/// Whether a range is in the host's memory. On a GPU with memory of its own, only a `Pinned` is.
inline bool is_on_host(const BufferRange& range) {
    return range.bytes != 0 && range.storage->memory()->host != nullptr;
}

inline bool overlap(const BufferRange& first, const BufferRange& second) {
    return first.bytes != 0 && second.bytes != 0 && first.storage->id == second.storage->id &&
           position_of(first) < position_of(second) + second.bytes &&
           position_of(second) < position_of(first) + first.bytes;
}

inline bool start_together(const BufferRange& first, const BufferRange& second) {
    return overlap(first, second) && position_of(first) == position_of(second);
}

inline bool are_same_bytes(const BufferRange& first, const BufferRange& second) {
    return first.bytes == second.bytes && start_together(first, second);
}

}  // namespace weft::detail
