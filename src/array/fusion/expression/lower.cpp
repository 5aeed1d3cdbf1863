// Conversions, whole expressions and reductions. The operators are in lower_operators.cpp.
//
// Random bits come from the counter-based generator Philox: Salmon, Moraes, Dror and Shaw,
// "Parallel Random Numbers: As Easy as 1, 2, 3", 2011. A `double` is narrowed to 16 bits through
// rounding to odd: Boldo and Melquiond, "Emulation of a FMA and Correctly Rounded Sums: Proved
// Algorithms Using Rounding to Odd", 2008.
#include "array/fusion/expression/lower.hpp"

#include <bit>
#include <cmath>

#include "array/types/numbers.hpp"
#include "compiler/passes/common/bytes.hpp"

namespace weft::detail {
namespace {

using ir::Builder;
using ir::Op;
using ir::Type;
using ir::Value;

Type value_type(DType dtype) {
    if (is_real(dtype)) {
        return dtype == DType::f64 ? Type::f64 : Type::f32;
    }
    return dtype == DType::bool_ ? Type::boolean : bits_type(dtype);
}

Value round_to_bfloat16(Builder& b, Value value) {
    return b.op(Op::from_bits, b.op_with(Op::shl, b.op(Op::float_to_bfloat16, value), 16));
}

/// Rounds to odd, so that rounding again to 16 bits is correct.
Value narrow_to_odd(Builder& b, Value wide) {
    const Value nearest = b.op(Op::ftrunc, wide);
    const Value exact = b.op(Op::fabs, wide);
    const Value back = b.op(Op::fabs, b.op(Op::fext, nearest));
    const Value outwards = b.op(Op::flt, exact, back);
    const Value inexact = b.op(Op::bit_or, outwards, b.op(Op::flt, back, exact));
    const Value inwards = b.op(Op::sub, b.op(Op::to_bits, nearest), b.resize(outwards, Type::u32));
    return b.op(Op::from_bits, b.op(Op::bit_or, inwards, b.resize(inexact, Type::u32)));
}

Value cast_to_real(Builder& b, DType from, DType to, Value value) {
    const Type type = value_type(to);
    if (from == DType::bool_) {
        const Value one = b.real(type, 1);
        return b.select(value, one, b.real(type, 0));
    }
    if (!is_real(from)) {
        value = b.convert(is_signed(from) ? Op::stof : Op::utof, type, value);
    } else if (to == DType::f64) {
        value = b.op(Op::fext, value);
    } else if (from == DType::f64) {
        value = to == DType::f32 ? b.op(Op::ftrunc, value) : narrow_to_odd(b, value);
    }
    return lower_narrowing(b, to, value);
}

/// A float outside the integer's range gives the nearest end of that range, and a NaN gives 0. The
/// IR's own conversions leave those cases to the device.
Value cast_real_to_integer(Builder& b, DType to, Value value) {
    const Type real = b.type(value);
    const Type integer = bits_type(to);
    const Value whole = b.resize(b.convert(to == DType::u64 ? Op::ftou : Op::ftos,
                                           to == DType::u32 ? Type::u64 : integer, value),
                                 integer);
    // The comparison is with the power of two after the greatest integer, since a float holds that
    // exactly.
    const std::uint64_t highest = highest_bits(to);
    const double limit = std::ldexp(1.0, std::popcount(highest));
    const Value too_high = b.op(Op::fle, b.real(real, limit), value);
    const Value above_lowest = b.op(Op::flt, b.real(real, is_signed(to) ? -limit : 0), value);
    const Value lowest = b.constant(integer, is_signed(to) ? ~highest : 0);
    const Value other = b.select(b.op(Op::is_nan, value), b.constant(integer, 0), lowest);
    return b.select(too_high, b.constant(integer, highest), b.select(above_lowest, whole, other));
}

/// The first two words of Philox4x32-10, whose counter's upper half is 0.
Value philox(Builder& b, Value counter, Value seed) {
    const auto upper = [&](Value wide) { return b.op(Op::trunc, b.op_with(Op::lshr, wide, 32)); };
    std::array words{b.op(Op::trunc, counter), upper(counter), b.u32(0), b.u32(0)};
    std::array key{b.op(Op::trunc, seed), upper(seed)};
    constexpr std::array multipliers{0xD2511F53U, 0xCD9E8D57U};
    constexpr std::array key_steps{0x9E3779B9U, 0xBB67AE85U};
    for (int round = 0; round < 10; ++round) {
        const std::array<Value, 4> old = words;
        for (std::size_t pair = 0; pair < 2; ++pair) {
            const Value factor = old.at(2 - 2 * pair);
            const Value high = b.op_with(Op::mul_high, factor, multipliers.at(1 - pair));
            const Value mixed = b.op(Op::bit_xor, high, old.at(2 * pair + 1));
            words.at(2 * pair) = b.op(Op::bit_xor, mixed, key.at(pair));
            words.at(2 * pair + 1) = b.op_with(Op::mul, factor, multipliers.at(1 - pair));
            key.at(pair) = b.op_with(Op::add, key.at(pair), key_steps.at(pair));
        }
    }
    return ir::join_halves(b, words[1], words[0]);
}

Value lower_cast(Builder& b, DType from, DType to, Value value) {
    if (from == to) {
        return value;
    }
    if (to == DType::bool_) {
        return b.invert(
            b.op(is_real(from) ? Op::feq : Op::eq, value, b.constant(b.type(value), 0)));
    }
    if (is_real(to)) {
        return cast_to_real(b, from, to, value);
    }
    if (is_real(from)) {
        return cast_real_to_integer(b, to, value);
    }
    const bool extends_sign = is_signed(from) && size_of(from) < 8 && size_of(to) == 8;
    return extends_sign ? b.op(Op::sext, value)
                        : lower_narrowing(b, to, b.resize(value, bits_type(to)));
}

}  // namespace

Value lower_from_bits(Builder& b, DType dtype, Value bits) {
    switch (dtype) {
    case DType::bool_: return b.op(Op::ult, b.u32(0), bits);
    case DType::i8:
    case DType::i16: return lower_narrowing(b, dtype, bits);
    case DType::f16: return b.op(Op::half_to_float, bits);
    case DType::bf16: return b.op(Op::from_bits, b.op_with(Op::shl, bits, 16));
    default: return b.reinterpret(bits, value_type(dtype));
    }
}

Value lower_to_bits(Builder& b, DType dtype, Value value) {
    switch (dtype) {
    case DType::bool_: return b.resize(value, Type::u32);
    case DType::i8:
    case DType::i16: return lower_narrowing(b, unsigned_of(size_of(dtype)), value);
    case DType::f16:
        return b.at(value).op == Op::half_to_float ? b.at(value).operands[0]
                                                   : b.op(Op::float_to_half, value);
    case DType::bf16: return b.op_with(Op::lshr, b.op(Op::to_bits, value), 16);
    default: return b.reinterpret(value, bits_type(dtype));
    }
}

Value lower_narrowing(Builder& b, DType dtype, Value value) {
    const unsigned bits = 8 * size_of(dtype);
    switch (dtype) {
    case DType::i8:
    case DType::i16: return b.op_with(Op::ashr, b.op_with(Op::shl, value, 32 - bits), 32 - bits);
    case DType::u8:
    case DType::u16: return b.op_with(Op::bit_and, value, ir::low_bits(bits));
    case DType::f16: return b.op(Op::half_to_float, b.op(Op::float_to_half, value));
    case DType::bf16: return round_to_bfloat16(b, value);
    default: return value;
    }
}

ReductionState lower_steps(Builder& b, std::span<const ExpressionStep> steps, bool with_companion,
                           std::span<const Value> inputs, std::span<const Value> numbers) {
    std::array<Value, max_expression_steps + max_companion_steps> values{};
    const auto lower = [&](const ExpressionStep& step) {
        const auto [first, second, third] = step.operands;
        const DType operand = steps[first].dtype;
        const Value x = values.at(first);
        switch (step.op.kind) {
        case ScalarOp::Kind::load: return lower_from_bits(b, step.dtype, inputs[first]);
        case ScalarOp::Kind::position: return b.resize(inputs[first], bits_type(step.dtype));
        case ScalarOp::Kind::number: return lower_from_bits(b, step.dtype, numbers[first]);
        case ScalarOp::Kind::cast: return lower_cast(b, operand, step.dtype, x);
        case ScalarOp::Kind::unary: return lower_unary(b, Unary{step.op.variant}, operand, x);
        case ScalarOp::Kind::math:
            return lower_narrowing(b, operand, b.math(ir::MathFunction{step.op.variant}, x));
        case ScalarOp::Kind::binary:
            // The result's dtype says how to round, since a number may be wider than its partner.
            return lower_binary(b, Binary{step.op.variant},
                                is_real(step.dtype) ? step.dtype : operand, x, values.at(second));
        case ScalarOp::Kind::where: return b.select(x, values.at(second), values.at(third));
        case ScalarOp::Kind::random: break;
        }
        return philox(b, x, values.at(second));
    };
    for (std::size_t i = 0; i < steps.size(); ++i) {
        values.at(i) = lower(steps[i]);
    }
    const Value last = values.at(steps.size() - 1);
    return with_companion ? ReductionState{values.at(steps.size() - 2), last}
                          : ReductionState{last};
}

void lower_function(Builder& b, std::span<const ExpressionStep> steps, bool with_companion,
                    std::size_t inputs, std::size_t first) {
    std::vector<Value> loaded;
    std::vector<Value> numbers;
    for (const ExpressionStep& step : steps) {
        if (step.op.kind == ScalarOp::Kind::number) {
            numbers.push_back(lower_input(b, step.dtype, inputs + numbers.size()));
        } else if (const std::size_t i = loaded.size(); step.op.kind <= ScalarOp::Kind::position) {
            loaded.push_back(lower_input(b, step.dtype, i == first ? 0 : i < first ? i + 1 : i));
        }
    }
    const ReductionState result = lower_steps(b, steps, with_companion, loaded, numbers);
    const DType dtype = steps[steps.size() - (with_companion ? 2 : 1)].dtype;
    b.op(Op::output, lower_to_bits(b, dtype, result.value));
    if (with_companion) {
        b.op(Op::output, lower_to_bits(b, steps.back().dtype, result.companion));
    }
}

std::size_t cost_of(std::span<const ExpressionStep> steps) {
    constexpr std::size_t function = 24;
    std::size_t cost = 0;
    for (const ExpressionStep& step : steps) {
        const std::size_t scale = step.dtype == DType::f64 ? 2 : 1;
        if (step.op.kind == ScalarOp::Kind::binary) {
            const auto operation = static_cast<Binary>(step.op.variant);
            const bool is_long = operation >= Binary::floor_divide && operation <= Binary::power;
            const bool is_function = operation == Binary::arctan2 || operation == Binary::hypot;
            cost += scale * (is_long ? 10 * function : is_function ? function : 2);
        } else if (step.op.kind == ScalarOp::Kind::math || step.op.is_unary_function()) {
            cost += scale * function;
        } else {
            cost += step.op.kind == ScalarOp::Kind::random ? 4 * function : 2;
        }
    }
    return cost;
}

std::uint64_t identity_bits(ReduceOp reduction, DType dtype) {
    switch (reduction) {
    case ReduceOp::sum:
    case ReduceOp::two_sums: return 0;
    case ReduceOp::prod: return to_bits("prod", 1, dtype);
    case ReduceOp::min:
    case ReduceOp::argmin: return highest_bits(dtype);
    default: return lowest_bits(dtype);
    }
}

ReductionState lower_combining(Builder& b, ReduceOp reduction, DType dtype, ReductionState x,
                               ReductionState y) {
    if (!finds_position(reduction)) {
        constexpr std::array operations{Binary::add, Binary::add, Binary::multiply, Binary::minimum,
                                        Binary::maximum};
        const Binary operation = operations.at(static_cast<std::size_t>(reduction));
        return {lower_binary(b, operation, dtype, x.value, y.value),
                has_companion(reduction)
                    ? lower_binary(b, operation, dtype, x.companion, y.companion)
                    : ir::no_value};
    }
    const Binary better = reduction == ReduceOp::argmax ? Binary::greater : Binary::less;
    const auto beats = [&](Value one, Value other) {
        const Value wins = lower_binary(b, better, dtype, one, other);
        if (!is_real(dtype)) {
            return wins;
        }
        const Value other_is_number = b.invert(b.op(Op::is_nan, other));
        return b.op(Op::bit_or, wins, b.op(Op::bit_and, other_is_number, b.op(Op::is_nan, one)));
    };
    const Value earlier = b.op(Op::ult, y.companion, x.companion);
    const Value wins_tie = b.op(Op::bit_and, earlier, b.invert(beats(x.value, y.value)));
    const Value taken = b.op(Op::bit_or, wins_tie, beats(y.value, x.value));
    return {b.select(taken, y.value, x.value), b.select(taken, y.companion, x.companion)};
}

}  // namespace weft::detail
