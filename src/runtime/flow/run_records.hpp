// The fault records of a graph. Its arguments are fixed, so every run writes the same live records.
// Yet many runs may be in flight, and a fault belongs to one of them. So the graph ends with a
// kernel that moves the live records into the next place of a ring, and counts the runs itself. The
// host counts along, and so knows where to look if an alarm is set.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/diagnostics/fault_records.hpp"
#include "runtime/execution/runtime_kernel.hpp"

namespace weft::detail {

class RunRecords {
public:
    /// For a graph with `count` steps that can fault.
    RunRecords(DeviceState& device, std::size_t count);

    const Buffer& memory() const { return memory_; }
    /// What the `step`th of those steps is given.
    BufferRange live_record(std::size_t step) const;
    const Memory* alarm() const { return alarm_; }
    /// What each run writes, for hazard tracking. It leaves the ring out, so that reading one run's
    /// records doesn't wait for later runs.
    Access access() const;

    /// Gives the graph's last dispatch.
    void encode_archiving(Scratch& scratch, FunctionRef<void(const Dispatch&)> emit) const;

    /// Goes before each run, and waits for the older half of the ring if it is full.
    FaultChannel begin_run();
    /// Goes after each run that was submitted without an error.
    void end_run(Ticket ticket);

private:
    /// Of all the live records, and of each place in the ring.
    std::size_t run_bytes() const;
    /// Starts both counts again.
    void reset();

    DeviceState& device_;
    const std::size_t count_;
    /// The ring has room for twice this many runs.
    const std::uint32_t half_;
    /// The ring, the live records, and for each of those the device's count of runs.
    const Buffer memory_;
    const Memory* const alarm_;
    const RuntimeKernel archiver_;
    std::uint32_t next_place_ = 0;
    /// The last run that wrote each half of the ring.
    std::array<std::optional<Ticket>, 2> last_runs_;
    /// Set while a run may or may not have reached the device, so that the two counts may differ.
    bool in_doubt_ = false;
};

}  // namespace weft::detail
