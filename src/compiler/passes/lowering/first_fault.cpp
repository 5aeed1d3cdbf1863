#include "compiler/passes/lowering/first_fault.hpp"

#include <algorithm>

namespace weft::detail::ir {
namespace {

// The fields of the word, above the message's number.
constexpr unsigned counted_shift = 23;
constexpr std::uint32_t max_counted = 127;
constexpr std::uint32_t is_zero_extended = 1U << 30;
constexpr std::uint32_t is_sign_extended = 1U << 31;

bool is_widened(const Instruction& in) { return in.op == Op::zext || in.op == Op::sext; }

/// The root of a length that is a count. `narrow_counters` may have passed it through 32 bits.
std::optional<std::uint32_t> counted_root(std::span<const Instruction> code, Value length) {
    const Instruction& in = code[length];
    const bool is_narrowed = in.op == Op::zext && code[in.operands[0]].op == Op::trunc;
    const Instruction& whole = is_narrowed ? code[code[in.operands[0]].operands[0]] : in;
    return whole.op == Op::count ? std::optional(whole.root) : std::nullopt;
}

}  // namespace

FirstFault::FirstFault(Builder& b, std::span<const Instruction> code)
    : b_(b), word_(b.variable_from(b.u32(0))) {
    const auto need = [&](std::optional<Variable>& variable, Type type) {
        if (!variable) {
            variable = b.variable_from(b.constant(type, 0));
        }
    };
    for (const Instruction& in : code) {
        if (in.op != Op::fault) {
            continue;
        }
        // Replaying may fold a widened index to a constant, so any may need all 64 bits.
        for (std::size_t i = 0; i < in.inputs().size(); ++i) {
            need(operands_.at(i), Type::u64);
        }
        if (!in.inputs().empty() && is_widened(code[in.operands[0]])) {
            need(narrow_index_, Type::u32);
        }
        const auto root =
            in.inputs().size() == 2 ? counted_root(code, in.operands[1]) : std::nullopt;
        if (root && counted_.size() < max_counted) {
            intern(counted_, *root);
        }
    }
}

Value FirstFault::exists() { return b_.invert(b_.op_with(Op::eq, b_.get(word_), 0)); }

void FirstFault::keep(Variable variable, Value is_ignored, Value value) {
    b_.set(variable, b_.select(is_ignored, b_.get(variable), value));
}

void FirstFault::raise(const Instruction& fault) {
    const Value is_ignored = exists();
    std::uint64_t word = fault.immediate + 1;
    for (std::size_t i = 0; i < fault.inputs().size(); ++i) {
        const Value operand = fault.operands.at(i);
        const Instruction source = b_.at(operand);
        const auto root = i == 1 ? counted_root(b_.kernel().code, operand) : std::nullopt;
        const auto place = root ? std::ranges::find(counted_, *root) : counted_.end();
        if (place != counted_.end()) {
            word |= static_cast<std::uint64_t>(place - counted_.begin() + 1) << counted_shift;
        } else if (i == 0 && narrow_index_ && is_widened(source)) {
            word |= source.op == Op::sext ? is_sign_extended : is_zero_extended;
            keep(*narrow_index_, is_ignored, source.operands[0]);
        } else {
            keep(*operands_.at(i), is_ignored, operand);
        }
    }
    keep(word_, is_ignored, b_.u32(word));
}

Value FirstFault::message() {
    const Value word = b_.get(word_);
    return narrow_index_ || !counted_.empty()
               ? b_.op_with(Op::bit_and, word, low_bits(counted_shift))
               : word;
}

Value FirstFault::detail(std::size_t number) {
    const Value word = b_.get(word_);
    const auto has = [&](std::uint32_t mask, std::uint32_t bits) {
        return b_.op_with(Op::eq, b_.op_with(Op::bit_and, word, mask), bits);
    };
    Value value = operands_.at(number) ? b_.get(*operands_.at(number)) : b_.u64(0);
    if (number == 0 && narrow_index_) {
        for (const auto& [op, bit] :
             {std::pair(Op::zext, is_zero_extended), {Op::sext, is_sign_extended}}) {
            const Value widened = b_.op(op, b_.get(*narrow_index_));
            value = b_.select(has(bit, bit), widened, value);
        }
    }
    for (std::uint32_t i = 0; number == 1 && i < counted_.size(); ++i) {
        const Value count = b_.emit({.op = Op::count, .type = Type::u64, .root = counted_[i]});
        value =
            b_.select(has(max_counted << counted_shift, (i + 1) << counted_shift), count, value);
    }
    return value;
}

}  // namespace weft::detail::ir
