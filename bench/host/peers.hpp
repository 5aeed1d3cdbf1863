// The kernel rows' peers on the cpu device: the loops of loops.cpp, built by `c++` when first used.
// Each is like its namesake in cuda/peers.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <weft/device.hpp>

#include "cuda/peers.hpp"
#include "side.hpp"

namespace bench::host {

using cuda::Bytes;
using cuda::Floats;

// There is none on a machine without `c++`.
std::optional<Side<float>> saxpy(float a, Floats x, Floats y);
std::optional<Side<std::uint8_t>> brighten(Bytes pixels, int gain);
std::optional<Side<float>> black_scholes(Floats spot, Floats strike, Floats years, float rate,
                                         float volatility);
std::optional<Side<float>> stencil(Floats field, std::size_t extent);
std::optional<Side<std::array<float, 3>>> nbody(Floats bodies, float softening);

std::optional<Side<float>> csr_product(std::span<const int> starts, std::span<const int> columns,
                                       Floats values, Floats x);
std::optional<Side<float>> docking(Floats atoms, Floats x, Floats y, Floats z);
std::optional<Side<float>> interior_stencil(Floats field, std::size_t extent);

// These two are built with `-ffast-math`, without which a compiler vectorises no sum.
std::optional<Side<double>> jacobi(std::span<const double> field, std::size_t extent);
std::optional<Side<double>> dot(std::span<const double> a, std::span<const double> b);

/// An OpenCL driver that runs on the processor, such as PoCL, if there is one.
std::optional<weft::Device> opencl_on_processor();

}  // namespace bench::host

/// Makes `call` in the namespace of the current device's peers.
#define WEFT_BENCH_PEER(call)                                                              \
    (weft::Device::current().api() == weft::Api::cpu ? host::call : cuda::if_present([&] { \
        return cuda::call;                                                                 \
    }))
