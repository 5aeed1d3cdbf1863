#include "compiler/passes/common/trip_count.hpp"

#include <map>

#include "compiler/ir/evaluate.hpp"

namespace weft::detail::ir {
namespace {

constexpr std::size_t max_iterations = 256;

using Known = std::optional<std::uint64_t>;

/// The result of a pure instruction, or the operand of an `if_` or a `set`.
Known compute(std::span<const Instruction> code, const std::map<Value, Known>& values,
              const Instruction& in) {
    std::array<std::uint64_t, 4> operands{};
    for (std::size_t i = 0; const Value operand : in.inputs()) {
        const auto found = values.find(operand);
        const Known known = code[operand].op == Op::constant ? code[operand].immediate
                            : found != values.end()          ? found->second
                                                             : std::nullopt;
        if (!known || is_float(code[operand].type)) {
            return std::nullopt;
        }
        operands.at(i++) = *known;
    }
    return info(in.op).effect == Effect::pure
               ? evaluate(in, code[in.operands[0]].type, operands[0], operands[1], operands[2])
               : operands[0];
}

/// The variables that `body` reads, and that hold constants now.
std::map<Variable, std::uint64_t> known_on_entry(Builder& b, std::span<const Instruction> body) {
    std::map<Variable, std::uint64_t> known;
    for (const Instruction& in : body) {
        const auto variable = static_cast<Variable>(in.immediate);
        if (const Known bits = in.op == Op::get ? b.constant_of(b.get(variable)) : std::nullopt) {
            known[variable] = *bits;
        }
    }
    return known;
}

}  // namespace

std::optional<TripCount> find_trip_count(Builder& builder, std::span<const Instruction> code,
                                         std::span<const std::size_t> ends, Value loop) {
    std::map<Variable, std::uint64_t> variables =
        known_on_entry(builder, code.subspan(loop, ends[loop] - loop));
    TripCount result;
    std::map<Value, Known> values;
    for (; result.iterations < max_iterations && !variables.empty(); ++result.iterations) {
        for (Value i = loop + 1; i < ends[loop]; ++i) {
            const Instruction& in = code[i];
            const auto variable = static_cast<Variable>(in.immediate);
            if (opens_block(in.op)) {
                const bool leaves = code[ends[i] - 1].op == Op::break_ && in.op == Op::if_;
                const Known taken = leaves ? compute(code, values, in) : std::nullopt;
                if (taken == 1) {
                    result.exit = i;
                    return result;
                }
                for (const Instruction& inner : code.subspan(i, ends[i] - i)) {
                    result.may_end_sooner |= inner.op == Op::break_ && !taken;
                    if (inner.op == Op::set && !leaves) {
                        variables.erase(static_cast<Variable>(inner.immediate));
                    }
                }
                i = static_cast<Value>(ends[i] - 1);
            } else if (in.op == Op::get) {
                const auto found = variables.find(variable);
                values[i] = found != variables.end() ? Known(found->second) : std::nullopt;
            } else if (in.op == Op::set) {
                variables.erase(variable);
                if (const Known known = compute(code, values, in)) {
                    variables[variable] = *known;
                }
            } else if (info(in.op).effect == Effect::pure && !in.inputs().empty()) {
                values[i] = compute(code, values, in);
            }
        }
    }
    return std::nullopt;
}

}  // namespace weft::detail::ir
