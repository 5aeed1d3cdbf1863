#include <numeric>
#include <utility>

#include "conformance/native.hpp"

namespace weft::test {
namespace {

void mix_widths(std::int8_t a, std::int32_t b, bool c, double d, std::uint16_t e,
                const std::int64_t& f, std::array<double, 6>& out) {
    out = {double(a), double(b), double(c), d, double(e), double(f)};
}

TEST(Arguments, OfMixedWidths) {
    Vec<std::array<double, 6>> out(1);
    launch<mix_widths>(1, std::int8_t{-1}, 2, true, 0.5F, 65535, -7, out);
    EXPECT_EQ(out.get(0), (std::array<double, 6>{-1, 2, 1, 0.5, 65535, -7}));
}

template <class... Inputs>
void weigh(int& out, Inputs... inputs) {
    const auto first = [](auto input) {
        if constexpr (std::is_arithmetic_v<decltype(input)>) {
            return input;
        } else {
            return input.front() + static_cast<int>(input.size());
        }
    };
    ((out = (out * 3 + first(inputs)) % 1'000'003), ...);
}

template <std::size_t, class T>
using Repeated = T;

template <std::size_t... I>
void expect_many_arguments(std::index_sequence<I...> /*numbers*/) {
    const std::array hosts{std::vector<int>(I + 1, I)...};
    int expected = 0;
    weigh(expected, std::span(hosts[I])..., static_cast<int>(I)...);
    Vec<int> out(1);
    launch<weigh<Repeated<I, std::span<const int>>..., Repeated<I, int>...>>(
        1, out, Vec<int>(hosts[I])..., I...);
    EXPECT_EQ(out.get(0), expected);
}

TEST(Arguments, SixtyThreeOfThem) { expect_many_arguments(std::make_index_sequence<31>{}); }

template <std::size_t Count>
void look_up(const Thread& thread, std::array<std::uint16_t, Count> table, int& out) {
    out = table[thread.index() * 97 % Count] + table.back();
}

template <std::size_t Count>
void expect_table_by_value() {
    Vec<int> out(500);
    std::vector<int> expected(500);
    for (const int first : {1, 1000}) {
        std::array<std::uint16_t, Count> table{};
        std::iota(table.begin(), table.end(), first);
        launch<look_up<Count>>(out.size(), table, out);
        for (std::size_t i = 0; i < expected.size(); ++i) {
            look_up(Thread(500, i), table, expected[i]);
        }
        table.fill(0);
        EXPECT_EQ(out.to_vector(), expected);
    }
}

TEST(Arguments, ValuesUpTo64KiB) {
    expect_table_by_value<5>();
    expect_table_by_value<300>();
    expect_table_by_value<32'768>();
}

void polynomial(int degree, std::array<float, 4> coefficients, float& x) {
    float sum = 0;
    for (int i = degree; i >= 0; --i) {
        sum = sum * x + coefficients[i];
    }
    x = sum;
}

TEST(Arguments, EachConstantGetsItsOwnKernel) {
    Vec<float> x{2};
    launch<polynomial>(1, constant(1), constant(std::array{1.0F, 2.0F, 3.0F, 4.0F}), x);
    EXPECT_EQ(x.get(0), 5);
    launch<polynomial>(1, constant(2L), constant(std::array{1.0F, 2.0F, 3.0F, 4.0F}), x);
    EXPECT_EQ(x.get(0), 86);
    launch<polynomial>(1, constant(1), constant(std::array{0.0F, -1.0F, 3.0F, 4.0F}), x);
    EXPECT_EQ(x.get(0), -86);
}

void add_twice(const int& in, int& out) {
    out += in;
    out += in;
}

TEST(Arguments, OneRangeBoundTwiceIsOneElement) {
    Vec<int> values(1001, 1);
    launch<add_twice>(values.size(), values, values);
    EXPECT_EQ(values.to_vector(), std::vector(1001, 4));
    launch<add_twice>(values.size(), Vec<int>(1001, 1), values);
    launch<add_twice>(values.size(), 10, values);
    EXPECT_EQ(values.to_vector(), std::vector(1001, 26));
}

TEST(Arguments, SpansKnowTheirLengths) {
    const auto measure = [](std::span<const short> a, const std::span<const short>& b,
                            std::size_t& out) {
        out = 1000 * a.size() + b.size() + std::accumulate(a.begin(), a.end(), 0);
    };
    const Vec<short> values{1, 2, 4, 8, 16};
    Vec<std::size_t> out(1);
    launch(1, measure, values.slice(1, 3), Vec<short>(), out);
    EXPECT_EQ(out.get(0), 3014U);
}

}  // namespace
}  // namespace weft::test
