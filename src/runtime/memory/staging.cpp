#include "runtime/memory/staging.hpp"

#include <algorithm>
#include <utility>

#include <weft/detail/arithmetic.hpp>

#include "runtime/memory/storage.hpp"
#include "support/errors.hpp"
#include "support/threads/parallel.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t small_chunk_bytes = std::size_t{1} << 20;
constexpr std::size_t large_chunk_bytes = std::size_t{16} << 20;
/// Enough for the host to fill one while the device empties another.
constexpr std::size_t chunks_in_flight = 3;

}  // namespace

/// A piece of a chunk, which is not reused while the host may touch it.
class StagingPool::Lease : NonCopyable {
public:
    Lease(StagingPool& staging, std::size_t bytes) : staging_(staging), bytes_(bytes) {
        constexpr std::size_t cache_line = 64;
        const std::size_t padded = round_up(bytes, cache_line);
        const std::scoped_lock lock(staging.mutex_);
        chunk_ = &staging.chunk_with_room(padded);
        offset_ = std::exchange(chunk_->used, chunk_->used + padded);
        ++chunk_->leases;
    }

    ~Lease() {
        const std::scoped_lock lock(staging_.mutex_);
        --chunk_->leases;
        staging_.shrink(staging_.limit_);
    }

    std::byte* data() const { return chunk_->memory->host + offset_; }
    std::size_t bytes() const { return bytes_; }

    Ticket transfer(StreamState& stream, const BufferRange& device, bool to_device) const {
        const Memory* memory = device.storage->memory();
        const Memory* staged = chunk_->memory.get();
        const Copy copy = to_device ? Copy{memory, device.offset, staged, offset_, bytes_}
                                    : Copy{staged, offset_, memory, device.offset, bytes_};
        const std::array accesses{
            access_to(device, to_device),
            Access{&chunk_->history, 0, {offset_, offset_ + bytes_, !to_device}}};
        return staging_.scheduler_.submit(stream, accesses, [&](Queue& queue) {
            queue.execute(copy);
            if (bytes_ > small_chunk_bytes) {
                queue.flush();
            }
        });
    }

private:
    StagingPool& staging_;
    Chunk* chunk_;
    std::size_t offset_;
    std::size_t bytes_;
};

StagingPool::Chunk& StagingPool::chunk_with_room(std::size_t bytes) {
    const std::size_t size = bytes <= small_chunk_bytes ? small_chunk_bytes : large_chunk_bytes;
    auto oldest = chunks_.end();
    std::size_t count = 0;
    for (auto chunk = chunks_.begin(); chunk != chunks_.end(); ++chunk) {
        if (chunk->bytes != size) {
            continue;
        }
        if (chunk->used + bytes <= size) {
            return *chunk;
        }
        ++count;
        if (oldest == chunks_.end() && chunk->leases == 0) {
            oldest = chunk;
        }
    }
    const bool may_add = count < chunks_in_flight && wired_ + size <= limit_;
    if (oldest != chunks_.end() && (!may_add || scheduler_.settled(oldest->history))) {
        scheduler_.wait(oldest->history);
        oldest->used = 0;
        chunks_.splice(chunks_.end(), chunks_, oldest);
        return *oldest;
    }
    std::unique_ptr<Memory> memory = backend_.allocate(size, Placement::staging);
    if (memory == nullptr) {
        fail<OutOfMemory>("can't allocate {} bytes of page-locked memory for a transfer", size);
    }
    chunks_.push_back({std::move(memory), size});
    wired_ += size;
    return chunks_.back();
}

void StagingPool::shrink(std::size_t bytes) {
    for (auto chunk = chunks_.begin(); chunk != chunks_.end() && wired_ > bytes;) {
        if (chunk->leases != 0 || !best_effort([&] { scheduler_.wait(chunk->history); })) {
            ++chunk;
            continue;
        }
        wired_ -= chunk->bytes;
        chunk = chunks_.erase(chunk);
    }
}

std::optional<RangeLock> StagingPool::lock_if_divided(const Access& access) {
    if (access.footprint.bytes() > large_chunk_bytes) {
        return std::optional<RangeLock>(std::in_place, scheduler_.range_locks(),
                                        std::span(&access, 1));
    }
    return std::nullopt;
}

bool StagingPool::reach_in_place(StreamState& stream, const BufferRange& range, bool written,
                                 FunctionRef<void(std::byte*)> use) {
    if (!is_on_host(range)) {
        return false;
    }
    const Access access = access_to(range, written);
    const RangeLock range_lock(scheduler_.range_locks(), {&access, 1});
    if (!scheduler_.on_host()) {
        // Nothing says which bytes another library's work touches.
        if (scheduler_.has_shared()) {
            scheduler_.wait(scheduler_.end_of(stream));
        }
        scheduler_.wait(access);
    }
    use(range.storage->memory()->host + range.offset);
    return true;
}

void StagingPool::upload(StreamState& stream, const BufferRange& to, const void* from) {
    const auto* next = static_cast<const char*>(from);
    upload(stream, to, [&](std::span<char> piece) {
        parallel_copy(piece.data(), std::exchange(next, next + piece.size()), piece.size());
    });
}

void StagingPool::upload(StreamState& stream, const BufferRange& to, ProduceBytes produce) {
    const auto write = [&](std::byte* bytes) {
        produce({reinterpret_cast<char*>(bytes), to.bytes});
    };
    if (reach_in_place(stream, to, true, write)) {
        return;
    }
    const Access access = access_to(to, true);
    const std::optional<RangeLock> range_lock = lock_if_divided(access);
    for (std::size_t done = 0; done < to.bytes; done += large_chunk_bytes) {
        const Lease lease(*this, std::min(large_chunk_bytes, to.bytes - done));
        produce({reinterpret_cast<char*>(lease.data()), lease.bytes()});
        const Ticket ticket = lease.transfer(stream, part(to, done, lease.bytes()), true);
        if (to.bytes > large_chunk_bytes) {
            // `done` records a fence here, so that reusing this chunk won't wait for later ones.
            scheduler_.done(ticket);
        }
    }
}

void StagingPool::download(StreamState& stream, void* to, const BufferRange& from) {
    const auto read = [&](const std::byte* bytes) { parallel_copy(to, bytes, from.bytes); };
    if (reach_in_place(stream, from, false, read)) {
        return;
    }
    const Access access = access_to(from, false);
    const std::optional<RangeLock> range_lock = lock_if_divided(access);
    std::array<std::optional<Lease>, 2> leases;
    const auto start = [&](std::size_t piece) {
        const std::size_t offset = piece * large_chunk_bytes;
        const std::size_t bytes = std::min(large_chunk_bytes, from.bytes - offset);
        return leases[piece % 2]
            .emplace(*this, bytes)
            .transfer(stream, part(from, offset, bytes), false);
    };
    const std::size_t pieces = divide_up(from.bytes, large_chunk_bytes);
    Ticket ticket = start(0);
    for (std::size_t piece = 0; piece < pieces; ++piece) {
        scheduler_.wait(ticket);
        if (piece + 1 < pieces) {
            ticket = start(piece + 1);
        }
        const Lease& lease = *leases[piece % 2];
        parallel_copy(static_cast<std::byte*>(to) + piece * large_chunk_bytes, lease.data(),
                      lease.bytes());
    }
}

void StagingPool::report(MemoryUse& use) const {
    const std::scoped_lock lock(mutex_);
    use.wired = wired_;
    use.wired_limit = limit_;
}

std::size_t StagingPool::set_limit(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    shrink(bytes);
    return std::exchange(limit_, bytes);
}

void StagingPool::clear() {
    const std::scoped_lock lock(mutex_);
    shrink(0);
}

}  // namespace weft::detail
