// Measures the error of each function of <cmath> against `long double`, and holds it to the bounds
// in docs/kernels.md. Run with --gtest_output=json to see the errors that were measured.

#include <cmath>
#include <cstdlib>

#include "conformance/reals.hpp"

namespace weft::test {
namespace {

/// In units in the last place of the true result. A special value must be met exactly.
template <class T>
double error_of(T actual, long double exact) {
    const auto rounded = static_cast<T>(exact);
    if (!std::isfinite(rounded) || exact == 0 || std::isnan(actual)) {
        return bits_of(actual) == bits_of(rounded) ? 0 : HUGE_VAL;
    }
    using Limits = std::numeric_limits<T>;
    const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
    return static_cast<double>(std::ldexp(std::fabs(actual - exact), Limits::digits - exponent));
}

template <class T, class Function>
struct Call {
    T operator()(U64 a, U64 b) const { return Function{}(real<T>(a), real<T>(b)); }
};

/// Results below `floor` in size are judged as though they were that large.
template <class T, class Function>
void expect_within(double bound, Function function, long double floor = 0) {
    const std::vector<Pair> pairs = real_pairs<T>(20'000);
    const std::vector<T> actual = run_on_device(Call<T, Function>{}, pairs);
    const bool flushes =
        !can_run(!flushes_denormals<T>(), "the cases with denormals", "gradual underflow");
    double worst = 0;
    int failures = 0;
    for (std::size_t i = 0; i < pairs.size() && failures < 6; ++i) {
        const T x = real<T>(pairs[i].a);
        const T y = real<T>(pairs[i].b);
        const long double exact =
            function(static_cast<long double>(x), static_cast<long double>(y));
        if (flushes && (is_denormal(x) || is_denormal(y) || is_denormal(static_cast<T>(exact)))) {
            continue;
        }
        const long double lift = std::fabs(exact) < floor ? floor - exact : 0;
        const double error = error_of(static_cast<T>(actual[i] + lift), exact + lift);
        worst = std::max(worst, error);
        if (error > bound) {
            ++failures;
            ADD_FAILURE() << std::setprecision(17) << error << " ULPs in " << 8 * sizeof(T)
                          << " bits at x = " << x << ", y = " << y << ": got " << actual[i]
                          << ", expected " << exact;
        }
    }
    testing::Test::RecordProperty(sizeof(T) == 4 ? "float_ulps" : "double_ulps",
                                  std::to_string(worst));
}

#define WEFT_MATH_TEST(name, bound, call, ...)                                      \
    TEST(Math, name) {                                                              \
        const auto function = [](auto x, [[maybe_unused]] auto y) { return call; }; \
        expect_within<float>(bound, function __VA_OPT__(, ) __VA_ARGS__);           \
        expect_within<double>(bound, function __VA_OPT__(, ) __VA_ARGS__);          \
    }

WEFT_MATH_TEST(Acos, 4, std::acos(x))
WEFT_MATH_TEST(Acosh, 4, std::acosh(x))
WEFT_MATH_TEST(Asin, 4, std::asin(x))
WEFT_MATH_TEST(Asinh, 4, std::asinh(x))
WEFT_MATH_TEST(Atan, 5, std::atan(x))
WEFT_MATH_TEST(Atan2, 6, std::atan2(x, y))
WEFT_MATH_TEST(Atanh, 5, std::atanh(x))
// The cpu device calls the C library, and glibc documents 4 ULPs for this one.
WEFT_MATH_TEST(Cbrt, Device::current().api() == Api::cpu ? 4 : 2, std::cbrt(x))
WEFT_MATH_TEST(Cos, 4, std::cos(x))
WEFT_MATH_TEST(Cosh, 4, std::cosh(x))
WEFT_MATH_TEST(Erf, 16, std::erf(x))
WEFT_MATH_TEST(Erfc, 16, std::erfc(x))
WEFT_MATH_TEST(Exp, 3, std::exp(x))
WEFT_MATH_TEST(Exp2, 3, std::exp2(x))
WEFT_MATH_TEST(Expm1, 3, std::expm1(x))
WEFT_MATH_TEST(Fmod, 0, std::fmod(x, y))
WEFT_MATH_TEST(Hypot, 4, std::hypot(x, y))
// It crosses zero, where no library keeps a relative bound, and OpenCL sets none.
WEFT_MATH_TEST(Lgamma, 16, std::lgamma(x), 1)
WEFT_MATH_TEST(Log, 3, std::log(x))
WEFT_MATH_TEST(Log10, 3, std::log10(x))
WEFT_MATH_TEST(Log1p, 2, std::log1p(x))
WEFT_MATH_TEST(Log2, 3, std::log2(x))
WEFT_MATH_TEST(Pow, 16, std::pow(x, y))
WEFT_MATH_TEST(Remainder, 0, std::remainder(x, y))
WEFT_MATH_TEST(Sin, 4, std::sin(x))
WEFT_MATH_TEST(Sinh, 4, std::sinh(x))
WEFT_MATH_TEST(Tan, 5, std::tan(x))
WEFT_MATH_TEST(Tanh, 5, std::tanh(x))
WEFT_MATH_TEST(Tgamma, 16, std::tgamma(x))

TEST(Math, FastExp2) {
    std::vector<float> powers{-HUGE_VALF, -200, 128, HUGE_VALF};
    for (int i = -12'599; i < 12'800; i += 3) {
        powers.push_back(static_cast<float>(i) / 100);
    }
    Vec<float> results(powers);
    launch(results.size(), [](const Thread& /*thread*/, float& x) { x = fast_exp2(x); }, results);
    const std::vector<float> actual = results.to_vector();
    for (std::size_t i = 0; i < powers.size(); ++i) {
        const bool is_special = i < 4;
        ASSERT_LE(error_of(actual[i], i == 1 ? 0 : std::exp2(static_cast<long double>(powers[i]))),
                  is_special ? 0 : 3 + 2 * std::fabs(powers[i]))
            << powers[i];
    }
}

}  // namespace
}  // namespace weft::test
