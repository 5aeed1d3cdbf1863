#include "compiler/interpreter/taint.hpp"

namespace weft::detail::ir {

void Taint::add(const Kernel& kernel, const UnwrittenRead& source) {
    sources_.resize(kernel.code.size() + kernel.variables.size());
    sources_[source.load->result] = source;
}

std::optional<Taint::UnwrittenRead> Taint::follow(const Kernel& kernel,
                                                  const Bytecode::Decoded& step,
                                                  const std::vector<std::uint64_t>& registers) {
    const Instruction& in = step.in;
    UnwrittenRead& result = sources_[step.result] = {};
    const UnwrittenRead first = sources_[in.operands[0]];
    const UnwrittenRead second = sources_[in.operands[1]];
    const auto acts_if = [](bool holds, const UnwrittenRead& source) {
        return holds && source.load != nullptr ? std::optional(source) : std::nullopt;
    };
    switch (in.op) {
    case Op::if_: return acts_if(true, first);
    case Op::store:
        return acts_if(second.whole || second.computed || in.mode == Bytecode::contributes, second);
    case Op::atomic:
    case Op::compare_exchange:
    case Op::print_argument: return acts_if(true, second);
    case Op::get: result = sources_[kernel.code.size() + in.immediate]; break;
    case Op::set: sources_[kernel.code.size() + in.immediate] = first; break;
    case Op::select:
        result = first.load != nullptr
                     ? first
                     : sources_[in.operands[registers[in.operands[0]] != 0 ? 1 : 2]];
        break;
    case Op::bind:
    case Op::result:
    case Op::zext:
    case Op::sext:
    case Op::trunc:
    case Op::to_bits:
    case Op::from_bits: result = first; break;
    case Op::load: return acts_if(first.whole, first);
    case Op::bit_and:
    case Op::bit_or:
    case Op::lshr: {
        // These pack and unpack fields, and may well drop a struct's unwritten bits.
        const UnwrittenRead& tainted = first.whole ? first : second;
        const std::size_t other = first.whole ? 1 : 0;
        const bool decided = in.type == Type::boolean && !sources_[in.operands.at(other)].whole &&
                             (registers[in.operands.at(other)] != 0) == (in.op == Op::bit_or);
        result = tainted.whole && !decided ? tainted : UnwrittenRead{};
        break;
    }
    default:
        for (const Value operand : in.operands) {
            result = sources_[operand].load != nullptr ? sources_[operand] : result;
        }
        result.computed = true;
    }
    return std::nullopt;
}

}  // namespace weft::detail::ir
