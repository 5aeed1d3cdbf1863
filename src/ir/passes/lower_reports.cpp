#include <cstddef>

#include "ir/builder.hpp"
#include "ir/passes/passes.hpp"
#include "ir/report.hpp"

namespace weft::detail::ir {
namespace {

constexpr std::uint32_t entry_room = print_log_bytes - sizeof(PrintLogHeader);

/// The handle of a print that found no room.
constexpr std::uint32_t no_room = 0;

void record_fault(Builder& b, std::uint32_t record, std::uint64_t message) {
    const Address claim{record, b.u64(offsetof(FaultRecord, message)), 4};
    const Value none = b.u32(0);
    const Value before = b.compare_exchange(claim, none, b.u32(message + 1));
    b.when(b.op(Op::eq, before, none), [&] {
        for (unsigned axis = 0; axis < 3; ++axis) {
            const Value offset = b.u64(offsetof(FaultRecord, position) + std::size_t{8} * axis);
            b.store(8, {record, offset, 8}, b.builtin(Builtin::position, axis));
        }
    });
}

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

void lower_reports(Program& program) {
    const auto buffer_for = [&](Op op, ProgramBuffer::Source source) {
        return program.kernel.contains(op)
                   ? add_buffer(program, {.source = source, .written = true})
                   : 0;
    };
    const std::uint32_t record = buffer_for(Op::fault, ProgramBuffer::Source::fault);
    const std::uint32_t log = buffer_for(Op::print, ProgramBuffer::Source::print_log);
    rewrite(program.kernel, [&](Builder& b, const Instruction& in, Value) {
        switch (in.op) {
        case Op::fault: record_fault(b, record, in.immediate); return no_value;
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
}

}  // namespace weft::detail::ir
