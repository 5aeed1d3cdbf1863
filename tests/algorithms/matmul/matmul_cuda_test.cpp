// Products on matrix units, and cuBLASLt's. Without a GPU, the kernel for Hopper is only compiled.
#include <set>

#include <weft/flow.hpp>
#include <weft/vec.hpp>

#include "algorithms/matmul/matmul_support.hpp"
#include "algorithms/matmul/native/native.hpp"
#include "algorithms/matmul/native/schedule.hpp"
#include "algorithms/matmul/portable/portable.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "compiler/ir/builder.hpp"

namespace weft::test {
namespace {

namespace inner = detail::matmul;
using enum DType;

/// Between them they take each of Hopper's blocks on an H100, and split-K.
const std::vector<inner::Sizes> awkward_sizes{{2040, 2024, 2056},
                                              {1530, 2110, 200},
                                              {500, 4090, 2001},
                                              {380, 5600, 1000},
                                              {100, 120, 600, {132, 1, 1}},
                                              {1000, 1003, 1005},
                                              {33, 17, 16},
                                              {1, 4104, 520},
                                              {90, 100, 40'001},
                                              {4100, 4100, 72}};

TEST(TensorCoreKernels, AreAllReachedByTheAwkwardSizes) {
    std::set<std::array<int, 3>> shapes;
    bool splits = false;
    for (const inner::Sizes& sizes : awkward_sizes) {
        const inner::BlockSchedule schedule = choose_schedule(sizes, inner::hopper_shapes, 132);
        shapes.insert({schedule.block.height, schedule.block.width, schedule.block.cluster_height});
        splits |= schedule.splits > 1;
    }
    EXPECT_EQ(shapes.size(), inner::hopper_shapes.size()) << testing::PrintToString(shapes);
    EXPECT_TRUE(splits);
}

TEST(TensorCoreKernels, Compile) {
    using inner::AccessPattern;
    using inner::Family;
    if (Device::current().api() != Api::cpu || checked_mode()) {
        GTEST_SKIP() << "it doesn't depend on the device, so it runs only with the cpu";
    }
    try {
        detail::cuda::Nvrtc().version();
    } catch (const DeviceError& error) {
        GTEST_SKIP() << error.what();
    }
    const auto build = [] {
        detail::ir::Kernel function;
        detail::ir::Builder b(function);
        const auto x =
            b.emit({.op = detail::ir::Op::input, .type = detail::ir::Type::u32, .immediate = 1});
        const auto value = b.op(detail::ir::Op::from_bits, x);
        b.op(detail::ir::Op::output,
             b.op(detail::ir::Op::to_bits,
                  b.op(detail::ir::Op::fdiv, b.real(b.type(value), 3), value)));
        return function;
    };
    const inner::Epilogue epilogue{build, "", f32, {{}}};
    const auto compiles = [&](const inner::Variant& variant, int capability) {
        const bool fused = variant.result.pattern != AccessPattern::absent;
        return detail::cuda::Nvrtc()
            .compile(source_of(variant, fused ? &epilogue : nullptr), {capability})
            .starts_with("\177ELF");
    };
    EXPECT_TRUE(compiles({.block = inner::hopper_shapes[0],
                          .family = Family::hopper,
                          .a_k_major = true,
                          .is_packed = true,
                          .result = {AccessPattern::packed, 4},
                          .inputs = {{{AccessPattern::packed, 4}}}},
                         90));
    EXPECT_TRUE(compiles({.block = {64, 64},
                          .family = Family::hopper,
                          .a_k_major = true,
                          .b_k_major = true,
                          .implicit_gemm = true},
                         90));
    EXPECT_TRUE(compiles({.block = {16, 64},
                          .family = Family::split_k,
                          .c = AccessPattern::repeated,
                          .product = AccessPattern::strided,
                          .staged_size = 4},
                         90));
    EXPECT_TRUE(compiles({.block = {64, 128}, .family = Family::repack}, 90));
}

/// The parameter says whether to force `mma.sync`.
class TensorCores : public testing::TestWithParam<bool> {
protected:
    void SetUp() override {
        const Device device = Device::current();
        if (!inner::has_matrix_units(device, bf16) || (GetParam() && device.api() != Api::cuda)) {
            GTEST_SKIP() << "it needs such matrix units for bf16, outside checked mode";
        }
        if (device.info().software && !runs_whole()) {
            GTEST_SKIP() << "these sizes take a software device too long, without WEFT_TEST_WHOLE";
        }
    }

    static testing::AssertionResult multiplies(const Array& a, const Array& b) {
        Array product;
        const bool on_hopper = inner::has_tensor_cores(a.device(), a.dtype());
        const auto ran =
            runs(on_hopper ? "wgmma" : "multiply_blocks", [&] { product = matmul(a, b).eval(); });
        return ran ? same_values(product, portable_product(a, b)) : ran;
    }

    static void check_sizes(bool transposes_a, bool transposes_b, DType dtype) {
        const auto operand = [&](std::size_t batch, std::size_t rows, std::size_t columns,
                                 bool transposed) {
            return transposed ? small_integers({batch, columns, rows}, dtype).transpose(1, 2)
                              : small_integers({batch, rows, columns}, dtype);
        };
        for (const auto& [m, n, k, batch] : awkward_sizes) {
            EXPECT_TRUE(multiplies(operand(batch[0], m, k, transposes_a),
                                   operand(batch[0], k, n, transposes_b)));
        }
    }

    using Expression = std::function<Array(Array)>;

    /// The operands are no whole numbers, so that a missing rounding shows.
    static testing::AssertionResult fuses(const Shape& left, const Shape& right,
                                          const Expression& epilogue, DType dtype = bf16) {
        const Array a = random::normal(left, 1, dtype).eval();
        const Array b = random::normal(right, 2, dtype).eval();
        const Array pending = epilogue(matmul(a, b));
        const std::string names = kernels_of([&] { static_cast<void>(pending.eval()); });
        if (names.find("_fused") == std::string::npos || names.find("array") != std::string::npos) {
            return testing::AssertionFailure() << "it ran " << names;
        }
        return same_values(pending, epilogue(matmul(a, b).eval()));
    }

private:
    ScopedVariable route_{"WEFT_MATMUL", GetParam() ? "mma_sync" : "own"};
};

TEST_P(TensorCores, TakeAwkwardSizes) { check_sizes(false, false, bf16); }
TEST_P(TensorCores, TakeATransposedLeft) { check_sizes(true, false, f16); }
TEST_P(TensorCores, TakeATransposedRight) { check_sizes(false, true, f16); }
TEST_P(TensorCores, TakeBothTransposed) { check_sizes(true, true, bf16); }

TEST_P(TensorCores, TakeBytesAndDoubles) {
    for (const DType dtype : {i8, f64}) {
        for (const auto& [m, n, k] :
             {std::array{1100, 1040, 528}, {300, 1003, 259}, {70, 90, 4000}}) {
            const Array a = small_integers({m, k}, dtype);
            const Array b = small_integers({k, n}, dtype);
            EXPECT_TRUE(same_values(matmul(a, b), portable_product(a, b))) << dtype << ' ' << m;
        }
    }
}

TEST_P(TensorCores, ReadViewsAndBatches) {
    const Array square = small_integers({200, 200}, bf16);
    const Array heads = small_integers({3, 70, 4, 64}, bf16).transpose(1, 2);
    EXPECT_TRUE(multiplies(square.flip(0), square.flip(1).slice(1, 0, 200, 3)));
    EXPECT_TRUE(multiplies(square.slice(1, 8, 72), square.slice(0, 1, 65).slice(1, 3, 6)));
    EXPECT_TRUE(multiplies(square.slice(0, 0, 1).broadcast_to({50, 200}), square));
    EXPECT_TRUE(multiplies(square, square.slice(1, 5, 6)));
    EXPECT_TRUE(multiplies(heads, heads.transpose(2, 3)));
    EXPECT_TRUE(multiplies(heads.flip(0), small_integers({2, 1, 4, 64, 41}, bf16)));

    // What lies beside a view must not reach the sums.
    const Array poisoned = Array::full({128, 128}, NAN, bf16);
    const Array inside = poisoned.slice(0, 8, 75).slice(1, 8, 75);
    inside.assign(small_integers(inside.shape(), bf16));
    EXPECT_TRUE(multiplies(inside, inside));
}

TEST_P(TensorCores, ScaleAddAndWriteOnlyTheirView) {
    for (const auto& [m, n, k] : {std::array{72, 136, 40}, {72, 136, 20'000}, {2048, 2000, 64}}) {
        const Array a = small_integers({m, k}, bf16);
        const Array b = small_integers({k, n}, bf16);
        const Array exact = portable_product(a, b);
        const Array bias = small_integers({n}, bf16);
        EXPECT_TRUE(same_values(gemm(0.5, a, b, -2, bias), 0.5 * exact - 2 * bias.astype(f32)));
        for (const auto& [dtype, step] : {std::pair{f32, 1}, {f16, -2}}) {
            const Array whole = small_integers({2 * n + 16, m}, dtype);
            const Array expected = whole.copy().eval();
            const auto view = [&, step = step](const Array& of) {
                return of.slice(0, 8, 8 + std::abs(step) * n)
                    .slice(0, step > 0 ? 0 : -1, step > 0 ? n : 0, step)
                    .transpose();
            };
            view(expected).assign(exact + view(whole).astype(f32));
            gemm_into(view(whole), 1, a, b, 1, view(whole));
            EXPECT_TRUE(same_values(whole, expected)) << k;
        }
    }
}

TEST_P(TensorCores, GiveTheSameBitsEachTimeAndInFlows) {
    for (const int k : {512, 30'001}) {
        const Array a = random::normal({100, k}, 1, f16).eval();
        const Array b = random::normal({k, 120}, 2, f16).eval();
        const Array expected = matmul(a, b).eval();
        const Array total = Array::zeros({100, 120}, f16);
        const Flow flow = record([&] { total.assign(total + matmul(a, b)); });
        flow.run();
        EXPECT_TRUE(runs("_fused", [&] { flow.run(); }));
        EXPECT_TRUE(same_values(total, 2 * expected));
    }
}

TEST_P(TensorCores, FuseEpilogues) {
    const Array c = random::normal({2048, 2040}, 3, bf16).eval();
    const Array row = c.slice(0, 0, 1).slice(1, 0, 100);
    EXPECT_TRUE(fuses({2048, 300}, {300, 2040}, [&](Array p) { return silu(std::move(p)) * c; }));
    EXPECT_TRUE(fuses({2048, 64}, {64, 2040}, [&](const Array& p) { return p.astype(f32) / c; }));
    EXPECT_TRUE(
        fuses({99, 64}, {64, 100}, [&](const Array& p) { return tanh(p + row) * p - 0.3; }));
    EXPECT_TRUE(
        fuses({99, 20'000}, {20'000, 100}, [&](const Array& p) { return maximum(p + row, 0); }));
    EXPECT_TRUE(fuses({99, 64}, {64, 104}, [](const Array& p) { return sigmoid(p); }, f16));
}

TEST_P(TensorCores, FuseEpiloguesOfAnyLayoutAndDtype) {
    const Array column = small_integers({96, 1}, i8);
    const Array wide = small_integers({96, 208}, i64).slice(1, 0, 208, 2);
    const Array mask = (small_integers({3, 1, 96, 104}, i8) > 0).eval();
    const auto check = [](const Expression& epilogue) {
        return fuses({3, 2, 96, 64}, {3, 2, 64, 104}, epilogue);
    };
    EXPECT_TRUE(check([&](const Array& p) { return p > column; }));
    EXPECT_TRUE(check([&](const Array& p) { return p.astype(i64) * wide.flip(0); }));
    EXPECT_TRUE(check([&](const Array& p) { return where(mask, p, -INFINITY); }));
    EXPECT_TRUE(check([](const Array& p) { return -p.transpose(2, 3); }));
    EXPECT_TRUE(check([](const Array& p) { return p.reshape({-1}) + 1; }));
    EXPECT_TRUE(
        check([](const Array& p) { return where(random::uniform(p.shape(), 7) < 0.5, p, 0); }));
}

TEST_P(TensorCores, FuseTheLargestEpilogues) {
    const Array c = random::normal({2048 + 14, 2040}, 3, f64).eval();
    EXPECT_TRUE(fuses({2048, 64}, {64, 2040}, [&](const Array& p) {
        Array total = sin(power(abs(p), c.slice(0, 0, 2048)));
        for (int row = 1; row < 14; ++row) {
            total = total + c.slice(0, row, row + 2048);
        }
        return total;
    }));
}

TEST_P(TensorCores, LeaveOutEpiloguesThatAreFasterAlone) {
    const Array a = small_integers({2048, 64}, bf16);
    const Array c = small_integers({2048, 2048}, bf16);
    const Array pending = matmul(a, a.transpose()) + c.transpose();
    EXPECT_FALSE(runs("_fused", [&] { static_cast<void>(pending.eval()); }));
    EXPECT_TRUE(
        same_values(pending, portable_product(a, a.transpose()).astype(bf16) + c.transpose()));
}

TEST_P(TensorCores, FusedFunctionsAgreeOnEveryArgument) {
    for (const DType dtype : {bf16, f16}) {
        Vec<std::uint16_t> bits(iota<std::uint16_t>(1 << 16));
        const Array all = Array::view(bits, 0, {dtype, {256, 256}});
        const Array zeros = Array::zeros({256, 256}, dtype);
        const std::array<Expression, 4> functions{
            silu, sigmoid, rsqrt, [&](const Array& x) { return x / all.transpose(); }};
        for (const Expression& function : functions) {
            const Array fused = function(all - matmul(zeros, zeros));
            EXPECT_TRUE(runs("_fused", [&] { static_cast<void>(fused.eval()); }));
            EXPECT_TRUE(same_values(fused, function(all - matmul(zeros, zeros).eval()))) << dtype;
        }
    }
}

TEST_P(TensorCores, FinishAProductBesideAnEmptyOne) {
    const Array x = small_integers({100, 104}, bf16);
    const Array product = matmul(x * 2, x.transpose());
    const Array total = product + matmul(zeros({100, 0}, bf16), zeros({0, 100}, bf16));
    EXPECT_TRUE(same_values(product.eval(), portable_product(x * 2, x.transpose())));
    EXPECT_TRUE(same_values(total, product));
}

TEST_P(TensorCores, KeepAFusedProductThatIsStillWanted) {
    const Array a = small_integers({100, 104}, bf16);
    const Array product = matmul(a, a.transpose());
    EXPECT_TRUE(runs("_fused", [&] { static_cast<void>(abs(product).eval()); }));
    EXPECT_EQ(kernels_of([&] { static_cast<void>(product.eval()); }), "");
    EXPECT_TRUE(same_values(product, portable_product(a, a.transpose())));

    const Device device = a.device();
    const Array tall = small_integers({1 << 14, 104}, bf16);
    device.reset_peak();
    const std::size_t before = device.memory().active;
    const Array result = (silu(matmul(tall, a.transpose())) * 2).eval();
    EXPECT_LT(device.memory().peak - before, 1.5 * result.nbytes()) << "an unwanted one is not";
}

INSTANTIATE_TEST_SUITE_P(, TensorCores, testing::Bool(),
                         [](const auto& forced) { return forced.param ? "MmaSync" : "Fastest"; });

class Cublas : public testing::Test {
protected:
    void SetUp() override {
        if (Device::current().api() != Api::cuda || checked_mode() ||
            !inner::library_is_faster(Device::current(), f32, {4096, 4096, 4096})) {
            GTEST_SKIP() << "it needs cuBLASLt and a GPU";
        }
    }

    static testing::AssertionResult multiplies(const Array& a, const Array& b) {
        Array product;
        const auto ran = runs("cublas", [&] { product = matmul(a, b).eval(); });
        return ran ? same_values(product, portable_product(a, b)) : ran;
    }
};

TEST_F(Cublas, TakesLargeProductsUnlessToldNotTo) {
    const ScopedVariable unset("WEFT_MATMUL", "");
    for (const DType dtype : {f32, f64, i8}) {
        const Array a = small_integers({520, 600}, dtype);
        const Array b = small_integers({600, 504}, dtype);
        EXPECT_TRUE(multiplies(a, b)) << dtype;
        const Array odd = a.slice(1, 1, 600);
        EXPECT_TRUE(
            same_values(matmul(odd, odd.transpose()), portable_product(odd, odd.transpose())));
        const ScopedVariable own("WEFT_MATMUL", "own");
        EXPECT_FALSE(multiplies(a, b));
    }
}

TEST_F(Cublas, TakesDeepProductsOfHalvesIfAligned) {
    const ScopedVariable unset("WEFT_MATMUL", "");
    const Array a = small_integers({256, 1 << 16}, bf16);
    EXPECT_TRUE(multiplies(a, a.transpose()));
    if (can_run(!inner::library_is_faster(a.device(), f16, {4096, 4096, 4096}),
                "the misaligned product", "a GPU on which Weft's kernels beat cuBLASLt")) {
        const Array odd = a.slice(1, 1, 1 << 16);
        EXPECT_TRUE(runs("wgmma", [&] { matmul(odd, odd.transpose()).eval(); }));
    }
}

TEST_F(Cublas, LeavesIntegersToWrap) {
    const ScopedVariable unset("WEFT_MATMUL", "");
    const Array a = full({32, 1 << 17}, -128, i8);
    EXPECT_EQ(min(matmul(a, a.transpose()) == INT32_MIN).item<bool>(), true);
}

TEST_F(Cublas, TakesAnyViewsWhenForced) {
    const ScopedVariable vendor("WEFT_MATMUL", "vendor");
    for (const DType dtype : {bf16, f64}) {
        const Array a = small_integers({2, 33, 3, 41}, dtype).transpose(1, 2);
        const Array b = small_integers({41, 50}, dtype);
        EXPECT_TRUE(multiplies(a, a.transpose(2, 3)));
        EXPECT_TRUE(multiplies(b.flip(0).transpose(), b.slice(1, 1, 50, 2)));

        const Array bias = small_integers({50}, dtype);
        const Array out = small_integers({2, 3, 33, 100}, dtype).slice(3, 0, 100, 2);
        const Array exact = portable_product(a, b);
        record([&] { gemm_into(out, 2, a, b, -3, bias); }).run();
        EXPECT_TRUE(same_values(out, 2 * exact - 3 * bias));
        const Array c = small_integers(out.shape(), dtype);
        EXPECT_TRUE(same_values(gemm(1, a, b, 2, c), exact + 2 * c));
    }
    const Array integers = small_integers({8, 8}, i32);
    EXPECT_TRUE(
        throws<DeviceError>([&] { return matmul(integers, integers); }, {"take that dtype"}));
}

TEST_F(Cublas, CutsToTf32OnlyWhenAllowed) {
    const ScopedVariable unset("WEFT_MATMUL", "");
    const Array fine = Array::full({1024, 1024}, 1 + 0x1p-12, f32);
    const auto corner = [&] {
        return max(matmul(fine, Array::ones(fine.shape(), f32))).item<float>();
    };
    EXPECT_EQ(corner(), 1024.25F);
    EXPECT_FALSE(allow_tf32(true));
    EXPECT_EQ(corner(), 1024.0F);
    EXPECT_TRUE(allow_tf32(false));
}

}  // namespace
}  // namespace weft::test
