// The halos of a field on a grid of ranks, and the calls that go on while a rank computes.
#include <gmock/gmock.h>

#include "ranks.hpp"

namespace weft::test {
namespace {

using mpi::Grid;
using mpi::Request;
using testing::Each;

class Grids : public Ranks {
protected:
    static constexpr int untouched = -1;

    /// Gives each of the rank's cells its number in the box, and checks every cell of the halo.
    void check_halos(const std::array<int, 3>& box, const std::array<Boundary, 3>& boundaries,
                     const std::array<int, 3>& ranks, int width) const {
        const Grid<3> grid(world, box, boundaries, ranks);
        const Field<int, 3> field = grid.field(width, untouched);
        std::vector<int> owned;
        std::vector<int> expected;
        for (std::size_t n = 0; n < field.size(); ++n) {
            const std::array at{n / field.stride(0), n / field.stride(1) % field.extent(1),
                                n % field.extent(2)};
            int number = 0;
            bool is_owned = true;
            bool is_in_box = true;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const auto index = static_cast<int>(at[axis] + grid.block().begin(axis)) - width;
                is_owned &= index >= grid.block().begin(axis) && index < grid.block().end(axis);
                is_in_box &=
                    (index >= 0 && index < box[axis]) || boundaries[axis] == Boundary::periodic;
                number = number * box[axis] + (index + box[axis]) % box[axis];
            }
            owned.push_back(is_owned ? number : untouched);
            expected.push_back(is_in_box ? number : untouched);
        }
        field.copy_from(owned);
        grid.exchange_halos(field, width);
        EXPECT_EQ(field.to_vector(), expected);
        EXPECT_EQ(grid.gather(field, width, 1).to_vector(),
                  iota(rank == 1 ? box[0] * box[1] * box[2] : 0));
    }
};

TEST_P(Grids, FillFacesEdgesAndCorners) {
    using enum Boundary;
    check_halos({7, 4, 5}, {periodic, periodic, periodic}, {3, 1, 1}, 2);
    check_halos({2, 4, 3}, {periodic, open, periodic}, {0, 3, 0}, 1);
    check_halos({2, 2, 10}, {open, open, open}, {}, 1);
    check_halos({3, 3, 3}, {periodic, open, open}, {}, 0);
}

TEST(GridCuts, MakeTheHalosSmallest) {
    const auto cut = [](int size, const std::vector<std::ptrdiff_t>& extents) {
        const std::array<Boundary, 3> open{};
        const std::vector<std::ptrdiff_t> free(extents.size());
        return detail::messaging::Decomposition(size, extents, open, free).ranks;
    };
    EXPECT_THAT(cut(12, {300, 400}), testing::ElementsAre(3, 4, 0));
    EXPECT_THAT(cut(8, {64, 64, 64}), Each(2));
    EXPECT_THAT(cut(2, {64, 64}), testing::ElementsAre(2, 1, 0));
    EXPECT_TRUE(throws<InvalidArgument>([&] { cut(5, {4, 4}); }, {"4 x 4 cells", "5 ranks"}));
}

TEST_P(Grids, LeadingAxesHaveNoHaloAndAStripMayTakeSeveralChunks) {
    const std::size_t columns = chunk_words / 2 + 1;
    const Grid<2> grid(world, {3, columns}, {Boundary::periodic, Boundary::open}, {3, 1});
    const Field<Word, 3> field({2, 3, columns + 2}, rank);
    grid.exchange_halos(field, 1);
    const Field<Word, 3> inner = field.slice(2, 1, -1);
    EXPECT_TRUE(inner.slice(1, 0, 1).to_vector() == Words(2 * columns, before));
    EXPECT_TRUE(inner.slice(1, 2, 3).to_vector() == Words(2 * columns, after));
    EXPECT_THAT(field.slice(2, 0, 1).to_vector(), Each(rank));
}

TEST_P(Grids, EveryRankHearsOfAMistakeAndCanGoOn) {
    const Grid<2> grid(world, {6, 2});
    const Field<int, 2> field = grid.field(1, rank);
    const auto wrong_field = [&] {
        grid.exchange_halos(rank == 1 ? grid.field<int>(2) : field, 1);
    };
    EXPECT_TRUE(rank == 1 ? throws<InvalidArgument>(wrong_field, {"of (4, 4)", "one of (6, 6)"})
                          : throws<CommunicationError>(wrong_field, {"rank 1 failed"}));
    const Grid<2> other(world, {6, 2}, {rank == 0 ? Boundary::periodic : Boundary::open});
    EXPECT_TRUE(throws<CommunicationError>([&] { other.start_halos(field, 1).wait(); },
                                           {"differ in their Grid"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { grid.exchange_halos(field, 3); }, {"only 2 cells"}));
    const auto gather = [&] { grid.gather(field, rank == 1 ? 0 : 1); };
    EXPECT_TRUE(rank == 1 ? throws<InvalidArgument>(gather, {"of (2, 2)", "one of (4, 4)"})
                          : throws<CommunicationError>(gather, {"rank 1"}));
    grid.exchange_halos(field, 1);
    EXPECT_EQ(field.get({0, 1}), std::max(rank - 1, 0));
}

TEST_P(Grids, AStartedCallReadsAtItsStartAndWritesAtItsWait) {
    const Grid<1> grid(world, {3}, {Boundary::periodic});
    const Field<int, 1> field = grid.field(1, rank);
    Vec<Word> ring(words_of(rank, many_words));
    Vec<int> sum{rank};
    Request halos = grid.start_halos(field, 1);
    Request passed = world.start_send_receive(ring, after, ring, mpi::any_rank);
    Request summed = world.start_all_reduce(sum);
    field.fill(7);
    ring.fill(7);
    sum.fill(7);
    // An ordinary call follows those that were started.
    EXPECT_EQ(world.all_reduce(1), 3);
    EXPECT_THAT(field.to_vector(), Each(7));
    summed.wait();
    EXPECT_EQ(passed.wait(), before);
    EXPECT_EQ(passed.wait(), before);
    halos.wait();
    EXPECT_EQ(field.to_vector(), (std::vector{before, 7, after}));
    EXPECT_TRUE(holds(ring, words_of(before, many_words)));
    EXPECT_EQ(sum.get(0), 3);
}

// The others answer, on a second communicator, only once they have rank 0's part of the sum.
TEST_P(Grids, AStartedCallGoesOnWithoutItsRank) {
    const Communicator answers;
    Vec<int> sum{rank + 1};
    {
        Request summed = world.start_all_reduce(sum);
        if (rank != 0) {
            summed.wait();
        }
        EXPECT_EQ(answers.all_reduce(sum.get(0)), 1 + 6 + 6);
    }
    EXPECT_EQ(sum.get(0), 6);
}

TEST_P(Grids, AFailureThatNobodyWaitsForEndsTheCommunicator) {
    Vec<int> uneven(rank + 1);
    static_cast<void>(world.start_all_reduce(uneven));
    EXPECT_TRUE(throws<CommunicationError>([&] { return world.all_reduce(1); },
                                           {"dropped a Request", "differ in length"}));
}

INSTANTIATE_TEST_SUITE_P(Transports, Grids, testing::Bool());

}  // namespace
}  // namespace weft::test
