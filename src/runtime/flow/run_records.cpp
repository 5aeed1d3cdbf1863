#include "runtime/flow/run_records.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/report.hpp"
#include "runtime/device/device_state.hpp"

namespace weft::detail {
namespace {

/// Half a ring holds about 2,000 launches, as half a stream's queue does.
std::uint32_t runs_in_half_a_ring(std::size_t count) {
    return static_cast<std::uint32_t>(std::clamp<std::size_t>(2048 / count, 4, 512));
}

}  // namespace

RunRecords::RunRecords(DeviceState& device, std::size_t count)
    : device_(device),
      count_(count),
      half_(runs_in_half_a_ring(count)),
      memory_(device.context().internal.allocate((2 * half_ + 1) * run_bytes() +
                                                 count * sizeof(std::uint32_t))),
      alarm_(device.context().faults.alarm(device.context().scheduler.current_stream())),
      archiver_(device, sample_archive_records) {
    reset();
}

std::size_t RunRecords::run_bytes() const { return count_ * sizeof(ir::FaultRecord); }

BufferRange RunRecords::live_record(std::size_t step) const {
    return part(memory_.range(), 2 * half_ * run_bytes() + step * sizeof(ir::FaultRecord),
                sizeof(ir::FaultRecord));
}

Access RunRecords::access() const {
    const std::size_t ring_bytes = 2 * half_ * run_bytes();
    return access_to(part(memory_.range(), ring_bytes, memory_.range().bytes - ring_bytes), true);
}

void RunRecords::encode_archiving(Scratch& scratch, FunctionRef<void(const Dispatch&)> emit) const {
    const std::uint32_t places = 2 * half_;
    const std::size_t ring_bytes = places * run_bytes();
    const BufferRange& all = memory_.range();
    const std::array<Argument, 4> arguments{
        {{.buffer = part(all, ring_bytes, run_bytes())},
         {.buffer = part(all, 0, ring_bytes)},
         {.buffer = part(all, ring_bytes + run_bytes(), count_ * sizeof(std::uint32_t))},
         {.value = &places}}};
    archiver_.encode(count_, arguments, scratch, emit);
}

void RunRecords::reset() {
    Context& context = device_.context();
    for (const std::optional<Ticket>& last : last_runs_) {
        if (last) {
            context.faults.settle(*last);
        }
    }
    context.internal.zero(context.scheduler.current_stream(), memory_.range());
    last_runs_ = {};
    next_place_ = 0;
}

FaultChannel RunRecords::begin_run() {
    Context& context = device_.context();
    if (std::exchange(in_doubt_, true)) {
        reset();
    }
    if (next_place_ % half_ == 0) {
        if (const std::optional<Ticket>& newer = last_runs_[1 - next_place_ / half_]) {
            // `done` records a fence here, so that reusing that half won't wait for later runs.
            context.scheduler.done(*newer);
        }
        if (const std::optional<Ticket>& older = last_runs_[next_place_ / half_]) {
            context.faults.settle(*older);
        }
    }
    return context.faults.open_channel(
        part(memory_.range(), next_place_ * run_bytes(), run_bytes()), alarm_);
}

void RunRecords::end_run(Ticket ticket) {
    last_runs_[next_place_ / half_] = ticket;
    next_place_ = (next_place_ + 1) % (2 * half_);
    in_doubt_ = false;
}

}  // namespace weft::detail
