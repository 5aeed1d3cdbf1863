#include <weft/flow.hpp>
#include <weft/stream.hpp>

#include "runtime/kernels.hpp"
#include "runtime/support.hpp"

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
    for (int i = 0; i < 5000; ++i) {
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

}  // namespace
}  // namespace weft::test
