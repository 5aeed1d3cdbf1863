// The builder's constant folding, algebraic identities and range analysis. They are members of
// `Builder` because a rule emits its result, which is then folded in turn.
//
// LLVM has optimised the kernel already, and a driver will again. So these rules cover only what a
// launch's facts make possible, and what drivers do badly, such as narrowing 64-bit indices.
// Floating-point arithmetic is left alone.

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/evaluate.hpp"

namespace weft::detail::ir {
namespace {

using Bits = std::uint64_t;
using MaybeValue = std::optional<Value>;

constexpr Bits max_u32 = low_bits(32);

bool commutes(Op op) {
    constexpr std::array ops{Op::add,     Op::mul, Op::bit_and, Op::bit_or,
                             Op::bit_xor, Op::eq,  Op::umin,    Op::umax};
    return std::ranges::find(ops, op) != ops.end();
}

/// Whether a 64-bit value is a sum of terms that were shifted into its upper half.
bool is_raised(const Builder& b, Value value, int depth = 0) {
    const Instruction& in = b.at(value);
    const auto [x, y, unused_c, unused_d] = in.operands;
    switch (in.op) {
    case Op::constant: return (in.immediate & max_u32) == 0;
    case Op::shl: return b.constant_of(y) == 32;
    case Op::add:
    case Op::sub: return depth < 4 && is_raised(b, x, depth + 1) && is_raised(b, y, depth + 1);
    default: return false;
    }
}

Value upper_half(Builder& b, Value raised) {
    const Instruction in = b.at(raised);
    switch (in.op) {
    case Op::constant: return b.u32(in.immediate >> 32);
    case Op::shl: return b.op(Op::trunc, in.operands[0]);
    default: {
        const Value first = upper_half(b, in.operands[0]);
        return b.op(in.op, first, upper_half(b, in.operands[1]));
    }
    }
}

/// Rules for an operation whose second operand is the constant `k`.
MaybeValue fold_with_constant(Builder& b, const Instruction& in, Bits k) {
    const Value x = in.operands[0];
    const Bits bound = b.upper_bound(x);
    const Instruction inner = b.at(x);
    const auto keep_if = [&](bool identity) { return identity ? MaybeValue(x) : std::nullopt; };
    switch (in.op) {
    case Op::add:
        if (inner.op == Op::add && in.mode == 0 && inner.mode == 0) {
            if (const auto first = b.constant_of(inner.operands[1])) {
                return b.op_with(Op::add, inner.operands[0], *first + k);
            }
        }
        return keep_if(k == 0);
    case Op::sub:
    case Op::bit_xor:
    case Op::shl: return keep_if(k == 0);
    case Op::ashr:
        // LLVM computes with an `int` that came from a 64-bit value between such a pair of shifts,
        // and scales it by shifting back less far.
        return k != 0 && k <= 32 && in.type == Type::u64 && is_raised(b, x)
                   ? b.op_with(Op::mul, b.op(Op::sext, upper_half(b, x)), Bits{1} << (32 - k))
                   : keep_if(k == 0);
    case Op::bit_or: return k == low_bits(bits_of(in.type)) ? in.operands[1] : keep_if(k == 0);
    case Op::lshr: return k < 64 && bound >> k == 0 ? b.constant(in.type, 0) : keep_if(k == 0);
    case Op::mul: return k == 0 ? in.operands[1] : keep_if(k == 1);
    case Op::bit_and:
        return k == 0 ? in.operands[1] : keep_if((low_bits(std::bit_width(bound)) & ~k) == 0);
    case Op::udiv:
        if (bound < k) {
            return b.constant(in.type, 0);
        }
        return std::has_single_bit(k) ? MaybeValue(b.op_with(Op::lshr, x, std::countr_zero(k)))
                                      : std::nullopt;
    case Op::urem:
        return std::has_single_bit(k) ? b.op_with(Op::bit_and, x, k - 1) : keep_if(bound < k);
    case Op::umin: return keep_if(bound <= k);
    case Op::eq: return bound < k ? MaybeValue(b.boolean(false)) : std::nullopt;
    case Op::ult: return bound < k || k == 0 ? MaybeValue(b.boolean(k != 0)) : std::nullopt;
    default: return std::nullopt;
    }
}

/// Rules for an operation that undoes, or looks through, the one before it.
MaybeValue fold_pair(Builder& b, const Instruction& in) {
    const Instruction inner = b.at(in.operands[0]);
    const auto undoes = [&](bool holds) {
        return holds ? MaybeValue(inner.operands[0]) : std::nullopt;
    };
    switch (in.op) {
    case Op::invert: return undoes(inner.op == Op::invert);
    case Op::to_bits: return undoes(inner.op == Op::from_bits);
    case Op::from_bits: return undoes(inner.op == Op::to_bits);
    case Op::trunc: return undoes(inner.op == Op::zext || inner.op == Op::sext);
    case Op::sext:
        return b.upper_bound(in.operands[0]) <= max_u32 / 2
                   ? MaybeValue(b.op(Op::zext, in.operands[0]))
                   : std::nullopt;
    case Op::extract:
        return inner.op == Op::pack ? MaybeValue(inner.operands.at(in.immediate)) : std::nullopt;
    case Op::select:
        if (inner.op == Op::constant || in.operands[1] == in.operands[2]) {
            return in.operands[inner.immediate != 0 ? 1 : 2];
        }
        return inner.op == Op::invert
                   ? MaybeValue(b.select(inner.operands[0], in.operands[2], in.operands[1]))
                   : std::nullopt;
    default: return std::nullopt;
    }
}

/// Does a 64-bit operation in 32 bits where its operands and its result fit.
MaybeValue narrow(Builder& b, const Instruction& in) {
    const auto [x, y, unused_c, unused_d] = in.operands;
    const auto inputs = in.inputs();
    const auto fit = [&](Bits limit) {
        return std::ranges::all_of(inputs, [&](Value v) { return b.upper_bound(v) <= limit; });
    };
    if (b.type(x) != Type::u64 || !fit(max_u32)) {
        return std::nullopt;
    }
    const auto in_32_bits = [&](Op op) {
        const Value narrow_x = b.resize(x, Type::u32);
        const Value result = b.op(op, narrow_x, b.resize(y, Type::u32));
        return in.type == Type::u64 ? b.op(Op::zext, result) : result;
    };
    switch (in.op) {
    case Op::add:
    case Op::mul: return b.bound_of(in) <= max_u32 ? MaybeValue(in_32_bits(in.op)) : std::nullopt;
    case Op::shl:
    case Op::lshr:
        return b.upper_bound(y) < 32 && b.bound_of(in) <= max_u32 ? MaybeValue(in_32_bits(in.op))
                                                                  : std::nullopt;
    case Op::udiv:
    case Op::sdiv: return in_32_bits(Op::udiv);
    case Op::urem:
    case Op::srem: return in_32_bits(Op::urem);
    case Op::ult:
    case Op::slt: return in_32_bits(Op::ult);
    case Op::eq:
    case Op::umin:
    case Op::umax:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return in_32_bits(in.op);
    case Op::utof:
    case Op::stof: return b.convert(Op::utof, in.type, b.resize(x, Type::u32));
    default: return std::nullopt;
    }
}

}  // namespace

std::optional<Value> Builder::fold(const Instruction& instruction) {
    const auto inputs = instruction.inputs();
    if (inputs.empty()) {
        return std::nullopt;
    }
    const auto first = constant_of(inputs[0]);
    const bool second = inputs.size() == 2 && constant_of(inputs[1]);
    const Bits k = second ? at(inputs[1]).immediate : 0;
    if (first && (second || inputs.size() == 1)) {
        const Type from = type(inputs[0]);
        const bool rounds = is_float(from) || is_float(instruction.type);
        const bool keeps_bits = instruction.op == Op::to_bits || instruction.op == Op::from_bits;
        // A division by zero is kept, so that its guard can report it.
        const bool divides_by_zero = is_division(instruction.op) && k == 0;
        if (!is_vector(instruction.type) && (!rounds || keeps_bits) && !divides_by_zero) {
            return constant(instruction.type, evaluate(instruction, from, *first, k));
        }
    }
    if (first && !second && commutes(instruction.op)) {
        Instruction swapped = instruction;
        std::swap(swapped.operands[0], swapped.operands[1]);
        return emit(swapped);
    }
    if (first && instruction.op == Op::ult && upper_bound(inputs[1]) <= *first) {
        return boolean(false);
    }
    const MaybeValue simpler =
        second ? fold_with_constant(*this, instruction, k) : fold_pair(*this, instruction);
    return simpler ? simpler : narrow(*this, instruction);
}

std::uint64_t Builder::bound_of(const Instruction& instruction) const {
    const Bits any = low_bits(bits_of(instruction.type));
    const auto bound = [&](std::size_t i) { return upper_bound(instruction.operands[i]); };
    const auto second = [&] { return constant_of(instruction.operands[1]); };
    const auto unless_wraps = [&](__uint128_t exact) {
        return static_cast<Bits>(std::min<__uint128_t>(exact, any));
    };
    switch (instruction.op) {
    case Op::constant: return instruction.immediate;
    case Op::load: return low_bits(8U * instruction.bytes);
    case Op::add: return unless_wraps(__uint128_t{bound(0)} + bound(1));
    case Op::mul: return unless_wraps(__uint128_t{bound(0)} * bound(1));
    case Op::shl: return bound(1) < 64 ? unless_wraps(__uint128_t{bound(0)} << bound(1)) : any;
    case Op::lshr: return bound(0) >> (second().value_or(0) % bits_of(instruction.type));
    case Op::udiv: return bound(0) / std::max<Bits>(second().value_or(1), 1);
    case Op::urem: return std::min(bound(0), bound(1) - 1);
    case Op::umin:
    case Op::bit_and: return std::min(bound(0), bound(1));
    case Op::umax: return std::max(bound(0), bound(1));
    case Op::bit_or:
    case Op::bit_xor: return low_bits(std::bit_width(bound(0) | bound(1)));
    case Op::select: return std::max(bound(1), bound(2));
    case Op::zext:
    case Op::trunc: return std::min(bound(0), max_u32);
    case Op::popcount:
    case Op::leading_zeros: return 32;
    default: return any;
    }
}

}  // namespace weft::detail::ir
