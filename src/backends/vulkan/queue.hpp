// A stream: batches of commands on a hardware queue, counted by a timeline semaphore.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "backends/interface/backend.hpp"
#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/gpu.hpp"

namespace weft::detail::vulkan {

class Timeline;
class TimestampPage;

class VulkanQueue final : public Queue {
public:
    VulkanQueue(Gpu& gpu, VkQueue queue);
    ~VulkanQueue() override;

    void execute(const Command& command) override;
    void barrier() override;
    void commit() override;
    std::unique_ptr<Event> record(bool timed) override;
    void wait(const Event& event) override;
    void flush() override;
    void* native() const override { return queue_; }

    /// For a graph: the batch that is being written, and how many commands it has added.
    VkCommandBuffer open_batch();
    void added(std::size_t commands) { open_commands_ += commands; }

private:
    struct Awaited {
        std::shared_ptr<const Timeline> timeline;
        std::uint64_t value = 0;
    };

    /// The state of the next batch. `closed` means that it is complete, but the driver had no room
    /// to take it yet. `lost` means that the driver refused it; later work may depend on it, so the
    /// stream takes no more.
    enum class State : std::uint8_t { empty, open, closed, lost };

    struct CommandBatch {
        VkCommandBuffer buffer = nullptr;
        /// What the timeline reads once it has run.
        std::uint64_t number = 0;
        std::vector<Awaited> awaited;
        /// Keeps alive the timestamps that its commands write, since their events may be gone.
        std::vector<std::shared_ptr<const TimestampPage>> pages;
    };

    void submit(const CommandBatch& batch);
    void recycle();

    Gpu& gpu_;
    VkQueue queue_;
    std::shared_ptr<const Timeline> timeline_;
    CommandPool pool_;
    /// The first is the next batch. They move between these lists, so launches allocate nothing.
    std::list<CommandBatch> unsent_;
    std::list<CommandBatch> in_flight_;
    State state_ = State::empty;
    std::size_t open_commands_ = 0;
    /// Whether the device's progress was looked at since the batch was opened.
    bool polled_ = false;
    /// Whether the open batch has an event, after which the host may read what was written.
    bool has_event_ = false;
    std::uint64_t submitted_ = 0;
    std::shared_ptr<TimestampPage> timestamps_;
};

}  // namespace weft::detail::vulkan
