#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "conformance/native.hpp"

namespace weft::test {
namespace {

template <class T>
class Integers : public testing::Test {};

using Widths = testing::Types<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                              std::uint32_t, std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(Integers, Widths);

template <class T>
struct IntegerArithmetic {
    auto operator()(U64 a, U64 b) const {
        const auto x = static_cast<T>(a);
        const auto y = static_cast<T>(b);
        const auto shift = static_cast<int>(b % (8 * sizeof(T)));
        const bool divides = y != 0 && (x != std::numeric_limits<T>::min() || y != T(-1));
        T sum = 0;
        T difference = 0;
        T product = 0;
        const bool sum_wraps = __builtin_add_overflow(x, y, &sum);
        const bool difference_wraps = __builtin_sub_overflow(x, y, &difference);
        const bool product_wraps = __builtin_mul_overflow(x, y, &product);
        return results(sum, sum_wraps, difference, difference_wraps, product, product_wraps,
                       divides ? T(x / y) : 0, divides ? T(x % y) : 0, T(x / 7), T(x % 768),
                       T(x >> shift), T(x << shift), T(x >> 1), T(~x & y), T(x ^ y), x < y, x >= y,
                       x == y, std::min(x, y), std::max(x, y), std::midpoint(x, y),
                       sum_wraps ? std::numeric_limits<T>::max() : sum, (x > y) - (x < y),
                       static_cast<float>(x), static_cast<double>(x),
                       static_cast<T>(static_cast<double>(x) * 0.375));
    }
};

TYPED_TEST(Integers, IntegerArithmetic) { expect_native(IntegerArithmetic<TypeParam>{}); }

template <class T>
auto bit_functions(T x, int by) {
    return results(std::popcount(x), std::countl_zero(x), std::countr_zero(x), std::countl_one(x),
                   std::rotl(x, by), std::rotr(x, by), std::bit_width(x), std::bit_floor(x),
                   std::has_single_bit(x));
}

TEST(Bits, InEveryWidth) {
    expect_native([](U64 a, U64 b) { return bit_functions(std::uint8_t(a), std::int8_t(b)); });
    expect_native([](U64 a, U64 b) { return bit_functions(std::uint16_t(a), std::int8_t(b)); });
    expect_native([](U64 a, U64 b) { return bit_functions(std::uint32_t(a), std::int8_t(b)); });
    expect_native([](U64 a, U64 b) { return bit_functions(a, std::int8_t(b)); });
}

template <class T>
T merged_or_not(T x, T y, bool merges) {
    constexpr T mask = 0xff0;
    return merges ? (x & mask) | (y & ~mask) : y;
}

TEST(Bits, AChoiceBetweenAValueAndItsMergeWithAnother) {
    expect_native([](U64 a, U64 b) {
        const auto x = small_real<double>(a);
        auto y = small_real<double>(b);
        // A loop keeps the branch.
        for (U64 i = 0; i < a % 3; ++i) {
            y += x;
        }
        return results(merged_or_not(a * 5, b * 3, a < b), merged_or_not(~a, ~b, a % 2 == 0),
                       merged_or_not(std::uint32_t(a * 7), std::uint32_t(b * 9), a > b),
                       a % 3 == 0 ? x : std::copysign(y, x), b % 3 == 0 ? y : std::copysign(y, x));
    });
}

TEST(Bits, SwapsAndMixedOverflow) {
    expect_native([](U64 a, U64 b) {
        std::int64_t mixed = 0;
        const bool wraps = __builtin_mul_overflow(a, static_cast<std::int64_t>(b), &mixed);
        return results(__builtin_bswap16(a), __builtin_bswap32(a), __builtin_bswap64(a), wraps,
                       mixed, std::gcd(a, b), std::lcm(a % 1000, b % 1000),
                       std::abs(static_cast<int>(a) / 2), a > b ? a - b : 0);
    });
}

TEST(Int128, IntegerArithmetic) {
    expect_native([](U64 a, U64 b) {
        const __uint128_t x = __uint128_t{a} << 64 | (a ^ b);
        const __uint128_t y = __uint128_t{b % 3 == 0 ? 0 : b >> a % 64} << 64 | b | 2;
        const auto signed_x = static_cast<__int128_t>(x);
        const auto signed_y = static_cast<__int128_t>(y & ~__uint128_t{1});
        const auto shift = static_cast<int>(b % 128);
        return results(x + y, x - y, x * y, __uint128_t{a} * b, x / y, x % y, signed_x / signed_y,
                       signed_x % signed_y, x << shift, x >> shift, signed_x >> shift, x < y,
                       signed_x < signed_y, -x, std::min(signed_x, signed_y));
    });
}

void compare_extended(const TileThread& t, std::span<const std::uint32_t> in,
                      std::span<std::uint32_t> out) {
    const auto id = static_cast<std::uint32_t>(t.local_index());
    out[id] = __int128_t{id} > __int128_t{static_cast<short>(in[id])} ? 1 : in[id + 1];
}

TEST(Int128, ComparesWithAShort) {
    Vec<std::uint32_t> out(4);
    launch<compare_extended>(Space(4).tile(4), Vec<std::uint32_t>{0xFFFFFFF1, 5, 0x8000, 7, 9},
                             out);
    EXPECT_EQ(out.to_vector(), (std::vector<std::uint32_t>{1, 0x8000, 1, 9}));
}

TEST(Int128, ConvertsToAndFromFloats) {
    expect_native([](U64 a, U64 b) {
        const auto x = static_cast<__int128_t>(__uint128_t{a} << 64 | b) >> b % 100;
        const double real =
            static_cast<double>(static_cast<std::int64_t>(a)) * static_cast<double>(b >> 2);
        const auto unsigned_real = static_cast<double>(static_cast<__uint128_t>(x));
        return results(static_cast<double>(x), static_cast<float>(x), unsigned_real,
                       static_cast<__int128_t>(real),
                       static_cast<__int128_t>(static_cast<float>(real)));
    });
}

void judge_narrow(const std::uint8_t& byte, const std::uint16_t& pair, std::array<int, 3>& out) {
    std::uint8_t small = 0;
    std::uint16_t medium = 0;
    out = {-int{__builtin_mul_overflow(byte, byte, &small)},
           -int{__builtin_mul_overflow(pair, pair, &medium)}, std::has_single_bit(byte) ? 1 : 0};
}

// NVIDIA's Vulkan driver failed to build the first two, and got the third wrong for 128.
TEST(NarrowLoads, OverflowAndSingleBits) {
    const std::vector<std::uint8_t> bytes{0, 15, 16, 128, 255};
    const std::vector<std::uint16_t> pairs{0, 255, 256, 32768, 65535};
    Vec<std::array<int, 3>> out(bytes.size());
    launch<judge_narrow>(bytes.size(), Vec<std::uint8_t>(bytes), Vec<std::uint16_t>(pairs), out);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        std::array<int, 3> expected{};
        judge_narrow(bytes[i], pairs[i], expected);
        EXPECT_EQ(out.get(i), expected);
    }
}

enum class Suit : std::int8_t { clubs = -2, hearts = 5, spades };

TEST(Bools, AndEnums) {
    expect_native([](U64 a, U64 b) {
        const std::array flags{a > b, (a & 1) != 0, b == 0};
        const Suit suit = flags[b % 3] ? Suit::clubs : Suit::spades;
        return results(flags[0] != flags[1], flags[0] + flags[1] + flags[2], flags[0] < flags[1],
                       static_cast<int>(suit), suit < Suit::hearts, -int{flags[a % 3]},
                       static_cast<float>(flags[1]));
    });
}

/// One bit for each way of comparing. A constant `narrow` leaves the driver a bare extension,
/// which LLVM would have folded into the comparison.
template <class Narrow, class Wide, class Bound>
void compare_extended(const Narrow& number, Wide other, bool narrow, Bound given, unsigned& bits) {
    using Unsigned = std::make_unsigned_t<Wide>;
    const Wide a = narrow ? static_cast<Wide>(number) : other;
    const auto b = static_cast<Wide>(given);
    bits = 0;
    for (const bool holds :
         {a<b, a <= b, a> b, a >= b, a == b, std::min(a, b) % 2 == 0, std::max(a, b) % 2 == 0,
          static_cast<Unsigned>(a) < static_cast<Unsigned>(b),
          static_cast<Unsigned>(a) > static_cast<Unsigned>(b)}) {
        bits = 2 * bits + (holds ? 1 : 0);
    }
}

template <class Narrow, class Wide, class Bound>
void expect_extended_comparisons() {
    using Limits = std::numeric_limits<Narrow>;
    const std::vector<Narrow> numbers{0,          4,         5, 6, Limits::min(), Limits::max(),
                                      Narrow(-1), Narrow(-7)};
    const Vec<Narrow> in(numbers);
    Vec<unsigned> out(numbers.size());
    constexpr auto kernel = compare_extended<Narrow, Wide, Bound>;
    for (const Bound bound : {Bound{5}, Bound{-3}, std::numeric_limits<Bound>::max()}) {
        std::vector<unsigned> expected(numbers.size());
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            kernel(numbers[i], 0, true, bound, expected[i]);
        }
        launch<kernel>(in.size(), in, 0, constant(true), bound, out);
        EXPECT_EQ(out.to_vector(), expected) << "with " << bound;
        launch<kernel>(in.size(), in, 0, constant(true), constant(bound), out);
        EXPECT_EQ(out.to_vector(), expected) << "with the constant " << bound;
    }
}

TEST(Integers, ComparisonsOfExtendedNumbers) {
    expect_extended_comparisons<std::int32_t, std::int64_t, std::int64_t>();
    expect_extended_comparisons<std::int32_t, std::int64_t, std::int32_t>();
    expect_extended_comparisons<std::uint32_t, std::int64_t, std::int64_t>();
    expect_extended_comparisons<std::int16_t, std::int64_t, std::int32_t>();
    expect_extended_comparisons<std::int16_t, std::int32_t, std::int32_t>();
    expect_extended_comparisons<std::uint16_t, std::int32_t, std::int16_t>();
    expect_extended_comparisons<std::int8_t, std::int32_t, std::int16_t>();
    expect_extended_comparisons<std::uint8_t, std::int64_t, std::int64_t>();
}

}  // namespace
}  // namespace weft::test
