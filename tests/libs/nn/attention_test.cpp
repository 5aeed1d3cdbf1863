// Attention, element by element, against plain loops in `double`.
#include <limits>

#include "harness/profile.hpp"
#include "harness/sampling.hpp"
#include "libs/nn/support.hpp"

namespace weft::test::attention {
namespace {

using enum DType;

struct Heads {
    long queries;
    long keys;
    long features;
    long values = features;
    long heads = 2;
    long key_heads = heads;
    long batch = 1;
};

/// The operands are random, and `options` say what else the result depends on.
struct Problem {
    Problem(const Heads& given, DType dtype)
        : sizes(given),
          q({given.batch, given.heads, given.queries, given.features}, dtype, 1),
          k({given.batch, given.key_heads, given.keys, given.features}, dtype, 2),
          v({given.batch, given.key_heads, given.keys, given.values}, dtype, 3) {}

    Doubles expected(const nn::AttentionOptions& options) const {
        const auto& [queries, keys, features, values, heads, key_heads, batch] = sizes;
        const long count = options.length ? options.length->item<long>() : keys;
        const double scale = options.scale.value_or(1 / std::sqrt(features));
        const Doubles mask =
            options.mask
                ? options.mask->broadcast_to({batch, heads, queries, keys}).to_vector<double>()
                : Doubles{};
        Doubles result(batch * heads * queries * values);
        for (long row = 0; row < batch * heads * queries; ++row) {
            const long first_key = row / queries / (heads / key_heads) * keys;
            Doubles scores(
                std::max(options.causal ? count - queries + row % queries + 1 : count, 0L));
            double peak = -HUGE_VAL;
            for (long key = 0; double& score : scores) {
                for (long i = 0; i < features; ++i) {
                    score +=
                        q.values[row * features + i] * k.values[(first_key + key) * features + i];
                }
                score *= scale;
                if (options.mask) {
                    const double entry = mask[row * keys + key];
                    score += options.mask->dtype() != bool_ ? entry : entry != 0 ? 0 : -HUGE_VAL;
                }
                peak = std::max(peak, score);
                ++key;
            }
            double total = 0;
            for (double& score : scores) {
                total += score = peak == -HUGE_VAL ? 0 : std::exp(score - peak);
            }
            for (long key = 0; total != 0 && key < std::ssize(scores); ++key) {
                const double weight = scores[key] / total;
                const double* const value = &v.values[(first_key + key) * values];
                double* const sum = &result[row * values];
                for (long i = 0; i < values; ++i) {
                    sum[i] += weight * value[i];
                }
            }
        }
        return result;
    }

    /// The values are at most 2, and their weights are rounded to the dtype.
    double tolerance() const {
        return q.array.dtype() == bf16 ? 0x1p-7 : q.array.dtype() == f16 ? 0x1p-10 : 2e-5;
    }

    testing::AssertionResult holds(const nn::AttentionOptions& options = {}) const {
        return is_near(nn::attention(q.array, k.array, v.array, options), expected(options),
                       tolerance());
    }

    Heads sizes;
    Seeded q;
    Seeded k;
    Seeded v;
};

bool is_fast() { return is_gpu() && !checked_mode(); }

/// Each takes a kernel of its own.
auto dtypes() { return sample_of(!is_fast(), 1, std::array{f32, f16, bf16}, "dtypes"); }

TEST(Attention, TakesAnyLengthsAndFeatures) {
    constexpr std::array<Heads, 6> all{{{70, 131, 64},
                                        {33, 47, 13, 50},
                                        {3, 67, 40},
                                        {37, 70, 128, 72},
                                        {18, 41, 200, 256},
                                        {1, 35, 256, 8}}};
    for (const DType dtype : dtypes()) {
        for (const Heads& heads : sample_of(compiles_slowly() || checked_mode(), 2, all, "sizes")) {
            const Problem problem(heads, dtype);
            EXPECT_TRUE(problem.holds()) << dtype << ' ' << heads.features;
            EXPECT_TRUE(problem.holds({.causal = true})) << dtype << ' ' << heads.features;
        }
    }
}

TEST(Attention, TakesLongSequencesOnAGpu) {
    if (!is_fast()) {
        GTEST_SKIP() << "it takes too long without a GPU";
    }
    for (const long features : {64, 128, 256}) {
        const Problem problem({261, 1203, features, features, 2, 1, 2}, bf16);
        for (const std::size_t units : {1, 100}) {
            const ComputeUnits few_or_many(units);
            EXPECT_TRUE(problem.holds({.causal = features != 64})) << features;
        }
        const ScopedVariable route("WEFT_MATMUL", "mma_sync");
        EXPECT_TRUE(problem.holds({.causal = true, .length = full({}, 1100, i32)})) << features;
    }
}

TEST(Attention, SharesKeysAmongHeadsAndSplitsThem) {
    const ComputeUnits many(64);
    for (const DType dtype : dtypes()) {
        const Problem one({1, 803, 24, 24, 6, 2, 2}, dtype);
        EXPECT_TRUE(runs("join_splits", [&] { EXPECT_TRUE(one.holds({.causal = true})); }));
        EXPECT_TRUE(Problem({5, 530, 24, 24, 4, 2}, dtype).holds({.causal = true}));
    }
}

TEST(Attention, GivesZerosWhereAQuerySeesNoKey) {
    EXPECT_TRUE(Problem({9, 4, 16}, f32).holds({.causal = true}));
    EXPECT_TRUE(Problem({3, 0, 16}, f32).holds());
    EXPECT_EQ(nn::attention(ones({1, 2, 0, 8}), ones({1, 2, 5, 8}), ones({1, 2, 5, 3})).shape(),
              Shape({1, 2, 0, 3}));
}

TEST(Attention, TakesMasks) {
    for (const DType dtype : dtypes()) {
        const Problem problem({21, 75, 16, 16, 2, 1, 2}, dtype);
        const Array of_rows = Seeded({21, 1}).array > -1.5;
        EXPECT_TRUE(problem.holds({.mask = (Seeded({2, 1, 21, 75}).array > 0) & of_rows}));
        EXPECT_TRUE(problem.holds(
            {.causal = true, .scale = -0.7, .mask = Seeded({2, 1, 75}, dtype).array}));
        EXPECT_TRUE(problem.holds({.mask = where(of_rows, Seeded({21, 75}).array, -INFINITY)}));
    }
}

TEST(Attention, SurvivesExtremeScores) {
    const Problem problem({2, 70, 16}, f32);
    const Array& v = problem.v.array;
    // The least float swallows each score, so that all keys weigh the same.
    const Array least = full({70}, std::numeric_limits<float>::lowest(), f32);
    EXPECT_TRUE(is_near(nn::attention(problem.q.array, problem.k.array, v, {.mask = least}),
                        mean(v, {2}).expand_dims(2).broadcast_to({1, 2, 2, 16}).to_vector<double>(),
                        1e-5));

    Problem huge = problem;
    for (double& value : huge.q.values) {
        value *= 0x1p40;
    }
    huge.q.array = huge.q.array * 0x1p40;
    EXPECT_TRUE(huge.holds());
}

TEST(Attention, CountsOnlyTheKeysWithinItsLength) {
    const ComputeUnits many(64);
    for (const DType dtype : dtypes()) {
        const Problem problem({2, 600, 16}, dtype);
        const Array length = full({}, 600, i32);
        Array result;
        const Flow flow = record([&] {
            result = nn::attention(problem.q.array, problem.k.array, problem.v.array,
                                   {.causal = true, .length = length});
        });
        for (const int count : {600, 333, 1, 0}) {
            problem.k.array.slice(2, count, 600).assign(full({}, NAN, dtype));
            problem.v.array.slice(2, count, 600).assign(full({}, NAN, dtype));
            length.assign(full({}, count, i32));
            flow.run();
            EXPECT_TRUE(is_near(result, problem.expected({.causal = true, .length = length}),
                                problem.tolerance()))
                << count;
        }
        for (const int count : {601, -1}) {
            length.assign(full({}, count, i32));
            EXPECT_TRUE(throws<KernelFault>(
                [&] {
                    flow.run();
                    length.device().wait();
                },
                {"length is " + std::to_string(count), "600 keys"}));
        }
    }
}

TEST(Attention, ReadsViews) {
    const Problem problem({19, 23, 16}, f32);
    const auto by_steps = [](const Array& x) {
        return x.transpose(1, 2).contiguous().transpose(1, 2);
    };
    const Array k = problem.k.array.transpose(2, 3).contiguous().transpose(2, 3);
    EXPECT_TRUE(is_near(
        nn::attention(by_steps(problem.q.array), k.flip(2), by_steps(problem.v.array).flip(2)),
        problem.expected({}), problem.tolerance()));
}

TEST(Attention, NeedsLittleMemoryBesideItsResult) {
    if (!is_fast()) {
        GTEST_SKIP() << "it takes too long without a GPU";
    }
    const Array x = ones({1, 2, 1 << 16, 64}, f16).contiguous();
    x.device().reset_peak();
    const std::size_t before = x.device().memory().active;
    EXPECT_EQ(min(nn::attention(x, x, x)).item<float>(), 1);
    EXPECT_LT(x.device().memory().peak - before, 2 * x.nbytes());
}

TEST(Attention, RefusesMisuse) {
    const Array x = ones({1, 4, 5, 8});
    EXPECT_REFUSED(nn::attention(x.squeeze(0), x, x), "q", "(batch, heads, steps, features)");
    EXPECT_REFUSED(nn::attention(x, x.astype(f16), x), "k is f16");
    EXPECT_REFUSED(nn::attention(x, x, x.slice(2, 0, 4)), "v to have the shape");
    EXPECT_REFUSED(nn::attention(x, x.slice(1, 0, 3), x.slice(1, 0, 3)), "4 heads", "the 3");
    EXPECT_REFUSED(nn::attention(x, x, ones({1, 4, 5, 257})), "257 features", "256");
    EXPECT_REFUSED(nn::attention(x, x, x, {.scale = NAN}), "the scale");
    EXPECT_REFUSED(nn::attention(x, x, x, {.mask = ones({4, 5})}), "can't broadcast the mask");
    EXPECT_REFUSED(nn::attention(x, x, x, {.mask = ones({5}, i32)}), "bool or floats");
    EXPECT_REFUSED(nn::attention(x, x, x, {.length = ones({1}, i32)}), "rank 0");
}

}  // namespace
}  // namespace weft::test::attention
