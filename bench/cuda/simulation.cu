#include "cuda/support.cuh"

namespace bench::cuda {
namespace {

__global__ void stencil_kernel(int side, const float* __restrict__ in, float* __restrict__ out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) {
        return;
    }
    const int i = y * side + x;
    if (x == 0 || y == 0 || x == side - 1 || y == side - 1) {
        out[i] = in[i];
    } else {
        out[i] = 0.6F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]);
    }
}

__global__ void nbody_kernel(int count, float softening, const float4* __restrict__ bodies,
                             float3* __restrict__ accelerations) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) {
        return;
    }
    const float4 self = bodies[i];
    float3 total{};
    for (int j = 0; j < count; ++j) {
        const float4 other = bodies[j];
        const float3 d{other.x - self.x, other.y - self.y, other.z - self.z};
        const float inverse = 1.0F / sqrtf(softening + d.x * d.x + d.y * d.y + d.z * d.z);
        const float pull = other.w * inverse * inverse * inverse;
        total = {total.x + pull * d.x, total.y + pull * d.y, total.z + pull * d.z};
    }
    accelerations[i] = total;
}

}  // namespace

Side<float> stencil(Floats field, std::size_t extent) {
    const auto out = allocate<float>(field.size());
    return side(out, [extent, in = upload(field), out] {
        const dim3 block(32, 8);
        const dim3 grid(blocks(extent, block.x), blocks(extent, block.y));
        stencil_kernel<<<grid, block>>>(extent, in.get(), out.get());
    });
}

Side<std::array<float, 3>> nbody(Floats bodies, float softening) {
    const std::size_t count = bodies.size() / 4;
    const auto out = allocate<std::array<float, 3>>(count);
    return side(out, [count, softening, in = upload(bodies), out] {
        nbody_kernel<<<blocks(count, 256), 256>>>(count, softening,
                                                  reinterpret_cast<const float4*>(in.get()),
                                                  reinterpret_cast<float3*>(out.get()));
    });
}

}  // namespace bench::cuda
