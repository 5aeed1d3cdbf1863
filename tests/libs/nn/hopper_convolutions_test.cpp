// Only Hopper chooses these kernels, so this builds them in and runs them on any GPU API.
#include <cfloat>

#include "array/ops/implicit_gemm.hpp"
#include "libs/nn/support.hpp"
#include "nn/folded_convolution.hpp"
#include "nn/split_convolution.hpp"

namespace weft::test {
namespace {

class HopperConvolutions : public testing::Test {
protected:
    void SetUp() override {
        if (Device::current().info().profile.host) {
            GTEST_SKIP() << "the kernels have no code for the cpu device";
        }
    }
};

/// Both arrays have their channels last.
Doubles by_plain_loops(const Array& x, const Array& weight, const nn::SlidingWindow& windows) {
    const Doubles pixels = x.to_vector<double>();
    const Doubles factors = weight.to_vector<double>();
    const std::size_t filters = weight.shape()[0];
    Doubles sums(filters * windows.images * windows.y.outputs * windows.x.outputs);
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const double* const filter = &factors[i % filters * factors.size() / filters];
        windows.for_each_tap(windows.corner(i / filters), [&](std::size_t pixel, std::size_t tap) {
            for (std::size_t channel = 0; channel < windows.channels; ++channel) {
                sums[i] += pixels[pixel * windows.channels + channel] *
                           filter[tap * windows.channels + channel];
            }
        });
    }
    return sums;
}

TEST_F(HopperConvolutions, FoldedImagesKeepANanInItsWindows) {
    const nn::SlidingWindow windows{{9, 3, 5, 2, 2, 3}, {37, 19, 7, 2, 1, 3}, 2, 3};
    const Array x = Seeded({2, 9, 37, 3}, DType::bf16).array;
    x.slice(1, 5, 6).slice(2, 20, 21).assign(NAN);
    const Array weight = Seeded({18, 5, 7, 3}, DType::bf16).array;
    EXPECT_TRUE(is_near(
        detail::convolve_lines(nn::fold_columns(x, windows), nn::fold_filters(weight, windows),
                               std::nullopt, 2, {2, 3, 19, 18}),
        by_plain_loops(x, weight, windows)));
}

TEST_F(HopperConvolutions, SplitFloatsMatchPlainLoops) {
    const nn::SlidingWindow windows{{6, 7, 3, 1, 2, 3}, {11, 13, 2, 1, 1, 0}, 2, 33};
    const Array x = (random::uniform({2, 6, 11, 33}, 1) - 0.5).eval();
    const Array weight = (random::uniform({5, 3, 2, 33}, 2) - 0.5).eval();
    EXPECT_TRUE(
        is_near(nn::convolve_split(x, weight, windows), by_plain_loops(x, weight, windows), 2e-6));
}

TEST_F(HopperConvolutions, SplitFloatsStayWholeAndInTheirPlace) {
    const std::vector<float> values{1 + FLT_EPSILON, FLT_MAX, -FLT_MAX, HUGE_VALF, -HUGE_VALF, NAN,
                                    1e-30F,          0.1F,    0};
    const Array x = Array::from(values, {1, 3, 3, 1});
    const nn::WindowAxis axis{3, 3, 1, 1, 1, 0};
    EXPECT_TRUE(is_near(nn::convolve_split(x, ones({1, 1, 1, 1}).eval(), {axis, axis, 1, 1}),
                        {values.begin(), values.end()}));
}

}  // namespace
}  // namespace weft::test
