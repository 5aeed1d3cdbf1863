#include "backends/vulkan/queue.hpp"

#include <utility>

#include "runtime/errors.hpp"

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

struct Point final : Event {
    bool done() const override { return timeline->value() >= value; }
    void wait() const override { timeline->wait(value); }

    double seconds_since(const Event& earlier) const override {
        const auto& other = static_cast<const Point&>(earlier);
        return page->seconds_between(other.page->ticks(other.timestamp), page->ticks(timestamp));
    }

    std::shared_ptr<const Timeline> timeline;
    std::uint64_t value = 0;
    std::shared_ptr<const TimestampPage> page;
    std::uint32_t timestamp = 0;
};

}  // namespace

VulkanQueue::VulkanQueue(Gpu& gpu, VkQueue queue)
    : gpu_(gpu), queue_(queue), timeline_(std::make_shared<Timeline>(gpu)), pool_(gpu) {}

VkCommandBuffer VulkanQueue::open_batch() {
    if (failed_) {
        fail<DeviceError>("Vulkan refused earlier work on this stream, which is lost");
    }
    if (open_.buffer == nullptr) {
        if (spare_buffers_.empty()) {
            spare_buffers_.push_back(pool_.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY));
        }
        const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
        check(gpu_.vkBeginCommandBuffer(spare_buffers_.back(), &info), "starting a batch");
        open_.buffer = spare_buffers_.back();
        spare_buffers_.pop_back();
    }
    return open_.buffer;
}

void VulkanQueue::added(std::size_t commands) {
    const bool first = open_commands_ == 0;
    open_commands_ += commands;
    if (first) {
        recycle();
    }
    if (open_commands_ >= full_batch || in_flight_.size() < eager_batches) {
        flush();
    }
}

void VulkanQueue::execute(const Command& command) {
    write_command(gpu_, open_batch(), command);
    added(1);
}

void VulkanQueue::barrier() { write_barrier(gpu_, open_batch()); }

std::unique_ptr<Event> VulkanQueue::record(bool timed) {
    auto point = std::make_unique<Point>();
    // Even an empty batch is sent, so that the signal follows what others have submitted.
    VkCommandBuffer buffer = open_batch();
    point->timeline = timeline_;
    point->value = submitted_ + 1;
    if (timed) {
        if (timestamps_ == nullptr || timestamps_->full()) {
            timestamps_ = std::make_shared<TimestampPage>(gpu_, buffer);
        }
        point->page = timestamps_;
        point->timestamp = timestamps_->write(buffer);
        open_.kept.push_back(timestamps_);
    }
    return point;
}

void VulkanQueue::wait(const Event& event) {
    const auto& point = static_cast<const Point&>(event);
    // A wait holds back its whole batch, so what came before goes first.
    if (open_commands_ != 0) {
        flush();
    }
    open_batch();
    open_.awaited.push_back(point.timeline->handle());
    open_.awaited_values.push_back(point.value);
    open_.kept.push_back(point.timeline);
}

void VulkanQueue::flush() {
    if (open_.buffer == nullptr) {
        return;
    }
    Batch batch = std::exchange(open_, {});
    batch.number = submitted_ + 1;
    open_commands_ = 0;
    const auto waits = static_cast<std::uint32_t>(batch.awaited.size());
    const std::vector<VkPipelineStageFlags> stages(waits, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    VkSemaphore signalled = timeline_->handle();
    const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               nullptr,
                                               waits,
                                               batch.awaited_values.data(),
                                               1,
                                               &batch.number};
    failed_ = true;
    check(gpu_.vkEndCommandBuffer(batch.buffer), "ending a batch");
    gpu_.submit(queue_, {VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, waits, batch.awaited.data(),
                         stages.data(), 1, &batch.buffer, 1, &signalled});
    failed_ = false;
    submitted_ = batch.number;
    in_flight_.push_back(std::move(batch));
    if (in_flight_.size() > max_batches) {
        timeline_->wait(in_flight_.front().number);
        recycle();
    }
}

void VulkanQueue::recycle() {
    const std::uint64_t reached = in_flight_.empty() ? 0 : timeline_->value();
    while (!in_flight_.empty() && in_flight_.front().number <= reached) {
        spare_buffers_.push_back(in_flight_.front().buffer);
        in_flight_.pop_front();
    }
}

}  // namespace weft::detail::vulkan
