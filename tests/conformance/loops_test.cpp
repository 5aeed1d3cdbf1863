// `Range`, `parallel_for` and `parallel_reduce`.
#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>
#include <functional>

#include <weft/weft.hpp>

#include "harness/fixtures.hpp"

constexpr auto greater_of = [](int a, int b) { return std::max(a, b); };

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Ranges, TakeAnyMixOfIntegers) {
    const std::size_t rows = 5;
    const Range<2> inside({-1, short{2}}, {rows, 4U});
    EXPECT_EQ(inside.size(), 12U);
    EXPECT_EQ(inside.begin(0), -1);
    EXPECT_EQ(Range<1>({rows}), Range<1>(0, 5));
    EXPECT_EQ(Range<3>({2, 3, 4}).size(), 24U);
    EXPECT_EQ(Range<2>({3, 3}, {2, 1}).size(), 0U);
    EXPECT_EQ(Range<3>({INT64_MAX, INT64_MAX, 0}).size(), 0U);
    EXPECT_TRUE(throws<InvalidArgument>([&] { return Range<1>(rows - 6); }, {"unsigned"}));
    EXPECT_THROW(Range<2>({INT64_MAX, 2}), InvalidArgument);
    EXPECT_THROW(Range<1>(INT64_MIN, 1), InvalidArgument);
}

TEST(Loops, VisitEachIndexOnce) {
    Vec<int> out(2 * 3 * 4 * 5);
    parallel_for(Range<1>(-3, 117), [&](int i) { out[i + 3] += 1; });
    parallel_for(Range<2>({-1, 10}, {2, 50}),
                 [&](short j, long i) { out[(j + 1) * 40 + i - 10] += 2; });
    parallel_for(Range<3>({1, 0, -5}, {7, 4, 0}), [&](auto k, unsigned j, const auto& i) {
        out[((k - 1) * 4 + j) * 5 + i + 5] += 4;
    });
    parallel_for(Range<4>({0, 1, 2, 3}, {2, 4, 6, 8}), [&](auto... index) {
        static_assert((std::is_same_v<decltype(index), std::ptrdiff_t> && ...));
        const std::array at{index...};
        out[((at[0] * 3 + at[1] - 1) * 4 + at[2] - 2) * 5 + at[3] - 3] += 8;
    });
    parallel_for(Range<2>({5, 0}, {4, 3}), [&](int, int) { out[0] = -1; });
    parallel_for(-1, [&](unsigned) { out[0] = -1; });
    EXPECT_THAT(out.to_vector(), Each(15));
}

TEST(Loops, LongRowsFromAnyColumn) {
    for (const int first : {-33, -1, 1, 31, 32}) {
        const Field<int, 2> visits({3, 300});
        parallel_for(Range<2>({0, first}, {3, first + 300}),
                     [&](int j, int i) { atomic_add(visits(j, i - first), 1); });
        EXPECT_EQ(visits.to_vector(), std::vector(900, 1)) << first;
    }
}

TEST(Loops, IndicesFarFromZero) {
    const std::int64_t far = std::int64_t{1} << 40;
    Vec<std::int64_t> out(3);
    parallel_for(Range<1>(far, far + 3), [&](auto i) { out[i - far] = i; });
    EXPECT_THAT(out.to_vector(), ElementsAre(far, far + 1, far + 2));
    EXPECT_EQ(parallel_reduce(Range<1>(-far, 3 - far), std::int64_t{0}, std::plus<>{},
                              [](auto i) { return i; }),
              3 - 3 * far);
}

TEST(Loops, RefuseAParameterThatCannotHoldItsIndices) {
    Vec<int> out(256);
    const auto bytes = [&](std::uint8_t i) { out[i] = i; };
    parallel_for(256, bytes);
    EXPECT_EQ(out.to_vector(), iota(256));
    EXPECT_TRUE(throws<InvalidArgument>([&] { parallel_for(257, bytes); },
                                        {"index 256", "an unsigned integer of 8 bits"}));
    const auto mixed = [&](auto j, std::size_t i) { return out[j + i]; };
    EXPECT_TRUE(throws<InvalidArgument>(
        [&] { return parallel_reduce(Range<2>({1, -1}, {2, 1}), 0, std::plus<>{}, mixed); },
        {"index -1 on axis 1"}));
}

// The JIT gives a thread several elements where they are aligned, and each buffer covers the range.
TEST(Loops, OwnElementsAtAnyLengthAndAlignment) {
    const auto run = [](Slice<std::uint8_t> y, Slice<const short> x, int count, int limit) {
        parallel_for(count, [&](int i) {
            if (i < limit) {
                y[i] += 3 * x[i] + y.size();
            }
        });
    };
    for (const auto& [skip, count, limit] :
         {std::tuple(0, 1003, 1003), {0, 5, 5}, {1, 1003, 1003}, {0, 1003, 500}}) {
        const Vec<short> x(iota<short>(skip + limit));
        Vec<std::uint8_t> y(skip + count + 20, 1);
        run(y.slice(skip, count), x.slice(skip, limit), count, limit);
        std::vector<std::uint8_t> expected(y.size(), 1);
        for (int i = skip; i < skip + limit; ++i) {
            expected[i] += 3 * i + count;
        }
        EXPECT_EQ(y.to_vector(), expected) << skip << ", " << count << ", " << limit;
    }
}

TEST(Loops, AnUncheckedRangeHasGuardsOnlyInCheckedMode) {
    Vec<int> all{1, 2};
    Vec<int> out(1);
    const Slice<const int> first = all.slice(0, 1);
    const auto peek = [&](int i) { out[0] = first[i]; };
    const bool before = set_checked_mode(false);
    parallel_for(Range<1>(1, 2).unchecked(), peek);
    EXPECT_EQ(out.get(0), 2);
    parallel_for(Range<1>(1, 2), peek);
    EXPECT_THROW(out.get(0), KernelFault);
    set_checked_mode(true);
    parallel_for(Range<1>(1, 2).unchecked(), peek);
    EXPECT_THROW(out.get(0), KernelFault);
    set_checked_mode(before);
}

/// x -> factor * x + offset. Composing these is associative, and doesn't commute.
struct Affine {
    friend bool operator==(const Affine&, const Affine&) = default;

    std::uint32_t factor;
    std::uint32_t offset;
};

struct Then {
    Affine operator()(const Affine& first, const Affine& second) const {
        return {first.factor * second.factor, first.offset * second.factor + second.offset};
    }
};

Affine affine_at(int k, int j, int i) { return {2U * (i + 3 * j) + 1, 7U * k + i}; }

TEST(RangeReductions, KeepRowMajorOrder) {
    for (const auto& [layers, rows, columns] :
         {std::tuple(1, 1, 1), {2, 3, 5}, {1, 1, 257}, {3, 700, 1}, {5, 31, 129}}) {
        const Range<3> range({1, -2, 3}, {1 + layers, rows - 2, 3 + columns});
        Affine expected{3, 4};
        for (int n = 0; n < layers * rows * columns; ++n) {
            expected = Then{}(expected, affine_at(1 + n / columns / rows, n / columns % rows - 2,
                                                  3 + n % columns));
        }
        const auto body = [](int k, int j, int i) { return affine_at(k, j, i); };
        EXPECT_EQ(parallel_reduce(range, Affine{3, 4}, Then{}, body), expected) << columns;
    }
}

// A GPU's thread takes 1, 3 or 7 terms, by the size of the range.
TEST(RangeReductions, OfRangesThatFillTheDevice) {
    const int filling = 2048 * static_cast<int>(Device::current().info().compute_units);
    for (const int count : {3 * filling + 5, 8 * filling + 1001}) {
        Affine expected{1, 0};
        std::uint32_t sum = 0;
        for (int i = 0; i < count; ++i) {
            expected = Then{}(expected, affine_at(0, 0, i));
            sum += affine_at(0, 0, i).factor;
        }
        EXPECT_EQ(
            parallel_reduce(count, Affine{1, 0}, Then{}, [](int i) { return affine_at(0, 0, i); }),
            expected);
        EXPECT_EQ(parallel_reduce(count, 0U, std::plus<>{},
                                  [](int i) { return affine_at(0, 0, i).factor; }),
                  sum);
    }
}

TEST(RangeReductions, TheBodyRunsOnceForEachIndexAndMayWrite) {
    const Field<int, 2> calls({37, 101});
    const double sum = parallel_reduce(Range<2>({1, 1}, {36, 100}), 0.5, std::plus<>{},
                                       [&](int j, int i) { return ++calls(j, i); });
    EXPECT_EQ(sum, 35 * 99 + 0.5);
    EXPECT_THAT(calls.slice(0, 1, -1).slice(1, 1, -1).to_vector(), Each(1));
    EXPECT_EQ(reduce(calls.flat()), 35 * 99);
}

struct Moments {
    std::array<double, 9> sums;
};

TEST(RangeReductions, OfLargeStructsAndByOtherOperators) {
    const auto add = [](Moments a, const Moments& b) {
        std::ranges::transform(a.sums, b.sums, a.sums.begin(), std::plus<>{});
        return a;
    };
    const Moments moments =
        parallel_reduce(Range<4>({2, 3, 4, 50}), Moments{}, add, [](int l, int k, int j, int i) {
            return Moments{{1, 1.0 * l, 1.0 * k, 1.0 * j, 1.0 * i}};
        });
    EXPECT_THAT(moments.sums, ElementsAre(1200, 600, 1200, 1800, 29400, 0, 0, 0, 0));
    EXPECT_EQ(parallel_reduce(1000, -1, greater_of, [](int i) { return i * 7 % 1000; }), 999);
    EXPECT_TRUE(parallel_reduce(1000, false, std::logical_or<>{}, [](int i) { return i == 700; }));
}

TEST(RangeReductions, SumsOfFloatsStayAccurate) {
    const int count = 1 << 18;
    const float tenth = 0.1F;
    EXPECT_NEAR(parallel_reduce(count, 0.0F, std::plus<>{}, [&](int) { return tenth; }),
                count * double{tenth}, 1e-6 * count * tenth);
    EXPECT_EQ(parallel_reduce(4096, half(0), std::plus<>{}, [](int) { return half(1); }),
              half(4096));
    EXPECT_TRUE(std::signbit(parallel_reduce(5, -0.0, std::plus<>{}, [](int) { return -0.0; })));
}

TEST(RangeReductions, OfNothingGiveInit) {
    const auto one = [](int) { return 1; };
    EXPECT_EQ(parallel_reduce(0, 7, std::plus<>{}, one), 7);
    Vec<int> result(1);
    parallel_reduce_into(result, Range<1>(5, 2), 8, std::plus<>{}, one);
    EXPECT_EQ(result.get(0), 8);
}

TEST(RangeReductions, IntoASliceThatTheBodyReadsAndInAFlow) {
    Vec<double> scalars{2, 0};
    const Vec<double> x(100, 1.0);
    Flow flow = record([&] {
        parallel_reduce_into(scalars.slice(1, 1), x.size(), 0, std::plus<>{},
                             [&](int i) { return scalars[0] * x[i]; });
        transform_reduce_into(scalars.slice(0, 1), scalars.slice(1, 1), x.slice(0, 1), 1);
    });
    flow.run();
    flow.run();
    EXPECT_THAT(scalars.to_vector(), ElementsAre(20101, 20100));
    transform_reduce_into(scalars.slice(0, 1), x, 0, std::plus<>{}, [](double v) { return 3 * v; });
    EXPECT_EQ(scalars.get(0), 300);
    EXPECT_THROW(parallel_reduce_into(scalars, 1, 0, std::plus<>{}, [](int) { return 1; }),
                 InvalidArgument);
    EXPECT_THROW(transform_reduce_into(scalars.slice(0, 1), scalars, scalars, 0), InvalidArgument);
}

TEST(RangeReductions, GuardTheirBodies) {
    const Field<int, 2> field({40, 50});
    const auto sum = [&] {
        return parallel_reduce(field.indices(), 0, std::plus<>{},
                               [&](int j, int i) { return field(j, i + 1); });
    };
    EXPECT_TRUE(throws<KernelFault>(sum, {"index 50 on axis 1 of 'field', whose extent is 50"}));
}

}  // namespace
}  // namespace weft::test
