#include "backends/vulkan/queue.hpp"

#include <utility>

#include "support/errors.hpp"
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

/// Timestamps that are each written once.
class TimestampPage {
public:
    static constexpr std::uint32_t capacity = 256;

    TimestampPage(const Gpu& gpu, VkCommandBuffer buffer)
        : gpu_(gpu),
          pool_(create<decltype(pool_)>(
              gpu, gpu.vkCreateQueryPool,
              VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                    .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                    .queryCount = capacity},
              "creating timestamps")) {
        gpu.vkCmdResetQueryPool(buffer, pool_.get(), 0, capacity);
    }

    bool full() const { return used_ == capacity; }

    std::uint32_t write(VkCommandBuffer buffer) {
        gpu_.vkCmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), used_);
        return used_++;
    }

    std::uint64_t ticks(std::uint32_t number) const {
        std::uint64_t ticks = 0;
        check(gpu_.vkGetQueryPoolResults(gpu_.handle, pool_.get(), number, 1, sizeof(ticks), &ticks,
                                         sizeof(ticks),
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
              "reading a timestamp");
        return ticks;
    }

    double seconds_between(std::uint64_t earlier, std::uint64_t later) const {
        // The counter may be narrower than 64 bits, and wrap.
        const std::uint32_t unused = 64 - gpu_.physical.queues.timestampValidBits;
        const std::int64_t elapsed =
            static_cast<std::int64_t>((later - earlier) << unused) >> unused;
        return 1e-9 * gpu_.physical.limits().timestampPeriod * static_cast<double>(elapsed);
    }

private:
    const Gpu& gpu_;
    Owned<VkQueryPool, &Gpu::vkDestroyQueryPool> pool_;
    std::uint32_t used_ = 0;
};

namespace {

// A submission costs as much as several dozen commands. So a batch goes at once while the device
// may run dry, and otherwise when it is full or waited for.
constexpr std::size_t eager_batches = 3;
constexpr std::size_t full_batch = 64;
/// Past this the host waits, so that it can't run ahead without bound.
constexpr std::size_t max_batches = 256;

struct TimelineEvent final : Event {
    bool done() const override { return timeline->value() >= value; }
    void wait() const override { timeline->wait(value); }

    double seconds_since(const Event& earlier) const override {
        const auto& other = static_cast<const TimelineEvent&>(earlier);
        return page->seconds_between(other.page->ticks(other.timestamp), page->ticks(timestamp));
    }

    std::shared_ptr<const Timeline> timeline;
    std::uint64_t value = 0;
    std::shared_ptr<const TimestampPage> page;
    std::uint32_t timestamp = 0;
};

}  // namespace

VulkanQueue::VulkanQueue(Gpu& gpu, VkQueue queue)
    : gpu_(gpu),
      queue_(queue),
      timeline_(std::make_shared<Timeline>(gpu)),
      pool_(gpu),
      unsent_(eager_batches + 2) {}

VulkanQueue::~VulkanQueue() {
    best_effort([&] { timeline_->wait(submitted_); });
}

VkCommandBuffer VulkanQueue::open_batch() {
    if (state_ != State::open) {
        flush();
        CommandBatch& batch = unsent_.empty() ? unsent_.emplace_back() : unsent_.front();
        if (batch.buffer == nullptr) {
            batch.buffer = pool_.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        }
        const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
        check(gpu_.vkBeginCommandBuffer(batch.buffer, &info), "starting a batch");
        batch.number = submitted_ + 1;
        state_ = State::open;
        polled_ = false;
    }
    return unsent_.front().buffer;
}

void VulkanQueue::execute(const Command& command) {
    write_command(gpu_, open_batch(), command);
    added(1);
}

void VulkanQueue::barrier() { write_barrier(gpu_, open_batch()); }

void VulkanQueue::commit() {
    if (open_commands_ == 0) {
        return;
    }
    if (!std::exchange(polled_, true)) {
        recycle();
    }
    if (open_commands_ >= full_batch || in_flight_.size() < eager_batches) {
        flush();
    }
}

std::unique_ptr<Event> VulkanQueue::record(bool timed) {
    auto point = std::make_unique<TimelineEvent>();
    // Even an empty batch is sent, so that the signal follows what others have submitted.
    VkCommandBuffer buffer = open_batch();
    has_event_ = true;
    point->timeline = timeline_;
    point->value = unsent_.front().number;
    if (timed) {
        if (timestamps_ == nullptr || timestamps_->full()) {
            timestamps_ = std::make_shared<TimestampPage>(gpu_, buffer);
        }
        unsent_.front().pages.push_back(timestamps_);
        point->page = timestamps_;
        point->timestamp = timestamps_->write(buffer);
    }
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

void VulkanQueue::flush() {
    if (state_ == State::empty) {
        return;
    }
    if (state_ == State::lost) {
        fail<DeviceError>("Vulkan refused earlier work on this stream, which is lost");
    }
    if (state_ == State::open) {
        if (std::exchange(has_event_, false)) {
            write_host_barrier(gpu_, unsent_.front().buffer);
        }
        state_ = State::lost;
        check(gpu_.vkEndCommandBuffer(unsent_.front().buffer), "ending a batch");
        state_ = State::closed;
    }
    submit(unsent_.front());
    in_flight_.splice(in_flight_.end(), unsent_, unsent_.begin());
    state_ = State::empty;
    open_commands_ = 0;
    ++submitted_;
    if (in_flight_.size() > max_batches) {
        timeline_->wait(in_flight_.front().number);
    }
    // A batch of events alone never reaches `commit`'s recycling.
    if (!polled_ || in_flight_.size() > max_batches) {
        recycle();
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

void VulkanQueue::recycle() {
    const std::uint64_t reached = in_flight_.empty() ? 0 : timeline_->value();
    while (!in_flight_.empty() && in_flight_.front().number <= reached) {
        in_flight_.front().awaited.clear();
        in_flight_.front().pages.clear();
        // The batch goes to the front, so that few command buffers are in use. Each one keeps the
        // memory of the largest batch that it has held.
        unsent_.splice(state_ == State::empty ? unsent_.begin() : std::next(unsent_.begin()),
                       in_flight_, in_flight_.begin());
    }
}

}  // namespace weft::detail::vulkan
