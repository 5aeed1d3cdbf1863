#include <cuda.h>

#include <cmath>
#include <cstdint>
#include <glm/glm.hpp>

#include "cuda/support.cuh"

// nvcc needs every function marked for the device. Marking them here gives both sides the very
// same source.
#define inline __device__ inline
#include "raymarch/scene.hpp"
#undef inline

namespace bench::cuda {
namespace {

__global__ void raymarch_kernel(int width, int height, std::uint32_t* __restrict__ pixels) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        pixels[y * width + x] = scene::pixel_at({x, y}, {width, height});
    }
}

}  // namespace

Side<std::uint32_t> raymarch(std::size_t width, std::size_t height) {
    const auto pixels = allocate<std::uint32_t>(width * height);
    return side(pixels, [=] {
        const dim3 block(16, 16);
        const dim3 grid(blocks(width, block.x), blocks(height, block.y));
        raymarch_kernel<<<grid, block>>>(width, height, pixels.get());
    });
}

}  // namespace bench::cuda
