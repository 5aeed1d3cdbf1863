// Products of small integers, which every dtype adds exactly, against plain loops.
#include <cmath>
#include <functional>

#include <weft/flow.hpp>

#include "algorithms/matmul/matmul_support.hpp"

namespace weft::test {
namespace {

Array on_host(const Array& array) { return array.to(Device::select("cpu")); }

std::vector<double> numbers(const Array& array) { return on_host(array).to_vector<double>(); }

Array from_numbers(const std::vector<double>& values, const Shape& shape, DType dtype) {
    return Array::from(values, shape, Device::select("cpu")).astype(dtype).to(Device::current());
}

Array random_array(const Shape& shape, DType dtype = DType::f32) {
    static std::mt19937 engine;
    std::vector<double> values(shape.elements());
    std::ranges::generate(values, [] { return static_cast<int>(engine() % 7) - 3; });
    return from_numbers(values, shape, dtype);
}

/// `a` and `b` have the same batch axes, and both matrix axes.
std::vector<double> exact_product(const Array& a, const Array& b) {
    const std::size_t m = a.shape()[a.rank() - 2];
    const std::size_t k = a.shape().back();
    const std::size_t n = b.shape().back();
    const std::vector<double> left = numbers(a);
    const std::vector<double> right = numbers(b);
    std::vector<double> product(left.size() / k * n);
    for (std::size_t i = 0; i < left.size(); ++i) {
        const std::size_t row = i / k;
        for (std::size_t column = 0; column < n; ++column) {
            product[row * n + column] += left[i] * right[(row / m * k + i % k) * n + column];
        }
    }
    return product;
}

testing::AssertionResult equals(const Array& actual, const std::vector<double>& expected) {
    const std::vector<double> values = numbers(actual);
    if (values.size() != expected.size()) {
        return testing::AssertionFailure() << "the shape is " << actual.shape();
    }
    const std::vector<double> rounded = numbers(from_numbers(expected, {-1}, actual.dtype()));
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] != rounded[i]) {
            return testing::AssertionFailure() << "element " << i << " of " << actual.shape()
                                               << " is " << values[i] << ", not " << rounded[i];
        }
    }
    return testing::AssertionSuccess();
}

testing::AssertionResult multiplies(const Array& a, const Array& b) {
    return equals(matmul(a, b), exact_product(a, b));
}

/// On the cpu device, which has two forms, it runs `check` with each.
void with_each_form(const std::function<void()>& check) {
    check();
    if (Device::current().api() == Api::cpu) {
        SCOPED_TRACE("without CBLAS");
        const ScopedVariable own("WEFT_MATMUL", "own");
        check();
    }
}

TEST(Matmul, TakesAwkwardSizes) {
    const std::vector<std::array<std::size_t, 3>> sizes{
        {1, 1, 1},    {1, 70, 33},  {67, 1, 129},  {5, 7, 3},      {2, 300, 5},    {17, 19, 1},
        {64, 64, 16}, {68, 60, 36}, {65, 127, 17}, {17, 17, 1001}, {1, 1, 300'001}};
    with_each_form([&] {
        for (const auto& [m, n, k] : sizes) {
            EXPECT_TRUE(multiplies(random_array({m, k}), random_array({k, n}))) << k;
        }
    });
}

TEST(Matmul, FillsTheDeviceWithLargeBlocks) {
    const TilesEverywhere tiles;
    const std::size_t units = Device::current().info().compute_units;
    const std::size_t batch = (units != 0 ? units : 64) / 8 + 1;
    EXPECT_TRUE(multiplies(random_array({batch, 132, 20}), random_array({batch, 20, 136})));
    EXPECT_TRUE(multiplies(random_array({batch, 19, 129}).transpose(1, 2),
                           random_array({batch, 131, 19}).transpose(1, 2)));
    EXPECT_TRUE(multiplies(random_array({20, 600}), random_array({600, 24})));
}

TEST(Matmul, ReadsViews) {
    const Array square = random_array({72, 72});
    const Array wide = random_array({40, 150}, DType::f16);
    with_each_form([&] {
        EXPECT_TRUE(multiplies(square.transpose(), square.transpose()));
        EXPECT_TRUE(multiplies(square.flip(0).flip(1), square.slice(1, 0, 72, 3)));
        EXPECT_TRUE(multiplies(square, square.slice(0, 0, 1).broadcast_to({72, 72}).flip(1)));
        EXPECT_TRUE(multiplies(square.transpose(), square.slice(1, 5, 6)));
        EXPECT_TRUE(multiplies(square.slice(1, 5, 6).transpose(), square.transpose()));
        EXPECT_TRUE(multiplies(wide.slice(1, 1, 41), wide.slice(1, 3, 34)));
    });
}

TEST(Matmul, TakesEachDtype) {
    with_each_form([] {
        for (const DType dtype : {DType::bf16, DType::f64, DType::i8, DType::i16, DType::i64}) {
            const Array a = random_array({20, 200}, dtype);
            const Array b = random_array({200, 24}, dtype);
            EXPECT_EQ(matmul(a, b).dtype(), dtype == DType::i8 ? DType::i32 : dtype);
            EXPECT_TRUE(multiplies(a, b)) << dtype;
        }
    });
    EXPECT_TRUE(multiplies(random_array({3, 4}, DType::i8), random_array({4, 5})));
    EXPECT_FALSE(matmul(Array::from({true, false}), Array::from({false, true})).item<bool>());
}

TEST(Matmul, AddsInThirtyTwoBits) {
    const Array halves = from_numbers(std::vector(20'000, 1.0), {-1}, DType::f16);
    EXPECT_TRUE(equals(matmul(halves, halves), {20'000}));
    const Array bytes = from_numbers(std::vector(1000, -128.0), {-1}, DType::i8);
    EXPECT_TRUE(equals(matmul(bytes, bytes), {16'384'000}));

    // TF32 would lose this bit.
    const Array fine = from_numbers(std::vector(32 * 32, 1 + 0x1p-18), {32, 32}, DType::f32);
    const Array ones = from_numbers(std::vector(32 * 32, 1.0), {32, 32}, DType::f32);
    EXPECT_TRUE(multiplies(fine, ones));
}

TEST(Matmul, BroadcastsBatches) {
    const auto check = [](const Shape& a_shape, const Shape& b_shape, Shape batch) {
        const Array a = random_array(a_shape);
        const Array b = random_array(b_shape);
        const auto widened = [&](const Array& array) {
            Shape shape = batch;
            shape.push_back(array.shape()[array.rank() - 2]);
            shape.push_back(array.shape().back());
            return on_host(array).broadcast_to(shape);
        };
        EXPECT_TRUE(equals(matmul(a, b), exact_product(widened(a), widened(b)))) << batch;
    };
    with_each_form([&] {
        check({5, 9, 8}, {8, 20}, {5});
        check({4, 1, 8}, {8, 3}, {4});
        check({40, 64}, {48, 64, 1}, {48});
        check({2, 1, 9, 8}, {3, 8, 1}, {2, 3});
        check({1, 8}, {3, 8, 1}, {3});
        check({2, 1, 20, 8}, {3, 8, 20}, {2, 3});
        check({2, 1, 2, 1, 2, 3, 4}, {3, 1, 3, 1, 4, 2}, {2, 3, 2, 3, 2});
    });
}

TEST(Matmul, DropsTheAxisOfAVector) {
    const Array vector = random_array({4});
    const Array cube = random_array({2, 4, 4});
    const Array rows = vector.broadcast_to({2, 1, 4});
    EXPECT_EQ(matmul(vector, vector).shape(), Shape{});
    EXPECT_EQ(matmul(vector, cube).shape(), (Shape{2, 4}));
    EXPECT_TRUE(equals(matmul(vector, cube), exact_product(rows, cube)));
    EXPECT_TRUE(equals(matmul(cube, vector), exact_product(cube, rows.transpose(1, 2))));
}

TEST(Matmul, TakesEmptyAxes) {
    EXPECT_TRUE(
        equals(matmul(random_array({20, 0}), random_array({0, 30})), std::vector(600, 0.0)));
    EXPECT_EQ(matmul(random_array({0, 2, 3}), random_array({3, 4})).shape(), (Shape{0, 2, 4}));
    for (const DType dtype : {DType::f32, DType::bf16}) {
        // This leaves ones in the block that the product gets.
        static_cast<void>(ones({144}, dtype).eval());
        const Array product =
            matmul(zeros({2, 1, 2, 1, 3, 0}, dtype), zeros({1, 2, 1, 2, 0, 3}, dtype));
        EXPECT_TRUE(equals(product, std::vector(144, 0.0)));
    }
}

std::vector<double> exact_gemm(double alpha, const Array& a, const Array& b, double beta,
                               const Array& c) {
    std::vector<double> result = exact_product(a, b);
    const auto addend = numbers(on_host(c).broadcast_to({a.shape()[0], b.shape()[1]}));
    for (std::size_t i = 0; i < result.size(); ++i) {
        result[i] = alpha * result[i] + beta * addend[i];
    }
    return result;
}

TEST(Gemm, ScalesAndAdds) {
    with_each_form([] {
        for (const std::size_t k : {8, 600}) {
            const Array a = random_array({20, k});
            const Array b = random_array({k, 24});
            const Array bias = random_array({24});
            EXPECT_TRUE(equals(gemm(0.5, a, b, -2, bias), exact_gemm(0.5, a, b, -2, bias)));

            const Array c = random_array({20, 24});
            const std::vector<double> expected = exact_gemm(2, a, b, 3, c);
            gemm_into(c, 2, a, b, 3, c);
            EXPECT_TRUE(equals(c, expected));
        }
    });
    const Array bytes = random_array({3, 3}, DType::i8);
    EXPECT_TRUE(equals(gemm(-2.0, bytes, bytes, 1, bytes), exact_gemm(-2, bytes, bytes, 1, bytes)));
}

TEST(Gemm, IgnoresNanWhereBetaIsZero) {
    with_each_form([] {
        for (const std::size_t n : {1, 24}) {
            const Array a = random_array({20, 8});
            const Array b = random_array({8, n});
            const Array c = from_numbers(std::vector<double>(20 * n, NAN), {20, n}, DType::f32);
            gemm_into(c, 1, a, b, 0, c);
            EXPECT_TRUE(equals(c, exact_product(a, b)));
        }
    });
}

TEST(Gemm, WritesOnlyItsView) {
    const Array a = random_array({20, 8});
    const Array b = random_array({8, 20});
    with_each_form([&] {
        for (const std::ptrdiff_t step : {1, 2}) {
            const Array whole = random_array({20, 50});
            const Array expected = on_host(whole);
            const Array product = on_host(from_numbers(exact_product(a, b), {20, 20}, DType::f32));
            expected.slice(1, 3, 3 + 20 * step, step).transpose().assign(product);
            const Array view = whole.slice(1, 3, 3 + 20 * step, step).transpose();
            gemm_into(view, 1, a, b, 0, view);
            EXPECT_TRUE(equals(whole, numbers(expected)));
        }
    });
}

TEST(Gemm, MayOverwriteItsOperands) {
    const Array a = random_array({72, 72});
    const std::vector<double> expected = exact_gemm(1, a, a, 1, a.transpose());
    gemm_into(a, 1, a, a, 1, a.transpose());
    EXPECT_TRUE(equals(a, expected));
}

TEST(Gemm, RunsInAFlow) {
    const Array a = random_array({20, 8});
    const Array b = random_array({8, 24});
    const Array c = random_array({20, 24});
    const std::vector<double> expected = exact_gemm(2, a, b, 1, c);
    const Flow flow = record([&] { gemm_into(c, 1, a, b, 1, c); });
    flow.run();
    flow.run();
    EXPECT_TRUE(equals(c, expected));
}

TEST(DeferredProduct, BehavesAsIfItRanAtOnce) {
    const ScopedVariable own("WEFT_MATMUL", "own");
    const Array a = random_array({40, 40}, DType::f16);
    std::vector<double> expected = exact_product(a, a);
    Array product;
    EXPECT_EQ(kernels_of([&] { product = matmul(a, a); }), "");
    const Array doubled = matmul(a, a) + product;
    const Array symmetric = product + product.transpose();
    a.assign(matmul(a, a) + product);
    EXPECT_TRUE(equals(product, expected));
    EXPECT_EQ(numbers(symmetric)[1], expected[1] + expected[40]);
    std::ranges::transform(expected, expected.begin(), [](double x) { return 2 * x; });
    EXPECT_TRUE(equals(doubled, expected));
    EXPECT_TRUE(equals(a, expected));
}

TEST(DeferredProduct, IsRecordedIfItSurvives) {
    const ScopedVariable own("WEFT_MATMUL", "own");
    const Array a = random_array({40, 40}, DType::f16);
    Array product;
    const Flow flow = record([&] { product = matmul(a, a); });
    a.assign(random_array({40, 40}, DType::f16));
    flow.run();
    EXPECT_TRUE(equals(product, exact_product(a, a)));
}

TEST(Gemm, CallsCblasOnTheCpu) {
    const Array a = on_host(random_array({20, 20}));
    const ScopedVariable vendor("WEFT_MATMUL", "vendor");
    try {
        static_cast<void>(matmul(a, a));
    } catch (const DeviceError& error) {
        GTEST_SKIP() << error.what();
    }
    const ScopedVariable unset("WEFT_MATMUL", "");
    EXPECT_TRUE(runs("multiply_by_blas", [&] { EXPECT_TRUE(multiplies(a, a.transpose())); }));
}

TEST(Gemm, LeavesOutLibrariesWhenMmaSyncIsForced) {
    const Array a = random_array({20, 20});
    const ScopedVariable route("WEFT_MATMUL", "mma_sync");
    const std::string names = kernels_of([&] { EXPECT_TRUE(multiplies(a, a)); });
    EXPECT_NE(names.find("multiply_"), std::string::npos) << names;
    EXPECT_EQ(names.find("blas"), std::string::npos) << names;
}

// Some software drivers have matrix units for `f16`, so these sizes are small.
TEST(Gemm, FusesEpiloguesOnAnyMatrixUnits) {
    const Device device = Device::current();
    if (!device.info().matrix_units.active || checked_mode() ||
        device.info().profile.matrix_instructions == MatrixInstructions::none) {
        GTEST_SKIP() << "it needs matrix units, outside checked mode";
    }
    const ScopedVariable route("WEFT_MATMUL", "mma_sync");
    const Array bias = small_integers({45}, DType::i64);
    // The second is split along its inner dimension.
    for (const int k : {40, 1030}) {
        const Array a = small_integers({2, 37, k}, DType::f16);
        const Array b = small_integers({2, k, 45}, DType::f16);
        const Array product = portable_product(a, b).astype(DType::f16).eval();
        const Array total = small_integers({2, 37, 45}, DType::f32);
        const Array expected = (total + product * 0.3 + bias.flip(0).astype(DType::f32)).eval();
        EXPECT_TRUE(runs("_fused", [&] {
            total.assign(total + matmul(a, b) * 0.3 + bias.flip(0).astype(DType::f32));
        }));
        EXPECT_TRUE(same_values(total, expected)) << k;

        const Array kept = matmul(a, b);
        const Array is_positive = kept > 0;
        EXPECT_TRUE(runs("_fused", [&] { static_cast<void>(is_positive.eval()); }));
        EXPECT_TRUE(same_values(is_positive, product > 0));
        EXPECT_TRUE(same_values(kept, product));
    }
}

TEST(Gemm, RefusesMisuse) {
    const Array a = random_array({2, 3});
    const Array square = random_array({3, 3});
    const Array integers = random_array({3, 3}, DType::i32);
    const auto refuses = [](const std::function<void()>& call, const char* words) {
        return throws<InvalidArgument>(std::cref(call), {words});
    };
    EXPECT_TRUE(refuses([&] { return matmul(a, a); }, "(2, 3) and (2, 3)"));
    EXPECT_TRUE(refuses([&] { return matmul(a, Array::scalar(1.0F)); }, "(2, 3) and ()"));
    EXPECT_TRUE(refuses([&] { return matmul(random_array({2, 1, 3}), random_array({3, 3, 1})); },
                        "(2, 1, 3) and (3, 3, 1)"));
    EXPECT_TRUE(refuses([&] { return gemm(1, a, square, 1, square); }, "(3, 3)"));
    EXPECT_TRUE(refuses([&] { return gemm(0.5, integers, integers, 0, integers); }, "whole"));
    EXPECT_TRUE(refuses([&] { gemm_into(square, 1, a, square, 0, a); }, "the output (3, 3)"));
    EXPECT_TRUE(refuses([&] { gemm_into(integers, 1, square, square, 0, square); }, "i32"));
    const ScopedVariable wrong("WEFT_MATMUL", "fastest");
    EXPECT_TRUE(refuses([&] { return matmul(a, square); }, "own or vendor"));
}

}  // namespace
}  // namespace weft::test
