// Lowers faults and `printf` to writes into buffers that the host reads later. A kernel never
// traps, since that would destroy a CUDA context. ir/report.hpp has the buffers' layouts.

#include <cstddef>
#include <utility>

#include "compiler/ir/report.hpp"
#include "compiler/passes/lowering/first_fault.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

constexpr std::uint32_t entry_room = print_log_bytes - sizeof(PrintLogHeader);

/// The handle of a print that found no room.
constexpr std::uint32_t no_room = 0;

/// Writes out a thread's first fault, which waits in variables until the thread ends or reaches a
/// barrier. Each of a kernel's many guards then costs only a few conditional moves.
class DeferredFault {
public:
    DeferredFault(Builder& builder, std::uint32_t record, std::uint32_t alarm)
        : b_(builder),
          record_(record),
          alarm_(alarm),
          message_(b_.variable(Type::u32)),
          details_{b_.variable(Type::u64), b_.variable(Type::u64)} {}

    void report(FirstFault& first) {
        const Value raised = first.exists();
        if (b_.constant_of(raised) == 0) {
            return;
        }
        b_.when(raised, [&] {
            b_.set(message_, first.message());
            for (std::size_t i = 0; i < details_.size(); ++i) {
                b_.set(details_.at(i), first.detail(i));
            }
            claim_record();
        });
    }

    /// Whether any thread has reported. This one's own fault counts from the next time on.
    Value is_reported(FirstFault& first) {
        const Value message = b_.atomic(Atomic::add, claim(), b_.u32(0));
        report(first);
        return b_.invert(b_.op_with(Op::eq, message, 0));
    }

private:
    Address claim() { return {record_, b_.u64(offsetof(FaultRecord, message)), 4}; }

    void claim_record() {
        const Value none = b_.u32(0);
        const Value before = b_.compare_exchange(claim(), none, b_.get(message_));
        const auto put = [&](std::size_t array, std::size_t index, Value value) {
            b_.store(8, {record_, b_.u64(array + 8 * index), 8}, value);
        };
        b_.when(b_.op(Op::eq, before, none), [&] {
            for (unsigned axis = 0; axis < 3; ++axis) {
                put(offsetof(FaultRecord, position), axis, b_.builtin(Builtin::position, axis));
            }
            for (std::size_t i = 0; i < details_.size(); ++i) {
                put(offsetof(FaultRecord, details), i, b_.get(details_.at(i)));
            }
            b_.store(4, {alarm_, b_.u64(0), 4}, b_.u32(1));
        });
    }

    Builder& b_;
    std::uint32_t record_;
    std::uint32_t alarm_;
    Variable message_;
    std::array<Variable, 2> details_;
};

Address in_entry(Builder& b, std::uint32_t log, Value handle, std::size_t offset) {
    return {log, b.op_with(Op::add, b.op(Op::zext, handle), offset), offset % 8 == 0 ? 8U : 4U};
}

/// Reserves an entry, and returns where in the log it is.
Value begin_print(Builder& b, std::uint32_t log, std::uint64_t message) {
    const std::size_t size =
        sizeof(PrintEntry) + std::size_t{8} * b.kernel().messages[message].arguments;
    const Address used{log, b.u64(offsetof(PrintLogHeader, used_bytes)), 4};
    const Value start = b.atomic(Atomic::add, used, b.u32(size));
    return b.choose(
        b.op_with(Op::ult, start, entry_room - size + 1),
        [&] {
            const Value handle = b.op_with(Op::add, start, sizeof(PrintLogHeader));
            const Address tag = in_entry(b, log, handle, offsetof(PrintEntry, tag));
            b.store(4, tag, b.builtin(Builtin::print_tag));
            const Address text = in_entry(b, log, handle, offsetof(PrintEntry, message));
            b.store(4, text, b.u32(message + 1));
            return handle;
        },
        [&] {
            // Left to grow, the count would wrap around and hand out the log's start again.
            b.atomic(Atomic::umin, used, b.u32(print_log_bytes));
            const Address dropped{log, b.u64(offsetof(PrintLogHeader, dropped_entries)), 4};
            b.atomic(Atomic::add, dropped, b.u32(1));
            return b.u32(no_room);
        });
}

}  // namespace

void lower_reports(DeviceProgram& program) {
    const auto buffer_for = [&](Op op, ProgramBuffer::Origin source) {
        return program.kernel.contains(op)
                   ? add_buffer(program, {.source = source, .written = true})
                   : 0;
    };
    const std::uint32_t record = buffer_for(Op::fault, ProgramBuffer::Origin::fault);
    const std::uint32_t alarm = buffer_for(Op::fault, ProgramBuffer::Origin::alarm);
    const std::uint32_t log = buffer_for(Op::print, ProgramBuffer::Origin::print_log);
    const bool can_fault = program.kernel.contains(Op::fault);
    const std::vector<Instruction> code = std::exchange(program.kernel.code, {});
    Builder builder(program.kernel);
    DeferredFault fault(builder, record, alarm);
    FirstFault first(builder, code);
    replay(builder, code, [&](Builder& b, const Instruction& in, Value) {
        switch (in.op) {
        case Op::fault: first.raise(in); return no_value;
        case Op::has_faulted:
            if (!can_fault) {
                return b.boolean(false);
            }
            return in.mode_as<FaultScope>() == FaultScope::launch ? fault.is_reported(first)
                                                                  : first.exists();
        case Op::barrier:
            // Past the barrier, another thread might fault because of what this one left
            // unwritten, and claim the record ahead of the real cause.
            if (can_fault) {
                fault.report(first);
            }
            return b.emit(in);
        case Op::print: return begin_print(b, log, in.immediate);
        case Op::print_argument:
            b.when(b.invert(b.op_with(Op::eq, in.operands[0], no_room)), [&] {
                const std::size_t offset = sizeof(PrintEntry) + 8 * in.immediate;
                b.store(8, in_entry(b, log, in.operands[0], offset), in.operands[1]);
            });
            return no_value;
        default: return b.emit(in);
        }
    });
    if (can_fault) {
        builder.set_location(0);
        fault.report(first);
    }
}

}  // namespace weft::detail::ir
