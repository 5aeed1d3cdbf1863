#include "backends/vulkan/physical_device.hpp"

#include <algorithm>
#include <span>

#include "backends/interface/gpu_backend.hpp"
#include "backends/interface/hardware.hpp"
#include "backends/vulkan/cooperative/shapes.hpp"
#include "support/errors.hpp"

namespace weft::detail::vulkan {
namespace {

template <class Head, class Link>
void chain(Head& head, Link& link) {
    link.pNext = std::exchange(head.pNext, &link);
}

ir::DriverId identify_driver(const VkPhysicalDeviceVulkan12Properties& driver) {
    if (driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE) {
        return ir::DriverId::lavapipe;
    }
    // Mesa's drivers have an ID each, and new ones keep coming, but all give their version so.
    if (std::string_view(driver.driverInfo).starts_with("Mesa")) {
        return ir::DriverId::mesa;
    }
    return driver.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY ? ir::DriverId::nvidia_vulkan
                                                              : ir::DriverId::other;
}

}  // namespace

PhysicalDevice::PhysicalDevice(VkPhysicalDevice device) : handle(device) {
    const Instance& api = instance();
    api.vkGetPhysicalDeviceProperties(handle, &properties.properties);
    require(properties.properties.apiVersion >= VK_API_VERSION_1_2, "Vulkan 1.2");
    read_capabilities();
    workarounds = {identify_driver(properties_12)};
    require(features_12.bufferDeviceAddress, "bufferDeviceAddress");
    require(features_12.timelineSemaphore, "timelineSemaphore");
    require(features.features.shaderInt64, "shaderInt64");
    read_matrix_shapes();

    const auto families =
        enumerate<VkQueueFamilyProperties>(api.vkGetPhysicalDeviceQueueFamilyProperties, handle);
    const auto suitability = [](const VkQueueFamilyProperties& offered) {
        const bool usable =
            (offered.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 && offered.timestampValidBits != 0;
        // NVIDIA's graphics queues take turns, where its compute queues run side by side.
        return std::pair(usable, (offered.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0);
    };
    const auto family = std::ranges::max_element(families, {}, suitability);
    require(family != families.end() && suitability(*family).first,
            "a compute queue with timestamps");
    queue_family = static_cast<std::uint32_t>(family - families.begin());
    queues = *family;
    api.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
}

void PhysicalDevice::require(bool condition, const char* what) const {
    if (!condition) {
        fail<DeviceError>("{} lacks {}", properties.properties.deviceName, what);
    }
}

void PhysicalDevice::read_capabilities() {
    const Instance& api = instance();
    const auto offered =
        enumerate<VkExtensionProperties>(api.vkEnumerateDeviceExtensionProperties, handle, nullptr);
    const auto describes = [&](const char* extension, auto& link) {
        const bool present = has_extension(offered, extension);
        if (present) {
            chain(properties, link);
        }
        return present;
    };
    chain(properties, properties_11);
    chain(properties, properties_12);
    chain(features, features_11);
    chain(features, features_12);
    has_pci = describes(VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, pci);
    describes(VK_KHR_MAINTENANCE_4_EXTENSION_NAME, maintenance_4);
    describes(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, nvidia_cores);
    describes(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME, amd_cores);
    if (describes(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME, push_descriptors)) {
        extensions.push_back(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
    }
    if (describes(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control)) {
        extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
        chain(features, size_control_features);
    }
    if (has_extension(offered, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME)) {
        extensions.push_back(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
        chain(features, float_atomics);
    }
    if (has_extension(offered, cooperative_matrix_extension)) {
        extensions.push_back(cooperative_matrix_extension);
        chain(features, cooperative_features);
        if (has_extension(offered, bfloat16_extension)) {
            extensions.push_back(bfloat16_extension);
            chain(features, bfloat16_features);
        }
    }
    // A driver that offers this one demands it.
    if (const char* portability = "VK_KHR_portability_subset";
        has_extension(offered, portability)) {
        extensions.push_back(portability);
    }
    api.vkGetPhysicalDeviceProperties2(handle, &properties);
    api.vkGetPhysicalDeviceFeatures2(handle, &features);

    // All that is offered is enabled, for raw programs, but for what would slow others down.
    const VkPhysicalDeviceFeatures core = features.features;
    features.features = {.shaderFloat64 = core.shaderFloat64,
                         .shaderInt64 = core.shaderInt64,
                         .shaderInt16 = core.shaderInt16};
    features_11.protectedMemory = VK_FALSE;
    features_12.bufferDeviceAddressCaptureReplay = VK_FALSE;
    features_12.bufferDeviceAddressMultiDevice = VK_FALSE;
    features_12.vulkanMemoryModel &= features_12.vulkanMemoryModelDeviceScope;
    cooperative_features.robust_buffer_access = VK_FALSE;
}

void PhysicalDevice::read_matrix_shapes() {
    const ir::Target own = target();
    if (!cooperative_features.cooperative_matrix || !features_12.vulkanMemoryModel ||
        !features_12.shaderFloat16 || !own.small_integers || own.subgroup_size < 8) {
        return;
    }
    std::vector elements{MatrixElement::f16, MatrixElement::i8};
    if (bfloat16_features.has_type && bfloat16_features.cooperative_matrix) {
        elements.push_back(MatrixElement::bf16);
    }
    const auto list = reinterpret_cast<ListCooperativeMatrices>(instance().vkGetInstanceProcAddr(
        instance().handle, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    matrix_shapes = choose_shapes(enumerate<CooperativeMatrixProperties>(list, handle), elements);
}

std::uint32_t PhysicalDevice::full_subgroup_size() const {
    const bool can_name_size =
        size_control_features.subgroupSizeControl &&
        (size_control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    if (!size_control_features.computeFullSubgroups || (subgroup_size_varies() && !can_name_size)) {
        return 0;
    }
    // An Intel GPU's thread has as many registers at any width, so its usual 32 lanes spill.
    const bool is_intel = vendor_from_pci(properties.properties.vendorID) == Vendor::intel;
    return is_intel ? std::clamp(16U, size_control.minSubgroupSize, size_control.maxSubgroupSize)
                    : properties_11.subgroupSize;
}

std::size_t PhysicalDevice::max_allocation() const {
    // Vulkan says only that a larger one may fail. RADV's figure is the reach of a descriptor,
    // which kernels don't use, and it allocates more.
    return properties_12.driverID == VK_DRIVER_ID_MESA_RADV ? SIZE_MAX
                                                            : properties_11.maxMemoryAllocationSize;
}

std::size_t PhysicalDevice::max_buffer() const {
    return maintenance_4.maxBufferSize != 0 ? maintenance_4.maxBufferSize
                                            : properties_11.maxMemoryAllocationSize;
}

std::size_t PhysicalDevice::resident_threads() const {
    if (const std::size_t units = compute_units(); units != 0) {
        return 2048 * units;
    }
    switch (properties.properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return 1024;
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 65536;
    default: return 8192;
    }
}

ir::Target PhysicalDevice::target() const {
    constexpr VkSubgroupFeatureFlags operations = VK_SUBGROUP_FEATURE_BASIC_BIT |
                                                  VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
                                                  VK_SUBGROUP_FEATURE_BALLOT_BIT;
    const std::uint32_t subgroup_size = full_subgroup_size();
    // A ballot has 64 bits.
    const bool subgroups = (properties_11.subgroupSupportedOperations & operations) == operations &&
                           subgroup_size != 0 && subgroup_size <= 64;
    const bool f64 = features.features.shaderFloat64;
    // Unless widths are independent, a shader that has both must treat their denormals alike.
    const bool independent =
        properties_12.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    const bool denormals_32 = properties_12.shaderDenormPreserveFloat32;
    const bool denormals_64 = properties_12.shaderDenormPreserveFloat64;
    // Only NVIDIA's driver has been measured to divide better than Vulkan demands.
    using enum ir::Accuracy;
    const bool is_nvidia = workarounds.driver == ir::DriverId::nvidia_vulkan;
    return {
        .language = codegen::glsl,
        .workarounds = workarounds,
        .max_direct_bytes = std::min<std::size_t>(limits().maxPushConstantsSize, 4096),
        .subgroup_size = subgroups ? subgroup_size : 1,
        .f64 = f64,
        .small_integers = features_12.shaderInt8 && features_12.storageBuffer8BitAccess &&
                          features.features.shaderInt16 && features_11.storageBuffer16BitAccess,
        .floats_32 = {.division = is_nvidia ? within_3_ulps : loose,
                      .preserves_special_values =
                          properties_12.shaderSignedZeroInfNanPreserveFloat32 != 0,
                      .preserves_denormals = denormals_32 && (independent || denormals_64 || !f64)},
        .floats_64 = {.division = is_nvidia ? rounded : loose,
                      .preserves_special_values =
                          properties_12.shaderSignedZeroInfNanPreserveFloat64 != 0,
                      .preserves_denormals = denormals_64 && (independent || denormals_32)},
        .buffer_atomics = {.integers_64 = features_12.shaderBufferInt64Atomics != 0,
                           .add_f32 = float_atomics.shaderBufferFloat32AtomicAdd != 0,
                           .add_f64 = float_atomics.shaderBufferFloat64AtomicAdd != 0},
        .tile_atomics = {.integers_64 = features_12.shaderSharedInt64Atomics != 0,
                         .add_f32 = float_atomics.shaderSharedFloat32AtomicAdd != 0,
                         .add_f64 = float_atomics.shaderSharedFloat64AtomicAdd != 0},
    };
}

DeviceInfo PhysicalDevice::info() const {
    DeviceInfo info{
        .name = properties.properties.deviceName,
        .vendor = vendor_from_pci(properties.properties.vendorID),
        .api = Api::vulkan,
        .pci_id =
            has_pci ? format_pci_id(pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction) : "",
        .driver = fmt::format("{} {}", properties_12.driverName, properties_12.driverInfo),
        .software = is_software(),
        .compute_units = compute_units(),
        .max_tile_size = std::min(
            {limits().maxComputeWorkGroupInvocations, limits().maxComputeWorkGroupSize[0], 1024U}),
        .tile_memory = limits().maxComputeSharedMemorySize,
        .matrix_units = matrix_shapes.empty()
                            ? MatrixUnits{false, "the driver offers no cooperative matrices"}
                            : MatrixUnits{true},
    };
    info.profile.matrix_instructions =
        matrix_shapes.empty() ? MatrixInstructions::none : MatrixInstructions::cooperative;
    info.uuid = format_uuid(properties_11.deviceUUID);
    info.profile.fast_dependent_launches = false;
    const ir::Target own = target();
    if (own.subgroup_size > 1 && subgroup_size_varies()) {
        info.max_tile_size = std::min<std::size_t>(
            info.max_tile_size,
            std::size_t{own.subgroup_size} * size_control.maxComputeWorkgroupSubgroups);
    }
    describe_target(info, own);
    info.profile.divergent_tile_size = std::max<std::size_t>(32, info.subgroup_size);
    for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
        if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
            info.memory = std::max<std::size_t>(info.memory, heap.size);
        }
    }
    info.max_buffer = std::min(info.memory, max_allocation());
    if (amd_cores.activeComputeUnitCount != 0) {
        info.cores = std::size_t{64} * amd_cores.activeComputeUnitCount;
    } else if (const std::uint32_t warps = nvidia_cores.shaderWarpsPerSM;
               warps == 32 || warps == 48) {
        // Turing holds 32 warps, and later desktop GPUs 48. Those with 64 differ in their cores.
        info.cores = info.compute_units * (warps == 32 ? 64 : 128);
    }
    return info;
}

}  // namespace weft::detail::vulkan
