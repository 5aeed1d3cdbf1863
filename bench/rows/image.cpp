// Image filters beside CuPy's. Both allocate their result at each run. CuPy's time depends much
// on the edge, so each has a row.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <weft/image.hpp>

#include "data.hpp"
#include "torch.hpp"
#include "trial.hpp"

namespace bench {
namespace {

using weft::image::Edge;

/// A square of random pixels.
struct Picture {
    Picture(const Trial& trial, Edge beyond)
        : edge(beyond),
          side(static_cast<std::ptrdiff_t>(trial.scaled(8192, 2))),
          pixels(random_floats(side * side, 0, 1)),
          array(weft::Array::from(pixels, {side, side})) {}

    /// The row or column that stands at `position`.
    std::ptrdiff_t inside(std::ptrdiff_t position) const {
        while (edge == Edge::mirror && side > 1 && (position < 0 || position >= side)) {
            position = position < 0 ? -position : 2 * side - 2 - position;
        }
        return std::clamp(position, {}, side - 1);
    }

    /// What `filter` makes of each pixel of `in`, given a function from offsets to its neighbours.
    std::vector<float> filtered(const std::vector<float>& in, const auto& filter) const {
        return tabulate(in.size(), [&](std::ptrdiff_t i) {
            return filter([&, y = i / side, x = i % side](int down, int across) {
                return in[inside(y + down) * side + inside(x + across)];
            });
        });
    }

    /// `in_cupy` is the call, up to the name of the edge.
    void compare(Trial& trial, const std::function<weft::Array()>& filter,
                 const std::string& in_cupy, const std::vector<float>& expected,
                 double tolerance) const {
        weft::Array result;
        const Side<float> ours{
            {"Weft", [&] { result = filter(); }, [&] { array.device().wait(); }},
            [&](std::span<float> values) { result.as_slice<float>().copy_to(values); }};
        const auto check = [&](std::span<const float> actual) {
            check_each(actual, [&](std::size_t i) { return Expected{expected[i], tolerance}; });
        };
        const std::string mode = edge == Edge::mirror ? "'mirror'" : "'nearest'";
        trial.compare({to_string(array.shape()), 2.0 * array.nbytes(), "GB/s"}, pixels.size(),
                      check, ours,
                      cupy_side("ndimage." + in_cupy + mode + ")", {{"x", array.shape(), pixels}}));
    }

    Edge edge;
    std::ptrdiff_t side;
    std::vector<float> pixels;
    weft::Array array;
};

template <Edge Beyond>
void run_image_blur(Trial& trial) {
    constexpr double sigma = 2;
    constexpr int radius = 8;
    std::array<double, 2 * radius + 1> weights{};
    for (int i = -radius; i <= radius; ++i) {
        weights[i + radius] = std::exp(-i * i / (2 * sigma * sigma));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const Picture picture(trial, Beyond);
    const auto blur = [&](const std::vector<float>& in, int down, int across) {
        return picture.filtered(in, [&](const auto& at) {
            double sum = 0;
            for (int k = -radius; k <= radius; ++k) {
                sum += weights[k + radius] * at(k * down, k * across);
            }
            return static_cast<float>(sum / total);
        });
    };
    picture.compare(
        trial, [&] { return weft::image::gaussian_blur(picture.array, sigma, Beyond); },
        "gaussian_filter(x, 2, mode=", blur(blur(picture.pixels, 1, 0), 0, 1), 1e-6);
}

template <Edge Beyond, int Size>
void run_image_median(Trial& trial) {
    const Picture picture(trial, Beyond);
    const auto median = [](const auto& at) {
        constexpr int area = Size * Size;
        std::array<float, area> window{};
        for (int k = 0; k < area; ++k) {
            window[k] = at(k / Size - Size / 2, k % Size - Size / 2);
        }
        std::ranges::nth_element(window, &window[area / 2]);
        return window[area / 2];
    };
    picture.compare(
        trial, [&] { return weft::image::median(picture.array, Size, Beyond); },
        "median_filter(x, " + std::to_string(Size) + ", mode=",
        picture.filtered(picture.pixels, median), 0);
}

const Row image_blur_row("image-blur-clamp", run_image_blur<Edge::clamp>);
const Row image_blur_mirror_row("image-blur-mirror", run_image_blur<Edge::mirror>);
const Row image_median_row("image-median-clamp", run_image_median<Edge::clamp, 3>);
const Row image_median_mirror_row("image-median-mirror", run_image_median<Edge::mirror, 3>);
const Row image_median_5_row("image-median-5x5", run_image_median<Edge::clamp, 5>);
const Row image_median_7_row("image-median-7x7", run_image_median<Edge::clamp, 7>);
const Row image_median_9_row("image-median-9x9", run_image_median<Edge::clamp, 9>);
const Row image_median_15_row("image-median-15x15", run_image_median<Edge::clamp, 15>);

}  // namespace
}  // namespace bench
