#include "backends/vulkan/graph.hpp"

#include <algorithm>
#include <vector>

#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/queue.hpp"

namespace weft::detail::vulkan {
namespace {

class VulkanGraph final : public Graph {
public:
    VulkanGraph(const Gpu& gpu, std::span<const GraphNode> nodes)
        : gpu_(gpu), pool_(gpu), nodes_(nodes.size()) {
        std::vector<std::size_t> depths(nodes.size());
        for (std::size_t i = 0; i < nodes.size(); ++i) {
            store(i, nodes[i].command);
            for (const std::size_t earlier : nodes[i].dependencies) {
                depths[i] = std::max(depths[i], depths[earlier] + 1);
            }
            levels_.resize(std::max(levels_.size(), depths[i] + 1));
            levels_[depths[i]].push_back(i);
        }
        recorded_ = pool_.allocate(VK_COMMAND_BUFFER_LEVEL_SECONDARY);
        const VkCommandBufferInheritanceInfo inherited{
            VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
        const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                            VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                            &inherited};
        check(gpu.vkBeginCommandBuffer(recorded_, &info), "recording a flow");
        write(recorded_);
        check(gpu.vkEndCommandBuffer(recorded_), "recording a flow");
    }

    void run(Queue& queue) override {
        auto& batches = static_cast<VulkanQueue&>(queue);
        if (updated_) {
            write(batches.open_batch());
        } else {
            gpu_.vkCmdExecuteCommands(batches.open_batch(), 1, &recorded_);
        }
        batches.added(nodes_.size());
    }

    void update(std::size_t node, const Dispatch& dispatch) override {
        store(node, dispatch);
        updated_ = true;
    }

private:
    struct Node {
        Command command;
        std::vector<std::byte> block;
        std::vector<Operand> operands;
    };

    void store(std::size_t number, const Command& command) {
        Node& node = nodes_[number];
        node.command = command;
        if (auto* dispatch = std::get_if<Dispatch>(&node.command)) {
            node.block.assign(dispatch->block.begin(), dispatch->block.end());
            node.operands.assign(dispatch->operands.begin(), dispatch->operands.end());
            dispatch->block = node.block;
            dispatch->operands = node.operands;
        }
    }

    void write(VkCommandBuffer buffer) const {
        for (const std::vector<std::size_t>& level : levels_) {
            if (&level != &levels_.front()) {
                write_barrier(gpu_, buffer);
            }
            for (const std::size_t node : level) {
                write_command(gpu_, buffer, nodes_[node].command);
            }
        }
    }

    const Gpu& gpu_;
    CommandPool pool_;
    std::vector<Node> nodes_;
    /// The nodes of a level depend only on earlier levels.
    std::vector<std::vector<std::size_t>> levels_;
    VkCommandBuffer recorded_ = nullptr;
    /// Push constants are part of a command buffer, so once they vary each run writes its own.
    bool updated_ = false;
};

}  // namespace

std::unique_ptr<Graph> link_graph(const Gpu& gpu, std::span<const GraphNode> nodes) {
    return std::make_unique<VulkanGraph>(gpu, nodes);
}

}  // namespace weft::detail::vulkan
