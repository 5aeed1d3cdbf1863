// A benchmark's figures count only if its checks can fail.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data.hpp"
#include "trial.hpp"

namespace bench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// A side whose output is all ones but for its last element.
Side<float> side_ending_in(const char* name, float last) {
    const auto read = [last](std::span<float> values) {
        std::ranges::fill(values, 1.0F);
        values.back() = last;
    };
    return {{name, [] {}, [] {}}, read};
}

Result compare(float weft, float peer) {
    const Settings settings{.rounds = 1};
    Result result;
    const auto check = [](std::span<const float> actual) {
        check_each(actual, [](std::size_t) { return Expected{1, 0.01}; });
    };
    Trial(settings, result)
        .compare({}, 1000, check, side_ending_in("Weft", weft),
                 std::optional(side_ending_in("peer", peer)));
    return result;
}

TEST(Trial, TimesBothSidesOnceTheyAreRight) {
    const Result result = compare(1.001F, 0.999F);
    EXPECT_TRUE(result.weft.has_value());
    EXPECT_TRUE(result.peer.has_value());
}

TEST(Trial, NamesTheSideAndTheOneElementThatIsWrong) {
    EXPECT_THAT([] { compare(2, 1); },
                ThrowsMessage<std::runtime_error>(HasSubstr("Weft: element 999 is 2")));
    EXPECT_THAT([] { compare(1, NAN); },
                ThrowsMessage<std::runtime_error>(HasSubstr("peer: element 999 is nan")));
}

TEST(Trial, TriesEachTileBesideTheAutomaticOne) {
    const Settings settings{.rounds = 1, .best_tile = true};
    Result result;
    Trial trial(settings, result);
    Side<float> side = side_ending_in("Weft", 1);
    const auto compare = [&] { trial.compare<float>({}, 1, [](auto) {}, side, std::nullopt); };
    EXPECT_THAT(compare, ThrowsMessage<std::invalid_argument>(HasSubstr("no automatic tile")));

    std::set<std::size_t> widths;
    side.start = [&] { widths.insert(trial.tiled(5000).tile().x()); };
    compare();
    EXPECT_THAT(widths, testing::ElementsAre(1, 32, 64, 128, 256, 512, 1024));
    EXPECT_THAT(result.peer_name, testing::EndsWith("x1"));
    EXPECT_TRUE(trial.tiled(5000).tile().is_auto());
}

TEST(Trial, ScalesTheNumberOfElements) {
    const Settings settings{.scale = 0.01};
    Result result;
    const Trial trial(settings, result);
    EXPECT_EQ(trial.scaled(1000), 10U);
    EXPECT_EQ(trial.scaled(1000, 2), 100U);
    EXPECT_EQ(trial.scaled(10), 1U);
}

TEST(Trial, SizesARowAtATenthAndAtOddExtents) {
    Settings settings{.scale = 0.5, .sizing = sizings[1]};
    Result result;
    const Trial trial(settings, result);
    EXPECT_EQ(trial.scaled(2000), 100U);
    settings = {.sizing = sizings[2]};
    EXPECT_EQ(trial.scaled(1000), 971U);
    EXPECT_EQ(trial.scaled(4096, 2), 4035U);
}

}  // namespace
}  // namespace bench
