#include <clocale>
#include <cmath>

#include "conformance/reals.hpp"

namespace weft::test {
namespace {

template <class T>
class Floats : public testing::Test {
protected:
    /// Without those in which a device that flushes denormals would meet one.
    static std::vector<Pair> pairs() {
        std::vector<Pair> all = real_pairs<T>();
        if (!can_run(!flushes_denormals<T>(), "the cases with denormals", "gradual underflow")) {
            std::erase_if(all, [](Pair pair) {
                const T x = real<T>(pair.a);
                const T y = real<T>(pair.b);
                return std::ranges::any_of(std::array{x, y, x + y, x - y, x * y, x / y, x * y + x},
                                           is_denormal<T>);
            });
        }
        return all;
    }
};

using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(Floats, Reals);

template <class T>
struct Arithmetic {
    auto operator()(U64 a, U64 b) const {
        const T x = real<T>(a);
        const T y = real<T>(b);
        return results(x + y, x - y, x * y, x / y, std::sqrt(x), x * y + x, -x, std::fabs(x),
                       (x + y) - x, x * 0, x + 0);
    }
};

TYPED_TEST(Floats, ArithmeticEqualsTheHosts) {
    expect_native(Arithmetic<TypeParam>{}, this->pairs());
}

template <class T>
struct Comparisons {
    auto operator()(U64 a, U64 b) const {
        const T x = real<T>(a);
        const T y = real<T>(b);
        // Between zeros of both signs, C lets fmin and fmax choose.
        const bool zeros = x == 0 && y == 0;
        return results(x<y, x <= y, x> y, !(x >= y), x == y, x != y, std::islessgreater(x, y),
                       std::isunordered(x, y), std::isnan(x), std::isinf(x), std::isfinite(x),
                       std::isnormal(x), std::fpclassify(x), std::signbit(x), std::min(x, y),
                       std::max(x, y), zeros ? 0 : std::fmin(x, y), zeros ? 0 : std::fmax(x, y),
                       std::copysign(x, y));
    }
};

TYPED_TEST(Floats, ComparisonsHeedNan) { expect_native(Comparisons<TypeParam>{}, this->pairs()); }

template <class T>
struct ExactFunctions {
    auto operator()(U64 a, U64 b) const {
        const T x = real<T>(a);
        const T y = real<T>(b);
        int exponent = 0;
        T whole = 0;
        const T fraction = std::frexp(x, &exponent);
        const T rest = std::modf(x, &whole);
        const bool fits = std::fabs(x) < T{1e9};
        return results(std::floor(x), std::ceil(x), std::trunc(x), std::rint(x), std::nearbyint(x),
                       std::round(x), fits ? std::lround(x) : 0, fits ? std::lrint(x) : 0,
                       fits ? static_cast<int>(x) : 0, fraction, std::isfinite(x) ? exponent : 0,
                       rest, whole, std::ldexp(x, static_cast<int>(b % 601) - 300), std::ilogb(x),
                       std::logb(x), std::nextafter(x, y), std::fdim(x, y));
    }
};

TYPED_TEST(Floats, ExactFunctions) { expect_native(ExactFunctions<TypeParam>{}, this->pairs()); }

template <class T>
struct Fused {
    auto operator()(U64 a, U64 b) const {
        const T x = small_real<T>(a) / 3;
        const T y = small_real<T>(b) / 7;
        int quotient = 0;
        const T rest = std::remquo(x * 50, y, &quotient);
        return results(std::fma(x, y, -(x * y)), std::fma(x, y, x), std::fma(x, T{1e-9}, y), rest,
                       quotient % 8);
    }
};

TYPED_TEST(Floats, FmaRoundsOnce) { expect_native(Fused<TypeParam>{}); }

TEST(FloatConstants, KeepTheirBitsInAnyLocale) {
    const std::string previous = std::setlocale(LC_NUMERIC, nullptr);
    const bool has_comma = std::setlocale(LC_NUMERIC, "de_DE.UTF-8") != nullptr;
    expect_native([](U64 a, U64 /*b*/) {
        const auto pick = [&](auto x, auto y) {
            return std::bit_cast<BitsOf<decltype(x)>>(a % 2 == 0 ? x : y);
        };
        return results(small_real(a) * (1.0F / 3), small_real<double>(a) + 1.0 / 3,
                       small_real(a) * -0.0F, pick(__builtin_nanf("0x123"), 1e-40F),
                       pick(-0.0, 5e-324));
    });
    static_cast<void>(std::setlocale(LC_NUMERIC, previous.c_str()));
    if (!has_comma) {
        GTEST_SKIP()
            << "checked, but not with a decimal comma: the locale de_DE.UTF-8 is not installed";
    }
}

template <class T>
class SmallFloats : public testing::Test {};

using SmallReals = testing::Types<half, bfloat16>;
TYPED_TEST_SUITE(SmallFloats, SmallReals);

template <class T>
struct SmallArithmetic {
    auto operator()(U64 a, U64 b) const {
        const T x = T::from_bits(a);
        const T y = small_real(b);
        // Scaled to where a half is denormal, and a float is not.
        const T tiny = small_real(b) * 1e-6F;
        const bool ordinary = std::isnormal(float{x}) && std::fabs(x) > 1e-30F;
        const auto checked = [&](T value) { return ordinary ? float{value} : 0.0F; };
        return results(float{x}, checked(x + y), checked(x * y), checked(x / y), checked(-x),
                       ordinary && x < y, tiny.bits(), T(static_cast<int>(b)).bits(),
                       T(small_real<double>(b) / 3).bits(), T(small_real(b) * 1e4F).bits());
    }
};

TYPED_TEST(SmallFloats, EveryValue) {
    std::vector<Pair> pairs;
    std::mt19937_64 random(4);
    for (U64 bits = 0; bits <= 0xFFFF; ++bits) {
        pairs.push_back({bits, random()});
    }
    expect_native(SmallArithmetic<TypeParam>{}, pairs);
}

TYPED_TEST(SmallFloats, RoundToTheNearestEvenOnce) {
    using T = TypeParam;
    for (std::uint16_t bits = 0; bits < std::numeric_limits<T>::max().bits(); ++bits) {
        const double middle = (double{T::from_bits(bits)} + double{T::from_bits(bits + 1)}) / 2;
        ASSERT_EQ(T(float{T::from_bits(bits)}).bits(), bits);
        ASSERT_EQ(T(middle).bits(), bits + bits % 2);
        ASSERT_EQ(T(std::nextafter(middle, 0.0)).bits(), bits);
        ASSERT_EQ(T(-std::nextafter(middle, HUGE_VAL)).bits(), 0x8000 + bits + 1);
    }
    EXPECT_EQ(half::from_bits(0x3555), 0.333251953125F);
    EXPECT_EQ(half::from_bits(1), 0x1p-24F);
    EXPECT_EQ(half(65520).bits(), 0x7C00);
    EXPECT_EQ(bfloat16(0x1010001).bits(), 0x4B81);
}

constexpr long double long_weights[] = {0.1L, -2.5L, 1e300L, 0};

TEST(LongDouble, ConstantsAreComputedInDouble) {
    const auto compute = [](double x, int row, std::span<double> out) {
        out[0] = static_cast<double>(x * 0.1L + 1);
        out[1] = static_cast<double>(x > 3.3L ? std::floor(x / 0.3L) : -2.0L);
        for (int i = 0; i < row; ++i) {
            out[2 + i] = static_cast<double>(long_weights[i]);
        }
    };
    Vec<double> out(6, -1.0);
    launch(1, compute, 7.0, 4, out);
    EXPECT_EQ(out.to_vector(), (std::vector<double>{7 * 0.1 + 1, 23, 0.1, -2.5, 1e300, 0}));
}

TEST(ImageHelpers, MatchTheirDefinitions) {
    const auto shade = [](const Thread& thread, std::uint32_t& pixel) {
        pixel = pack_color(thread.uv()[0], thread.ndc()[1], thread.aspect_ratio() / 8, -1);
    };
    Vec<std::uint32_t> pixels(8);
    launch(Space(4, 2), shade, pixels);
    EXPECT_EQ(pixels.get(0), 0x00408020U);
    EXPECT_EQ(pixels.get(7), 0x004000DFU);
    EXPECT_EQ(unpack_color(0xFF0033FF), (std::array{1.0F, 0.2F, 0.0F, 1.0F}));
}

}  // namespace
}  // namespace weft::test
