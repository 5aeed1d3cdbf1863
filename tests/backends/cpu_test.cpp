// What only the cpu device can notice.
#include <span>

#include <weft/launch.hpp>
#include <weft/vec.hpp>

#include "runtime/support.hpp"

namespace weft::test {
namespace {

enum class Mistake : int { none, early_return, mixed_collectives, failed_check };

void cooperate(const TileThread& thread, std::span<int> sums, Mistake mistake) noexcept {
    const bool culprit = thread.index() == 70;
    thread.sync();
    if (culprit && mistake == Mistake::early_return) {
        return;
    }
    if (culprit && mistake == Mistake::mixed_collectives) {
        thread.sync();
    }
    check(!culprit || mistake != Mistake::failed_check, "the culprit");
    sums[thread.index()] = thread.sum(1) + thread.exclusive_sum(1);
}

TEST(CpuTiles, ADivergentThreadIsAFaultAndLeavesTheFibersUsable) {
    const Device cpu = Device::select("cpu");
    Vec<int> sums(256, cpu);
    const auto run = [&](Mistake mistake) {
        launch<cooperate>(Space(256).tile(64), sums, mistake);
        cpu.wait();
    };
    EXPECT_TRUE(throws<KernelFault>([&] { run(Mistake::early_return); }, {"sync()", "thread 70"}));
    EXPECT_TRUE(throws<KernelFault>([&] { run(Mistake::mixed_collectives); },
                                    {"different collectives", "thread 70"}));
    EXPECT_TRUE(throws<KernelFault>([&] { run(Mistake::failed_check); }, {"culprit", "thread 70"}));
    run(Mistake::none);
    EXPECT_EQ(sums.slice(64, 64).to_vector(), iota(64, 64));
}

TEST(CpuKernel, CalledDirectlyThrowsAtOnce) {
    EXPECT_TRUE(throws<KernelFault>([] { check(false, "outside"); }, {"cpu_test.cpp:", "outside"}));
    EXPECT_TRUE(throws<KernelFault>([] { weft_intrinsic_sync(); }, {"need a launch"}));
}

}  // namespace
}  // namespace weft::test
