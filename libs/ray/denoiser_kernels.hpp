// The steps of the denoiser, each with a thread for each pixel. See Schied et al., "Spatiotemporal
// Variance-Guided Filtering: Real-Time Reconstruction for Path-Traced Global Illumination" (2017).
//
// They filter the light that falls on a surface, which is its colour over its albedo, so that
// textures stay sharp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include <weft/fast_math.hpp>
#include <weft/hints.hpp>
#include <weft/ray_denoiser.hpp>
#include <weft/thread.hpp>
#include <weft/view.hpp>

namespace weft::detail::ray {

using weft::ray::DenoiserOptions;
using Channels = View<const float, 3>;
using Quad = std::array<float, 4>;
/// A unit normal and a depth.
using Surface = Quad;
/// Red, green, blue, and the variance of their luminance.
using Light = Quad;
/// Running means of the luminance and of its square, and then of the mean and the variance among
/// the pixel's neighbours.
using Statistics = Quad;

/// The depth of a pixel that is left as it is. It is so far from any other that it gets no weight.
inline constexpr float no_depth = -1e37F;
/// A darker channel says too little about its light.
inline constexpr float least_albedo = 1.0F / 256;
/// Its square still fits a `float`.
inline constexpr float most_light = 1e15F;
inline constexpr float log2_e = std::numbers::log2e_v<float>;

inline float luminance(const Light& light) {
    return 0.2126F * light[0] + 0.7152F * light[1] + 0.0722F * light[2];
}

inline float squared(float x) { return x * x; }

/// A bad sample must not spoil its neighbours, or later frames.
inline float usable(float color) { return std::isfinite(color) ? std::max(color, 0.0F) : 0; }

inline bool reflects(float albedo) { return albedo >= least_albedo && std::isfinite(albedo); }

/// A pixel near the thread's own. One outside the picture has the index of the nearest inside.
struct Neighbor {
    Neighbor(const Thread& thread, int x, int y) {
        const auto width = static_cast<int>(thread.width());
        const int column = std::clamp(x, 0, width - 1);
        const int row = std::clamp(y, 0, static_cast<int>(thread.height()) - 1);
        index = row * width + column;
        exists = column == x && row == y;
    }

    static Neighbor at_offset(const Thread& thread, int right, int down) {
        return {thread, static_cast<int>(thread.x()) + right, static_cast<int>(thread.y()) + down};
    }

    unsigned index;
    bool exists;
};

/// Half the squared distance between two unit normals, which is 1 less their cosine.
inline float turn_between(const Surface& a, const Surface& b) {
    return (squared(a[0] - b[0]) + squared(a[1] - b[1]) + squared(a[2] - b[2])) / 2;
}

/// The edge-stopping functions of depth and normal, for taps that lie `step` pixels apart.
class SurfaceMatcher {
public:
    SurfaceMatcher(const Surface& own, float slope, int step, const DenoiserOptions& options)
        : own_(own),
          per_depth_(log2_e / (options.depth_sigma * slope * step + 1e-3F * own[3])),
          per_turn_(log2_e * options.normal_power) {}

    /// A tap's weight is 2 to the power of minus this.
    float penalty(const Surface& other, int right, int down) const {
        constexpr std::array inverse_distances{0.0F,     1.0F, 0.7071F, 0.0F,    0.5F,
                                               0.44721F, 0.0F, 0.0F,    0.35355F};
        const float nearness = inverse_distances[right * right + down * down];
        return std::abs(other[3] - own_[3]) * nearness * per_depth_ +
               turn_between(other, own_) * per_turn_;
    }

private:
    Surface own_;
    float per_depth_;
    float per_turn_;
};

/// Calls `visit(right, down)` for the 5 x 5 taps around a pixel.
void for_taps(const auto& visit) {
    for (int down = -2; down <= 2; ++down) {
        WEFT_UNROLL
        for (int right = -2; right <= 2; ++right) {
            visit(right, down);
        }
    }
}

/// Packs a frame, and takes the albedo out of its colours. `slope` is the depth's gradient.
inline void demodulate(const Thread& thread, Channels color, Channels albedo,
                       View<const float, 2> depth, Channels normal, Surface& surface, float& slope,
                       Light& light) {
    const std::size_t x = thread.x();
    const std::size_t y = thread.y();
    const float own = depth(y, x);
    // The lesser difference doesn't cross a silhouette.
    const auto gradient = [&](int right, int down) {
        float least = HUGE_VALF;
        for (const int sign : {-1, 1}) {
            const std::size_t row = std::min(y + sign * down, thread.height() - 1);
            const std::size_t column = std::min(x + sign * right, thread.width() - 1);
            const bool exists = row == y + sign * down && column == x + sign * right;
            least = exists ? std::fmin(least, std::abs(depth(row, column) - own)) : least;
        }
        // Otherwise the surface is one pixel thin, and has no gradient to speak of.
        return least < own / 8 ? least : 0;
    };
    slope = std::sqrt(squared(gradient(1, 0)) + squared(gradient(0, 1)));

    Light found{};
    int known = 0;
    for (int i = 0; i < 3; ++i) {
        if (reflects(albedo(y, x, i))) {
            found[i] = std::min(usable(color(y, x, i)) / albedo(y, x, i), most_light);
            ++known;
        }
    }
    // A red surface must not darken the green light of its neighbours.
    const float guess = (found[0] + found[1] + found[2]) / static_cast<float>(std::max(known, 1));
    for (int i = 0; i < 3; ++i) {
        found[i] = reflects(albedo(y, x, i)) ? found[i] : guess;
    }
    light = found;

    const std::array way{normal(y, x, 0), normal(y, x, 1), normal(y, x, 2)};
    const float largest = std::max({std::abs(way[0]), std::abs(way[1]), std::abs(way[2])});
    const std::array scaled{way[0] / largest, way[1] / largest, way[2] / largest};
    const float length = std::sqrt(squared(scaled[0]) + squared(scaled[1]) + squared(scaled[2]));
    const bool is_surface = own > 1e-30F && own < 1e18F && known != 0 && std::isfinite(length);
    surface = is_surface ? Surface{scaled[0] / length, scaled[1] / length, scaled[2] / length, own}
                         : Surface{0, 0, 0, no_depth};
}

/// What earlier frames found at a pixel's point of its surface.
struct History {
    Light light{};
    Statistics statistics{};
    /// How many frames that covers. It is 0 where the point was hidden.
    float age = 0;
};

struct LastFrame {
    /// Interpolates those of the four nearest pixels that showed the same surface.
    History reproject(const Thread& thread, Channels motion, const Surface& own, float slope,
                      float tolerance) const {
        const float x = static_cast<float>(thread.x()) + motion(thread.y(), thread.x(), 0);
        const float y = static_cast<float>(thread.y()) + motion(thread.y(), thread.x(), 1);
        const float depth =
            own[3] + (motion.extent(2) == 3 ? motion(thread.y(), thread.x(), 2) : 0);
        if (!(std::abs(x) < 1e9F && std::abs(y) < 1e9F)) {
            return {};
        }
        const float left = std::floor(x);
        const float top = std::floor(y);
        History sum;
        float total = 0;
        WEFT_UNROLL
        for (int corner = 0; corner < 4; ++corner) {
            const Neighbor tap(thread, static_cast<int>(left) + corner % 2,
                               static_cast<int>(top) + corner / 2);
            const Surface before = surfaces[tap.index];
            const bool is_same = tap.exists && ages[tap.index] > 0 &&
                                 std::abs(before[3] - depth) <= tolerance * own[3] + 2 * slope &&
                                 turn_between(before, own) < 0.1F;
            const float area = (corner % 2 == 0 ? left + 1 - x : x - left) *
                               (corner / 2 == 0 ? top + 1 - y : y - top);
            const float weight = is_same ? area : 0;
            for (int i = 0; i < 4; ++i) {
                sum.light[i] += weight * light[tap.index][i];
                sum.statistics[i] += weight * statistics[tap.index][i];
            }
            sum.age += weight * ages[tap.index];
            total += weight;
        }
        const float scale = total > 0.01F ? 1 / total : 0;
        for (int i = 0; i < 4; ++i) {
            sum.light[i] *= scale;
            sum.statistics[i] *= scale;
        }
        sum.age *= scale;
        return sum;
    }

    std::span<const Surface> surfaces;
    std::span<const Light> light;
    std::span<const Statistics> statistics;
    std::span<const float> ages;
};

/// The luminance among a pixel's neighbours on its own surface.
struct Neighborhood {
    Neighborhood(const Thread& thread, std::span<const Surface> surfaces,
                 std::span<const Light> samples, const SurfaceMatcher& matcher) {
        // Sums of differences from the pixel's own don't cancel.
        const float own = luminance(samples[thread.index()]);
        float sum = 0;
        float squares = 0;
        for_taps([&](int right, int down) {
            const auto tap = Neighbor::at_offset(thread, right, down);
            const float match = fast_exp2(-matcher.penalty(surfaces[tap.index], right, down));
            const float weight = tap.exists ? match : 0;
            const float difference = luminance(samples[tap.index]) - own;
            sum += weight * difference;
            squares += weight * squared(difference);
            count += weight;
        });
        mean = own + sum / count;
        variance = std::max(squares / count - squared(sum / count), 0.0F);
    }

    /// Whether noise can't explain the change since earlier frames, as when a shadow has moved. The
    /// paper has no such test, and there a shadow leaves a trail.
    bool differs_from(const Statistics& earlier) const {
        const float standard_error = std::sqrt(std::max(variance, earlier[3]) / count);
        return std::abs(mean - earlier[2]) > 4 * standard_error + 0.02F * mean;
    }

    float mean;
    float variance;
    float count = 0;
};

/// Blends a frame with its history, and estimates the variance.
inline void accumulate(const Thread& thread, std::span<const Surface> surfaces, const float& slope,
                       std::span<const Light> samples, Channels motion,
                       std::span<const Surface> last_surfaces, std::span<const Light> last_light,
                       std::span<const Statistics> last_statistics,
                       std::span<const float> last_ages, const DenoiserOptions& options,
                       Light& light, Statistics& statistics, float& age) {
    const Surface own = surfaces[thread.index()];
    if (own[3] == no_depth) {
        light = statistics = {};
        age = 0;
        return;
    }
    const Neighborhood near(thread, surfaces, samples, {own, slope, 1, options});
    const History history =
        LastFrame{last_surfaces, last_light, last_statistics, last_ages}.reproject(
            thread, motion, own, slope, options.depth_tolerance);
    const float frames = (near.differs_from(history.statistics) ? 0 : history.age) + 1;
    const float share = std::max(1 / frames, options.blend);
    const auto blend = [&](float old, float now) { return (1 - share) * old + share * now; };

    const Light sample = samples[thread.index()];
    const Statistics fresh{luminance(sample), squared(luminance(sample)), near.mean, near.variance};
    Light blended;
    Statistics running;
    for (int i = 0; i < 4; ++i) {
        blended[i] = blend(history.light[i], sample[i]);
        running[i] = blend(history.statistics[i], fresh[i]);
    }
    // Under four samples say little about their variance, so the neighbours' stands in.
    blended[3] = share > 0.26F ? running[3] : std::max(running[1] - squared(running[0]), 0.0F);
    light = blended;
    statistics = running;
    age = std::min(frames, 65536.0F);
}

/// One pass of the edge-avoiding à-trous wavelet transform.
inline void blur(const Thread& thread, std::span<const Surface> surfaces, const float& slope,
                 std::span<const Light> light, int step, const DenoiserOptions& options,
                 Light& blurred) {
    const Surface own = surfaces[thread.index()];
    if (own[3] == no_depth) {
        blurred = {};
        return;
    }
    float variance = 0;
    WEFT_UNROLL
    for (int i = 0; i < 9; ++i) {
        const float gaussian = (i % 3 == 1 ? 0.5F : 0.25F) * (i / 3 == 1 ? 0.5F : 0.25F);
        variance += gaussian * light[Neighbor::at_offset(thread, i % 3 - 1, i / 3 - 1).index][3];
    }
    const float brightness = luminance(light[thread.index()]);
    const float per_luminance = log2_e / (options.luminance_sigma * std::sqrt(variance) + 1e-15F);
    const SurfaceMatcher matcher(own, slope, step, options);

    Light sum{};
    float total = 0;
    for_taps([&](int right, int down) {
        const auto spline = [](int i) { return i == 0 ? 6.0F : i * i == 1 ? 4.0F : 1.0F; };
        const auto tap = Neighbor::at_offset(thread, right * step, down * step);
        const Light other = light[tap.index];
        const float penalty = matcher.penalty(surfaces[tap.index], right, down) +
                              std::abs(luminance(other) - brightness) * per_luminance;
        const float weight = (tap.exists ? spline(right) * spline(down) : 0) * fast_exp2(-penalty);
        sum = {sum[0] + weight * other[0], sum[1] + weight * other[1], sum[2] + weight * other[2],
               sum[3] + squared(weight) * other[3]};
        total += weight;
    });
    const float scale = 1 / total;
    blurred = {sum[0] * scale, sum[1] * scale, sum[2] * scale, sum[3] * squared(scale)};
}

/// Puts the albedo back.
inline void modulate(const Thread& thread, const Surface& surface, const Light& light,
                     Channels color, Channels albedo, std::span<float> out) {
    for (int i = 0; i < 3; ++i) {
        const float factor = albedo(thread.y(), thread.x(), i);
        const bool is_filtered = surface[3] != no_depth && reflects(factor);
        out[3 * thread.index() + i] =
            is_filtered ? light[i] * factor : usable(color(thread.y(), thread.x(), i));
    }
}

}  // namespace weft::detail::ray
