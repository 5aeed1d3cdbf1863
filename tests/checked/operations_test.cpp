// The other bugs that become faults with default settings: a division by zero, and a collective
// that only some threads reach.
#include <weft/reduce.hpp>

#include "checked/catalogue.hpp"
#include "embedded/operations_source.hpp"

namespace weft::test {
namespace {

struct Operations : Catalogue {
    using In = std::span<const int>;
    using Out = std::span<int>;

    Operations() : Catalogue(detail::embedded::operations_source()) {}
};

TEST_F(Operations, MeanOfNothing) {
    const auto kernel = [](const int& count, int& sum) {
        sum /= count;  // here
    };
    expect_found([&](int bug) { launch(3, kernel, Vec<int>{1, 1 - bug, 1}, Vec<int>(3)); },
                 "an integer is divided by zero .*thread 1\\)");
}

TEST_F(Operations, RemainderByAnEmptySize) {
    const auto kernel = [](const Thread& t, In in, U64& out) {
        out = t.x() % in.size();  // here
    };
    expect_found([&](int bug) { launch(1, kernel, Vec<int>(1 - bug), Vec<U64>(1)); },
                 "an integer is divided by zero");
}

TEST_F(Operations, WideDivisionByAConstantZero) {
    const auto kernel = [](int divisor, U64& value) {
        value = static_cast<U64>((static_cast<__int128>(value) << 70) / divisor);  // here
    };
    expect_found([&](int bug) { launch(1, kernel, constant(7 - 7 * bug), Vec<U64>{5}); },
                 "an integer is divided by zero");
}

TEST_F(Operations, AnAlgorithmsOperatorDividesByZero) {
    const auto quotient = [](const int& total, const int& count) {
        return total / count;  // here
    };
    const auto run = [&](int bug) {
        static_cast<void>(weft::transform_reduce(Vec<int>(3, 60), Vec<int>{1, 1 - bug, 3}, 0,
                                                 std::plus{}, quotient));
    };
    expect_found(run, "an integer is divided by zero");
}

TEST_F(Operations, ReturnComesBeforeASum) {
    const auto kernel = [](const TileThread& t, Out out) {
        if (!t.in_bounds()) {
            return;
        }
        out[t.x()] = t.sum(1);  // here
    };
    expect_found([&](int bug) { launch(Space(128 - 5 * bug).tile(64), kernel, Vec<int>(128)); },
                 "only part of the tile reaches this sync");
}

TEST_F(Operations, WholeTilesReturnEarlyAndLoopForDifferentTimes) {
    const auto kernel = [](const TileThread& t, In rounds, Out out, TileMem<int> ring) {
        if (rounds[t.x()] == 0) {
            return;
        }
        int value = static_cast<int>(t.local_index());
        for (int left = rounds[t.x()]; left > 0; --left) {
            ring[t.local_index()] = value;
            t.sync();
            value = ring[(t.local_index() + 1) % 4];
            t.sync();
        }
        out[t.x()] = value;
    };
    Vec<int> out(12, -1);
    Vec<int> rounds{1, 1, 1, 1, 0, 0, 0, 0, 3, 3, 3, 3};
    launch(Space(12).tile(4), kernel, rounds, out, tile_mem<int>(4));
    EXPECT_EQ(out.to_vector(), (std::vector{1, 2, 3, 0, -1, -1, -1, -1, 3, 0, 1, 2}));
    rounds.set(9, 2);
    EXPECT_THAT(failure_of<KernelFault>([&] {
                    launch(Space(12).tile(4), kernel, rounds, out, tile_mem<int>(4));
                    Device::current().wait();
                }),
                testing::HasSubstr("only part of the tile reaches this sync"));
}

TEST_F(Operations, ReturnComesBeforeAShuffle) {
    const std::size_t lanes = Device::current().info().subgroup_size;
    if (lanes == 1) {
        GTEST_SKIP() << "a subgroup is one thread here";
    }
    const auto kernel = [](const TileThread& t, Out out) {
        if (t.in_bounds()) {
            out[t.x()] = t.shuffle(static_cast<int>(t.x()), t.lane() ^ 1);  // here
        }
    };
    Vec<int> out(lanes);
    expect_found([&](int bug) { launch(Space(lanes - bug).tile(2 * lanes), kernel, out); },
                 "only part of the subgroup reaches this shuffle");
    EXPECT_EQ(out.slice(0, 2).to_vector(), (std::vector{1, 0}));
}

}  // namespace
}  // namespace weft::test
