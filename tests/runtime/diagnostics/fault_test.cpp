#include <functional>
#include <thread>

#include <weft/array_files.hpp>
#include <weft/elementwise.hpp>
#include <weft/flow.hpp>
#include <weft/stream.hpp>

#include "harness/fixtures.hpp"
#include "runtime/kernels.hpp"

namespace weft::test {
namespace {

class Fault : public testing::Test {
protected:
    ~Fault() override { EXPECT_NO_THROW(device.wait()) << "a fault is thrown once"; }

    void launch_bad() { launch_guarded(100, x, y, 57); }

    const Device device = Device::current();
    const Vec<Word> x{iota<Word>(100)};
    Vec<Word> y = Vec<Word>(100);
    Vec<Word> z = Vec<Word>(100);
};

TEST_F(Fault, NamesKernelMessageLineAndThread) {
    launch_guarded(Space(10, 5, 2), x, y, 57);
    EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); },
                                    {"guarded", "a bad word", "kernels.cpp:", "thread (7, 0, 1)"}));
    launch_guarded(100, x, y, 100);
    EXPECT_EQ(y.to_vector(), iota<Word>(100));
}

TEST_F(Fault, ReachesOnlyTheReadsThatDependOnIt) {
    launch_bad();
    launch_mix(50, y, z, 0);
    EXPECT_EQ(x.get(57), 57);
    EXPECT_EQ(z.get(50), 0);
    Vec<Word> later = z;
    EXPECT_TRUE(throws<KernelFault>([&] { later.get(0); }, {"thread 57"}));
}

TEST_F(Fault, FollowsDataAcrossStreams) {
    const Stream side;
    const Stream idle;
    side.run([&] { launch_bad(); });
    idle.wait();
    launch_mix(100, y, z, 0);
    EXPECT_TRUE(throws<KernelFault>([&] { z.get(0); }));

    side.run([&] { launch_bad(); });
    EXPECT_TRUE(throws<KernelFault>([&] { side.wait(); }));
}

TEST_F(Fault, IsNotThrownByAnEarlierInstant) {
    const Instant before = device.mark();
    launch_bad();
    const Instant after = device.mark();
    before.wait();
    EXPECT_TRUE(throws<KernelFault>([&] { after.wait(); }));
}

TEST_F(Fault, SurvivesThousandsOfLaterLaunches) {
    launch_bad();
    for (int i = 0; i < 9000; ++i) {
        launch_guarded(100, x, z, 100);
    }
    EXPECT_EQ(z.get(3), 3);
    EXPECT_TRUE(throws<KernelFault>([&] { y.get(0); }));
}

TEST_F(Fault, ManyAreThrownAsOne) {
    for (int i = 0; i < 100; ++i) {
        launch_bad();
    }
    EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); }, {"99 more"}));
}

TEST_F(Fault, BelongsToOneRunOfAFlow) {
    Vec<Word> input(100, 57);
    const Flow flow = record([&] {
        launch_guarded(100, x, z, 100);
        launch_guarded(100, input, y, 57);
    });
    flow.run();
    EXPECT_EQ(z.get(9), 9);
    EXPECT_TRUE(throws<KernelFault>([&] { y.get(0); }, {"a bad word"}));
    input.fill(1);
    flow.run();
    EXPECT_EQ(y.get(0), 1);
}

TEST_F(Fault, IsToldApartFromOtherRunsOfItsFlowInFlight) {
    Vec<Word> input(100, 1);
    const Flow flow = record([&] {
        launch_guarded(100, x, z, 100);
        launch_guarded(100, input, y, 57);
    });
    flow.run();
    const Vec<Word> good = y;
    const Instant before = device.mark();
    input.fill(57);
    flow.run();
    const Vec<Word> bad = y;
    const Instant between = device.mark();
    flow.run();
    flow.run();
    input.fill(1);
    flow.run();
    EXPECT_EQ(z.get(9), 9);
    before.wait();
    EXPECT_EQ(good.get(0), 1);
    EXPECT_TRUE(throws<KernelFault>([&] { bad.get(0); }, {"a bad word"}));
    between.wait();
    EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); }, {"1 more"}));
}

// So many steps leave the graph room for the records of only a few runs.
TEST_F(Fault, IsCountedOnceAmongManyRunsOfALongFlow) {
    Vec<Word> input(100, 1);
    const Flow flow = record([&] {
        for (int step = 0; step < 300; ++step) {
            launch_guarded(1, step == 200 ? input : x, y, 57);
        }
    });
    for (int run = 0; run < 30; ++run) {
        input.fill(run % 7 == 2 ? 57 : 1);
        flow.run();
    }
    EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); }, {"; 3 more"}));
}

TEST_F(Fault, IsFollowedThroughAFlowThatCannotFault) {
    const Flow flow = record([&] { z.copy_from(y); });
    launch_bad();
    flow.run();
    EXPECT_TRUE(throws<KernelFault>([&] { z.get(0); }));
}

void on_another_thread(const std::function<void()>& body) { std::thread(body).join(); }

TEST_F(Fault, AlwaysReachesTheThreadThatLaunched) {
    for (const bool by_reading : {true, false}) {
        launch_bad();
        on_another_thread([&] {
            EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); }));
            EXPECT_NO_THROW(device.wait());
        });
        on_another_thread([&] {
            EXPECT_NO_THROW(device.wait());
            EXPECT_TRUE(throws<KernelFault>([&] { y.get(0); }));
        });
        EXPECT_TRUE(throws<KernelFault>([&] { by_reading ? void(y.get(0)) : device.wait(); },
                                        {"thread 57"}));
        EXPECT_NO_THROW(y.get(0));
        on_another_thread([&] { EXPECT_NO_THROW(y.get(0)); });
    }
}

TEST_F(Fault, OfAThreadThatHasEndedReachesTheNextWait) {
    on_another_thread([&] { launch_bad(); });
    EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); }));
    EXPECT_NO_THROW(y.get(0));
}

TEST_F(Fault, KeepsItsOutputsOutOfFilesUntilTheyAreOverwritten) {
    const ScratchFolder folder;
    const std::string file = folder.path() / "state.npy";
    const auto is_refused = [&](const Array& array) {
        return throws<KernelFault>([&] { save(file, array); }, {"a launch that failed"});
    };
    const Array state = Array::view(y);
    const std::vector<std::function<void()>> cures{
        [&] { y.fill(1); }, [&] { y.copy_from(iota<Word>(100)); }, [&] { y.copy_from(x); },
        [&] { state.assign(Array::view(x) + 1); }, [&] { launch_guarded(100, x, y, 100); }};
    for (const auto& cure : cures) {
        save(file, Array::view(x));
        launch_bad();
        EXPECT_TRUE(throws<KernelFault>([&] { save(file, state); }, {"a bad word"}));
        EXPECT_TRUE(is_refused(state));
        EXPECT_TRUE(is_refused(state + 1));
        EXPECT_TRUE(is_refused(state.to(Device::select("cpu"))));
        state += 1;
        y.slice(0, 99).fill(0);
        EXPECT_TRUE(is_refused(state));
        EXPECT_EQ(load(file).to_vector<Word>(), iota<Word>(100));
        cure();
        EXPECT_NO_THROW(save(file, state));
    }
}

TEST_F(Fault, InOneRunOfAFlowDoesNotSpoilTheNextThroughATemporary) {
    const ScratchFolder folder;
    Vec<Word> input(100, 57);
    const Flow flow = record([&] {
        Vec<Word> between = Vec<Word>::uninitialized(100);
        launch_guarded(100, input, between, 57);
        y.copy_from(between);
    });
    flow.run();
    EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); }));
    input.fill(1);
    flow.run();
    EXPECT_NO_THROW(save(folder.path() / "y.npy", Array::view(y)));
}

}  // namespace
}  // namespace weft::test
