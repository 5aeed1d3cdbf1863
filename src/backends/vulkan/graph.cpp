#include "backends/vulkan/graph.hpp"

#include <algorithm>
#include <deque>
#include <vector>

#include "backends/interface/stored_graph.hpp"
#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/queue.hpp"
#include "support/errors.hpp"

namespace weft::detail::vulkan {
namespace {

class VulkanGraph final : public Graph {
public:
    VulkanGraph(Gpu& gpu, std::span<const GraphNode> nodes, bool timed)
        : gpu_(gpu), pool_(gpu), nodes_(nodes), timed_(timed) {
        for (const GraphNode& node : nodes) {
            forecasts_.emplace_back(node.command);
        }
        if (timed) {
            return;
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
        if (timed_) {
            return run_timed(batches);
        }
        double seconds = 0;
        bool wants_timing = false;
        for (const Forecast& forecast : forecasts_) {
            seconds += forecast.seconds();
            wants_timing |= forecast.wants_timing();
        }
        if (wants_timing || seconds > submission_seconds) {
            batches.add_together([&] { run_stepwise(batches); });
            return {};
        }
        VkCommandBuffer buffer = batches.make_room(nodes_.size(), seconds);
        updated_ ? write(buffer) : gpu_.vkCmdExecuteCommands(buffer, 1, &recorded_);
        for (const Forecast& forecast : forecasts_) {
            forecast.count_run(nodes_.size());
        }
        return {};
    }

    void update(std::size_t node, const Dispatch& dispatch) override {
        forecasts_[node] = Forecast(dispatch);
        nodes_.store(node, dispatch);
        updated_ = true;
    }

private:
    void write(VkCommandBuffer buffer) const {
        nodes_.for_nodes([&] { write_barrier(gpu_, buffer); },
                         [&](std::size_t node) { write_command(gpu_, buffer, nodes_[node]); });
    }

    /// Lets the queue time the commands, and spread them over several submissions.
    void run_stepwise(VulkanQueue& queue) const {
        nodes_.for_nodes([&] { queue.barrier(); },
                         [&](std::size_t node) { queue.execute(nodes_[node]); });
    }

    std::vector<Interval> run_timed(VulkanQueue& queue) {
        std::vector<Interval> intervals(nodes_.size());
        const auto time_level = [&](std::span<const std::size_t> level) {
            if (level.size() == 1) {
                intervals[level.front()] = time(queue, level.front());
            } else {
                time_side_by_side(queue, level, intervals);
            }
        };
        nodes_.for_levels([&] { queue.barrier(); }, time_level);
        return intervals;
    }

    /// A timestamp holds up its queue until all before it has ended, so one queue won't do.
    void time_side_by_side(VulkanQueue& queue, std::span<const std::size_t> level,
                           std::vector<Interval>& intervals) {
        const std::unique_ptr<Event> fork = queue.record(false);
        queue.flush();
        const std::size_t sides = std::min(level.size(), Gpu::max_queues);
        while (side_queues_.size() < sides) {
            side_queues_.emplace_back(gpu_, gpu_.queue(side_queues_.size()));
        }
        for (std::size_t first = 0; first < sides; ++first) {
            VulkanQueue& side = side_queues_[first];
            try {
                side.wait(*fork);
                for (std::size_t i = first; i < level.size(); i += sides) {
                    intervals[level[i]] = time(side, level[i]);
                }
                join(side, queue);
            } catch (...) {
                // The stream must still follow whatever was written.
                best_effort([&] { join(side, queue); });
                throw;
            }
        }
    }

    static void join(VulkanQueue& side, VulkanQueue& queue) {
        const std::unique_ptr<Event> end = side.record(false);
        side.flush();
        queue.wait(*end);
    }

    Interval time(VulkanQueue& queue, std::size_t node) const {
        Interval interval{queue.record(true)};
        queue.execute(nodes_[node]);
        interval.end = queue.record(true);
        return interval;
    }

    Gpu& gpu_;
    CommandPool pool_;
    StoredGraph nodes_;
    std::vector<Forecast> forecasts_;
    bool timed_;
    VkCommandBuffer recorded_ = nullptr;
    /// Push constants are part of a command buffer, so once they vary each run writes its own.
    bool updated_ = false;
    std::deque<VulkanQueue> side_queues_;
};

}  // namespace

std::unique_ptr<Graph> link_graph(Gpu& gpu, std::span<const GraphNode> nodes, bool timed) {
    return std::make_unique<VulkanGraph>(gpu, nodes, timed);
}

}  // namespace weft::detail::vulkan
