// Products of tile matrices, element by element, at sizes that no tile divides.
#include <cmath>
#include <limits>
#include <optional>

#include "conformance/matrices.hpp"
#include "harness/profile.hpp"
#include "harness/sampling.hpp"

namespace weft::test::matrices {
namespace {

using detail::divide_up;
using detail::MatrixSum;

/// The parameter says whether to keep from `wgmma`.
class MatrixProducts : public testing::TestWithParam<bool> {
protected:
    void SetUp() override {
        if (GetParam()) {
            if (Device::current().info().profile.matrix_instructions != MatrixInstructions::wgmma) {
                GTEST_SKIP() << "it needs a GPU with two kinds of tensor core instructions";
            }
            older_.emplace();
        }
    }

private:
    std::optional<OlderTensorCores> older_;
};

INSTANTIATE_TEST_SUITE_P(, MatrixProducts, testing::Bool());

auto product_of(const Numbers& a, const Numbers& b) {
    return [&a, &b](std::size_t row, std::size_t column) {
        double sum = 0;
        for (std::size_t k = 0; k < a.columns; ++k) {
            sum += a(row, k) * b(k, column);
        }
        return sum;
    };
}

template <class T, std::size_t Rows, std::size_t Columns, std::size_t Depth>
void product(const TileThread& t, Matrix<const T> a, Matrix<const T> b, Matrix<MatrixSum<T>> c) {
    const std::size_t row = t.tile_y() * Rows;
    const std::size_t column = t.tile_x() * Columns;
    TileMatrix<MatrixSum<T>, Rows, Columns> sum(t, 0);
    for (std::size_t k = 0; k < a.extent(1); k += Depth) {
        sum =
            multiply_add(t.load<Rows, Depth>(a, row, k), t.load<Depth, Columns>(b, k, column), sum);
    }
    t.store(c, row, column, sum);
}

/// `arrange` gives the same numbers in another place in memory.
template <class T, std::size_t Rows, std::size_t Columns, std::size_t Depth>
void check_product(std::size_t m, std::size_t n, std::size_t k,
                   const std::function<Array(const Array&)>& arrange = std::identity{}) {
    SCOPED_TRACE(testing::Message() << m << " x " << k << " x " << n);
    const Numbers a(m, k);
    const Numbers b(k, n);
    const Array c = blank<MatrixSum<T>>(m, n);
    launch<product<T, Rows, Columns, Depth>>(tiles(divide_up(n, Columns), divide_up(m, Rows)),
                                             arrange(a.array<T>()), arrange(b.array<T>()), c);
    EXPECT_TRUE(holds_each<MatrixSum<T>>(c, product_of(a, b)));
}

TEST_P(MatrixProducts, TakeAnySize) {
    check_product<bfloat16, 128, 128, 64>(130, 136, 200);
    check_product<bfloat16, 128, 128, 64>(5, 131, 67);
    check_product<bfloat16, 128, 128, 64>(3, 8, 0);
}

TEST_P(MatrixProducts, TakeAnyStrides) {
    const auto by_columns = [](const Array& x) { return x.transpose().contiguous().transpose(); };
    // Rows still start at multiples of 16 bytes, but end within a chunk. What follows must not be
    // read.
    const auto in_wider = [](const Array& x) {
        const std::size_t columns = x.shape()[1];
        Array wider = blank<half>(x.shape()[0], 8 + columns / 8 * 8 + 8).slice(1, 8, 8 + columns);
        wider.assign(x);
        return wider;
    };
    check_product<half, 48, 32, 16>(50, 40, 72, by_columns);
    check_product<half, 48, 32, 16>(50, 43, 69, in_wider);
    check_product<half, 64, 80, 48>(70, 93, 109, in_wider);
}

TEST_P(MatrixProducts, TakeEveryElementType) {
    check_product<float, 64, 32, 16>(70, 40, 37);
    check_product<double, 16, 48, 32>(20, 50, 37);
    check_product<std::int8_t, 32, 64, 32>(33, 68, 40);
    check_product<std::int32_t, 16, 16, 16>(17, 17, 17);
}

TEST_P(MatrixProducts, TakeEitherFactorByRowsOrByColumns) {
    const auto check = [&]<class T>(T /*type*/) {
        const Numbers a(80, 96);
        const Numbers b(96, 48);
        for (const unsigned orders : sample_of(Device::current().info().software, 1,
                                               std::array{0U, 1U, 2U, 3U}, "orders")) {
            const auto arranged = [&](const Numbers& numbers, unsigned bit) {
                const Array x = numbers.array<T>();
                return (orders & bit) != 0 ? x.transpose().contiguous().transpose() : x;
            };
            const Array c = blank<MatrixSum<T>>(80, 48);
            launch<product<T, 64, 32, 32>>(tiles(2, 2), arranged(a, 1), arranged(b, 2), c);
            EXPECT_TRUE(holds_each<MatrixSum<T>>(c, product_of(a, b)))
                << sizeof(T) << ' ' << orders;
        }
    };
    check(half{});
    check(std::int8_t{});
    check(double{});
    const bool before = allow_tf32(true);
    check(float{});
    allow_tf32(before);
}

TEST_P(MatrixProducts, CutFloatsOnlyWhenAllowed) {
    const Array fine = Array::from(std::vector(1024, 1 + 0x1p-12F), {32, 32});
    const Array ones = Array::from(std::vector(1024, 1.0F), {32, 32});
    const auto corner = [&](bool allowed) {
        const Array c = blank<float>(32, 32);
        const bool before = allow_tf32(allowed);
        launch<product<float, 64, 32, 32>>(tiles(1), fine, ones, c);
        allow_tf32(before);
        return c.to_vector<float>().back();
    };
    EXPECT_EQ(corner(false), 32 + 0x1p-7F);
    const DeviceInfo& info = Device::current().info();
    const bool cuts = info.api == Api::cuda && info.matrix_units.active && !checked_mode() &&
                      info.profile.matrix_instructions != MatrixInstructions::none;
    EXPECT_EQ(corner(true), cuts ? 32 : 32 + 0x1p-7F);
}

/// Each tile takes every second block of rows, and multiplies the first `count` columns.
void persistent(const TileThread& t, Matrix<const half> a, Matrix<const half> b, Matrix<half> c,
                std::size_t count) {
    for (std::size_t row = t.tile_x() * 64; row < c.extent(0); row += 128) {
        TileMatrix<float, 64, 64> sum(t, 0);
        for (std::size_t k = 0; k < count + row / 4; k += 16) {
            sum = multiply_add(t.load<64, 16>(a.slice<1>(0, count), row, k),
                               t.load<16, 64>(b, k, 0), sum);
        }
        t.store(c, row, 0, sum.astype<half>());
    }
}

/// Its inner loop is longer each time.
void nested(const TileThread& t, Matrix<const half> a, Matrix<const half> b, Matrix<float> c) {
    TileMatrix<float, 64, 64> sum(t, 0);
    for (std::size_t row = 0; row < a.extent(0); row += 64) {
        for (std::size_t k = 0; k <= row / 4; k += 16) {
            sum = multiply_add(t.load<64, 16>(a, row, k), t.load<16, 64>(b, k, 0), sum);
        }
        sum = -sum;
    }
    t.store(c, 0, 0, sum);
}

TEST_P(MatrixProducts, RunInNestedLoops) {
    const Numbers a(440, 104);
    const Numbers b(104, 64);
    for (const std::size_t count : {77, 0}) {
        const Array c = blank<half>(440, 64);
        launch<persistent>(tiles(2), a.array<half>(), b.array<half>(), c, count);
        EXPECT_TRUE(holds_each<half>(c, [&](std::size_t row, std::size_t column) {
            double sum = 0;
            for (std::size_t k = 0; k < count; ++k) {
                sum += a(row, k) * b(k, column);
            }
            return sum;
        }));
    }
    const Array c = blank<float>(64, 64);
    launch<nested>(tiles(1), a.array<half>(), b.array<half>(), c);
    EXPECT_TRUE(holds_each<float>(c, [&](std::size_t row, std::size_t column) {
        double sum = 0;
        for (std::size_t first = 0; first < 440; first += 64, sum = -sum) {
            for (std::size_t k = 0; k < first / 4 + 16; ++k) {
                sum += a(first + row, k) * b(k, column);
            }
        }
        return sum;
    }));
}

TEST_P(MatrixProducts, FollowTheirArraysInAFlow) {
    const Numbers first(64, 64);
    const Numbers second(64, 64);
    Array a = first.array<half>();
    const Array b = second.array<half>();
    const Array c = blank<float>(64, 64);
    const Flow flow = record([&] { launch<product<half, 64, 32, 32>>(tiles(2), a, b, c); });
    flow.run();
    EXPECT_TRUE(holds_each<float>(c, product_of(first, second)));
    a = second.array<half>();
    flow.run();
    EXPECT_TRUE(holds_each<float>(c, product_of(second, second)));
}

TEST_P(MatrixProducts, TakeSidesOfOne) {
    check_product<half, 1, 64, 32>(2, 70, 40);
    check_product<float, 32, 16, 1>(33, 17, 3);
}

TEST_P(MatrixProducts, TakeTheLargestSides) {
    if (Device::current().info().profile.max_loop_iterations != SIZE_MAX || checked_mode()) {
        GTEST_SKIP() << "it takes too many iterations for this device";
    }
    check_product<bfloat16, 256, 256, 256>(250, 256, 264);
    check_product<half, 256, 256, 16>(256, 250, 40);
}

/// `a` and `b` hold the transposes of the factors, for each of a batch.
void batched(const TileThread& t, View<const half, 3> a, View<const half, 3> b, View<float, 3> c) {
    const std::size_t item = t.tile_z();
    TileMatrix<float, 128, 64> sum(t, 1);
    // It starts before the views do, and so with zeros.
    for (int k = -16; k < static_cast<int>(a.extent(1)); k += 32) {
        sum = multiply_add(t.load<32, 128>(a[item], k, 0).transpose(),
                           t.load<64, 32>(b[item], 0, k).transpose(), sum);
    }
    t.store(c[item], 0, 0, sum);
}

TEST_P(MatrixProducts, TakeTransposesAndBatches) {
    const Numbers a(2 * 88, 120);
    const Numbers b(2 * 60, 88);
    const Array c = blank<float>(2 * 120, 60);
    const auto run = [&](int items) {
        launch<batched>(tiles(1, 1, items), a.array<half>().reshape({2, 88, 120}),
                        b.array<half>().reshape({2, 60, 88}), c.reshape({2, 120, 60}));
    };
    run(2);
    EXPECT_TRUE(holds_each<float>(c, [&](std::size_t row, std::size_t column) {
        double sum = 1;
        for (std::size_t k = 0; k < 88; ++k) {
            sum += a(row / 120 * 88 + k, row % 120) * b(row / 120 * 60 + column, k);
        }
        return sum;
    }));
    EXPECT_TRUE(throws<KernelFault>(
        [&] {
            run(3);
            c.device().wait();
        },
        {"index 2 on axis 0", "extent is 2"}));
}

/// Each product reads what the one before stored.
void powers(const TileThread& t, Matrix<bfloat16> x, Matrix<const bfloat16> step, int count) {
    const TileMatrix<float, 32, 32> zero(t, 0);
    for (int i = 0; i < count; ++i) {
        const auto next =
            multiply_add(t.load<32, 32>(x, 32 * i, 0), t.load<32, 32>(step, 0, 0), zero);
        t.store(x, 32 * (i + 1), 0, next.astype<bfloat16>());
    }
}

TEST_P(MatrixProducts, SeeTheirOwnStores) {
    const Numbers start(4 * 32, 32);
    Numbers rotation(32, 32);
    for (std::size_t i = 0; i < rotation.values.size(); ++i) {
        rotation.values[i] = i / 32 == (i + 5) % 32 ? 1 : 0;
    }
    const Array x = start.array<bfloat16>();
    launch<powers>(tiles(1), x, rotation.array<bfloat16>(), 3);
    EXPECT_TRUE(holds_each<bfloat16>(x, [&](std::size_t row, std::size_t column) {
        return start(row % 32, (column + row / 32 * 5) % 32);
    }));
}

TEST_P(MatrixProducts, TakeFactorsThatWereComputed) {
    const Numbers a(64, 48);
    const Numbers b(48, 64);
    const Field<float, 2> c({64, 64});
    const Vec<half> weights(b.array<half>().to_vector<half>());
    launch(
        tiles(1),
        [&](const TileThread& t, Matrix<const half> left) {
            const auto right =
                t.load<48, 64>([&](int k, int column) { return weights[k * 64 + column]; });
            const auto first = t.load<64, 48>(left, 0, 0);
            const auto sum = multiply_add(first, right, TileMatrix<float, 64, 64>(t, 0));
            // `sum` is still needed, so the second product can't replace it.
            t.store(c, 0, 0, multiply_add(first * 2, right, sum) + sum);
        },
        a.array<half>());
    EXPECT_TRUE(holds_each<float>(c.array(), [&](std::size_t row, std::size_t column) {
        return 4 * product_of(a, b)(row, column);
    }));
}

/// `weftc` can't tell that a tile's threads agree.
void product_if(const TileThread& t, Matrix<const half> a, Matrix<const half> b, Matrix<float> c,
                std::span<const int> wanted) {
    const auto left = t.load<64, 32>(a, 0, 0);
    const auto right = t.load<32, 32>(b, 0, 0);
    TileMatrix<float, 64, 32> sum(t, 0);
    if (wanted[t.local_index() % 2] != 0) {
        sum = multiply_add(left, right, sum);
    }
    t.store(c, 0, 0, sum);
}

TEST_P(MatrixProducts, NeedAllTheirThreads) {
    const Numbers a(64, 32);
    const Numbers b(32, 32);
    const Array c = blank<float>(64, 32);
    const auto run = [&](int even, int odd) {
        launch<product_if>(tiles(1), a.array<half>(), b.array<half>(), c, Vec<int>{even, odd});
        c.device().wait();
    };
    run(1, 1);
    EXPECT_TRUE(holds_each<float>(c, product_of(a, b)));
    run(0, 0);
    EXPECT_TRUE(holds_each<float>(c, [](std::size_t, std::size_t) { return 0; }));
    EXPECT_TRUE(throws<KernelFault>([&] { run(0, 1); }, {"matrix_products_test.cpp"}));
}

/// Causal attention, with the online softmax.
void attend(const TileThread& t, Matrix<const half> q, Matrix<const half> k, Matrix<const half> v,
            Matrix<float> out) {
    constexpr float lowest = -std::numeric_limits<float>::infinity();
    const int first = static_cast<int>(t.tile_x()) * 64;
    const auto greater = [](float x, float y) { return std::max(x, y); };
    const auto exponential = [](float x) { return std::exp(x); };
    const auto queries = t.load<64, 32>(q, first, 0);
    TileMatrix<float, 64, 32> sum(t, 0);
    TileMatrix<float, 64, 1> peak(t, lowest);
    TileMatrix<float, 64, 1> total(t, 0);
    for (int key = 0; key < first + 64; key += 32) {
        const auto scores = multiply_add(queries, t.load<32, 32>(k, key, 0).transpose(),
                                         TileMatrix<float, 64, 32>(t, 0))
                                .map_indexed([&](float score, int row, int column) {
                                    return key + column <= first + row ? score / 16 : lowest;
                                });
        const auto new_peak = map(greater, peak, scores.reduce_rows(greater));
        const auto weights = map(exponential, scores - new_peak);
        const auto decay = map(exponential, peak - new_peak);
        total = total * decay + weights.reduce_rows(std::plus<>{});
        sum = multiply_add(weights.astype<half>(), t.load<32, 32>(v, key, 0), sum * decay);
        peak = new_peak;
    }
    t.store(out, first, 0, sum / total);
}

TEST_P(MatrixProducts, MakeAttention) {
    const Numbers q(75, 24);
    const Numbers k(75, 24);
    const Numbers v(75, 24);
    const Array out = blank<float>(75, 24);
    launch<attend>(tiles(2), q.array<half>(), k.array<half>(), v.array<half>(), out);
    const auto expected = [&](std::size_t row, std::size_t column) {
        double sum = 0;
        double total = 0;
        for (std::size_t key = 0; key <= row; ++key) {
            double score = 0;
            for (std::size_t i = 0; i < q.columns; ++i) {
                score += q(row, i) * k(key, i);
            }
            sum += std::exp(score / 16) * v(key, column);
            total += std::exp(score / 16);
        }
        return sum / total;
    };
    // Each weight is rounded to 11 bits, and no value exceeds 3.
    EXPECT_TRUE(holds_each<float>(out, expected, 3.0 / 2048));
}

}  // namespace
}  // namespace weft::test::matrices
