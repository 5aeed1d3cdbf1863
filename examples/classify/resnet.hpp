// ResNet-18, with its weights under the names that timm and torchvision give them.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/elementwise.hpp>
#include <weft/matmul.hpp>
#include <weft/nn.hpp>
#include <weft/reductions.hpp>

namespace classify {

namespace nn = weft::nn;
using weft::Array;

class ResNet18 {
public:
    /// The convolutions run in `dtype`.
    ResNet18(std::map<std::string, Array> weights, weft::DType dtype)
        : weights_(std::move(weights)), dtype_(dtype) {
        for (auto& [name, array] : weights_) {
            if (array.rank() == 4) {
                array = nn::channels_last(array.astype(dtype));
            }
        }
    }

    /// From images of shape (batch, 3, height, width) to logits of shape (batch, classes).
    Array operator()(const Array& images) const {
        Array x = nn::relu(convolve(images.astype(dtype_), "conv1", "bn1", 2));
        x = nn::max_pool2d(std::move(x), 3, {.stride = 2, .padding = 1});
        for (int stage = 1; stage <= 4; ++stage) {
            x = block(x, "layer" + std::to_string(stage) + ".0.", stage == 1 ? 1 : 2);
            x = block(x, "layer" + std::to_string(stage) + ".1.", 1);
        }
        const Array features = mean(x.astype(weft::DType::f32), {2, 3});
        return weft::gemm(1, features, at("fc.weight").transpose(), 1, at("fc.bias"));
    }

private:
    const Array& at(const std::string& name) const {
        if (!weights_.contains(name)) {
            throw std::runtime_error("these are not the weights of a ResNet-18: they lack " + name);
        }
        return weights_.at(name);
    }

    /// A convolution and its batch norm.
    Array convolve(Array x, const std::string& conv, const std::string& norm, int stride) const {
        const Array& filters = at(conv + ".weight");
        return nn::batch_norm(nn::conv2d(std::move(x), filters, {stride, filters.shape()[2] / 2}),
                              at(norm + ".running_mean"), at(norm + ".running_var"),
                              {.weight = at(norm + ".weight"), .bias = at(norm + ".bias")});
    }

    /// On tensor cores, each convolution's norm, sum and ReLU run in its own kernel.
    Array block(const Array& x, const std::string& name, int stride) const {
        const Array shortcut =
            weights_.contains(name + "downsample.0.weight")
                ? convolve(x, name + "downsample.0", name + "downsample.1", stride).eval()
                : x;
        Array y = nn::relu(convolve(x, name + "conv1", name + "bn1", stride));
        y = nn::relu(convolve(std::move(y), name + "conv2", name + "bn2", 1) + shortcut);
        return nn::channels_last(std::move(y));
    }

    std::map<std::string, Array> weights_;
    weft::DType dtype_;
};

}  // namespace classify
