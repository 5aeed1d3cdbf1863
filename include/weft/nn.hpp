// The layers of neural networks, forward only, and the steps that update their parameters. They
// follow PyTorch's conventions, take `f16`, `bf16` and `f32`, and work inside a `Flow`. Images have
// the shape (batch, channels, height, width) with any strides. Misuse is an `InvalidArgument`.
#pragma once

#include <weft/nn/activations.hpp>
#include <weft/nn/attention.hpp>
#include <weft/nn/normalization.hpp>
#include <weft/nn/optimizers.hpp>
#include <weft/nn/recurrent.hpp>
#include <weft/nn/spatial.hpp>
