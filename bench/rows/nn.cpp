// ResNet's convolutions beside PyTorch at its best: cuDNN in benchmark mode, on channels-last data,
// replayed from a CUDA graph. Weft makes a plain call for each run.
#include <algorithm>
#include <cmath>
#include <string>

#include <weft/elementwise.hpp>
#include <weft/nn.hpp>

#include "data.hpp"
#include "torch.hpp"
#include "trial.hpp"

namespace bench::layers {
namespace {

using weft::Array;
using weft::DType;

/// Square images and windows, padded by half a window.
struct Layer {
    std::size_t channels;
    std::size_t side;
    std::size_t filters;
    std::size_t window;
    std::size_t stride;
    /// Whether a bias and a ReLU follow, as in a network whose norms are folded into its weights.
    bool is_finished = false;
};

/// Random images or filters of shape (count, side, side, channels), which `bf16` holds exactly.
struct Pixels {
    Pixels(std::size_t count, std::size_t side, std::size_t channels, DType dtype)
        : shape{count, side, side, channels},
          values(tabulate(shape.elements(),
                          [random = Random()](std::size_t i) {
                              return float{weft::bfloat16(random.between(i, -1, 1))};
                          })),
          floats(Array::from(values, shape).permute({0, 3, 1, 2})),
          array(weft::nn::channels_last(floats.astype(dtype))) {}

    weft::Shape shape;
    std::vector<float> values;
    Array floats;
    Array array;
};

void read_pixels(const Array& images, std::span<float> values) {
    images.permute({0, 2, 3, 1}).astype(DType::f32).as_slice<float>().copy_to(values);
}

/// The result in `f32`. Plain loops would take minutes over all of it, so they check a sample.
std::vector<float> checked_sums(const Layer& layer, const Pixels& x, const Pixels& weight) {
    const Array result =
        weft::nn::conv2d(x.floats, weight.floats, {layer.stride, layer.window / 2});
    std::vector<float> sums(result.size());
    read_pixels(result, sums);
    const Random random;
    const auto place = [&](std::size_t i) { return random.bits(i) % sums.size(); };
    const auto sample = tabulate(2000, [&](std::size_t i) { return sums[place(i)]; });
    check_each(std::span(sample), [&, outputs = result.shape()[2]](std::size_t i) {
        const std::size_t pixel = place(i) / layer.filters;
        const std::size_t depth = weight.values.size() / layer.filters;
        double sum = 0;
        for (std::size_t k = 0; k < depth; ++k) {
            const std::size_t tap = k / layer.channels;
            const auto source = [&](std::size_t output, std::size_t offset) {
                return output % outputs * layer.stride + offset - layer.window / 2;
            };
            const std::size_t row = source(pixel / outputs, tap / layer.window);
            const std::size_t column = source(pixel, tap % layer.window);
            const std::size_t at =
                (pixel / outputs / outputs * layer.side + row) * layer.side + column;
            if (row < layer.side && column < layer.side) {
                sum += x.values[at * layer.channels + k % layer.channels] *
                       weight.values[place(i) % layer.filters * depth + k];
            }
        }
        return Expected{sum, 2e-6 * static_cast<double>(depth)};
    });
    return sums;
}

void compare(Trial& trial, const Layer& layer, DType dtype) {
    const std::size_t batch = trial.scaled(128);
    const Pixels x(batch, layer.side, layer.channels, dtype);
    const Pixels weight(layer.filters, layer.window, layer.channels, dtype);
    const std::vector<float> sums = checked_sums(layer, x, weight);
    const auto depth = static_cast<double>(layer.window * layer.window * layer.channels);
    const double rounding = dtype == DType::bf16 ? 0x1p-8 : 0;
    const Pixels bias(layer.filters, 1, 1, dtype);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) {
            const double tolerance = rounding * std::abs(sums[i]) + 4e-6 * depth;
            if (!layer.is_finished) {
                return Expected{sums[i], tolerance};
            }
            // PyTorch rounds once more, before it adds the bias.
            const double sum = sums[i] + bias.values[i % layer.filters];
            return Expected{std::max(sum, 0.0), tolerance + rounding * (std::abs(sum) + tolerance)};
        });
    };
    const weft::nn::ConvOptions options{layer.stride, layer.window / 2};
    const Array addends = bias.array.reshape({-1});
    Array result;
    const auto start = [&] {
        result = layer.is_finished
                     ? weft::nn::relu(weft::nn::conv2d(x.array, weight.array, addends, options))
                     : weft::nn::conv2d(x.array, weight.array, options);
        result.eval();
    };
    const Side<float> ours{{"Weft", start, [&] { result.device().wait(); }},
                           [&](std::span<float> values) { read_pixels(result, values); }};
    const char* const type = dtype == DType::bf16 ? "bfloat16" : "float32";
    using std::to_string;
    const std::string expression =
        std::string("torch.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), ") +
        (layer.is_finished ? "b, " : "None, ") + to_string(layer.stride) + ", " +
        to_string(layer.window / 2) + (layer.is_finished ? ").relu_()" : ")");
    trial.compare({to_string(batch) + "x" + to_string(layer.channels) + "x" +
                       to_string(layer.side) + "^2 to " + to_string(layer.filters),
                   2 * depth * static_cast<double>(sums.size()), "GFLOP/s"},
                  sums.size(), check, ours,
                  graphed_torch_side(expression + ".permute(0, 2, 3, 1)",
                                     {{"x", x.shape, x.values, type},
                                      {"w", weight.shape, weight.values, type},
                                      {"b", addends.shape(), bias.values, type}}));
}

template <Layer Given, DType Elements = DType::bf16>
void run(Trial& trial) {
    compare(trial, Given, Elements);
}

constexpr weft::Api on_cuda = weft::Api::cuda;

// All the shapes of ResNet-18, and four of ResNet-50's 1x1s.
const std::array rows{
    Row("conv-7x7-stem", run<Layer{3, 224, 64, 7, 2}>, on_cuda),
    Row("conv-3x3-64", run<Layer{64, 56, 64, 3, 1}>, on_cuda),
    Row("conv-3x3-128", run<Layer{128, 28, 128, 3, 1}>, on_cuda),
    Row("conv-3x3-256", run<Layer{256, 14, 256, 3, 1}>, on_cuda),
    Row("conv-3x3-512", run<Layer{512, 7, 512, 3, 1}>, on_cuda),
    Row("conv-3x3-strided-128", run<Layer{64, 56, 128, 3, 2}>, on_cuda),
    Row("conv-3x3-strided-256", run<Layer{128, 28, 256, 3, 2}>, on_cuda),
    Row("conv-3x3-strided-512", run<Layer{256, 14, 512, 3, 2}>, on_cuda),
    Row("conv-1x1-strided-128", run<Layer{64, 56, 128, 1, 2}>, on_cuda),
    Row("conv-1x1-strided-256", run<Layer{128, 28, 256, 1, 2}>, on_cuda),
    Row("conv-1x1-strided-512", run<Layer{256, 14, 512, 1, 2}>, on_cuda),
    Row("conv-1x1-64-256", run<Layer{64, 56, 256, 1, 1}>, on_cuda),
    Row("conv-1x1-256-64", run<Layer{256, 56, 64, 1, 1}>, on_cuda),
    Row("conv-1x1-1024-256", run<Layer{1024, 14, 256, 1, 1}>, on_cuda),
    Row("conv-1x1-512-2048", run<Layer{512, 7, 2048, 1, 1}>, on_cuda),
    Row("conv-bias-relu-3x3", run<Layer{128, 28, 128, 3, 1, true}>, on_cuda),
    Row("conv-bias-relu-1x1", run<Layer{64, 56, 256, 1, 1, true}>, on_cuda),
    Row("conv-f32", run<Layer{128, 28, 128, 3, 1}, DType::f32>),
};

}  // namespace
}  // namespace bench::layers
