// Convolution against plain loops, and the tensor cores' kernels against the portable one.
#include <regex>

#include "libs/nn/support.hpp"

namespace weft::test {
namespace {

using enum DType;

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
    for (const ConvCase& odd : odd_convolutions) {
        for (const DType dtype : sample_of(compiles_slowly(), 1, std::array{f32, bf16}, "dtypes")) {
            check_convolution(odd, dtype, dtype == f32);
        }
    }
    check_convolution(odd_convolutions[3], f16, true);
    check_convolution(odd_convolutions[4], f16, true);
}

TEST(Conv2d, HasTilesThatPassCheckedMode) {
    if (!checked_mode()) {
        GTEST_SKIP() << "the other devices ran them already";
    }
    const TilesEverywhere tiles;
    EXPECT_TRUE(runs("convolve_blocks", [] {
        check_convolution(odd_convolutions[1], f32, false);
        check_convolution(odd_convolutions[3], bf16, true);
    }));
}

TEST(Conv2d, AddsUpLongWindowsOfNarrowGroups) {
    // The first is a direct sum unless the device limits its loops, and the second never is.
    for (const int channels : {8192, 16400}) {
        const Array y =
            nn::conv2d(ones({1, 2 * channels, 1, 1}), ones({2, channels, 1, 1}), {.groups = 2});
        EXPECT_EQ(y.to_vector<int>(), (std::vector{channels, channels}));
    }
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
        for (const DType dtype : sample_of(compiles_slowly(), 1, std::array{f32, bf16}, "dtypes")) {
            const Array x = zeros({1, channels, 8, 8}, dtype);
            x.slice(1, -1, channels).slice(2, 5, 6).slice(3, 5, 6).assign(NAN);
            const Array y = nn::conv2d(x, ones({16, channels / groups, 3, 3}, dtype),
                                       zeros({16}, dtype), {1, 1, 1, groups});
            EXPECT_TRUE(is_near(
                y,
                tabulate(y.shape(), [&, groups = groups](long, long filter, long row, long column) {
                    const bool sees = std::abs(row - 5) <= 1 && std::abs(column - 5) <= 1;
                    return sees && filter >= 16 - 16 / groups ? NAN : 0;
                })));
        }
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

/// Any options, with one of `widths` as the channels of a group, and up to `most_filters` in it.
ConvCase random_convolution(std::minstd_rand& random, const std::vector<long>& widths,
                            long most_filters) {
    const auto from = [&](long low, long high) { return low + long(random() % (high - low + 1)); };
    const auto pair = [&](long low, long high) {
        return nn::Pair{from(low, high), from(low, high)};
    };
    const nn::Pair window = pair(1, 4);
    const nn::ConvOptions o{pair(1, 3),
                            {from(0, 3), from(0, 3), from(0, 3), from(0, 3)},
                            from(0, 1) == 0 ? 1 : pair(1, 3),
                            std::max(1L, from(-1, 3))};
    const auto extents = [&](std::int64_t nn::Pair::* axis) {
        const long least = (window.*axis - 1) * o.dilation.*axis + 1 - o.padding.before.*axis -
                           o.padding.after.*axis;
        const long extent = std::max(least, 1L) + from(0, 8);
        return std::pair(extent, (extent - least) / o.stride.*axis + 1);
    };
    const auto [height, rows] = extents(&nn::Pair::y);
    const auto [width, columns] = extents(&nn::Pair::x);
    const long channels = widths[random() % widths.size()];
    const long images = from(1, 3);
    const long filters = o.groups * from(1, most_filters);
    return {{images, o.groups * channels, height, width},
            {filters, channels, window.y, window.x},
            o,
            {images, filters, rows, columns}};
}

TEST(Conv2d, MatchesPlainLoopsWithRandomOptions) {
    std::minstd_rand random;
    std::vector<ConvCase> cases(60);
    std::ranges::generate(cases, [&] { return random_convolution(random, {1, 3, 4, 9}, 16); });
    for (const std::size_t i :
         sample_indices(checked_mode() || compiles_slowly(), 5, cases.size(), "cases")) {
        check_convolution(cases[i], i < 30 ? f32 : bf16, true);
    }
}

class TensorCoreConv : public testing::TestWithParam<bool> {
protected:
    void SetUp() override {
        const DeviceInfo& info = Device::current().info();
        if (info.profile.matrix_instructions == MatrixInstructions::none ||
            !info.matrix_units.active || info.software || checked_mode() ||
            (GetParam() && info.api != Api::cuda)) {
            GTEST_SKIP() << "it needs a GPU with such matrix units, outside checked mode";
        }
    }

    static void check(const ConvCase& given, DType dtype, bool has_bias,
                      const std::string& kernel = "") {
        SCOPED_TRACE(to_string(given.x) + " with " + to_string(given.weight));
        const auto images = [&](const Shape& shape) {
            return small_integers({shape[0], shape[2], shape[3], shape[1]}, dtype)
                .permute({0, 3, 1, 2});
        };
        const Array x = images(given.x);
        const Array weight = images(given.weight);
        const auto bias =
            has_bias ? std::optional(small_integers({given.weight[0]}, dtype)) : std::nullopt;
        Array actual;
        EXPECT_TRUE(
            runs(kernel, [&] { actual = nn::conv2d(x, weight, bias, given.options).eval(); }));
        const auto widened = [](const Array& array) {
            return array.permute({0, 2, 3, 1}).astype(f32).permute({0, 3, 1, 2});
        };
        const Array expected =
            nn::conv2d(widened(x), widened(weight), bias ? std::optional(bias->astype(f32)) : bias,
                       given.options);
        EXPECT_TRUE(same_values(actual.permute({0, 2, 3, 1}), expected.permute({0, 2, 3, 1})));
    }

    static bool is_hopper() {
        return Device::current().info().profile.matrix_instructions == MatrixInstructions::wgmma;
    }

    /// The kernel for multiples of 64 channels.
    static std::string whole_slice_kernel() {
        const Array square = ones({64, 64}, bf16);
        const bool on_hopper = runs("wgmma", [&] { (void)matmul(square, square).eval(); });
        return on_hopper ? "wgmma_patches" : "convolve_blocks";
    }

private:
    ScopedVariable route_{"WEFT_MATMUL", GetParam() ? "mma_sync" : "own"};
};

TEST_P(TensorCoreConv, TakesWholeSlicesOfChannels) {
    const std::string kernel = whole_slice_kernel();
    check({{17, 64, 57, 55}, {64, 64, 3, 3}, {1, 1}}, bf16, false, kernel);
    check({{33, 203, 29, 27}, {250, 203, 3, 2}, {{2, 3}, {3, 0, 1, 4}, {2, 1}}}, bf16, true,
          kernel);
    check({{61, 128, 15, 14}, {512, 128, 1, 1}, {2}}, f16, false, kernel);
    check({{127, 256, 14, 14}, {256, 256, 3, 3}, {1, 1}}, bf16, false, kernel);
    check({{84, 256, 14, 14}, {256, 256, 3, 3}, {1, 1}}, bf16, false, kernel);
    check({{1, 520, 7, 7}, {136, 520, 3, 3}, {1, 1}}, bf16, false, kernel);
    check({{5, 192, 19, 20}, {120, 64, 3, 3}, {1, 2, 2, 3}}, bf16, true, kernel);
    // The copy engine's limits.
    check({{2, 64, 70, 300}, {72, 64, 2, 2}, {{8, 1}, {0, 128, 128, 127}, {1, 255}}}, bf16, false,
          kernel);
}

TEST_P(TensorCoreConv, TakesWhatTheCopyEngineCannot) {
    const std::string kernel = "convolve_blocks";
    check({{9, 3, 131, 89}, {64, 3, 7, 7}, {2, 3}}, bf16, false, kernel);
    check({{3, 16, 31, 29}, {40, 16, 4, 4}, {2, 1}}, bf16, false, kernel);
    check({{33, 100, 29, 27}, {250, 100, 3, 2}, {{2, 3}, {3, 0, 1, 4}, {2, 1}}}, f16, true, kernel);
    check({{5, 60, 19, 20}, {99, 20, 3, 3}, {1, 1, 1, 3}}, bf16, false, kernel);
    check({{2, 64, 70, 300}, {72, 64, 2, 3}, {{9, 1}, {0, 140}, {1, 140}}}, bf16, false, kernel);
}

TEST_P(TensorCoreConv, TakesRandomOptions) {
    std::minstd_rand random;
    for (int i = 0; i < 300; ++i) {
        check(random_convolution(random, {1, 3, 16, 20, 64, 64, 128, 131, 136}, 100), bf16, false);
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
    EXPECT_TRUE(std::regex_search(names, std::regex(whole_slice_kernel() + ".*_fused"))) << names;
    EXPECT_TRUE(same_values(fused, finish(nn::conv2d(x, weight, {1, 1}).eval())));
}

TEST_P(TensorCoreConv, FoldsImagesWithFewChannels) {
    const std::string kernel = is_hopper() ? "fold_pixels" : "convolve_blocks";
    check({{9, 3, 131, 299}, {64, 3, 7, 7}, {2, 3}}, bf16, true, kernel);
    check({{1, 2, 6, 49}, {9, 2, 3, 4}, {{1, 1}, {1, 0, 2, 5}, {2, 1}}}, f16, false, kernel);
    check({{3, 17, 50, 51}, {131, 17, 3, 3}, {1, 1}}, bf16, false, kernel);
}

TEST_P(TensorCoreConv, KeepsThePrecisionOfFloats) {
    if (!is_hopper()) {
        GTEST_SKIP() << "only Hopper splits floats";
    }
    const Device cpu = Device::select("cpu");
    const Array x = random::uniform({13, 130, 27, 29}, 1) + 1;
    const Array weight = random::uniform({131, 130, 3, 3}, 2) + 1;
    const Array bias = random::uniform({131}, 3);
    Array actual;
    EXPECT_TRUE(runs("convolve_parts", [&] { actual = nn::conv2d(x, weight, bias, {1, 1}); }));
    EXPECT_TRUE(is_channels_last(actual));
    const Array expected = nn::conv2d(x.to(cpu), weight.to(cpu), bias.to(cpu), {1, 1});
    EXPECT_LT(max(abs(actual.to(cpu) / expected - 1)).item<double>(), 3e-6);
}

INSTANTIATE_TEST_SUITE_P(, TensorCoreConv, testing::Bool(),
                         [](const auto& test) { return test.param ? "mma_sync" : "best"; });

}  // namespace
}  // namespace weft::test
