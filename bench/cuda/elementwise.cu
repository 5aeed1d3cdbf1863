#include "cuda/support.cuh"

namespace bench::cuda {
namespace {

constexpr unsigned block = 256;

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void saxpy_kernel(std::size_t count, float a, const float* __restrict__ x,
                             float* __restrict__ y) {
    if (const std::size_t i = thread_index(); i < count) {
        y[i] = a * x[i] + y[i];
    }
}

__global__ void brighten_kernel(std::size_t count, int gain, const std::uint8_t* __restrict__ in,
                                std::uint8_t* __restrict__ out) {
    if (const std::size_t i = thread_index(); i < count) {
        out[i] = min(in[i] * gain >> 8, 255);
    }
}

__device__ float normal_cdf(float x) { return 0.5F * erfcf(-0.70710678F * x); }

__global__ void black_scholes_kernel(std::size_t count, float rate, float volatility,
                                     const float* __restrict__ spot,
                                     const float* __restrict__ strike,
                                     const float* __restrict__ years, float* __restrict__ price) {
    if (const std::size_t i = thread_index(); i < count) {
        const float deviation = volatility * sqrtf(years[i]);
        const float d = (logf(spot[i] / strike[i]) + rate * years[i]) / deviation + deviation / 2;
        price[i] = spot[i] * normal_cdf(d) -
                   strike[i] * expf(-rate * years[i]) * normal_cdf(d - deviation);
    }
}

}  // namespace

Side<float> saxpy(float a, Floats x, Floats y) {
    const Buffer<float> out = upload(y);
    return side(out, [a, count = x.size(), in = upload(x), out] {
        saxpy_kernel<<<blocks(count, block), block>>>(count, a, in.get(), out.get());
    });
}

Side<std::uint8_t> brighten(Bytes pixels, int gain) {
    const auto out = allocate<std::uint8_t>(pixels.size());
    return side(out, [gain, count = pixels.size(), in = upload(pixels), out] {
        brighten_kernel<<<blocks(count, block), block>>>(count, gain, in.get(), out.get());
    });
}

Side<float> black_scholes(Floats spot, Floats strike, Floats years, float rate, float volatility) {
    const std::size_t count = spot.size();
    const auto price = allocate<float>(count);
    return side(price, [=, s = upload(spot), k = upload(strike), t = upload(years)] {
        black_scholes_kernel<<<blocks(count, block), block>>>(count, rate, volatility, s.get(),
                                                              k.get(), t.get(), price.get());
    });
}

}  // namespace bench::cuda
