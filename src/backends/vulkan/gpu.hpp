// An open Vulkan device: its functions, its queues, and ownership of its objects.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <type_traits>

#include "backends/interface/backend.hpp"
#include "backends/vulkan/physical_device.hpp"

namespace weft::detail::vulkan {

// NOLINTBEGIN(readability-identifier-naming)
class Gpu : NonCopyable {
public:
    static constexpr std::size_t max_queues = 4;

    explicit Gpu(VkPhysicalDevice device);
    ~Gpu() { vkDestroyDevice(handle, nullptr); }

    /// There are only a few hardware queues, so `number` is taken modulo their count.
    VkQueue queue(std::size_t number) const;
    VkQueue next_queue() { return queue(queues_taken_++); }
    void submit(VkQueue queue, const VkSubmitInfo& info);

    const PhysicalDevice physical;
    VkDevice handle;

#define WEFT_SYMBOL(name)   \
    const PFN_##name name = \
        reinterpret_cast<PFN_##name>(instance().vkGetDeviceProcAddr(handle, #name));
#include "backends/vulkan/gpu.def"
#undef WEFT_SYMBOL

private:
    std::atomic<std::uint32_t> queues_taken_ = 0;
    /// Streams share hardware queues, which take one submission at a time.
    std::mutex submit_mutex_;
};
// NOLINTEND(readability-identifier-naming)

template <auto Destroy>
struct ObjectDeleter {
    template <class Handle>
    void operator()(Handle handle) const {
        (gpu->*Destroy)(gpu->handle, handle, nullptr);
    }

    const Gpu* gpu = nullptr;
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, ObjectDeleter<Destroy>>;

/// The result of one of the `vkCreate` functions.
template <class Owner, class Function, class Info>
Owner create(const Gpu& gpu, Function function, const Info& info, const char* doing) {
    typename Owner::pointer handle = nullptr;
    check(function(gpu.handle, &info, nullptr, &handle), doing);
    return Owner(handle, {&gpu});
}

}  // namespace weft::detail::vulkan
