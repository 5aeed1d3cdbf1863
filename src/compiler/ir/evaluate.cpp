#include "compiler/ir/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <weft/detail/half_bits.hpp>

#include "compiler/ir/float_format.hpp"

namespace weft::detail::ir {
namespace {

using Bits = std::uint64_t;

template <class Real>
Real real_of(Bits bits) {
    return std::bit_cast<Real>(static_cast<typename FloatFormat<Real>::Bits>(bits));
}

template <class Real>
Bits bits_in(Real value) {
    return std::bit_cast<typename FloatFormat<Real>::Bits>(value);
}

/// Saturates, as GPUs do, where C++ would leave the result undefined.
template <class Integer, class Real>
Bits to_integer(Real value) {
    using Limits = std::numeric_limits<Integer>;
    if (value >= static_cast<Real>(Limits::max())) {
        return Limits::max();
    }
    return static_cast<Bits>(value > static_cast<Real>(Limits::min()) ? static_cast<Integer>(value)
                                                                      : Limits::min());
}

#ifdef __APPLE__
// Its C library has these under reserved names.
float exp10f(float x) { return __exp10f(x); }
double exp10(double x) { return __exp10(x); }
#endif

// math.def gives each function's number of operands; these pass it that many.
#define WEFT_CALL_1(function, T) bits_in(function(real_of<T>(a)))
#define WEFT_CALL_2(function, T) bits_in(function(real_of<T>(a), real_of<T>(b)))

/// Calls the C library's function for `float` or for `double`.
Bits call(MathFunction function, bool single, Bits a, Bits b) {
    switch (function) {
#define WEFT_MATH(name, operands) \
    case MathFunction::name:      \
        return single ? WEFT_CALL_##operands(name##f, float) : WEFT_CALL_##operands(name, double);
#include "compiler/ir/math.def"
#undef WEFT_MATH
    }
    return a;
}

template <class Real>
Bits evaluate_real(const Instruction& in, Bits a, Bits b, Bits c) {
    const Real x = real_of<Real>(a);
    const Real y = real_of<Real>(b);
    const bool wide = in.type == Type::u64;
    switch (in.op) {
    case Op::fadd: return bits_in(x + y);
    case Op::fsub: return bits_in(x - y);
    case Op::fmul: return bits_in(x * y);
    case Op::fdiv: return bits_in(x / y);
    case Op::fneg: return a ^ FloatFormat<Real>::sign;
    case Op::fabs: return a & ~FloatFormat<Real>::sign;
    case Op::mad:
    case Op::fma: return bits_in(std::fma(x, y, real_of<Real>(c)));
    case Op::math: return call(in.mode_as<MathFunction>(), std::is_same_v<Real, float>, a, b);
    case Op::feq: return x == y;
    case Op::flt: return x < y;
    case Op::fle: return x <= y;
    case Op::is_nan: return std::isnan(x);
    case Op::ftou: return wide ? to_integer<std::uint64_t>(x) : to_integer<std::uint32_t>(x);
    case Op::ftos: return wide ? to_integer<std::int64_t>(x) : to_integer<std::int32_t>(x);
    case Op::fext: return bits_in(static_cast<double>(x));
    case Op::ftrunc: return bits_in(static_cast<float>(x));
    case Op::float_to_half: return float_to_half_bits(static_cast<float>(x));
    case Op::float_to_bfloat16: return float_to_bfloat16_bits(static_cast<float>(x));
    default: return a;
    }
}

Bits to_real(Type type, auto integer) {
    return type == Type::f32 ? bits_in(static_cast<float>(integer))
                             : bits_in(static_cast<double>(integer));
}

Bits evaluate_integer(const Instruction& in, Type operand, Bits a, Bits b, Bits c) {
    const unsigned width = operand == Type::u64 ? 64 : 32;
    const std::int64_t signed_a = as_signed(a, operand);
    const std::int64_t signed_b = as_signed(b, operand);
    // The host traps on a division by 0, and on that of the least integer by -1.
    const bool trivial_divisor = signed_b == 0 || signed_b == -1;
    switch (in.op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::mul_high: return static_cast<Bits>(__uint128_t{a} * b >> width);
    case Op::udiv: return b == 0 ? 0 : a / b;
    case Op::urem: return b == 0 ? 0 : a % b;
    case Op::sdiv: return trivial_divisor ? a * b : static_cast<Bits>(signed_a / signed_b);
    case Op::srem: return trivial_divisor ? 0 : static_cast<Bits>(signed_a % signed_b);
    case Op::umin: return std::min(a, b);
    case Op::umax: return std::max(a, b);
    case Op::smin: return signed_a < signed_b ? a : b;
    case Op::smax: return signed_a < signed_b ? b : a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return a << (b & (width - 1));
    case Op::lshr: return a >> (b & (width - 1));
    case Op::ashr: return static_cast<Bits>(signed_a >> (b & (width - 1)));
    case Op::popcount: return std::popcount(a);
    case Op::leading_zeros: return std::countl_zero(static_cast<std::uint32_t>(a));
    case Op::eq: return a == b;
    case Op::ult: return a < b;
    case Op::slt: return signed_a < signed_b;
    case Op::invert: return a ^ 1;
    case Op::select: return a != 0 ? b : c;
    case Op::sext: return static_cast<Bits>(signed_a);
    case Op::utof: return to_real(in.type, a);
    case Op::stof: return to_real(in.type, signed_a);
    case Op::half_to_float: return bits_in(half_bits_to_float(static_cast<std::uint32_t>(a)));
    default: return a;
    }
}

}  // namespace

std::uint64_t evaluate(const Instruction& in, Type operand, Bits a, Bits b, Bits c) {
    const Bits result = operand == Type::f32   ? evaluate_real<float>(in, a, b, c)
                        : operand == Type::f64 ? evaluate_real<double>(in, a, b, c)
                                               : evaluate_integer(in, operand, a, b, c);
    return in.type == Type::u32 ? result & low_bits(32) : result;
}

}  // namespace weft::detail::ir
