// The one place that knows every back end.
#include "backends/registry.hpp"

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/metal/metal_backend.hpp"
#include "backends/opencl/opencl_backend.hpp"
#include "backends/vulkan/vulkan_backend.hpp"
#include "support/libraries/driver_scope.hpp"
#include "support/platform/host_resources.hpp"

namespace weft::detail {
namespace {

Listing list_drivers(Api api) {
    const DriverScope scope;
    try {
        switch (api) {
#ifdef WEFT_WITH_CUDA
        case Api::cuda: return cuda::list_adapters();
#endif
#ifdef WEFT_WITH_METAL
        case Api::metal: return metal::list_adapters();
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

}  // namespace

Listing list_adapters(Api api) {
    // A mistaken setting is the caller's error, and no reason to pass over an API.
    const std::size_t host_memory = host_resources().memory;
    Listing listing = api == Api::cpu ? cpu::list_adapters() : list_drivers(api);
    for (Adapter& adapter : listing.adapters) {
        DeviceInfo& info = adapter.info;
        if (api == Api::cpu || info.software) {
            // Past its control group's limit, a process is not refused memory, but killed.
            info.memory = std::min(info.memory, host_memory);
            info.max_buffer = std::min(info.max_buffer, host_memory);
        }
        if (api != Api::cpu) {
            adapter.open = [open = std::move(adapter.open)](ModuleCompiler compiler) {
                const DriverScope scope;
                return open(compiler);
            };
        }
    }
    return listing;
}

}  // namespace weft::detail
