#include <utility>

#include "ir/builder.hpp"
#include "ir/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

/// Enough to keep step with a tile through any ordinary loop, and few enough to end soon.
constexpr std::uint32_t iterations_after_fault = 1U << 22;

Value size_in_bytes(Builder& b, std::uint32_t root) {
    if (!b.kernel().is_bound(root, Binding::span)) {
        return b.u64(b.kernel().roots[root].size);
    }
    const Value count = b.emit({.op = Op::count, .type = Type::u64, .root = root});
    return b.op_with(Op::mul, count, b.kernel().parameter_of(root)->size);
}

Value guard(Builder& b, const Instruction& access) {
    const Value size = size_in_bytes(b, access.root);
    const Value offset = b.resize(access.operands[0], Type::u64);
    const Value starts_inside = b.op(Op::ult, offset, size);
    const Value last_byte = b.op_with(Op::add, offset, access.bytes - 1);
    const Value inside = b.op(Op::bit_and, starts_inside, b.op(Op::ult, last_byte, size));
    const auto refuse = [&] { b.fault(MessageKind::fault, "an access is out of bounds"); };
    if (access.op == Op::store) {
        b.branch(inside, [&] { b.emit(access); }, refuse);
        return no_value;
    }
    return b.choose(
        inside, [&] { return b.emit(access); },
        [&] {
            refuse();
            return b.constant(access.type, 0);
        });
}

/// The first instruction that may run after a fault.
std::size_t first_at_risk(const Kernel& kernel) {
    const std::vector<std::size_t> ends = match_blocks(kernel.code);
    const auto fault = static_cast<std::size_t>(
        std::ranges::find(kernel.code, Op::fault, &Instruction::op) - kernel.code.begin());
    for (std::size_t i = 0; i < fault; ++i) {
        if (kernel.code[i].op == Op::loop && ends[i] > fault) {
            return i;
        }
    }
    return fault;
}

}  // namespace

void contain_faults(Kernel& kernel) {
    if (!kernel.cooperative || !kernel.contains(Op::fault)) {
        return;
    }
    const std::size_t first = first_at_risk(kernel);
    const std::vector<Instruction> code = std::exchange(kernel.code, {});
    Builder builder(kernel);
    const Variable faulted = builder.variable_from(builder.boolean(false));
    const Variable iterations = builder.variable_from(builder.u32(0));
    replay(builder, code, [&](Builder& b, const Instruction& in, Value original) {
        if (original >= first && is_access(in.op)) {
            return guard(b, in);
        }
        const Value value = b.emit(in);
        if (in.op == Op::fault) {
            b.set(faulted, b.boolean(true));
        } else if (original >= first && in.op == Op::loop) {
            const Value spent = b.get(iterations);
            b.break_if(b.op_with(Op::eq, spent, iterations_after_fault));
            b.set(iterations, b.op(Op::add, spent, b.resize(b.get(faulted), Type::u32)));
        }
        return value;
    });
}

}  // namespace weft::detail::ir
