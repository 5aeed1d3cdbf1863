// What only the cpu device can notice.
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <span>
#include <vector>

#include <gmock/gmock.h>

#include <weft/field.hpp>
#include <weft/hints.hpp>
#include <weft/launch.hpp>
#include <weft/parallel_reduce.hpp>
#include <weft/vec.hpp>

#include "harness/fixtures.hpp"
#include "support/threads/parallel.hpp"

namespace weft::test {
namespace {

enum class Mistake : int { none, early_return, mixed_collectives, other_sync, failed_check };

void cooperate(const TileThread& thread, std::span<int> sums, Mistake mistake) {
    const bool culprit = thread.index() == 70;
    thread.sync();
    if (culprit && mistake == Mistake::early_return) {
        return;
    }
    if (culprit && mistake == Mistake::mixed_collectives) {
        thread.max(1);
    }
    if (culprit && mistake == Mistake::other_sync) {
        thread.sync();
        sums[thread.index()] = 0;
    } else {
        thread.sync();
    }
    check(!culprit || mistake != Mistake::failed_check, "the culprit");
    sums[thread.index()] = thread.sum(1) + thread.exclusive_sum(1);
}

/// What each mistake gives, and then the sums of a launch without one.
std::string outcomes() {
    const Device cpu = Device::select("cpu");
    Vec<int> sums(256, cpu);
    std::string text;
    for (const Mistake mistake :
         {Mistake::early_return, Mistake::other_sync, Mistake::mixed_collectives,
          Mistake::failed_check, Mistake::none}) {
        try {
            launch<cooperate>(Space(256).tile(64), sums, mistake);
            text += sums.slice(64, 64).to_vector() == iota(64, 64) ? "right" : "wrong";
        } catch (const KernelFault& fault) {
            text += std::string(fault.what()) + '\n';
        }
    }
    return text;
}

constexpr const char* expected_outcomes =
    "^([^\n]*cpu_test.cpp:[0-9]+: only part of the tile reaches this sync[^\n]*\n){3}"
    "[^\n]*cpu_test.cpp:[0-9]+: the culprit .kernel [a-z:]*cooperate, thread 70.\nright$";

TEST(CpuTiles, ADivergentThreadIsAFault) {
    EXPECT_THAT(outcomes(), testing::ContainsRegex(expected_outcomes));
}

void note_compiler(bool& is_hosts) {
#ifdef WEFT_DEVICE_PASS
    is_hosts = false;
#else
    is_hosts = true;
#endif
}

bool runs_hosts_code() {
    Vec<bool> is_hosts(1, Device::select("cpu"));
    launch<note_compiler>(1, is_hosts);
    return is_hosts.get(0);
}

TEST(CpuDevice, CallsKernelsDirectlyOnlyForADebugger) {
    const auto body = [] {
        const ScopedVariable variable("WEFT_DIRECT_CALLS", "1");
        std::cerr << outcomes();
        std::exit(runs_hosts_code() ? 0 : 1);
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(0), expected_outcomes);
    EXPECT_FALSE(runs_hosts_code());
}

TEST(CpuDevice, CallsKernelsThatCaptureDirectlyToo) {
    const auto body = [] {
        const ScopedVariable variable("WEFT_DIRECT_CALLS", "1");
        const Device cpu = Device::select("cpu");
        const Field<int, 2> field({2, 3}, 1, cpu);
        Vec<int> reversed(6, cpu);
        const int step = reversed.get(0) + 10;
        const int direct = parallel_reduce(Range<2>({2, 3}), 0, std::plus{}, [&](int j, int i) {
            field(j, i) += j * step + i;
            bool is_hosts = false;
            note_compiler(is_hosts);
            return is_hosts ? 1 : 0;
        });
        launch(Space(6).tile(3), [&](const TileThread& thread) {
            const std::span held = thread.memory<int, 3>();
            held[thread.local_index()] = field(thread.tile_x(), thread.local_index());
            thread.sync();
            reversed[thread.index()] = held[2 - thread.local_index()];
        });
        std::cerr << direct << ' ' << reversed;
        std::exit(0);
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(0), "^6 .3, 2, 1, 13, 12, 11.$");
}

WEFT_GPU_KERNEL void reverse(const TileThread& thread, std::span<int> values, TileMem<int> held) {
    held[thread.local_index()] = values[thread.index()];
    thread.sync();
    values[thread.index()] = held[thread.tile_size() - 1 - thread.local_index()];
}

TEST(CpuDevice, RunsAKernelThatIsMeantForGpus) {
    Vec<int> values(std::vector{1, 2, 3, 4, 5, 6}, Device::select("cpu"));
    launch<reverse>(Space(6).tile(3), values, tile_mem<int>(3));
    EXPECT_EQ(values.to_vector(), (std::vector{3, 2, 1, 6, 5, 4}));
}

TEST(CpuDevice, GuardsEachLaunchOfAKernelThatIsMeantForGpus) {
    Vec<int> values(6, Device::select("cpu"));
    launch<reverse>(Space(6).tile(3), values, tile_mem<int>(3));
    const auto overrun = [&] {
        launch<reverse>(Space(6).tile(3), values.slice(0, 5), tile_mem<int>(3));
        values.device().wait();
    };
    EXPECT_TRUE(throws<KernelFault>(overrun, {"index 5 of argument 1, whose length is 5"}));
}

TEST(CpuKernel, CalledDirectlyThrowsAtOnce) {
    EXPECT_TRUE(throws<KernelFault>([] { check(false, "outside"); }, {"cpu_test.cpp:", "outside"}));
    EXPECT_TRUE(throws<KernelFault>([] { detail::tile_sync({}); }, {"need a launch"}));
}

TEST(CpuThreads, TakeEachRunOfALoopOnce) {
    for (const std::size_t count : {1, 7, 8, 1000, 100'003}) {
        std::vector<int> visits(count);
        detail::parallel_for(count, 7, [&](std::size_t begin, std::size_t end) {
            EXPECT_EQ(begin % 7, 0U);
            std::for_each(&visits[begin], visits.data() + end, [](int& visit) { ++visit; });
        });
        EXPECT_EQ(visits, std::vector(count, 1));
    }
}

TEST(CpuDevice, HasAThreadForEachCoreOfTheAffinityMask) {
    const auto body = [] {
        cpu_set_t one{};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof(one), &one);
        std::exit(static_cast<int>(Device::select("cpu").info().compute_units));
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(1), "^$");
}

TEST(CpuDevice, KeepsToTheInstructionsThatAreAllowed) {
    const auto body = [](const char* allowed) {
        const ScopedVariable variable("WEFT_CPU_INSTRUCTIONS", allowed);
        try {
            std::cerr << Device::select("cpu").info().driver;
        } catch (const InvalidArgument& error) {
            std::cerr << error.what();
        }
        std::exit(0);
    };
    EXPECT_EXIT(body("baseline"), testing::ExitedWithCode(0), "^baseline$");
    EXPECT_EXIT(body("sse9"), testing::ExitedWithCode(0), "WEFT_CPU_INSTRUCTIONS: .*'sse9'");
}

}  // namespace
}  // namespace weft::test
