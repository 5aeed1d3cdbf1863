// The one place that knows every back end.
#include "backends/cpu/cpu_backend.hpp"
#include "runtime/backend.hpp"
#include "runtime/errors.hpp"

#ifdef WEFT_WITH_CUDA
#include "backends/cuda/cuda_backend.hpp"
#endif
#ifdef WEFT_WITH_OPENCL
#include "backends/opencl/opencl_backend.hpp"
#endif
#ifdef WEFT_WITH_VULKAN
#include "backends/vulkan/vulkan_backend.hpp"
#endif

namespace weft::detail {

Listing list_adapters(Api api) {
    // The cpu device is always there, so its one failure, a mistaken setting, is the caller's.
    if (api == Api::cpu) {
        return cpu::list_adapters();
    }
    try {
        switch (api) {
#ifdef WEFT_WITH_CUDA
        case Api::cuda: return cuda::list_adapters();
#endif
#ifdef WEFT_WITH_OPENCL
        case Api::opencl: return opencl::list_adapters();
#endif
#ifdef WEFT_WITH_VULKAN
        case Api::vulkan: return vulkan::list_adapters();
#endif
        default: return {.problems = {"this build of Weft leaves it out"}};
        }
    } catch (const Error& error) {
        return {.problems = {error.what()}};
    }
}

}  // namespace weft::detail
