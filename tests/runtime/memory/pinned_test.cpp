#include <gmock/gmock.h>

#include <algorithm>

#include <weft/flow.hpp>
#include <weft/parallel_for.hpp>
#include <weft/pinned.hpp>
#include <weft/stream.hpp>
#include <weft/vec.hpp>

#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;

std::vector<int> values_in(const Pinned<int>& pinned) {
    const std::span<int> values = pinned.span();
    return {values.begin(), values.end()};
}

void triple_all(Vec<int>& values, std::size_t count) {
    parallel_for(count, [&](std::size_t i) { values[i] *= 3; });
}

TEST(PinnedMemory, CopiesFollowProgramOrderAcrossStreams) {
    const std::size_t count = 1 << 20;
    const Pinned<int> host(count);
    std::ranges::copy(iota(count), host.span().begin());
    Vec<int> values(count);
    const Stream copies;
    for (int round = 0; round < 2; ++round) {
        copies.run([&] { host.copy_to(values); });
        triple_all(values, count);
        copies.run([&] { host.copy_from(values); });
    }
    values.fill(0);
    std::vector<int> expected = iota(count);
    std::ranges::for_each(expected, [](int& value) { value *= 9; });
    EXPECT_TRUE(values_in(host) == expected);
    EXPECT_TRUE(host.is_ready());
}

TEST(PinnedMemory, StartsAsZerosThoughItsLastOwnerLeftACopyRunning) {
    const Vec<int> ones(1 << 20, 1);
    Pinned<int>(ones.size()).copy_from(ones);
    EXPECT_THAT(values_in(Pinned<int>(ones.size())), Each(0));
    EXPECT_TRUE(Pinned<int>(0).span().empty());
}

TEST(PinnedMemory, AFlowCopiesAtEachRun) {
    const Pinned<int> host(4);
    Vec<int> values(2);
    const Flow flow = record([&] {
        host.slice(0, 2).copy_to(values);
        triple_all(values, 2);
        host.slice(2, 2).copy_from(values);
        EXPECT_THROW(host.span(), InvalidArgument);
    });
    for (int run = 1; run < 4; ++run) {
        host.span()[1] = run;
        flow.run();
        EXPECT_THAT(values_in(host), ElementsAre(0, run, 0, 3 * run));
    }
}

TEST(PinnedMemory, AFaultIsThrownWhereItsResultsAreRead) {
    const Pinned<int> host(2);
    Vec<int> values(2);
    triple_all(values, 3);
    host.copy_from(values);
    EXPECT_TRUE(throws<KernelFault>([&] { host.span(); }, {"index 2 of 'values'"}));
}

TEST(PinnedMemory, RefusesAnotherLengthOrDevice) {
    const Pinned<int> host(2);
    EXPECT_THROW(host.copy_from(Vec<int>(3)), InvalidArgument);
    EXPECT_THROW(host.copy_to(Vec<int>(1)), InvalidArgument);
    EXPECT_THROW(host.slice(1, 2), InvalidArgument);
    if (const std::optional<Device> other = another_device_for_part()) {
        EXPECT_TRUE(
            throws<InvalidArgument>([&] { host.copy_to(Vec<int>(2, *other)); }, {"one device"}));
    }
}

}  // namespace
}  // namespace weft::test
