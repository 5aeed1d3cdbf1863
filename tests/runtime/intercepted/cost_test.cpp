// What work costs in allocations and in calls of the driver.
#include <malloc.h>

#include <algorithm>
#include <random>
#include <thread>

#include <weft/flow.hpp>
#include <weft/profile.hpp>
#include <weft/stream.hpp>

#include "harness/fixtures.hpp"
#include "runtime/device/context.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/intercepted/interception.hpp"
#include "runtime/kernels.hpp"
#include "runtime/raw_sources.hpp"

namespace weft::test {
namespace {

class Cost : public testing::Test {
protected:
    Cost() { intercept(); }

    const Device device = Device::current();
};

TEST_F(Cost, AWarmLaunchOrRunAllocatesNothing) {
    const Vec<Word> x(256);
    Vec<Word> y(256);
    Param<Word> salt;
    const Flow flow = record([&] {
        launch_mix(256, x, y, salt);
        launch_guarded(256, x, y, 1);
    });
    const std::optional<Program> raw =
        can_run(device.api() != Api::cpu, "the raw launch", "raw programs")
            ? std::optional(raw_mix(device))
            : std::nullopt;
    const std::string name = raw ? raw->kernel_names().at(0) : "";
    const auto allocations = [&] {
        const long before = tally().allocations;
        // Vulkan would need more command buffers for a longer queue, the first time it fell behind.
        for (Word i = 0; i < 10; ++i) {
            launch_mix(256, x, y, i);
            loop_mix(x, y, i);
            launch_guarded(256, x, y, 1);
            salt.set(i);
            flow.run();
            if (raw) {
                raw->launch(name, 256, Word{256}, x, y, i);
            }
        }
        const long count = tally().allocations - before;
        device.wait();
        return count;
    };
    device.wait();
    allocations();
    // Metal's command buffers can't be used again. Here there are two, and each has its own
    // records.
    const long for_batches = device.api() == Api::metal ? 12 : 0;
    for (int round = 0; round < 10; ++round) {
        EXPECT_LE(allocations(), for_batches);
    }
    const long before = tally().allocations;
    const Stream witness;
    EXPECT_GT(tally().allocations, before) << "the library's allocations are not being counted";
}

/// The calls that give the device something to do, or wait for it.
std::vector<std::string_view> work_in(detail::FunctionRef<void()> body) {
    std::vector<std::string_view> calls = calls_in(body);
    std::erase_if(calls, [](std::string_view call) {
        return std::ranges::none_of(
            std::array{"Launch", "Memcpy", "Memset", "Synchronize", "SetParams", "Enqueue", "Wait",
                       "Dispatch", "CopyBuffer", "FillBuffer", "ExecuteCommands"},
            [&](const char* word) { return call.find(word) != call.npos; });
    });
    return calls;
}

TEST_F(Cost, AKernelThatCanFaultAsksNoMoreOfTheDriver) {
    if (!intercepts_driver() || (device.api() == Api::opencl && !device.info().software &&
                                 device.info().vendor != Vendor::nvidia)) {
        GTEST_SKIP() << "the driver is not intercepted, or not known to map memory";
    }
    const Vec<Word> x(64);
    Vec<Word> y(64);
    const auto cost_of = [&](detail::FunctionRef<void()> start) {
        const auto start_and_wait = [&] {
            for (int i = 0; i < 3; ++i) {
                start();
            }
            y.device().wait();
        };
        start_and_wait();
        return work_in(start_and_wait);
    };
    const auto plain = [&] { launch_mix(64, x, y, 0); };
    const auto guarded = [&] { launch_guarded(64, x, y, 1); };
    const Flow plain_flow = record(plain);
    const Flow guarded_flow = record(guarded);
    // A fault must leave no lasting cost.
    launch_guarded(64, x, y, 0);
    EXPECT_TRUE(throws<KernelFault>([&] { y.device().wait(); }));
    EXPECT_FALSE(cost_of(plain).empty());
    EXPECT_EQ(cost_of(guarded), cost_of(plain));
    EXPECT_EQ(cost_of([&] { guarded_flow.run(); }), cost_of([&] { plain_flow.run(); }));
}

TEST_F(Cost, AKernelStandsInForSlowCopiesAndFills) {
    if (device.api() != Api::vulkan) {
        GTEST_SKIP() << "only Vulkan has a driver with slow transfers";
    }
    auto& traits = const_cast<detail::Backend::Traits&>(device.state().context().backend->traits());
    const bool was_slow = std::exchange(traits.slow_transfers, true);
    for (const std::size_t count : {1, 127, 1024, 5001}) {
        std::vector<Word> expected = iota<Word>(3 * count + 8);
        Vec<Word> vec(expected);
        const auto move = [&] {
            vec.slice(count + 4, count).copy_from(vec.slice(1, count));
            vec.slice(3, count).fill(7);
        };
        const auto calls = calls_in(move);
        EXPECT_EQ(std::ranges::count(calls, "vkCmdCopyBuffer"), 0);
        EXPECT_EQ(std::ranges::count(calls, "vkCmdFillBuffer"), 0);
        const Flow flow = record(move);
        EXPECT_EQ(flow.size(), 2);
        for (int run = 0; run < 2; ++run) {
            std::copy_n(&expected[1], count, &expected[count + 4]);
            std::fill_n(&expected[3], count, 7);
            EXPECT_EQ(vec.to_vector(), expected);
            flow.run();
        }
    }
    // The kernel moves only whole words.
    Vec<std::uint8_t> bytes{1, 2, 3, 4, 5, 6, 7, 8, 9};
    bytes.slice(5, 4).copy_from(bytes.slice(0, 4));
    EXPECT_EQ(bytes.to_vector(), (std::vector<std::uint8_t>{1, 2, 3, 4, 5, 1, 2, 3, 4}));
    traits.slow_transfers = was_slow;
}

TEST_F(Cost, AFlowIsOneGraphWithOnlyTheBarriersItNeeds) {
    if (device.api() != Api::cuda && device.api() != Api::vulkan) {
        GTEST_SKIP() << "the API has no graphs";
    }
    Vec<Word> x(64), y(64), z(64);
    launch_mix(64, x, y, 0);
    device.wait();
    Flow flow;
    const auto recording = calls_in([&] {
        flow = record([&] {
            launch_mix(64, x, y, 0);
            launch_mix(64, x, z, 0);
            launch_mix(64, y, z, 0);
        });
    });
    const auto running = calls_in([&] { flow.run(); });
    const bool cuda = device.api() == Api::cuda;
    EXPECT_EQ(std::ranges::count(recording, "vkCmdPipelineBarrier"), cuda ? 0 : 1);
    EXPECT_EQ(std::ranges::count(running, cuda ? "cuGraphLaunch" : "vkCmdExecuteCommands"), 1);
    EXPECT_EQ(std::ranges::count(running, cuda ? "cuLaunchKernel" : "vkCmdDispatch"), 0);

    profile::enable(true);
    const auto profiled = calls_in([&] { flow.run(); });
    profile::enable(false);
    EXPECT_EQ(std::ranges::count(profiled, "cuLaunchKernel"), 0);
    EXPECT_EQ(std::ranges::count(profiled, "vkCmdWriteTimestamp"), cuda ? 0 : 6);
}

TEST_F(Cost, AFlowThatSwapsTakesTwoGraphsInTurnAndCopiesNothing) {
    Vec<Word> now(64), next(64);
    const Flow flow = record([&] {
        launch_mix(64, now, next, 1);
        swap(now, next);
    });
    const auto run_four_times = [&] {
        for (int run = 0; run < 4; ++run) {
            flow.run();
        }
    };
    run_four_times();
    const auto calls = calls_in(run_four_times);
    EXPECT_EQ(flow.size(), 1);
    if (can_run(device.api() == Api::cuda || device.api() == Api::vulkan, "the count of graphs",
                "graphs in the API")) {
        const bool cuda = device.api() == Api::cuda;
        EXPECT_EQ(std::ranges::count(calls, cuda ? "cuGraphLaunch" : "vkCmdExecuteCommands"), 4);
        EXPECT_EQ(std::ranges::count(calls, cuda ? "cuLaunchKernel" : "vkCmdDispatch"), 0);
        EXPECT_EQ(std::ranges::count(calls, "cuGraphCreate"), 0);
    }
}

TEST_F(Cost, TheQueueOfUnfinishedWorkIsBounded) {
    if (device.api() == Api::cpu) {
        GTEST_SKIP() << "the cpu device has no queue";
    }
    Vec<Word> y(1);
    const detail::StreamState& stream = device.state().context().scheduler.current_stream();
    std::uint64_t longest = 0;
    for (Word i = 0; i < 10'000; ++i) {
        y.fill(i);
        longest = std::max(longest, stream.submitted - stream.completed);
    }
    EXPECT_LE(longest, 4100);
    EXPECT_EQ(y.get(0), 9'999);
}

// Otherwise a kernel's time would include the host's, until it next sends something.
TEST_F(Cost, BothOfAKernelsTimestampsAreSentWithItAndNotWaitedFor) {
    if (device.api() != Api::opencl && device.api() != Api::vulkan) {
        GTEST_SKIP() << "the API holds nothing back";
    }
    Vec<Word> x(64), y(64);
    launch_mix(64, x, y, 0);
    device.wait();
    profile::reset();
    profile::enable(true);
    auto calls = calls_in([&] { launch_mix(64, x, y, 0); });
    profile::enable(false);
    const bool vulkan = device.api() == Api::vulkan;
    const std::string_view stamp = vulkan ? "vkCmdWriteTimestamp" : "clEnqueueMarkerWithWaitList";
    const std::string_view send = vulkan ? "vkQueueSubmit" : "clFlush";
    std::erase_if(calls, [&](std::string_view call) {
        return call != stamp && call != send && call != "vkWaitSemaphores" &&
               call != "clWaitForEvents";
    });
    EXPECT_EQ(calls, (std::vector{stamp, stamp, send}));
    EXPECT_EQ(profile::report().back().count, 1);
}

/// About four operations a round, and no wait until the end.
void churn(unsigned seed, std::size_t rounds) {
    intercept();
    std::mt19937 random(seed);
    const Stream side;
    const Vec<Word> ones(64, 1);
    Vec<Word> total(64);
    Flow flow;
    Word expected = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
        if (round % 100 == 0) {
            flow = record([&] { launch_mix(64, ones, total, 0); });
        }
        auto temporary = Vec<Word>::uninitialized(64 + random() % 10'000);
        launch_guarded(64, ones, temporary, 0);
        const auto use = [&] { launch_mix(64, temporary, total, 0); };
        round % 16 == 0 ? side.run(use) : use();
        flow.run();
        expected = mixed(1, mixed(1, expected, 0), 0);
    }
    EXPECT_EQ(total.to_vector(), std::vector<Word>(64, expected));
}

void churn_in_four_threads(std::size_t operations) {
    {
        std::vector<std::jthread> threads;
        for (const unsigned seed : iota<unsigned>(4)) {
            threads.emplace_back(churn, seed, operations / 16);
        }
    }
    Device::current().wait();
    Device::current().clear_cache();
}

std::size_t process_heap() {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST_F(Cost, MemoryStaysFlatInASoak) {
    const bool hardware = !device.info().software;
    const std::size_t operations = sample_size(!hardware, 16'000, 1'000'000, "operations");
    // These bring the pools to their limits: the streams, and the log of launches that may fault.
    static_cast<void>(std::vector<Stream>(4));
    churn(0, 1500);
    churn_in_four_threads(operations / 10);
    const Tally before = tally();
    const std::size_t active = device.memory().active;
    const std::size_t heap = process_heap();

    churn_in_four_threads(operations);
    EXPECT_EQ(device.memory().active, active);
    // How many pages of fault records are in use depends on how the threads took turns.
    EXPECT_LE(tally().handles, before.handles + 5);
    // Vulkan's streams keep a record for as many batches as were ever in flight, up to 257 each.
    EXPECT_LT(tally().heap_bytes, before.heap_bytes + (192 << 10));
    // A software driver keeps its commands on the heap, where they would drown a leak.
    if (can_run(hardware, "the check of the process's heap", "a hardware driver")) {
        EXPECT_LT(process_heap(), heap + (4 << 20));
    }
    RecordProperty("own_growth", std::to_string(tally().heap_bytes - before.heap_bytes));
    RecordProperty("process_growth", std::to_string(std::ptrdiff_t(process_heap() - heap)));
    RecordProperty("handle_growth", std::to_string(tally().handles - before.handles));
}

}  // namespace
}  // namespace weft::test
