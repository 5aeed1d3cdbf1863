// Convolution, pooling and resampling, against plain loops.
#include <functional>

#include "algorithms/matmul/product.hpp"
#include "primitives/nn/support.hpp"

namespace weft::test {
namespace {

using enum DType;

/// Calls `element(image, channel, y, x)` for each element of that shape.
Doubles tabulate(const Shape& shape, const std::function<double(long, long, long, long)>& element) {
    Doubles values(shape.elements());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t plane = i / shape[3] / shape[2];
        values[i] =
            element(plane / shape[1], plane % shape[1], i / shape[3] % shape[2], i % shape[3]);
    }
    return values;
}

/// Null outside the image.
const double* pixel_at(const Seeded& x, long image, long channel, long y, long column) {
    const std::size_t* const shape = x.array.shape().data();
    const bool inside = y >= 0 && y < long(shape[2]) && column >= 0 && column < long(shape[3]);
    return inside ? &x.values[((image * shape[1] + channel) * shape[2] + y) * shape[3] + column]
                  : nullptr;
}

struct ConvCase {
    Shape x;
    Shape weight;
    nn::ConvOptions options;
    Shape result;
};

void check_convolution(const ConvCase& given, DType dtype, bool has_bias) {
    SCOPED_TRACE(to_string(given.x) + " with " + to_string(given.weight) + " of " +
                 to_string(dtype));
    const Seeded x(given.x, dtype);
    const Seeded weight(given.weight, dtype);
    const Seeded bias({given.weight[0]}, dtype);
    const nn::ConvOptions& o = given.options;
    const long channels = given.weight[1];
    const long height = given.weight[2];
    const long width = given.weight[3];
    const Doubles expected = tabulate(given.result, [&](long image, long filter, long y,
                                                        long column) {
        const long first = filter / (long(given.weight[0]) / o.groups) * channels;
        double sum = has_bias ? bias.values[filter] : 0;
        for (long i = 0; i < channels * height * width; ++i) {
            const double* const pixel =
                pixel_at(x, image, first + i / width / height,
                         y * o.stride.y - o.padding.before.y + i / width % height * o.dilation.y,
                         column * o.stride.x - o.padding.before.x + i % width * o.dilation.x);
            sum += pixel != nullptr ? *pixel * weight.values[filter * channels * height * width + i]
                                    : 0;
        }
        return sum;
    });
    const Array actual =
        nn::conv2d(x.array, weight.array, has_bias ? std::optional(bias.array) : std::nullopt, o);
    ASSERT_EQ(actual.descriptor(), ArrayDescriptor(dtype, given.result));
    EXPECT_TRUE(is_channels_last(actual));
    EXPECT_TRUE(is_near(actual, expected));
}

const std::vector<ConvCase> odd_convolutions{
    {{2, 3, 13, 11}, {5, 3, 7, 7}, {2, 3}, {2, 5, 7, 6}},
    {{1, 8, 9, 10}, {9, 8, 3, 2}, {{2, 1}, {1, 0, 3, 2}, {1, 3}}, {1, 9, 6, 9}},
    {{1, 36, 4, 5}, {66, 36, 3, 3}, {1, 1}, {1, 66, 4, 5}},
    {{2, 10, 5, 7}, {18, 5, 2, 3}, {.padding = 1, .groups = 2}, {2, 18, 6, 7}},
    {{2, 8, 6, 5}, {8, 1, 3, 3}, {2, 2, 2, 8}, {2, 8, 3, 3}},
    {{1, 6, 5, 5}, {9, 2, 1, 3}, {.groups = 3}, {1, 9, 5, 3}},
    {{3, 20, 4, 3}, {7, 20, 1, 1}, {}, {3, 7, 4, 3}},
    {{3, 20, 4, 3}, {7, 20, 1, 1}, {2, {0, 1}}, {3, 7, 2, 3}},
    {{1, 1, 1, 1}, {1, 1, 5, 5}, {1, 2}, {1, 1, 1, 1}},
    {{0, 4, 5, 5}, {3, 4, 3, 3}, {}, {0, 3, 3, 3}}};

TEST(Conv2d, MatchesPlainLoopsAtOddShapes) {
    for (std::size_t i = 0; i < odd_convolutions.size(); ++i) {
        check_convolution(odd_convolutions[i], f32, i % 2 == 0);
        check_convolution(odd_convolutions[i], i % 3 == 0 ? f16 : bf16, i % 2 != 0);
    }
}

TEST(Conv2d, HasTilesThatPassCheckedMode) {
    if (!checked_mode()) {
        GTEST_SKIP() << "the other devices ran them already";
    }
    detail::prefer_tiles_everywhere(true);
    EXPECT_TRUE(runs("multiply_tiles", [] {
        check_convolution(odd_convolutions[1], f32, false);
        check_convolution(odd_convolutions[3], bf16, true);
    }));
    detail::prefer_tiles_everywhere(false);
}

TEST(Conv2d, TakesAnyStrides) {
    const Array x = Seeded({5, 9, 2, 12}).array.permute({2, 3, 0, 1}).flip(2).slice(1, 1, 12, 2);
    const Array weight = Seeded({3, 1, 6, 8}).array.transpose().broadcast_to({8, 6, 2, 3});
    const Array bias = Seeded({16}).array.slice(0, 15, 0, -2);
    EXPECT_TRUE(is_near(
        nn::conv2d(x, weight, bias),
        nn::conv2d(x.contiguous(), weight.contiguous(), bias.contiguous()).to_vector<double>()));
}

TEST(Conv2d, KeepsANanWithinItsWindowsAndItsGroup) {
    for (const auto& [channels, groups] : {std::pair(3, 1), {24, 1}, {48, 2}}) {
        const Array x = zeros({1, channels, 12, 12}, bf16);
        x.slice(1, -1, channels).slice(2, 5, 6).slice(3, 5, 6).assign(NAN);
        const Array y = nn::conv2d(x, ones({16, channels / groups, 3, 3}, bf16), {1, 1, 1, groups});
        EXPECT_TRUE(is_near(
            y, tabulate(y.shape(), [&, groups = groups](long, long filter, long row, long column) {
                const bool sees = std::abs(row - 5) <= 1 && std::abs(column - 5) <= 1;
                return sees && filter >= 16 - 16 / groups ? NAN : 0;
            })));
    }
}

TEST(Conv2d, ReadsItsInputWhenCalledOrWhenAFlowRuns) {
    const Array x = nn::channels_last(ones({2, 24, 6, 6}, bf16));
    const Array weight = ones({8, 24, 2, 2}, bf16);
    const Array before = nn::conv2d(x, weight);
    Array recorded;
    Flow flow = record([&] { recorded = nn::max_pool2d(nn::relu(nn::conv2d(x, weight)), 2); });
    x.assign(2);
    flow.run();
    EXPECT_TRUE(is_near(before, Doubles(400, 96)));
    EXPECT_TRUE(is_near(recorded, Doubles(64, 192)));
}

/// Sizes that fill a GPU, against the portable kernel for `f32`.
void check_large_convolutions(const std::string& usual_kernel) {
    struct Large {
        Shape x;
        Shape weight;
        nn::ConvOptions options;
        std::string kernel;
    };
    for (int i = 0;
         const auto& [input, filters, options, kernel] : std::vector<Large>{
             {{9, 3, 131, 99}, {64, 3, 7, 7}, {2, 3}, usual_kernel},
             {{17, 64, 57, 55}, {64, 64, 3, 3}, {1, 1}, usual_kernel},
             {{33, 100, 29, 27}, {250, 100, 3, 2}, {{2, 3}, {3, 0, 1, 4}, {2, 1}}, usual_kernel},
             {{61, 128, 15, 14}, {512, 128, 1, 1}, {2}, usual_kernel},
             {{1, 520, 7, 7}, {136, 520, 3, 3}, {1, 1}, usual_kernel},
             {{5, 192, 19, 20}, {120, 64, 3, 3}, {1, 2, 2, 3}, usual_kernel},
             {{5, 60, 19, 20}, {99, 20, 3, 3}, {1, 1, 1, 3}, "mma_sync_patches"},
             {{2, 40, 70, 300},
              {72, 40, 2, 3},
              {{9, 1}, {0, 140}, {1, 140}},
              "mma_sync_patches"}}) {
        SCOPED_TRACE(to_string(input));
        const DType dtype = ++i % 4 == 0 ? f16 : bf16;
        const Array x = small_integers(input, dtype);
        const Array weight = small_integers(filters, dtype);
        const auto bias =
            i % 3 == 0 ? std::optional(small_integers({filters[0]}, dtype)) : std::nullopt;
        Array actual;
        EXPECT_TRUE(runs(kernel, [&, &options = options] {
            actual = nn::conv2d(x, weight, bias, options).eval();
        }));
        EXPECT_TRUE(same_values(
            actual, nn::conv2d(x.astype(f32), weight.astype(f32),
                               bias ? std::optional(bias->astype(f32)) : bias, options)));
    }
}

class TensorCoreConv : public testing::TestWithParam<bool> {
protected:
    void SetUp() override {
        if (!detail::matmul::prefers_tensor_cores(Device::current(), bf16)) {
            GTEST_SKIP() << "it needs tensor cores through CUDA, outside checked mode";
        }
        detail::matmul::prefer_mma_sync(GetParam());
    }

    void TearDown() override { detail::matmul::prefer_mma_sync(false); }
};

TEST_P(TensorCoreConv, MatchesThePortableKernel) {
    check_large_convolutions(GetParam() ? "mma_sync_patches" : "_patches");
    for (const ConvCase& odd : odd_convolutions) {
        check_convolution(odd, bf16, false);
    }
}

TEST_P(TensorCoreConv, FusesANormAShortcutAndAnActivation) {
    const Array x = nn::channels_last(small_integers({7, 64, 30, 31}, bf16));
    const Array weight = nn::channels_last(small_integers({64, 64, 3, 3}, bf16));
    const Array mean = small_integers({64}, f32);
    const Array variance = (abs(mean) + 1).eval();
    const auto finish = [&](Array y) {
        y = nn::relu(nn::batch_norm(std::move(y), mean, variance) + x);
        return nn::channels_last(std::move(y));
    };
    Array fused;
    const std::string names = kernels_of([&] { fused = finish(nn::conv2d(x, weight, {1, 1})); });
    EXPECT_NE(names.find("_patches_fused"), std::string::npos) << names;
    EXPECT_TRUE(same_values(fused, finish(nn::conv2d(x, weight, {1, 1}).eval())));
}

INSTANTIATE_TEST_SUITE_P(, TensorCoreConv, testing::Bool(),
                         [](const auto& test) { return test.param ? "mma_sync" : "best"; });

struct PoolCase {
    Shape x;
    nn::Pair window;
    nn::PoolOptions options;
    nn::Pair result;
};

void check_pooling(const PoolCase& given, DType dtype, bool channels_last) {
    SCOPED_TRACE(to_string(given.x));
    const Seeded x(given.x, dtype);
    const nn::PoolOptions& o = given.options;
    const nn::Pair stride = o.stride.value_or(given.window);
    const Shape shape{given.x[0], given.x[1], given.result.y, given.result.x};
    Doubles means;
    const Doubles maxima = tabulate(shape, [&](long image, long channel, long y, long column) {
        double highest = -HUGE_VAL;
        double sum = 0;
        int count = 0;
        for (long i = 0; i < given.window.y * given.window.x; ++i) {
            const long down = y * stride.y - o.padding.before.y + i / given.window.x * o.dilation.y;
            const long across =
                column * stride.x - o.padding.before.x + i % given.window.x * o.dilation.x;
            if (const double* const pixel = pixel_at(x, image, channel, down, across)) {
                highest = std::max(highest, *pixel);
                sum += *pixel;
                ++count;
            } else if (o.count_include_pad && down < long(given.x[2]) + o.padding.after.y &&
                       across < long(given.x[3]) + o.padding.after.x) {
                ++count;
            }
        }
        means.push_back(sum / count);
        return highest;
    });
    const Array input = channels_last ? nn::channels_last(x.array) : x.array;
    const Array highest = nn::max_pool2d(input, given.window, o);
    ASSERT_EQ(highest.descriptor(), ArrayDescriptor(dtype, shape));
    EXPECT_TRUE(channels_last ? is_channels_last(highest) : highest.is_contiguous());
    EXPECT_TRUE(is_near(highest, maxima));
    EXPECT_TRUE(is_near(nn::avg_pool2d(input, given.window, o), means, 1e-6));
}

TEST(Pool2d, MatchesPlainLoopsAtOddShapes) {
    for (const PoolCase& odd : std::vector<PoolCase>{
             {{2, 8, 9, 7}, 3, {2, 1}, {5, 4}},
             {{1, 3, 7, 8}, {2, 3}, {}, {3, 2}},
             {{1, 4, 6, 5}, {3, 2}, {.stride = 2, .padding = 1, .ceil_mode = true}, {4, 3}},
             {{1, 5, 9, 9}, 2, {{{1, 2}}, {1, 0, 0, 1}, {3, 2}, true, false}, {7, 5}},
             {{1, 4, 25, 21}, {19, 17}, {4, {3, 2}, 1, true}, {4, 3}},
             {{0, 4, 4, 4}, 2, {}, 2}}) {
        check_pooling(odd, f32, false);
        check_pooling(odd, bf16, true);
    }
}

TEST(Pool2d, PassesANanOnAndTakesAnyWindow) {
    const Array x = Array::from({1.0F, NAN, 3.0F, -INFINITY, -INFINITY, -INFINITY}, {1, 1, 2, 3});
    EXPECT_TRUE(is_near(nn::max_pool2d(x, {1, 3}), {NAN, -HUGE_VAL}));
    EXPECT_TRUE(is_near(nn::avg_pool2d(ones({1, 1, 260, 260}), 260), {1}));
}

TEST(Interpolate, MatchesPlainLoopsAtOddShapes) {
    for (const bool corners : {false, true}) {
        const Seeded x({2, 4, 5, 7}, corners ? f16 : f32);
        const auto source = [&](long output, double from, double to) {
            return corners ? output * (from - 1) / (to - 1)
                           : std::clamp((output + 0.5) * from / to - 0.5, 0.0, from - 1);
        };
        const Doubles expected =
            tabulate({2, 4, 13, 4}, [&](long image, long channel, long y, long column) {
                double sum = 0;
                for (long i = 0; i < 35; ++i) {
                    const auto [row, place] = std::div(i, 7L);
                    sum += *pixel_at(x, image, channel, row, place) *
                           std::fdim(1, std::abs(source(y, 5, 13) - row)) *
                           std::fdim(1, std::abs(source(column, 7, 4) - place));
                }
                return sum;
            });
        EXPECT_TRUE(is_near(nn::interpolate(corners ? nn::channels_last(x.array) : x.array, {13, 4},
                                            {nn::Interpolation::bilinear, corners}),
                            expected, 1e-5));
        EXPECT_TRUE(
            is_near(nn::upsample(nn::channels_last(x.array), {3, 2}),
                    tabulate({2, 4, 15, 14}, [&](long image, long channel, long y, long column) {
                        return *pixel_at(x, image, channel, y / 3, column / 2);
                    })));
    }
}

TEST(Spatial, NamesWhatItRefuses) {
    const Array x = zeros({1, 4, 5, 5});
    const Array w = zeros({6, 4, 3, 3});
    EXPECT_REFUSED(nn::conv2d(x.squeeze(0), w), "conv2d", "(4, 5, 5)");
    EXPECT_REFUSED(nn::conv2d(x, zeros({6, 4, 3})), "the weight", "(6, 4, 3)");
    EXPECT_REFUSED(nn::conv2d(x, zeros({6, 3, 3, 3})), "the weight", "(6, 3, 3, 3)",
                   "(1, 4, 5, 5)");
    EXPECT_REFUSED(nn::conv2d(x, w, zeros({5})), "the bias", "(6,)", "(5,)");
    EXPECT_REFUSED(nn::conv2d(x, w.astype(f16)), "f16", "f32");
    EXPECT_REFUSED(nn::conv2d(x.astype(i32), w), "i32");
    EXPECT_REFUSED(nn::conv2d(x, w, {.groups = 0}), "0 groups");
    EXPECT_REFUSED(nn::conv2d(x, zeros({6, 1, 3, 3}), {.groups = 4}), "4 groups");
    EXPECT_REFUSED(nn::conv2d(x, w, {.stride = {1, 0}}), "the stride", "(1, 0)");
    EXPECT_REFUSED(nn::conv2d(x, w, {.padding = -1}), "the padding", "-1");
    EXPECT_REFUSED(nn::conv2d(x, w, {.padding = 1 << 20}), "padded pixels");
    EXPECT_REFUSED(nn::conv2d(x, w, {.dilation = 3}), "doesn't fit", "(3, 3)");
    EXPECT_REFUSED(nn::max_pool2d(x, 0), "max_pool2d", "the window");
    EXPECT_REFUSED(nn::avg_pool2d(x, 2, {.padding = 2}), "avg_pool2d", "the padding");
    EXPECT_REFUSED(nn::interpolate(x, {3, 0}), "the size");
    EXPECT_REFUSED(nn::upsample(x, 1 << 20), "the result's pixels");
    EXPECT_REFUSED(nn::upsample(x, 2, {.align_corners = true}), "align_corners");
    EXPECT_REFUSED(nn::channels_last(zeros({2, 3})), "(2, 3)");
    if (const auto other = another_device()) {
        EXPECT_REFUSED(nn::conv2d(x, w.to(*other)), "the weight", "device");
    }
}

}  // namespace
}  // namespace weft::test
