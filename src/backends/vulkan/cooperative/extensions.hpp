// What Weft uses of VK_KHR_cooperative_matrix and VK_KHR_shader_bfloat16. It is declared here, so
// that Vulkan headers from before those extensions will do.
#pragma once

#define VK_NO_PROTOTYPES

#include <cstdint>

#include <vulkan/vulkan_core.h>

namespace weft::detail::vulkan {

inline constexpr const char* cooperative_matrix_extension = "VK_KHR_cooperative_matrix";
inline constexpr const char* bfloat16_extension = "VK_KHR_shader_bfloat16";

// NOLINTBEGIN(readability-identifier-naming): `pNext` is how every Vulkan structure is chained.
struct CooperativeMatrixFeatures {
    std::uint32_t type = 1000506000;
    void* pNext = nullptr;
    VkBool32 cooperative_matrix = VK_FALSE;
    VkBool32 robust_buffer_access = VK_FALSE;
};

struct Bfloat16Features {
    std::uint32_t type = 1000141000;
    void* pNext = nullptr;
    VkBool32 has_type = VK_FALSE;
    VkBool32 dot_product = VK_FALSE;
    VkBool32 cooperative_matrix = VK_FALSE;
};

/// `VkComponentTypeKHR`.
enum class Component : std::uint32_t { f16 = 0, f32 = 1, i8 = 3, i32 = 5, bf16 = 1000141000 };

struct CooperativeMatrixProperties {
    std::uint32_t type = 1000506001;
    void* pNext = nullptr;
    std::uint32_t m = 0;
    std::uint32_t n = 0;
    std::uint32_t k = 0;
    Component a{};
    Component b{};
    Component c{};
    Component result{};
    VkBool32 saturates = VK_FALSE;
    std::uint32_t scope = 0;
};
// NOLINTEND(readability-identifier-naming)

inline constexpr std::uint32_t subgroup_scope = 3;

using ListCooperativeMatrices = VkResult (*)(VkPhysicalDevice, std::uint32_t* count,
                                             CooperativeMatrixProperties* properties);

}  // namespace weft::detail::vulkan
