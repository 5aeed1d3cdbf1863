// Activations. Each is deferred and fuses like any element-wise function, works in `f32` and rounds
// once, passes a NaN on, gives its limit at an infinity, and keeps the order of its input's axes in
// memory.
#pragma once

#include <weft/array.hpp>

namespace weft::nn {

[[nodiscard]] Array relu(Array x);
[[nodiscard]] Array relu6(Array x);
[[nodiscard]] Array hardtanh(Array x, double low = -1, double high = 1);
[[nodiscard]] Array leaky_relu(Array x, double negative_slope = 0.01);
/// `slopes` has one element, or one for each index of axis 1.
[[nodiscard]] Array prelu(Array x, const Array& slopes);

[[nodiscard]] Array elu(Array x, double alpha = 1);
[[nodiscard]] Array celu(Array x, double alpha = 1);
[[nodiscard]] Array selu(Array x);
[[nodiscard]] Array gelu(Array x);
/// PyTorch's `gelu` with `approximate="tanh"`.
[[nodiscard]] Array gelu_tanh(Array x);

[[nodiscard]] Array sigmoid(Array x);
[[nodiscard]] Array silu(Array x);
[[nodiscard]] Array tanh(Array x);
[[nodiscard]] Array hardsigmoid(Array x);
[[nodiscard]] Array hardswish(Array x);
[[nodiscard]] Array softplus(Array x);
[[nodiscard]] Array softsign(Array x);
[[nodiscard]] Array mish(Array x);

/// The logarithm of `weft::softmax`, computed so that it doesn't underflow. It is row-major.
[[nodiscard]] Array log_softmax(const Array& x, const Axes& axes = -1);

}  // namespace weft::nn
