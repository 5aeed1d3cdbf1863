#include "backends/vulkan/graph.hpp"

#include <algorithm>
#include <vector>

#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/queue.hpp"

namespace weft::detail::vulkan {
namespace {

class VulkanGraph final : public Graph {
public:
    VulkanGraph(const Gpu& gpu, std::span<const GraphNode> nodes, bool timed)
        : gpu_(gpu), pool_(gpu), nodes_(nodes.size()), timed_(timed) {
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

    std::vector<Interval> run(Queue& queue) override {
        auto& batches = static_cast<VulkanQueue&>(queue);
        std::vector<Interval> intervals;
        if (timed_) {
            intervals.resize(nodes_.size());
            in_order(batches.open_batch(), [&](std::size_t node) {
                intervals[node].start = queue.record(true);
                write_command(gpu_, batches.open_batch(), nodes_[node].command);
                intervals[node].end = queue.record(true);
            });
        } else if (updated_) {
            write(batches.open_batch());
        } else {
            gpu_.vkCmdExecuteCommands(batches.open_batch(), 1, &recorded_);
        }
        batches.added(nodes_.size());
        return intervals;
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

    /// Calls `write_node` for each, and writes the barriers between them.
    template <class Write>
    void in_order(VkCommandBuffer buffer, Write write_node) const {
        for (const std::vector<std::size_t>& level : levels_) {
            if (&level != &levels_.front()) {
                write_barrier(gpu_, buffer);
            }
            std::ranges::for_each(level, write_node);
        }
    }

    void write(VkCommandBuffer buffer) const {
        in_order(buffer,
                 [&](std::size_t node) { write_command(gpu_, buffer, nodes_[node].command); });
    }

    const Gpu& gpu_;
    CommandPool pool_;
    std::vector<Node> nodes_;
    /// The nodes of a level depend only on earlier levels.
    std::vector<std::vector<std::size_t>> levels_;
    bool timed_;
    VkCommandBuffer recorded_ = nullptr;
    /// Push constants are part of a command buffer, so once they vary each run writes its own.
    bool updated_ = false;
};

}  // namespace

std::unique_ptr<Graph> link_graph(const Gpu& gpu, std::span<const GraphNode> nodes, bool timed) {
    return std::make_unique<VulkanGraph>(gpu, nodes, timed);
}

}  // namespace weft::detail::vulkan
