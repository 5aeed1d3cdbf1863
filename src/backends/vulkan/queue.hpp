// A stream: batches of commands on a hardware queue, counted by a timeline semaphore.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/gpu.hpp"
#include "runtime/backend.hpp"

namespace weft::detail::vulkan {

class Timeline;
class TimestampPage;

class VulkanQueue final : public Queue {
public:
    VulkanQueue(Gpu& gpu, VkQueue queue);

    void execute(const Command& command) override;
    void barrier() override;
    std::unique_ptr<Event> record(bool timed) override;
    void wait(const Event& event) override;
    void flush() override;
    void* native() const override { return queue_; }

    /// For a graph: the batch that is being written, and how many commands it has added.
    VkCommandBuffer open_batch();
    void added(std::size_t commands);

private:
    struct Batch {
        VkCommandBuffer buffer = nullptr;
        /// What the timeline reads once it has run.
        std::uint64_t number = 0;
        std::vector<VkSemaphore> awaited;
        std::vector<std::uint64_t> awaited_values;
        /// What its commands refer to, and events may have let go of.
        std::vector<std::shared_ptr<const void>> kept;
    };

    void recycle();

    Gpu& gpu_;
    VkQueue queue_;
    std::shared_ptr<const Timeline> timeline_;
    CommandPool pool_;
    std::vector<VkCommandBuffer> spare_buffers_;
    std::deque<Batch> in_flight_;
    Batch open_;
    std::size_t open_commands_ = 0;
    std::uint64_t submitted_ = 0;
    /// A lost batch would otherwise be waited for without end.
    bool failed_ = false;
    std::shared_ptr<TimestampPage> timestamps_;
};

}  // namespace weft::detail::vulkan
