#include <string>

#include "cuda/support.cuh"

namespace bench::cuda {

Gpu gpu() {
    cudaDeviceProp properties{};
    const cudaError_t status = cudaGetDeviceProperties(&properties, 0);
    if (status != cudaSuccess) {
        return {false, std::string("none: ") + cudaGetErrorString(status)};
    }
    return {true, properties.name};
}

}  // namespace bench::cuda
