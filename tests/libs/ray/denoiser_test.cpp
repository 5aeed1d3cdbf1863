#include <gtest/gtest.h>

#include <weft/ray.hpp>
#include <weft/weft.hpp>

#include "harness/fixtures.hpp"
#include "pathtrace/tracer.hpp"

namespace weft::test {
namespace {

using ray::Denoiser;
using ray::NoisyFrame;

constexpr int height = 37;
constexpr int width = 61;

double largest_error(const Array& actual, const Array& expected) {
    return max(abs(actual - expected)).item<double>();
}

double squared_error(const Array& actual, const Array& expected) {
    return mean((actual - expected) * (actual - expected)).item<double>();
}

Array columns(const Array& picture, int first, int last) { return picture.slice(1, first, last); }

/// A white wall that faces a still camera.
NoisyFrame wall(float light) {
    return {.color = full({height, width, 3}, light).eval(),
            .albedo = ones({height, width, 3}).eval(),
            .depth = full({height, width}, 10.0F).eval(),
            .normal = Array::from<float>({0, 0, 3}).broadcast_to({height, width, 3}).copy(),
            .motion = zeros({height, width, 2}).eval()};
}

/// Each pixel is off by up to `amount` of its colour.
NoisyFrame with_noise(NoisyFrame frame, int seed, float amount = 0.5F) {
    frame.color = frame.color * (1 + amount * (2 * random::uniform({height, width, 1}, seed) - 1));
    return frame;
}

TEST(Denoiser, KeepsTexturesAndEdgesSharp) {
    for (const bool by_depth : {false, true}) {
        const NoisyFrame frame = wall(1);
        frame.albedo.assign(0.1F + random::uniform({height, width, 3}, 1));
        columns(frame.color, 30, width).assign(2);
        frame.color.assign(frame.color * frame.albedo);
        by_depth ? columns(frame.depth, 30, width).assign(5)
                 : columns(frame.normal, 30, width).slice(2, 0, 1).assign(3);
        const Array clean = Denoiser(height, width)(with_noise(frame, 2));
        EXPECT_LT(largest_error(clean / frame.color, ones({})), 0.12) << by_depth;
    }
}

TEST(Denoiser, FollowsTheMotionVectors) {
    // Without passes, only the right history can make stripes of light smoother than a frame is.
    const Array stripes = 1 + (arange(width + 40) % 2).astype(DType::f32).reshape({1, -1, 1});
    for (const float motion : {1.0F, 0.0F}) {
        Denoiser denoise(height, width, {.passes = 0});
        NoisyFrame frame = wall(1);
        frame.motion.slice(2, 0, 1).assign(motion);
        Array clean;
        for (int i = 0; i < 12; ++i) {
            frame.color.assign(columns(stripes, i, i + width));
            clean = denoise(with_noise(frame, i));
        }
        const double error = squared_error(columns(clean, 0, 45), columns(frame.color, 0, 45));
        const double noise = squared_error(with_noise(frame, 0).color, frame.color);
        EXPECT_TRUE(motion != 0 ? error < noise / 6 : error > noise) << error / noise;
    }
}

TEST(Denoiser, LeavesNoTrailBehindAnObjectOrAShadow) {
    for (const bool is_shadow : {false, true}) {
        Denoiser denoise(height, width);
        Array clean;
        for (int i = 0; i < 12; ++i) {
            const NoisyFrame frame = wall(1);
            columns(frame.color, 4 * i, 4 * i + 12).assign(is_shadow ? 0.1F : 20.0F);
            if (!is_shadow) {
                columns(frame.depth, 4 * i, 4 * i + 12).assign(9.5F);
                columns(frame.motion, 4 * i, 4 * i + 12).slice(2, 0, 1).assign(-4);
            }
            clean = denoise(with_noise(frame, i, 0.3F));
        }
        // The filter itself softens the edge of a shadow.
        const Array behind = mean(columns(clean, 0, is_shadow ? 42 : 44), {0, 2});
        EXPECT_LT(largest_error(behind, ones({})), 0.05) << is_shadow << behind;
    }
}

TEST(Denoiser, RejectsHistoryByDepthUnlessTheMotionExplainsIt) {
    for (const float change : {0.0F, 5.0F}) {
        Denoiser denoise(height, width, {.passes = 0});
        const NoisyFrame far = with_noise(wall(1), 1);
        NoisyFrame near = with_noise(wall(1), 2);
        near.depth.assign(5);
        near.motion = Array::from<float>({0, 0, change}).broadcast_to({height, width, 3});
        denoise(far);
        const Array expected = change != 0 ? (far.color + near.color) / 2 : near.color;
        EXPECT_LT(squared_error(denoise(near), expected), 1e-3);
    }
}

TEST(Denoiser, KeepsBadSamplesAndMissesToThemselves) {
    const NoisyFrame frame = wall(1);
    columns(frame.depth, 0, 5).assign(HUGE_VALF);
    columns(frame.depth, 5, 6).assign(0);
    columns(frame.normal, 6, 7).assign(NAN);
    columns(frame.albedo, 7, 8).assign(0);
    columns(frame.color, 0, 8).assign(100 * random::uniform({height, 8, 3}, 1));
    columns(frame.motion, 20, 21).assign(NAN);
    columns(frame.albedo, 30, 40).slice(2, 1, 3).assign(0);
    columns(frame.color, 30, 40).slice(2, 1, 3).assign(0);
    Denoiser denoise(height, width);
    EXPECT_LT(largest_error(denoise(frame), frame.color), 1e-5);

    NoisyFrame spoilt = frame;
    spoilt.color = frame.color.copy();
    columns(spoilt.color, 50, 51).slice(0, 9, 10).assign(Array::from<float>({NAN, HUGE_VALF, -1}));
    spoilt.albedo = frame.albedo.copy();
    columns(spoilt.albedo, 45, 46).assign(HUGE_VALF);
    EXPECT_LT(squared_error(denoise(spoilt), frame.color), 1e-3);
}

TEST(Denoiser, RunsInAFlowAndForgetsWhenReset) {
    Denoiser direct(height, width);
    Denoiser recorded(height, width);
    const NoisyFrame frame = wall(1);
    Array result;
    const Flow flow = record([&] { result = recorded(frame); });
    for (int i = 0; i < 5; ++i) {
        frame.color.assign(with_noise(wall(1), i).color);
        flow.run();
        EXPECT_EQ(largest_error(result, direct(frame)), 0) << i;
    }
    const Array first = Denoiser(height, width)(frame);
    EXPECT_GT(largest_error(result, first), 0);
    recorded.reset();
    flow.run();
    EXPECT_EQ(largest_error(result, first), 0);
}

TEST(Denoiser, HeedsEachOption) {
    const NoisyFrame frame = wall(1);
    frame.depth.assign(10 + random::uniform({height, width}, 1));
    frame.normal.assign(frame.normal + random::uniform({height, width, 3}, 2) / 2);
    const auto second = [&](const ray::DenoiserOptions& options) {
        Denoiser denoise(height, width, options);
        NoisyFrame first = with_noise(frame, 3);
        first.depth = frame.depth * 1.1F;
        denoise(first);
        return denoise(with_noise(frame, 4));
    };
    const Array usual = second({});
    for (const ray::DenoiserOptions& options : {ray::DenoiserOptions{.depth_sigma = 0.1F},
                                                {.normal_power = 1000},
                                                {.luminance_sigma = 0.5F},
                                                {.blend = 1},
                                                {.passes = 1},
                                                {.depth_tolerance = 0.5F}}) {
        EXPECT_GT(largest_error(second(options), usual), 0.01);
    }
}

TEST(Denoiser, RefusesMisuse) {
    const auto refuses = [](const NoisyFrame& frame, const char* cause) {
        return throws<InvalidArgument>([&] { Denoiser(height, width)(frame); }, {cause});
    };
    NoisyFrame frame = wall(1);
    frame.motion = frame.depth;
    EXPECT_TRUE(refuses(frame, "motion to be f32 of shape (37, 61, 2)"));
    frame.depth = frame.depth.transpose();
    EXPECT_TRUE(refuses(frame, "depth to be f32 of shape (37, 61), got f32 of (61, 37)"));
    frame.color = frame.color.astype(DType::f16);
    EXPECT_TRUE(refuses(frame, "got f16"));
    EXPECT_TRUE(throws<InvalidArgument>([] { Denoiser(1, 1, {.blend = 0}); }, {"blend"}));
    EXPECT_TRUE(throws<InvalidArgument>([] { Denoiser(1, 1, {.passes = 11}); }, {"passes"}));
    EXPECT_TRUE(throws<InvalidArgument>([] { Denoiser(1 << 15, 1 << 14); }, {"2^28"}));
}

TEST(Denoiser, CutsTheErrorOfATracedSceneTenfold) {
    if (checked_mode()) {
        GTEST_SKIP() << "a converged picture would take too long in checked mode";
    }
    // A roof on a leaning wall, over a floor.
    const ray::Bvh bvh(Array::from<float>({-20, -0.6, -10,  20, -0.6, -10,  0,  -0.6, 20,
                                           -1,  -0.6, -0.8, 1,  -0.6, -0.8, 1,  0.5,  -0.4,
                                           -1,  0.5,  -0.4, 1,  0.6,  0.7,  -1, 0.6,  0.7},
                                          {-1, 3}),
                       Array::from({0, 1, 2, 3, 4, 5, 3, 5, 6, 6, 5, 7, 6, 7, 8}, {-1, 3}));
    const glm::vec3 red(0.8F, 0.2F, 0.1F);
    const Vec<glm::vec3> colours(std::vector{glm::vec3(0.5F), red, red, 1.0F - red, 1.0F - red});
    const Space pixels(160, 120);
    const auto camera = [](int frame) { return tracer::Camera(0.005F * frame, 160, 120); };
    const auto trace = [&](int frame, unsigned first, unsigned samples) {
        Vec<glm::vec3> totals(pixels.size());
        for (unsigned sample = first; sample < first + samples; ++sample) {
            launch<tracer::add_sample>(pixels, bvh, colours, camera(frame), 0.0F, sample, totals);
        }
        return Array::view(totals, 0, {DType::f32, {120, 160, 3}}) / samples;
    };
    Denoiser denoise(120, 160);
    Vec<tracer::Guide> guides(pixels.size());
    Array noisy;
    Array clean;
    for (int frame = 0; frame < 16; ++frame) {
        launch<tracer::find_guide>(pixels, bvh, colours, camera(frame), camera(frame - 1), guides);
        noisy = trace(frame, frame, 1);
        clean = denoise(tracer::frame_of(noisy, guides));
    }
    const Array converged = trace(15, 16, 256);
    const double gain = squared_error(noisy, converged) / squared_error(clean, converged);
    std::printf("The mean squared error fell by %.1f\n", gain);
    EXPECT_GT(gain, 10);
}

}  // namespace
}  // namespace weft::test
