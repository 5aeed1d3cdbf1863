// An open Vulkan device: its functions, its queues, and ownership of its objects.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "backends/vulkan/physical_device.hpp"

namespace weft::detail::vulkan {

// NOLINTBEGIN(readability-identifier-naming)
class Gpu {
public:
    explicit Gpu(VkPhysicalDevice device);
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    ~Gpu() { vkDestroyDevice(handle, nullptr); }

    /// Each of the few hardware queues in turn.
    VkQueue next_queue();
    void submit(VkQueue queue, const VkSubmitInfo& info);

    const PhysicalDevice physical;
    VkDevice handle;

#define WEFT_SYMBOL(name)   \
    const PFN_##name name = \
        reinterpret_cast<PFN_##name>(instance().vkGetDeviceProcAddr(handle, #name))
    WEFT_SYMBOL(vkDestroyDevice);
    WEFT_SYMBOL(vkGetDeviceQueue);
    WEFT_SYMBOL(vkQueueSubmit);
    WEFT_SYMBOL(vkCreateBuffer);
    WEFT_SYMBOL(vkDestroyBuffer);
    WEFT_SYMBOL(vkGetBufferMemoryRequirements);
    WEFT_SYMBOL(vkGetBufferDeviceAddress);
    WEFT_SYMBOL(vkAllocateMemory);
    WEFT_SYMBOL(vkFreeMemory);
    WEFT_SYMBOL(vkBindBufferMemory);
    WEFT_SYMBOL(vkMapMemory);
    WEFT_SYMBOL(vkCreateShaderModule);
    WEFT_SYMBOL(vkDestroyShaderModule);
    WEFT_SYMBOL(vkCreateDescriptorSetLayout);
    WEFT_SYMBOL(vkDestroyDescriptorSetLayout);
    WEFT_SYMBOL(vkCreatePipelineLayout);
    WEFT_SYMBOL(vkDestroyPipelineLayout);
    WEFT_SYMBOL(vkCreateComputePipelines);
    WEFT_SYMBOL(vkDestroyPipeline);
    WEFT_SYMBOL(vkCreateSemaphore);
    WEFT_SYMBOL(vkDestroySemaphore);
    WEFT_SYMBOL(vkGetSemaphoreCounterValue);
    WEFT_SYMBOL(vkWaitSemaphores);
    WEFT_SYMBOL(vkCreateQueryPool);
    WEFT_SYMBOL(vkDestroyQueryPool);
    WEFT_SYMBOL(vkGetQueryPoolResults);
    WEFT_SYMBOL(vkCreateCommandPool);
    WEFT_SYMBOL(vkDestroyCommandPool);
    WEFT_SYMBOL(vkAllocateCommandBuffers);
    WEFT_SYMBOL(vkBeginCommandBuffer);
    WEFT_SYMBOL(vkEndCommandBuffer);
    WEFT_SYMBOL(vkCmdBindPipeline);
    WEFT_SYMBOL(vkCmdPushConstants);
    WEFT_SYMBOL(vkCmdPushDescriptorSetKHR);
    WEFT_SYMBOL(vkCmdDispatch);
    WEFT_SYMBOL(vkCmdCopyBuffer);
    WEFT_SYMBOL(vkCmdFillBuffer);
    WEFT_SYMBOL(vkCmdPipelineBarrier);
    WEFT_SYMBOL(vkCmdExecuteCommands);
    WEFT_SYMBOL(vkCmdResetQueryPool);
    WEFT_SYMBOL(vkCmdWriteTimestamp);
#undef WEFT_SYMBOL

private:
    std::atomic<std::uint32_t> queues_taken_ = 0;
    /// Streams share hardware queues, which take one submission at a time.
    std::mutex submit_mutex_;
};
// NOLINTEND(readability-identifier-naming)

template <auto Destroy>
struct Destroyer {
    template <class Handle>
    void operator()(Handle handle) const {
        (gpu->*Destroy)(gpu->handle, handle, nullptr);
    }

    const Gpu* gpu = nullptr;
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

/// The result of one of the `vkCreate` functions.
template <class Owner, class Function, class Info>
Owner create(const Gpu& gpu, Function function, const Info& info, const char* doing) {
    typename Owner::pointer handle = nullptr;
    check(function(gpu.handle, &info, nullptr, &handle), doing);
    return Owner(handle, {&gpu});
}

}  // namespace weft::detail::vulkan
