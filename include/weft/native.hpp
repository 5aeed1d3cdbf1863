// The drivers' own handles, for working beside other libraries.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/abi.hpp>

namespace weft {

/// Where a buffer's first element is.
struct NativeBuffer {
    /// A host pointer on the cpu device and in Metal, a device pointer in CUDA, a device address in
    /// Vulkan.
    void* pointer = nullptr;
    /// The `cl_mem`, `VkBuffer` or `MTLBuffer`, and the number of bytes into it.
    void* handle = nullptr;
    std::size_t offset = 0;
};

/// The objects in which a device's buffers and queues live.
struct NativeDevice {
    /// The primary `CUcontext`, the `cl_context`, the `VkDevice` or the `MTLDevice`.
    void* context = nullptr;
    /// The `cl_device_id`, `VkPhysicalDevice` or `MTLDevice`.
    void* device = nullptr;
    /// The `cl_platform_id` or `VkInstance`.
    void* platform = nullptr;
    /// The `CUdevice`, or the index of the Vulkan queue family.
    std::uint32_t index = 0;
};

}  // namespace weft
