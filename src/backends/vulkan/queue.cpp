#include "backends/vulkan/queue.hpp"

#include <chrono>
#include <utility>

#include "support/errors.hpp"
#include "support/out_of_memory.hpp"
#include "support/scratch.hpp"

namespace weft::detail::vulkan {

class Timeline {
public:
    explicit Timeline(const Gpu& gpu) : gpu_(gpu) {
        const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                             .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
        semaphore_ = create<decltype(semaphore_)>(
            gpu, gpu.vkCreateSemaphore,
            VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type},
            "creating a semaphore");
    }

    VkSemaphore handle() const { return semaphore_.get(); }

    std::uint64_t value() const {
        std::uint64_t value = 0;
        check(gpu_.vkGetSemaphoreCounterValue(gpu_.handle, handle(), &value),
              "running a queue's work");
        return value;
    }

    void wait(std::uint64_t value) const {
        // A driver's wait sleeps, and NVIDIA's wakes 25 to 100 us late. A software device needs the
        // core.
        constexpr std::chrono::milliseconds spin_time{2};
        const auto end = std::chrono::steady_clock::now() + spin_time;
        while (!gpu_.physical.is_software() && std::chrono::steady_clock::now() < end) {
            if (this->value() >= value) {
                return;
            }
        }
        VkSemaphore semaphore = handle();
        const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                       .semaphoreCount = 1,
                                       .pSemaphores = &semaphore,
                                       .pValues = &value};
        check(gpu_.vkWaitSemaphores(gpu_.handle, &info, UINT64_MAX), "running a queue's work");
        // The wait may also succeed because the device was lost.
        if (this->value() < value) {
            check(VK_ERROR_DEVICE_LOST, "running a queue's work");
        }
    }

private:
    const Gpu& gpu_;
    Owned<VkSemaphore, &Gpu::vkDestroySemaphore> semaphore_;
};

namespace {

// A submission costs as much as several dozen commands. So a batch goes at once while the device
// may run dry, and otherwise when it is full or waited for.
constexpr std::size_t eager_batches = 3;
constexpr std::size_t full_batch = 64;
/// Made beforehand, so that a launch allocates nothing even if it is timed in a batch of its own.
constexpr std::size_t spare_batches = 64;
/// Past this the host waits, so that it can't run ahead without bound.
constexpr std::size_t max_batches = 256;
constexpr std::uint32_t timestamps_per_page = 256;

struct TimelineEvent final : Event {
    bool done() const override { return timeline->value() >= value; }
    void wait() const override { timeline->wait(value); }

    double seconds_since(const Event& earlier) const override {
        const auto& other = static_cast<const TimelineEvent&>(earlier);
        return page->seconds_between(other.page->ticks(other.timestamp), page->ticks(timestamp));
    }

    std::shared_ptr<const Timeline> timeline;
    std::uint64_t value = 0;
    std::shared_ptr<const Timestamps> page;
    std::uint32_t timestamp = 0;
};

}  // namespace

VulkanQueue::VulkanQueue(Gpu& gpu, VkQueue queue)
    : gpu_(gpu),
      queue_(queue),
      timeline_(std::make_shared<Timeline>(gpu)),
      pool_(gpu),
      unsent_(spare_batches) {}

VulkanQueue::~VulkanQueue() {
    if (!in_flight_.empty()) {
        best_effort([&] { timeline_->wait(in_flight_.back().number); });
    }
}

VkCommandBuffer VulkanQueue::open_batch() {
    if (state_ == State::lost) {
        fail<DeviceError>("Vulkan refused earlier work on this stream, which is lost");
    }
    if (state_ == State::empty) {
        CommandBatch& batch = unsent_.empty() ? unsent_.emplace_back() : unsent_.front();
        if (batch.buffer == nullptr) {
            batch.buffer = pool_.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        }
        const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
        check(gpu_.vkBeginCommandBuffer(batch.buffer, &info), "starting a batch");
        batch.number = closed_count_ + 1;
        state_ = State::open;
        polled_ = false;
    }
    return unsent_.front().buffer;
}

VkCommandBuffer VulkanQueue::make_room(std::size_t commands, double seconds) {
    if (open_seconds_ != 0 && open_seconds_ + seconds > submission_seconds) {
        close_batch();
        best_effort([&] { flush(); });
    }
    VkCommandBuffer buffer = open_batch();
    open_commands_ += commands;
    open_seconds_ += seconds;
    return buffer;
}

void VulkanQueue::add_together(FunctionRef<void()> body) {
    on_out_of_memory(body, [&](const char* cause) {
        state_ = State::lost;
        fail<DeviceError>("Vulkan took only a part of some work, and the stream is lost: {}",
                          cause);
    });
}

void VulkanQueue::execute(const Command& command) {
    const Forecast forecast(command);
    if (forecast.wants_timing()) {
        // Its time may have come in since the queue last looked.
        recycle();
    }
    const std::size_t slices = forecast.slices(gpu_.physical.resident_threads());
    if (slices > 1 || forecast.wants_timing()) {
        execute_timed(std::get<Dispatch>(command), forecast, slices);
        return;
    }
    write_command(gpu_, make_room(1, forecast.seconds()), command);
    forecast.count_run();
}

void VulkanQueue::execute_timed(const Dispatch& dispatch, const Forecast& forecast,
                                std::size_t slices) {
    const GridSlicer slicer(dispatch.grid, slices);
    const auto add_slice = [&](std::size_t number) {
        // A batch has one stopwatch, so each slice takes a whole one.
        VkCommandBuffer buffer = make_room(1, submission_seconds);
        CommandBatch& batch = unsent_.front();
        batch.stopwatch.emplace(gpu_, 2);
        if (number == 0) {
            // Or a part of it might run before the first timestamp, beside earlier work.
            write_barrier(gpu_, buffer);
        }
        batch.stopwatch->reset(buffer);
        batch.stopwatch->write(buffer);
        write_slice(gpu_, buffer, dispatch, slicer[number]);
        batch.stopwatch->write(buffer);
        batch.timed = forecast.estimate();
        batch.has_last_slice = number + 1 == slicer.size();
    };
    add_slice(0);
    add_together([&] {
        for (std::size_t number = 1; number < slicer.size(); ++number) {
            add_slice(number);
        }
    });
    forecast.estimate()->untimed_seconds = 0;
}

void VulkanQueue::barrier() { write_barrier(gpu_, open_batch()); }

void VulkanQueue::commit() {
    if (open_commands_ == 0) {
        return;
    }
    if (!std::exchange(polled_, true)) {
        recycle();
    }
    if (open_commands_ >= full_batch || open_seconds_ >= submission_seconds ||
        in_flight_.size() < eager_batches) {
        flush();
    }
}

std::unique_ptr<Event> VulkanQueue::record(bool timed) {
    auto point = std::make_unique<TimelineEvent>();
    // Even an empty batch is sent, so that the signal follows what others have submitted.
    VkCommandBuffer buffer = open_batch();
    point->timeline = timeline_;
    point->value = unsent_.front().number;
    if (timed) {
        if (timestamps_ == nullptr || timestamps_->full()) {
            timestamps_ = std::make_shared<Timestamps>(gpu_, timestamps_per_page);
            timestamps_->reset(buffer);
        }
        unsent_.front().pages.push_back(timestamps_);
        point->page = timestamps_;
        point->timestamp = timestamps_->write(buffer);
    }
    return point;
}

std::unique_ptr<Event> VulkanQueue::record_own() {
    if (state_ != State::empty) {
        return record(false);
    }
    // The last batch signals anyway, and another submission would cost 6 us.
    auto point = std::make_unique<TimelineEvent>();
    point->timeline = timeline_;
    point->value = closed_count_;
    return point;
}

void VulkanQueue::wait(const Event& event) {
    const auto& point = static_cast<const TimelineEvent&>(event);
    // A wait holds back its whole batch, so what came before goes first.
    if (open_commands_ != 0) {
        flush();
    }
    open_batch();
    unsent_.front().awaited.push_back({point.timeline, point.value});
}

void VulkanQueue::close_batch() {
    if (state_ == State::empty) {
        return;
    }
    VkCommandBuffer buffer = open_batch();
    // The host may come to wait for any batch, and then read what it wrote.
    write_host_barrier(gpu_, buffer);
    state_ = State::lost;
    check(gpu_.vkEndCommandBuffer(buffer), "ending a batch");
    closed_.splice(closed_.end(), unsent_, unsent_.begin());
    state_ = State::empty;
    open_commands_ = 0;
    open_seconds_ = 0;
    ++closed_count_;
}

void VulkanQueue::flush() {
    close_batch();
    while (!closed_.empty()) {
        submit(closed_.front());
        in_flight_.splice(in_flight_.end(), closed_, closed_.begin());
        if (in_flight_.size() > max_batches) {
            timeline_->wait(in_flight_.front().number);
        }
        // A batch of events alone never reaches `commit`'s recycling.
        if (!polled_ || in_flight_.size() > max_batches) {
            recycle();
        }
    }
}

void VulkanQueue::submit(const CommandBatch& batch) {
    Scratch scratch;
    std::pmr::vector<VkSemaphore> semaphores(&scratch);
    std::pmr::vector<std::uint64_t> values(&scratch);
    for (const Awaited& awaited : batch.awaited) {
        semaphores.push_back(awaited.timeline->handle());
        values.push_back(awaited.value);
    }
    const auto waits = static_cast<std::uint32_t>(values.size());
    const std::pmr::vector<VkPipelineStageFlags> stages(waits, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                                        &scratch);
    VkSemaphore signalled = timeline_->handle();
    const VkTimelineSemaphoreSubmitInfo timeline{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                 nullptr,
                                                 waits,
                                                 values.data(),
                                                 1,
                                                 &batch.number};
    gpu_.submit(queue_, {VK_STRUCTURE_TYPE_SUBMIT_INFO, &timeline, waits, semaphores.data(),
                         stages.data(), 1, &batch.buffer, 1, &signalled});
}

void VulkanQueue::read_stopwatch(CommandBatch& batch) {
    if (!batch.stopwatch) {
        return;
    }
    const std::uint64_t start = batch.stopwatch->ticks(0);
    slice_seconds_ += batch.stopwatch->seconds_between(start, batch.stopwatch->ticks(1));
    if (batch.has_last_slice) {
        batch.timed->learn(std::exchange(slice_seconds_, 0));
    }
    batch.stopwatch.reset();
    batch.timed = nullptr;
}

void VulkanQueue::recycle() {
    const std::uint64_t reached = in_flight_.empty() ? 0 : timeline_->value();
    while (!in_flight_.empty() && in_flight_.front().number <= reached) {
        read_stopwatch(in_flight_.front());
        in_flight_.front().awaited.clear();
        in_flight_.front().pages.clear();
        // The batch goes to the front, so that few command buffers are in use. Each one keeps the
        // memory of the largest batch that it has held.
        unsent_.splice(state_ == State::empty ? unsent_.begin() : std::next(unsent_.begin()),
                       in_flight_, in_flight_.begin());
    }
}

}  // namespace weft::detail::vulkan
