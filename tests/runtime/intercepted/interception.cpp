#include "runtime/intercepted/interception.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>

#include <weft/device.hpp>

#ifdef WEFT_WITH_CUDA
#include "backends/cuda/driver.hpp"
#endif
#ifdef WEFT_WITH_OPENCL
#include "backends/opencl/loader.hpp"
#endif
#ifdef WEFT_WITH_VULKAN
#include "backends/vulkan/gpu.hpp"
#endif

namespace weft::test {
namespace {

using namespace detail;

/// Cleared while the thread is inside the driver.
constinit thread_local bool watched = false;
constinit thread_local std::vector<std::string_view>* call_log = nullptr;

constinit std::atomic<long> allocations = 0;
constinit std::atomic<std::ptrdiff_t> heap_bytes = 0;
constinit std::atomic<long> handles = 0;

constinit std::atomic<Failure> planned = Failure::host_memory;
constinit std::atomic<bool> armed = false;
constinit std::atomic<long> countdown = 0;

bool due(Failure chance) {
    if (!armed || planned != chance) {
        return false;
    }
    const long left = --countdown;
    return left == 0 || (left < 0 && chance == Failure::lost_device);
}

/// A function of the driver, judged by its name.
struct Role {
    explicit Role(std::string_view function = "") : name(function) {
        const auto has = [&](std::initializer_list<const char*> words) {
            return std::ranges::any_of(
                words, [&](const char* word) { return name.find(word) != name.npos; });
        };
        const bool releases = has({"Destroy", "Release", "Free", "Unload"});
        const bool creates = has({"Create", "Retain", "MemAlloc", "HostAlloc", "AllocateMemory",
                                  "LoadData", "Instantiate", "Marker", "ReadBuffer"});
        handles = releases ? -1 : creates ? 1 : 0;
        // Nothing can be done about these, or they only describe another's failure.
        may_fail = !releases && !has({"Unmap", "cuCtx", "cuGetError"});
    }

    bool fails() const {
        return name == "vkEndCommandBuffer"
                   ? due(Failure::vulkan_batch)
                   : may_fail && (due(Failure::driver_memory) || due(Failure::lost_device));
    }

    std::string_view name;
    int handles = 0;
    bool may_fail = false;
};

/// Sets the status of a failed call, for each API's type of status.
#ifdef WEFT_WITH_CUDA
void spoil(cuda::Result& status, const Role& /*role*/, bool lost) {
    constexpr auto launch_failed = static_cast<cuda::Result>(719);
    status = lost ? launch_failed : cuda::Result::out_of_memory;
}
#endif
#ifdef WEFT_WITH_OPENCL
void spoil(cl_int& status, const Role& /*role*/, bool lost) {
    status = lost ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
}
#endif
#ifdef WEFT_WITH_VULKAN
void spoil(VkResult& status, const Role& role, bool lost) {
    // The specification lets a wait on a lost device claim success.
    status = !lost                             ? VK_ERROR_OUT_OF_HOST_MEMORY
             : role.name == "vkWaitSemaphores" ? VK_SUCCESS
                                               : VK_ERROR_DEVICE_LOST;
}
#endif

/// Takes the place of the table's entry `Member`.
template <auto Member, class Function>
struct Proxy;

template <auto Member, class Result, class... Arguments>
struct Proxy<Member, Result (*)(Arguments...)> {
    static Result call(Arguments... arguments) {
        const struct Inside {
            ~Inside() { watched = was_watched; }
            bool was_watched = std::exchange(watched, false);
        } inside;
        if (call_log != nullptr) {
            call_log->push_back(role.name);
        }
        // The functions that return nothing or an address can't fail.
        if constexpr (std::is_void_v<Result> || std::is_unsigned_v<Result> ||
                      std::is_same_v<Result, void*> ||
                      std::is_function_v<std::remove_pointer_t<Result>>) {
            handles += role.handles;
            return real(arguments...);
        } else {
            Result result{};
            if (role.fails()) {
                if constexpr (std::is_pointer_v<Result>) {
                    spoil(*std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...)), role,
                          planned == Failure::lost_device);
                } else {
                    spoil(result, role, planned == Failure::lost_device);
                }
                return result;
            }
            result = real(arguments...);
            handles += (result != Result{}) == std::is_pointer_v<Result> ? role.handles : 0;
            return result;
        }
    }

    static inline Result (*real)(Arguments...) = nullptr;
    static inline Role role;
};

template <auto Member, class Function>
Function proxy_for(const char* name, Function real) {
    using This = Proxy<Member, Function>;
    This::real = real;
    This::role = Role(name);
    return real == nullptr ? nullptr : &This::call;
}

#define WEFT_REPLACE(table, name) \
    table.name = proxy_for<&std::remove_reference_t<decltype(table)>::name>(#name, table.name);

#ifdef WEFT_WITH_VULKAN
PFN_vkGetDeviceProcAddr real_lookup = nullptr;

PFN_vkGetQueryPoolResults real_timestamps = nullptr;
/// If it is not 0, each timestamp reads as its number times this.
constinit std::uint64_t ticks_apart = 0;

VkResult read_timestamp(VkDevice device, VkQueryPool pool, std::uint32_t number,
                        std::uint32_t count, std::size_t bytes, void* ticks, VkDeviceSize stride,
                        VkQueryResultFlags flags) {
    const VkResult result =
        real_timestamps(device, pool, number, count, bytes, ticks, stride, flags);
    if (ticks_apart != 0) {
        *static_cast<std::uint64_t*>(ticks) = number * ticks_apart;
    }
    return result;
}

PFN_vkVoidFunction look_up_proxy(VkDevice device, const char* wanted) {
    if (std::string_view(wanted) == "vkGetQueryPoolResults") {
        real_timestamps = reinterpret_cast<PFN_vkGetQueryPoolResults>(real_lookup(device, wanted));
        return reinterpret_cast<PFN_vkVoidFunction>(proxy_for<&vulkan::Gpu::vkGetQueryPoolResults>(
            "vkGetQueryPoolResults", &read_timestamp));
    }
#define WEFT_SYMBOL(name)                                                          \
    if (std::string_view(wanted) == #name) {                                       \
        return reinterpret_cast<PFN_vkVoidFunction>(proxy_for<&vulkan::Gpu::name>( \
            #name, reinterpret_cast<PFN_##name>(real_lookup(device, wanted))));    \
    }
#include "backends/vulkan/gpu.def"
#undef WEFT_SYMBOL
    return nullptr;
}
#endif

void replace_entries([[maybe_unused]] Api api) {
#ifdef WEFT_WITH_CUDA
    if (api == Api::cuda) {
#define WEFT_SYMBOL(how, name, ...) WEFT_REPLACE(cuda::driver(), name)
#include "backends/cuda/driver.def"
#undef WEFT_SYMBOL
    }
#endif
#ifdef WEFT_WITH_OPENCL
    if (api == Api::opencl) {
#define WEFT_SYMBOL(name) WEFT_REPLACE(opencl::cl(), name)
#include "backends/opencl/loader.def"
#undef WEFT_SYMBOL
    }
#endif
#ifdef WEFT_WITH_VULKAN
    if (api == Api::vulkan) {
        real_lookup = vulkan::instance().vkGetDeviceProcAddr;
#define WEFT_SYMBOL(name) WEFT_REPLACE(vulkan::instance(), name)
#include "backends/vulkan/loader.def"
#undef WEFT_SYMBOL
        vulkan::instance().vkGetDeviceProcAddr = &look_up_proxy;
    }
#endif
}

void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
    void* block = nullptr;
    if ((watched && due(Failure::host_memory)) ||
        posix_memalign(&block, std::max(alignment, alignof(std::max_align_t)), bytes) != 0) {
        return nullptr;
    }
    if (watched) {
        ++allocations;
        heap_bytes += static_cast<std::ptrdiff_t>(malloc_usable_size(block));
    }
    return block;
}

void release(void* block) noexcept {
    if (watched && block != nullptr) {
        heap_bytes -= static_cast<std::ptrdiff_t>(malloc_usable_size(block));
    }
    std::free(block);
}

}  // namespace

void intercept() {
    static std::once_flag replaced;
    std::call_once(replaced, replace_entries, Device::current().api());
    watched = true;
}

bool intercepts_driver() {
    return Device::current().api() != Api::cpu && Device::current().api() != Api::metal;
}

bool inject(Failure failure, long number, FunctionRef<void()> body) {
    const struct Disarm {
        ~Disarm() { armed = false; }
    } disarm;
    planned = failure;
    countdown = number;
    armed = true;
    body();
    return countdown <= 0;
}

void without_double([[maybe_unused]] FunctionRef<void()> body) {
#ifdef WEFT_WITH_VULKAN
    auto& entry = vulkan::instance().vkGetPhysicalDeviceFeatures2;
    static const auto real = entry;
    entry = [](VkPhysicalDevice device, VkPhysicalDeviceFeatures2* features) {
        real(device, features);
        features->features.shaderFloat64 = VK_FALSE;
    };
    body();
    entry = real;
#endif
}

void with_timestamps_apart([[maybe_unused]] double seconds,
                           [[maybe_unused]] FunctionRef<void()> body) {
#ifdef WEFT_WITH_VULKAN
    VkPhysicalDeviceProperties properties{};
    vulkan::instance().vkGetPhysicalDeviceProperties(
        static_cast<VkPhysicalDevice>(Device::current().native().device), &properties);
    ticks_apart = static_cast<std::uint64_t>(1e9 * seconds / properties.limits.timestampPeriod);
    body();
    ticks_apart = 0;
#endif
}

std::vector<std::string_view> calls_in(FunctionRef<void()> body) {
    std::vector<std::string_view> calls;
    const struct Stop {
        ~Stop() { call_log = nullptr; }
    } stop;
    call_log = &calls;
    body();
    return calls;
}

Tally tally() { return {allocations, heap_bytes, handles}; }

}  // namespace weft::test

using weft::test::allocate;
using weft::test::release;

void* operator new(std::size_t bytes, std::align_val_t alignment) {
    void* block = allocate(bytes, static_cast<std::size_t>(alignment));
    return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new(std::size_t bytes) { return operator new(bytes, std::align_val_t{1}); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    return allocate(bytes, 1);
}
void* operator new(std::size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
    return allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { release(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
    release(block);
}
