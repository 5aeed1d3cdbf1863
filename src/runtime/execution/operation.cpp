#include "runtime/execution/operation.hpp"

#include <cstring>
#include <optional>
#include <utility>

#include "runtime/device/device_state.hpp"
#include "runtime/diagnostics/profiler.hpp"
#include "runtime/execution/transfer_commands.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/memory/write_observer.hpp"
#include "support/errors.hpp"
#include "support/out_of_memory.hpp"

namespace weft::detail {
namespace {

/// Records or runs a copy or a fill.
void perform_transfer(const char* name, const auto& transfer) {
    before_write(transfer.to);
    if (Recorder* const recorder = Recorder::current()) {
        recorder->add(transfer);
        return;
    }
    const auto accesses = accesses_of(transfer);
    Context& context = transfer.to.storage->device.context();
    StreamState& stream = context.scheduler.current_stream();
    const TransferCommands commands(transfer);
    DeviceSpan span(name, {&context.scheduler, &stream, {}, transfer.to.bytes});
    context.scheduler.submit(stream, accesses, [&](Queue& queue) {
        span.measure(queue, [&] {
            Scratch scratch;
            commands.encode(scratch, [&](const Command& command) { queue.execute(command); });
        });
    });
    context.faults.note(accesses);
    span.finish();
}

void execute(const Launch& launch) {
    const CompiledKernel& compiled = *launch.compiled;
    Context& context = compiled.device.context();
    StreamState& stream = context.scheduler.current_stream();
    Scratch scratch;

    ImplicitBuffers implicit;
    std::optional<Buffer> spill;
    std::unique_lock<std::mutex> print_lock;
    if (compiled.prints) {
        print_lock = context.printer.open(compiled, implicit.print_log);
    }
    if (compiled.program->spilled_bytes != 0) {
        implicit.spill =
            spill.emplace(context.internal.allocate(compiled.program->spilled_bytes)).range();
    }

    std::pmr::vector<Access> accesses(&scratch);
    accesses.reserve(launch.arguments.size() + 4);
    for_each_access(launch, implicit, [&](const Access& access) { accesses.push_back(access); });

    DeviceSpan span(compiled.profile_name, {&context.scheduler, &stream, launch.space});
    // The fault record is left out of hazard tracking. Records share a page, so tracking them would
    // make unrelated launches wait for each other.
    const FaultChannel channel =
        compiled.can_fault ? context.faults.open_channel(stream) : FaultChannel{};
    implicit.fault = channel.records;
    implicit.alarm = channel.alarm;
    Ticket ticket;
    try {
        upload_spill(launch, implicit);
        ticket = context.scheduler.submit(stream, accesses, [&](Queue& queue) {
            span.measure(queue, [&] {
                encode(launch, implicit, scratch,
                       [&](const Dispatch& dispatch) { queue.execute(dispatch); });
            });
        });
    } catch (const ThreadFault& fault) {
        for (const Argument& argument : launch.arguments) {
            if (const BufferRange& range = argument.buffer; argument.is_blank) {
                std::memset(range.storage->memory()->host + range.offset, 0, range.bytes);
            }
        }
        context.faults.add(launch.info(), fault, stream, accesses);
        return;
    } catch (...) {
        // Part of the launch may be running, and still needs its record.
        if (compiled.can_fault) {
            best_effort([&] {
                context.faults.watch(launch.info(), channel, context.scheduler.end_of(stream), {});
            });
        }
        throw;
    }

    if (compiled.prints) {
        // The log comes last, and a fault doesn't spoil it.
        accesses.pop_back();
    }
    if (compiled.can_fault) {
        context.faults.watch(launch.info(), channel, ticket, accesses);
    } else {
        context.faults.note(accesses);
    }
    span.finish();
}

}  // namespace

void finish_change(const char* operation, FunctionRef<void()> body) {
    on_out_of_memory(body, [&](const char* cause) {
        fail<DeviceError>("{} is half done, and can't be repeated: {}", operation, cause);
    });
}

void perform(const Launch& launch) {
    Recorder* const recorder = Recorder::current();
    for (std::size_t i = 0; const Parameter& parameter : launch.compiled->parameters) {
        const BufferRange& range = launch.arguments[i++].buffer;
        if (parameter.written && parameter.is_buffer()) {
            before_write(range);
        }
        if (recorder == nullptr) {
            check_has_values("launch", range);
        }
    }
    if (recorder != nullptr) {
        recorder->add(launch);
    } else {
        execute(launch);
    }
}

void perform(const RangeCopy& copy) { perform_transfer("copy", copy); }

void perform(const RangeFill& fill) { perform_transfer("fill", fill); }

}  // namespace weft::detail
