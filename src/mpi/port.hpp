// A range of device memory as MPI reaches it: in place, or through a copy on the host.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include <weft/detail/buffer.hpp>

#include "mpi/group.hpp"
#include "runtime/context.hpp"
#include "runtime/deferred.hpp"
#include "runtime/device_state.hpp"
#include "runtime/storage.hpp"

namespace weft::detail {

/// MPI moves this much at a time, which keeps its counts within an `int` and staging small. It is
/// the same for every transport, since ranks may differ in theirs.
inline constexpr std::size_t piece_bytes = std::size_t{8} << 20;

inline std::size_t piece_at(std::size_t offset, std::size_t bytes) {
    return std::min(piece_bytes, bytes - offset);
}

/// Each function takes the offset of a piece, and only one piece is in use at a time.
class Port {
public:
    Port(const char* operation, const RankGroup& group, const BufferRange& range)
        : operation_(operation), buffer_(range), direct_(group.is_direct(device_of(range))) {}

    std::size_t bytes() const { return buffer_.range().bytes; }

    /// Waits until all of it may be read, and throws the fault that has spoilt any.
    void await_values() const {
        if (bytes() != 0) {
            await(buffer_.range(), false);
            context().printer.drain();
            context().faults.throw_for(access_to(buffer_.range(), false));
        }
    }

    /// Where the piece's values are. A direct port must have awaited them.
    const void* values(std::size_t offset) {
        if (!direct_) {
            download(operation_, place(offset), piece(offset));
        }
        return place(offset);
    }

    /// Where MPI may write the piece. `deliver` follows once it has.
    void* room(std::size_t offset) {
        if (direct_) {
            before_write(piece(offset));
            await(piece(offset), true);
        }
        return place(offset);
    }

    void deliver(std::size_t offset) {
        if (!direct_) {
            upload(operation_, piece(offset), place(offset));
        }
    }

private:
    Context& context() const { return buffer_.range().storage->device.context(); }

    BufferRange piece(std::size_t offset) const {
        return part(buffer_.range(), offset, piece_at(offset, bytes()));
    }

    void* place(std::size_t offset) {
        if (direct_) {
            return reinterpret_cast<void*>(address_of(piece(offset)));
        }
        if (staging_ == nullptr) {
            staging_ = std::make_unique_for_overwrite<std::byte[]>(piece_at(0, bytes()));
        }
        return staging_.get();
    }

    /// MPI knows no streams, so its access is submitted as empty work, which the host waits for.
    /// That also gives a thread with no CUDA context the device's, which MPI needs.
    void await(const BufferRange& range, bool written) const {
        Scheduler& scheduler = context().scheduler;
        const Access access = access_to(range, written);
        scheduler.wait(scheduler.submit(scheduler.current_stream(), {&access, 1}, [](Queue&) {}));
    }

    const char* operation_;
    Buffer buffer_;
    bool direct_;
    std::unique_ptr<std::byte[]> staging_;
};

}  // namespace weft::detail
