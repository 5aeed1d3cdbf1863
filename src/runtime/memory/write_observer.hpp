// Lets a layer above the runtime put work off, and yet have it behave as if it had run at once.
// Array expressions do so. The observer may launch kernels, so call it with no lock held.
#pragma once

#include <cstdint>

#include <weft/detail/buffer_range.hpp>
#include <weft/detail/function_ref.hpp>

#include "runtime/memory/storage.hpp"
#include "runtime/schedule/range_lock.hpp"

namespace weft::detail {

/// With `in_passing`, the observer may decline if it is busy or the search would not pay.
enum class Urgency : std::uint8_t { now, in_passing };

/// Hears of each event that would overtake deferred work. The default one has no such work. An
/// observer's destructor is trivial, so that it still serves the destructors of the program's
/// globals.
class WriteObserver {
public:
    /// Runs the deferred work that reads `storage`, which is about to be written. It is called only
    /// for a storage whose `is_observed` is set.
    virtual void before_write(Storage& /*storage*/) const {}

    /// Runs the deferred work that keeps more memory alive than its results would take, and
    /// returns whether there was any.
    virtual bool reclaim_memory(DeviceState& /*device*/, Urgency /*urgency*/) const {
        return false;
    }

    /// Calls `body`, the body of a recording. Work that was deferred before it runs first, and work
    /// that it leaves deferred is recorded.
    virtual void record(FunctionRef<void()> body) const { body(); }

    static const WriteObserver& current() { return *installed; }

    /// Call it while the library loads. That is before any thread or global constructor of the
    /// program can use Weft, and the child of a `fork` inherits the result.
    void install() const { installed = this; }

private:
    static const WriteObserver none;
    static inline constinit const WriteObserver* installed = &none;
};

inline constinit const WriteObserver WriteObserver::none{};

/// Every write to device memory starts with this call.
inline void before_write(const BufferRange& range) {
    // An operation that takes a range lock has called this first. Reads that were deferred since
    // then are ordered after the whole operation. A flow doesn't keep an empty range's storage.
    if (range.bytes != 0 && range.storage->is_observed.load(std::memory_order_acquire) &&
        !RangeLock::is_held_by_this_thread()) {
        WriteObserver::current().before_write(*range.storage);
    }
}

}  // namespace weft::detail
