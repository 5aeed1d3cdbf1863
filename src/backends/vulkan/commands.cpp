#include "backends/vulkan/commands.hpp"

#include <vector>

#include "backends/vulkan/shader.hpp"
#include "support/scratch.hpp"

namespace weft::detail::vulkan {
namespace {

constexpr VkPipelineStageFlags work_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags work_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

VkBuffer buffer_of(const Memory* memory) { return static_cast<VkBuffer>(memory->native.handle); }

void push_descriptors(const Gpu& gpu, VkCommandBuffer buffer, const Pipeline& pipeline,
                      std::span<const DriverArgument> operands) {
    Scratch scratch;
    std::pmr::vector<VkDescriptorBufferInfo> ranges(&scratch);
    for (const DriverArgument& operand : operands) {
        if (operand.kind == DriverArgument::Kind::range) {
            ranges.push_back({buffer_of(operand.memory),
                              operand.memory->native.offset + operand.offset, operand.bytes});
        }
    }
    std::pmr::vector<VkWriteDescriptorSet> writes(ranges.size(), &scratch);
    for (std::size_t i = 0; i < writes.size(); ++i) {
        writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                     .dstBinding = pipeline.bindings[i],
                     .descriptorCount = 1,
                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                     .pBufferInfo = &ranges[i]};
    }
    gpu.vkCmdPushDescriptorSetKHR(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.get(), 0,
                                  static_cast<std::uint32_t>(writes.size()), writes.data());
}

void write(const Gpu& gpu, VkCommandBuffer buffer, const Dispatch& dispatch) {
    const auto& pipeline = *static_cast<const Pipeline*>(dispatch.kernel);
    const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
    gpu.vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
    if (!pipeline.bindings.empty()) {
        push_descriptors(gpu, buffer, pipeline, dispatch.operands);
    }
    if (!dispatch.block.empty()) {
        gpu.vkCmdPushConstants(buffer, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               narrow(dispatch.block.size()), dispatch.block.data());
    }
    gpu.vkCmdDispatch(buffer, narrow(dispatch.grid[0]), narrow(dispatch.grid[1]),
                      narrow(dispatch.grid[2]));
}

void write(const Gpu& gpu, VkCommandBuffer buffer, const Copy& copy) {
    const VkBufferCopy region{copy.from->native.offset + copy.from_offset,
                              copy.to->native.offset + copy.to_offset, copy.bytes};
    gpu.vkCmdCopyBuffer(buffer, buffer_of(copy.from), buffer_of(copy.to), 1, &region);
}

void write(const Gpu& gpu, VkCommandBuffer buffer, const Fill& fill) {
    gpu.vkCmdFillBuffer(buffer, buffer_of(fill.to), fill.to->native.offset + fill.offset,
                        fill.bytes, fill.word);
}

}  // namespace

CommandPool::CommandPool(const Gpu& gpu)
    : gpu_(gpu),
      pool_(create<decltype(pool_)>(
          gpu, gpu.vkCreateCommandPool,
          VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                  .queueFamilyIndex = gpu.physical.queue_family},
          "creating a command pool")) {}

VkCommandBuffer CommandPool::allocate(VkCommandBufferLevel level) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool_.get(), level, 1};
    VkCommandBuffer buffer = nullptr;
    check(gpu_.vkAllocateCommandBuffers(gpu_.handle, &info, &buffer), "creating a command buffer");
    return buffer;
}

void write_command(const Gpu& gpu, VkCommandBuffer buffer, const Command& command) {
    std::visit([&](const auto& alternative) { write(gpu, buffer, alternative); }, command);
}

void write_barrier(const Gpu& gpu, VkCommandBuffer buffer) {
    constexpr VkAccessFlags reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, work_writes,
                                  reads | work_writes};
    gpu.vkCmdPipelineBarrier(buffer, work_stages, work_stages, 0, 1, &barrier, 0, nullptr, 0,
                             nullptr);
}

void write_host_barrier(const Gpu& gpu, VkCommandBuffer buffer) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, work_writes,
                                  VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
    gpu.vkCmdPipelineBarrier(buffer, work_stages, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                             nullptr, 0, nullptr);
}

}  // namespace weft::detail::vulkan
