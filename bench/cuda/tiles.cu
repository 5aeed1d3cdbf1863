#include "cuda/support.cuh"

namespace bench::cuda {
namespace {

constexpr int tile = 32;
constexpr unsigned tile_size = 256;

__global__ void matmul_kernel(int n, const float* __restrict__ a, const float* __restrict__ b,
                              float* __restrict__ c) {
    __shared__ float a_tile[tile][tile];
    __shared__ float b_tile[tile][tile];
    const int x = threadIdx.x;
    const int y = threadIdx.y;
    const int column = blockIdx.x * tile + x;
    const int row = blockIdx.y * tile + y;
    float sum = 0;
    for (int start = 0; start < n; start += tile) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        b_tile[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < tile; ++k) {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        __syncthreads();
    }
    if (row < n && column < n) {
        c[row * n + column] = sum;
    }
}

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value += __shfl_down_sync(~0U, value, offset);
    }
    return value;
}

__global__ void sums_kernel(unsigned count, const float* __restrict__ values,
                            float* __restrict__ sums) {
    __shared__ float warp_sums[tile_size / 32];
    float sum = 0;
    for (unsigned i = blockIdx.x * tile_size + threadIdx.x; i < count; i += gridDim.x * tile_size) {
        sum += values[i];
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) {
        warp_sums[threadIdx.x / 32] = sum;
    }
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = warp_sum(threadIdx.x < tile_size / 32 ? warp_sums[threadIdx.x] : 0);
        if (threadIdx.x == 0) {
            sums[blockIdx.x] = sum;
        }
    }
}

__global__ void histogram_kernel(unsigned count, const std::uint8_t* __restrict__ values,
                                 std::uint32_t* __restrict__ bins) {
    __shared__ std::uint32_t local[tile_size];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = blockIdx.x * tile_size + threadIdx.x; i < count; i += gridDim.x * tile_size) {
        atomicAdd(&local[values[i]], 1);
    }
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

}  // namespace

Side<float> tiled_matmul(Floats a, Floats b, std::size_t extent) {
    const auto c = allocate<float>(extent * extent);
    return side(c, [extent, left = upload(a), right = upload(b), c] {
        const dim3 grid(blocks(extent, tile), blocks(extent, tile));
        matmul_kernel<<<grid, dim3(tile, tile)>>>(extent, left.get(), right.get(), c.get());
    });
}

Side<float> tile_sums(Floats values, std::size_t threads) {
    const auto sums = allocate<float>(threads / tile_size);
    return side(sums, [threads, count = values.size(), in = upload(values), sums] {
        sums_kernel<<<blocks(threads, tile_size), tile_size>>>(count, in.get(), sums.get());
    });
}

Side<std::uint32_t> histogram(Bytes values, std::size_t threads) {
    const auto bins = allocate<std::uint32_t>(tile_size);
    return side(bins, [threads, count = values.size(), in = upload(values), bins] {
        check(cudaMemsetAsync(bins.get(), 0, tile_size * sizeof(std::uint32_t)));
        histogram_kernel<<<blocks(threads, tile_size), tile_size>>>(count, in.get(), bins.get());
    });
}

}  // namespace bench::cuda
