#include <malloc.h>

#include <random>
#include <thread>
#include <utility>

#include <weft/flow.hpp>
#include <weft/stream.hpp>

#include "runtime/kernels.hpp"
#include "runtime/support.hpp"

namespace weft::test {
namespace {

/// About four operations a round, and no wait until the end.
void churn(unsigned seed, std::size_t rounds) {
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

std::size_t heap_after_churning(std::size_t operations) {
    {
        std::vector<std::jthread> threads;
        for (const unsigned seed : iota<unsigned>(4)) {
            threads.emplace_back(churn, seed, operations / 16);
        }
    }
    Device::current().wait();
    Device::current().clear_cache();
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(Soak, MemoryStaysFlatUnderFourThreads) {
    constexpr std::size_t slack = 4 << 20;
    const Device device = Device::current();
    const std::size_t operations = device.info().software ? 20'000 : 1'000'000;
    const std::size_t active = device.memory().active;
    // Pools grow to the most work that was ever in flight, which depends on scheduling, so one
    // round may set a new peak. A leak grows the heap in every round.
    std::size_t before = 0;
    std::size_t after = heap_after_churning(operations / 5);
    for (int round = 0; round < 4 && after >= before + slack; ++round) {
        before = std::exchange(after, heap_after_churning(operations));
        EXPECT_EQ(device.memory().active, active);
    }
    EXPECT_LT(after, before + slack);
}

}  // namespace
}  // namespace weft::test
