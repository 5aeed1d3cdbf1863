// The memory through which a GPU's kernels report faults.
//
// A thread that faults claims its launch's record by an atomic operation. Records are in the
// device's memory, since such operations are slow or absent across a bus. The thread that wins also
// sets an alarm: a word of the host's memory, with a plain store. So the host learns that nothing
// has faulted by reading a word of its own. It downloads no record, and uses each one again without
// zeroing it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <weft/detail/buffer.hpp>

#include "runtime/memory/internal_memory.hpp"

namespace weft::detail {

/// Where a launch reports a fault, or the launches of one run of a graph.
struct FaultChannel {
    /// An `ir::FaultRecord` for each launch.
    BufferRange records;
    const Memory* alarm = nullptr;
    /// `FaultRecords::count_alarms` before the work was submitted. If it is the same after the work
    /// has ended, nothing has faulted.
    std::uint64_t alarms_before = 0;
};

/// It has no lock of its own.
class FaultRecords {
public:
    FaultRecords(Backend& backend, Scheduler& scheduler, InternalMemory& memory)
        : backend_(backend), scheduler_(scheduler), memory_(memory) {}

    /// A channel with one zeroed record, for the next work on `stream`.
    FaultChannel take(StreamState& stream);
    /// Returns that record, once the work has ended.
    void give_back(StreamState& stream, const BufferRange& record, bool was_written) noexcept;

    /// An alarm for work that has records of its own. It lasts as long as the device.
    const Memory* alarm(StreamState& stream) { return pool_of(stream).alarm(); }

    /// Looks at the alarms, and resets them. Returns how many looks so far have found one set.
    std::uint64_t count_alarms();

private:
    /// Streams share nothing, since OpenCL may order all the kernels that write one buffer.
    struct Pool {
        const Memory* alarm() const {
            return mapped_alarm ? mapped_alarm.get() : unseen_alarm->range().storage->memory();
        }

        std::unique_ptr<Memory> mapped_alarm;
        /// Takes the stores where the driver maps no memory. It always counts as set.
        std::optional<Buffer> unseen_alarm;
        std::vector<Buffer> pages;
        /// It has room for all the records of `pages`.
        std::vector<BufferRange> free;
    };

    Pool& pool_of(StreamState& stream);
    void add_page(StreamState& stream, Pool& pool);

    Backend& backend_;
    Scheduler& scheduler_;
    InternalMemory& memory_;
    /// By the stream's index.
    std::vector<Pool> pools_;
    std::uint64_t alarms_ = 0;
};

}  // namespace weft::detail
