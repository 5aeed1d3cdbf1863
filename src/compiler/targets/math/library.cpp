// The maths routines that kernels get in place of a driver's, where those are inaccurate, wrong at
// the edges, or absent for `double`. Clang compiles this file, and `weft-math-builder` links it
// with libclc and translates each `weft_library_` function to portable IR.
//
// The exact product is from Dekker, "A Floating-Point Technique for Extending the Available
// Precision", 1971. The emulated `fma` is from Boldo and Melquiond, "Emulation of FMA and Correctly
// Rounded Sums: Proved Algorithms Using Rounding to Odd", 2008.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <numbers>

#include <weft/detail/half_bits.hpp>

#include "compiler/ir/float_format.hpp"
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

namespace single = weft::detail::single;

namespace {

/// A sum or product as its rounded value and what rounding lost.
struct DoubleDouble {
    double rounded;
    double error;
};

DoubleDouble two_sum(double a, double b) {
    const double sum = a + b;
    const double from_b = sum - a;
    return {sum, (a - (sum - from_b)) + (b - from_b)};
}

DoubleDouble two_product(double a, double b) {
    const auto upper_half = [](double x) {
        constexpr std::uint64_t half_unit = std::uint64_t{1} << 26;
        return std::bit_cast<double>((std::bit_cast<std::uint64_t>(x) + half_unit) &
                                     -(2 * half_unit));
    };
    const double a_high = upper_half(a);
    const double b_high = upper_half(b);
    const double a_low = a - a_high;
    const double b_low = b - b_high;
    const double product = a * b;
    return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
}

/// Rounds an inexact sum to its odd neighbour, after which a second rounding is correct.
double round_to_odd(DoubleDouble sum) {
    const auto bits = std::bit_cast<std::uint64_t>(sum.rounded);
    const bool inexact = sum.error < 0 || sum.error > 0;
    const bool rounded_outwards = (sum.error < 0) != (sum.rounded < 0);
    return inexact ? std::bit_cast<double>((bits - (rounded_outwards ? 1 : 0)) | 1) : sum.rounded;
}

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
    using F = weft::detail::ir::FloatFormat<T>;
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
    const T size = weft::detail::ir::scale(static_cast<T>(rounds_up ? divisor - rest : rest),
                                           bottom.exponent - 1 - F::fraction_bits);
    return F::with_sign_of(std::bit_cast<T>(std::bit_cast<Bits>(x) ^ (rounds_up ? F::sign : 0)),
                           F::magnitude(size));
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
    const auto bits = std::bit_cast<std::uint64_t>(x);
    const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023;
    const int fraction_bits = exponent < 0 ? 63 : 52 - std::min(exponent, 52);
    return std::bit_cast<double>(bits >> fraction_bits << fraction_bits);
}

// For drivers whose `fma` rounds twice. The method is Boldo and Melquiond's; in `double` it is
// exact unless the product overflows or its error underflows.

float weft_library_fma_f32(float a, float b, float c) {
    return static_cast<float>(round_to_odd(two_sum(static_cast<double>(a) * b, c)));
}

double weft_library_fma_f64(double a, double b, double c) {
    const DoubleDouble product = two_product(a, b);
    const DoubleDouble sum = two_sum(c, product.rounded);
    const double correction = round_to_odd(two_sum(sum.error, product.error));
    return correction < 0 || correction > 0 ? sum.rounded + correction : sum.rounded;
}

// GLSL's own conversions may round either way, and flush denormals.

float weft_library_half_to_float_f32(std::uint32_t bits) {
    return weft::detail::half_bits_to_float(bits);
}

std::uint32_t weft_library_float_to_half_u32(float value) {
    return weft::detail::float_to_half_bits(value);
}
}
