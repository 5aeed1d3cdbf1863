// PyTorch, CuPy and NumPy as peers. Each has a Python process of its own, started at first use.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weft/shape.hpp>

#include "side.hpp"

namespace bench {

struct TorchInput {
    std::string name;
    weft::Shape shape;
    std::span<const float> values;
    /// What they are converted to, by the peer's name for it.
    const char* dtype = "float32";
};

/// Evaluates a Python `expression` eagerly on the GPU. There is none unless `python3` has a PyTorch
/// that sees one, nor where Weft runs on the cpu device. Only the newest side may be used.
std::optional<Side<float>> torch_side(const std::string& expression,
                                      const std::vector<TorchInput>& inputs);

/// The same through `torch.compile`, which takes seconds at the first run.
std::optional<Side<float>> compiled_torch_side(const std::string& expression,
                                               const std::vector<TorchInput>& inputs);

/// The same in CuPy, with `cupyx.scipy.ndimage` as `ndimage`.
std::optional<Side<float>> cupy_side(const std::string& expression,
                                     const std::vector<TorchInput>& inputs);

/// The same from a CUDA graph, for work so short that Python's own time would hide it.
std::optional<Side<float>> graphed_torch_side(const std::string& expression,
                                              const std::vector<TorchInput>& inputs);

/// The same on the host, where `python3` has NumPy.
std::optional<Side<float>> numpy_side(const std::string& expression,
                                      const std::vector<TorchInput>& inputs);

}  // namespace bench
