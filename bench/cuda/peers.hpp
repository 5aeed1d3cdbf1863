// The rows' work in hand-written CUDA. Each function uploads its inputs and runs nothing yet.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "side.hpp"

namespace bench::cuda {

struct Gpu {
    bool present;
    /// Its name, or why there is none.
    std::string description;
};

using Floats = std::span<const float>;
using Bytes = std::span<const std::uint8_t>;

Side<float> saxpy(float a, Floats x, Floats y);
Side<std::uint8_t> brighten(Bytes pixels, int gain);
Side<float> black_scholes(Floats spot, Floats strike, Floats years, float rate, float volatility);
Side<float> stencil(Floats field, std::size_t extent);
/// Each body is x, y, z and mass.
Side<std::array<float, 3>> nbody(Floats bodies, float softening);
Side<std::uint32_t> raymarch(std::size_t width, std::size_t height);
Side<float> tiled_matmul(Floats a, Floats b, std::size_t extent);
Side<float> tile_sums(Floats values, std::size_t threads);
Side<std::uint32_t> histogram(Bytes values, std::size_t threads);

#ifdef WEFT_BENCH_HAS_NVCC

Gpu gpu();

/// The side that `make` returns, where there is a GPU to run it.
template <class Make>
std::optional<std::invoke_result_t<Make>> if_present(const Make& make) {
    return gpu().present ? std::optional(make()) : std::nullopt;
}

#else

inline Gpu gpu() { return {false, "none: this program was built without nvcc"}; }

template <class Make>
std::optional<std::invoke_result_t<Make>> if_present(const Make& /*make*/) {
    return std::nullopt;
}

#endif

}  // namespace bench::cuda
