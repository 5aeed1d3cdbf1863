// What a Vulkan device offers, read without opening it.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/device_info.hpp>

#include "backends/vulkan/cooperative/extensions.hpp"
#include "backends/vulkan/loader.hpp"
#include "compiler/passes/target.hpp"
#include "support/noncopyable.hpp"

namespace weft::detail::vulkan {

/// Its members are chained by pointers, so it stays where it was made.
struct PhysicalDevice : NonCopyable {
    /// Throws `DeviceError` if the device lacks something that Weft needs.
    explicit PhysicalDevice(VkPhysicalDevice device);

    bool is_software() const {
        return properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    }
    const VkPhysicalDeviceLimits& limits() const { return properties.properties.limits; }

    /// The size of the full subgroups that a pipeline can insist on; 0 if it can't.
    std::uint32_t full_subgroup_size() const;
    /// Whether the pipeline must then also name that size.
    bool subgroup_size_varies() const {
        return size_control.minSubgroupSize != size_control.maxSubgroupSize;
    }

    /// The most bytes in one allocation, and in one `VkBuffer`.
    std::size_t max_allocation() const;
    std::size_t max_buffer() const;

    /// 0 where the driver doesn't say.
    std::size_t compute_units() const {
        return nvidia_cores.shaderSMCount + amd_cores.activeComputeUnitCount;
    }
    /// About how many threads it takes to fill the device.
    std::size_t resident_threads() const;

    ir::Target target() const;
    DeviceInfo info() const;

    VkPhysicalDevice handle;
    ir::Workarounds workarounds;
    std::uint32_t queue_family = 0;
    VkQueueFamilyProperties queues{};
    VkPhysicalDeviceMemoryProperties memory{};
    /// Those to enable.
    std::vector<const char*> extensions;

    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceVulkan11Properties properties_11{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    // NOLINTBEGIN(bugprone-invalid-enum-default-initialization): the driver fills it in.
    VkPhysicalDeviceVulkan12Properties properties_12{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    // NOLINTEND(bugprone-invalid-enum-default-initialization)
    VkPhysicalDeviceSubgroupSizeControlPropertiesEXT size_control{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT};
    VkPhysicalDevicePushDescriptorPropertiesKHR push_descriptors{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PUSH_DESCRIPTOR_PROPERTIES_KHR};
    VkPhysicalDeviceMaintenance4PropertiesKHR maintenance_4{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR};
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia_cores{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDeviceShaderCoreProperties2AMD amd_cores{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
    bool has_pci = false;

    /// Those to enable.
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceVulkan11Features features_11{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
    VkPhysicalDeviceVulkan12Features features_12{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceSubgroupSizeControlFeaturesEXT size_control_features{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
    CooperativeMatrixFeatures cooperative_features;
    Bfloat16Features bfloat16_features;

    /// The cooperative matrices that tile matrices could use.
    std::vector<ir::CooperativeShape> matrix_shapes;

private:
    void read_capabilities();
    void read_matrix_shapes();
    void require(bool condition, const char* what) const;
};

}  // namespace weft::detail::vulkan
