// The maths routines that kernels get in place of a driver's, where those are inaccurate, wrong at
// the edges, or absent for `double`. Clang compiles this file, and `weft-math-builder` links it
// with libclc and translates each `weft_library_` function to portable IR.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <numbers>

#include <weft/detail/half_bits.hpp>

#include "compiler/ir/float_format.hpp"
#include "compiler/targets/math/rounding.hpp"
#include "compiler/targets/math/single.hpp"

#define WEFT_LIBRARY(name, ...)                                                 \
    extern "C" float weft_library_##name##_f32(float x) { return __VA_ARGS__; } \
    extern "C" double weft_library_##name##_f64(double x) { return __VA_ARGS__; }

/// A function of our own for `float`, and libclc's for `double`.
#define WEFT_LIBRARY_OWN(name, own)                                        \
    extern "C" float weft_library_##name##_f32(float x) { return own(x); } \
    extern "C" double weft_library_##name##_f64(double x) { return name(x); }

#define WEFT_LIBRARY_2(name, ...)                                                        \
    extern "C" float weft_library_##name##_f32(float x, float y) { return __VA_ARGS__; } \
    extern "C" double weft_library_##name##_f64(double x, double y) { return __VA_ARGS__; }

// OpenCL C mangles its overloads as C++ does, so these declarations are libclc's functions.
#define WEFT_LIBCLC_1(name) \
    float name(float);      \
    double name(double);

#define WEFT_LIBCLC_2(name)   \
    float name(float, float); \
    double name(double, double);

#define WEFT_MATH(name, operands) WEFT_LIBCLC_##operands(name)
#include "compiler/ir/math.def"
WEFT_LIBCLC_1(sinpi)

namespace ir = weft::detail::ir;
namespace single = weft::detail::single;

namespace {

/// The gamma function as `root * root * rest`, which holds values past the type's range.
template <class T>
struct Gamma {
    T root;
    T rest;
};

/// For a positive `x`: Stirling's series, after `x` has been stepped up to where that is accurate.
template <class T>
Gamma<T> positive_gamma(T x) {
    constexpr T start = sizeof(T) == 4 ? 4 : 10;
    T product = 1;
    T steps = 0;
    for (; x + steps < start; ++steps) {
        product *= x + steps;
    }
    const T y = x + steps;
    const T lost = x - (y - steps);
    T series = 0;
    for (const double term :
         {1.0 / 156, -691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) {
        series = series / (y * y) + static_cast<T>(term);
    }
    const auto root_of_two_pi = static_cast<T>(2.5066282746310005024);
    const T correction = exp(series / y + lost * log(y));
    const T half_decay = exp(-y / 2);
    return {pow(y, y / 2 - T{0.25}) * half_decay, root_of_two_pi * correction / product};
}

/// libclc's is the exponential of `lgamma`, which loses most of its digits for a large `x`.
template <class T>
T gamma(T x) {
    using Limits = std::numeric_limits<T>;
    constexpr T past_range = sizeof(T) == 4 ? 44 : 190;
    const T size = x < 0 ? -x : x;
    if (!(size >= Limits::epsilon())) {
        return 1 / x;
    }
    const auto [root, rest] = positive_gamma(std::min(size, past_range));
    if (x > 0) {
        return root * rest * root;
    }
    const T sine = sinpi(x);
    return sine != 0 ? std::numbers::pi_v<T> / (size * sine * rest * root) / root
                     : Limits::quiet_NaN();
}

/// libclc's squares a tiny `x`, which underflows, and gives -infinity its own sign.
template <class T>
T log_gamma(T x) {
    const T size = x < 0 ? -x : x;
    if (size < std::numeric_limits<T>::epsilon()) {
        return -log(size);
    }
    return size > std::numeric_limits<T>::max() ? size : lgamma(x);
}

/// libclc's flushes a denormal `float` result.
template <class T>
T power_of_ten(T x) {
    const bool lifted = sizeof(T) == 4 && x < -37;
    const T result = exp10(lifted ? x + 32 : x);
    return lifted ? result * static_cast<T>(1e-32) : result;
}

float sine(float x, float (*far)(float) = sin) {
    const float size = __builtin_fabsf(x);
    return size < single::max_angle ? single::sine(size, single::bits_of(x) < 0 ? 2 : 0) : far(x);
}

float cosine(float x, float (*far)(float) = cos) {
    const float size = __builtin_fabsf(x);
    return size < single::max_angle ? single::sine(size, 1) : far(x);
}

/// `fmod`, or with `to_nearest` `remainder`, by long division of the significands. libclc's flush
/// denormals, and need a true `fma` near the largest `double`.
template <class T>
T exact_remainder(T x, T y, bool to_nearest) {
    using F = ir::FloatFormat<T>;
    using Bits = typename F::Bits;
    if (F::magnitude(x) >= F::infinity || F::magnitude(y) > F::infinity || F::magnitude(y) == 0) {
        return std::numeric_limits<T>::quiet_NaN();
    }
    const auto top = F::split(x);
    const auto bottom = F::split(y);
    // It counts in halves of y's last place, and modulo twice y, which keeps the quotient's parity.
    int shift = top.exponent - bottom.exponent + 1;
    if (!F::is_ordinary(x) || !F::is_ordinary(y) || shift < 0) {
        return x;
    }
    constexpr int room = 8 * sizeof(T) - F::fraction_bits - 3;
    const Bits divisor = 2 * bottom.significand;
    Bits rest = top.significand;
    for (; shift > 0; shift -= room) {
        rest = (rest << std::min(shift, room)) % (2 * divisor);
    }
    const bool odd = rest >= divisor;
    rest -= odd ? divisor : 0;
    const bool rounds_up = to_nearest && (2 * rest > divisor || (2 * rest == divisor && odd));
    const T size = ir::scale(static_cast<T>(rounds_up ? divisor - rest : rest),
                             bottom.exponent - 1 - F::fraction_bits);
    return F::with_sign_of(std::bit_cast<T>(std::bit_cast<Bits>(x) ^ (rounds_up ? F::sign : 0)),
                           F::magnitude(size));
}

template <class T>
T divide_in_integers(T x, T y) {
    using Bits = typename ir::FloatFormat<T>::Bits;
    return std::bit_cast<T>(
        ir::SoftFloat<T>::divide(std::bit_cast<Bits>(x), std::bit_cast<Bits>(y)));
}

template <class T>
T root_in_integers(T x) {
    using Bits = typename ir::FloatFormat<T>::Bits;
    return std::bit_cast<T>(ir::SoftFloat<T>::square_root(std::bit_cast<Bits>(x)));
}

}  // namespace

WEFT_LIBRARY(acos, acos(x))
WEFT_LIBRARY(acosh, acosh(x))
WEFT_LIBRARY(asin, asin(x))
WEFT_LIBRARY(asinh, asinh(x))
WEFT_LIBRARY(atan, atan(x))
WEFT_LIBRARY_2(atan2, atan2(x, y))
WEFT_LIBRARY(atanh, atanh(x))
WEFT_LIBRARY(cbrt, cbrt(x))
WEFT_LIBRARY_OWN(cos, cosine)
WEFT_LIBRARY(cosh, cosh(x))
WEFT_LIBRARY_OWN(erf, single::erf)
WEFT_LIBRARY_OWN(erfc, single::erfc)
WEFT_LIBRARY_OWN(exp, single::exp)
WEFT_LIBRARY(exp10, power_of_ten(x))
WEFT_LIBRARY_OWN(exp2, single::exp2)
WEFT_LIBRARY(expm1, expm1(x))
WEFT_LIBRARY_2(fmod, exact_remainder(x, y, false))
WEFT_LIBRARY_2(hypot, hypot(x, y))
WEFT_LIBRARY(lgamma, log_gamma(x))
WEFT_LIBRARY_OWN(log, single::log)
WEFT_LIBRARY(log10, log10(x))
WEFT_LIBRARY(log1p, log1p(x))
WEFT_LIBRARY_OWN(log2, single::log2)
WEFT_LIBRARY_2(pow, pow(x, y))
WEFT_LIBRARY_2(remainder, exact_remainder(x, y, true))
WEFT_LIBRARY_OWN(sin, sine)
WEFT_LIBRARY(sinh, sinh(x))
WEFT_LIBRARY(tan, tan(x))
WEFT_LIBRARY_OWN(tanh, single::tanh)
WEFT_LIBRARY(tgamma, gamma(x))

// For drivers that divide loosely: the first two where `fma` rounds once, and the others elsewhere.
WEFT_LIBRARY_2(rounded_fdiv, ir::rounded_quotient(x, y))
WEFT_LIBRARY(rounded_sqrt, ir::rounded_root(x))
WEFT_LIBRARY_2(rounded_unfused_fdiv, divide_in_integers(x, y))
WEFT_LIBRARY(rounded_unfused_sqrt, root_in_integers(x))

// For devices without `double`, under the names of the IR's operations.
using SoftDouble = ir::SoftFloat<double>;
using Word = std::uint64_t;
#define WEFT_SOFT(name, parameters, ...) \
    extern "C" auto weft_library_soft_##name parameters { return __VA_ARGS__; }

WEFT_SOFT(fadd, (Word a, Word b), SoftDouble::add(a, b))
WEFT_SOFT(fsub, (Word a, Word b), SoftDouble::add(a, b ^ SoftDouble::sign))
WEFT_SOFT(fmul, (Word a, Word b), SoftDouble::multiply(a, b))
WEFT_SOFT(fdiv, (Word a, Word b), SoftDouble::divide(a, b))
WEFT_SOFT(fma, (Word a, Word b, Word c), SoftDouble::fused_multiply_add(a, b, c))
WEFT_SOFT(fneg, (Word a), a ^ SoftDouble::sign)
WEFT_SOFT(fabs, (Word a), a & ~SoftDouble::sign)
WEFT_SOFT(feq, (Word a, Word b), SoftDouble::equal(a, b))
WEFT_SOFT(flt, (Word a, Word b), SoftDouble::less(a, b))
WEFT_SOFT(fle, (Word a, Word b), SoftDouble::less_equal(a, b))
WEFT_SOFT(is_nan, (Word a), SoftDouble::is_nan(a))
WEFT_SOFT(utof, (Word a), SoftDouble::from_integer(a, false))
WEFT_SOFT(stof, (Word a), SoftDouble::from_integer(a >> 63 != 0 ? -a : a, a >> 63 != 0))
WEFT_SOFT(ftou, (Word a), SoftDouble::to_integer(a))
WEFT_SOFT(fext, (float a), SoftDouble::convert<float>(std::bit_cast<std::uint32_t>(a)))
WEFT_SOFT(ftrunc, (Word a), std::bit_cast<float>(ir::SoftFloat<float>::convert<double>(a)))
WEFT_SOFT(ceil, (Word a), SoftDouble::ceiling(a))
WEFT_SOFT(floor, (Word a), SoftDouble::floor(a))
WEFT_SOFT(rint, (Word a), SoftDouble::nearest_integer(a))
WEFT_SOFT(trunc, (Word a), SoftDouble::truncate(a))
WEFT_SOFT(fmax, (Word a, Word b), SoftDouble::maximum(a, b))
WEFT_SOFT(fmin, (Word a, Word b), SoftDouble::minimum(a, b))
WEFT_SOFT(sqrt, (Word a), SoftDouble::square_root(a))

extern "C" {

// For the cpu device, which leaves a large angle to the C library.
float weft_library_near_sin_f32(float x) {
    return sine(x, [](float far) { return __builtin_sinf(far); });
}

float weft_library_near_cos_f32(float x) {
    return cosine(x, [](float far) { return __builtin_cosf(far); });
}

double weft_library_rint_f64(double x) {
    const double size = __builtin_fabs(x);
    return size < 0x1p52 ? __builtin_copysign(size + 0x1p52 - 0x1p52, x) : x;
}

double weft_library_trunc_f64(double x) {
    return std::bit_cast<double>(SoftDouble::truncate(std::bit_cast<Word>(x)));
}

// For drivers whose `fma` rounds twice.

float weft_library_fma_f32(float a, float b, float c) {
    using Bits = std::uint32_t;
    return std::bit_cast<float>(ir::SoftFloat<float>::fused_multiply_add(
        std::bit_cast<Bits>(a), std::bit_cast<Bits>(b), std::bit_cast<Bits>(c)));
}

double weft_library_fma_f64(double a, double b, double c) {
    return std::bit_cast<double>(SoftDouble::fused_multiply_add(
        std::bit_cast<Word>(a), std::bit_cast<Word>(b), std::bit_cast<Word>(c)));
}

// GLSL's own conversions may round either way, and flush denormals.

float weft_library_half_to_float_f32(std::uint32_t bits) {
    return weft::detail::half_bits_to_float(bits);
}

std::uint32_t weft_library_float_to_half_u32(float value) {
    return weft::detail::float_to_half_bits(value);
}

std::uint32_t weft_library_float_to_bfloat16_u32(float value) {
    return weft::detail::float_to_bfloat16_bits(value);
}
}
