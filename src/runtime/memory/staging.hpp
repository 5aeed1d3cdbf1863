// Staging buffers. Transfers between the host's pageable memory and a device go through a pool of
// page-locked chunks, and a large transfer is pipelined over several.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include <weft/detail/buffer_range.hpp>
#include <weft/detail/function_ref.hpp>

#include "backends/interface/backend.hpp"
#include "runtime/schedule/scheduler.hpp"

namespace weft::detail {

/// Fills a piece with the next bytes. Each piece but the last is a whole number of mebibytes.
using ProduceBytes = FunctionRef<void(std::span<char>)>;

class StagingPool {
public:
    StagingPool(Backend& backend, Scheduler& scheduler)
        : backend_(backend), scheduler_(scheduler) {}

    /// Returns once `from` may be reused, which is usually before the device has the bytes.
    void upload(StreamState& stream, const BufferRange& to, const void* from);
    /// The same, with bytes that `produce` writes into each piece in turn, which saves a copy.
    void upload(StreamState& stream, const BufferRange& to, ProduceBytes produce);
    void download(StreamState& stream, void* to, const BufferRange& from);

    /// Sets the figures of page-locked memory.
    void report(MemoryUse& use) const;
    std::size_t set_limit(std::size_t bytes);
    void clear();

private:
    struct Chunk {
        std::unique_ptr<Memory> memory;
        std::size_t bytes = 0;
        /// Small transfers take a chunk's bytes in turn.
        std::size_t used = 0;
        std::size_t leases = 0;
        AccessHistory history;
    };

    class Lease;

    /// Locks the range unless the transfer is a single submission to a queue. Otherwise another
    /// thread's work could come in the middle of it.
    std::optional<RangeLock> lock_if_divided(const Access& access);
    /// The lock refers to the access, which must outlive it.
    void lock_if_divided(Access&& access) = delete;
    /// If the host can reach a range, waits for the work on it and calls `use`. Says whether it
    /// did.
    bool reach_in_place(StreamState& stream, const BufferRange& range, bool written,
                        FunctionRef<void(std::byte*)> use);
    Chunk& chunk_with_room(std::size_t bytes);
    void shrink(std::size_t bytes);

    Backend& backend_;
    Scheduler& scheduler_;
    mutable std::mutex mutex_;
    /// Least recently taken first.
    std::list<Chunk> chunks_;
    std::size_t wired_ = 0;
    std::size_t limit_ = std::size_t{128} << 20;
};

}  // namespace weft::detail
