// A stream: batches of commands on a hardware queue, counted by a timeline semaphore.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include <weft/detail/function_ref.hpp>

#include "backends/interface/backend.hpp"
#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/gpu.hpp"
#include "backends/vulkan/pacing.hpp"
#include "backends/vulkan/timestamps.hpp"

namespace weft::detail::vulkan {

class Timeline;

class VulkanQueue final : public Queue {
public:
    VulkanQueue(Gpu& gpu, VkQueue queue);
    ~VulkanQueue() override;

    void execute(const Command& command) override;
    void barrier() override;
    void commit() override;
    std::unique_ptr<Event> record(bool timed) override;
    std::unique_ptr<Event> record_own() override;
    void wait(const Event& event) override;
    void flush() override;
    void* native() const override { return queue_; }

    /// For a graph: a batch with room for commands that take so long, which the caller then writes.
    VkCommandBuffer make_room(std::size_t commands, double seconds);

    /// Runs `body`, which adds several commands that belong together. Half of them can't be taken
    /// back, so if it finds no memory the stream is lost.
    void add_together(FunctionRef<void()> body);

private:
    struct Awaited {
        std::shared_ptr<const Timeline> timeline;
        std::uint64_t value = 0;
    };

    /// The state of the next batch. `lost` means that work was dropped; later work may depend on
    /// it, so the stream takes no more.
    enum class State : std::uint8_t { empty, open, lost };

    struct CommandBatch {
        VkCommandBuffer buffer = nullptr;
        /// What the timeline reads once it has run.
        std::uint64_t number = 0;
        std::vector<Awaited> awaited;
        /// Keeps alive the timestamps that its commands write, since their events may be gone.
        std::vector<std::shared_ptr<const Timestamps>> pages;
        /// Set if it times a launch, or one slice of it, between its own two timestamps.
        std::shared_ptr<Estimate> timed;
        std::optional<Timestamps> stopwatch;
        bool has_last_slice = false;
    };

    VkCommandBuffer open_batch();
    void close_batch();
    void execute_timed(const Dispatch& dispatch, const Forecast& forecast, std::size_t slices);

    void submit(const CommandBatch& batch);
    void recycle();
    void read_stopwatch(CommandBatch& batch);

    Gpu& gpu_;
    VkQueue queue_;
    std::shared_ptr<const Timeline> timeline_;
    CommandPool pool_;
    /// The first is the next batch. They move between these lists, so launches allocate nothing.
    std::list<CommandBatch> unsent_;
    /// These are complete, but the driver has not taken them yet, as when it had no room.
    std::list<CommandBatch> closed_;
    std::list<CommandBatch> in_flight_;
    State state_ = State::empty;
    std::size_t open_commands_ = 0;
    double open_seconds_ = 0;
    /// Whether the device's progress was looked at since the batch was opened.
    bool polled_ = false;
    std::uint64_t closed_count_ = 0;
    std::shared_ptr<Timestamps> timestamps_;
    /// The time of the slices so far, of the launch whose timestamps are being read.
    double slice_seconds_ = 0;
};

}  // namespace weft::detail::vulkan
