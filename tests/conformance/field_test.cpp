#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include <weft/weft.hpp>

#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;

Field<int, 2> counting(int rows, int columns, Device device = Device::current()) {
    const Field<int, 2> field({rows, columns}, device);
    field.copy_from(iota(field.size()));
    return field;
}

TEST(Fields, AreHandles) {
    const Field<int, 2> field = counting(2, 3);
    Field<int, 2> same;
    EXPECT_TRUE(same.empty());
    same = field;
    const Field<int, 2> other = field.copy();
    same.set({1, 2}, 50);
    EXPECT_EQ(field.get({1, 2}), 50);
    EXPECT_EQ(other.get({1, 2}), 5);
    EXPECT_EQ(field.extent(1), 3U);
    EXPECT_THAT(field.array().transpose().to_vector<int>(), ElementsAre(0, 3, 1, 4, 2, 50));
}

TEST(Fields, RefuseMisuse) {
    const Field<int, 2> field({2, 3});
    using Plane = Field<int, 2>;
    EXPECT_TRUE(throws<InvalidArgument>([] { return Plane({2, -1}); }, {"negative"}));
    EXPECT_TRUE(throws<InvalidArgument>([] { return Plane({1L << 40, 1L << 40}); }, {"overflows"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { field.copy_from(Plane({3, 2})); }, {"(3, 2)"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { return field.slice(1, 0, 2).flat(); }, {"gaps"}));
    EXPECT_THROW(field.slice(1, 0, 2).copy_from(iota(5)), InvalidArgument);
    EXPECT_THROW(field.copy_from(Vec<int>(5)), InvalidArgument);
    EXPECT_THROW(field.get({0, 3}), InvalidArgument);
    EXPECT_THROW(field.extent(2), InvalidArgument);
    EXPECT_THROW((void)field.slice(2, 0, 1), InvalidArgument);
}

TEST(Fields, SlicesHaveTheBoundsOfAnArrays) {
    const Field<int, 2> field = counting(3, 4);
    EXPECT_THAT(field.slice(-1, 1, -1).slice(0, -2, 100).to_vector(), ElementsAre(5, 6, 9, 10));
    EXPECT_TRUE(field.slice(1, 3, 1).to_vector().empty());
    EXPECT_TRUE(field.slice(0, 1, 2).is_contiguous());
}

struct Colour {
    friend bool operator==(const Colour&, const Colour&) = default;

    std::uint8_t red = 1;
    std::uint8_t green = 2;
    std::uint8_t blue = 3;
};

TEST(Fields, WritingASliceLeavesItsGapsAlone) {
    const Field<Colour, 3> picture({2, 2, 2});
    const Colour plain;
    const Colour a{4, 5, 6};
    const Colour b{7, 8, 9};
    picture.slice(2, 1, 2).fill(a);
    picture.slice(1, 0, 1).slice(2, 0, 1).copy_from({b, a});
    EXPECT_THAT(picture.to_vector(), ElementsAre(b, a, plain, a, a, a, plain, a));
}

TEST(Fields, CopyOverThemselvesAndAcrossDevices) {
    const Field<int, 2> field = counting(2, 4);
    field.slice(1, 1, 4).copy_from(field.slice(1, 0, 3));
    EXPECT_THAT(field.to_vector(), ElementsAre(0, 0, 1, 2, 4, 4, 5, 6));
    if (const std::optional<Device> other = another_device_for_part()) {
        field.slice(1, 0, 2).copy_from(counting(2, 3, *other).slice(1, 1, 3));
        EXPECT_THAT(field.to_vector(), ElementsAre(1, 2, 1, 2, 4, 5, 5, 6));
    }
}

void negate(const Thread& t, View<int, 2> view) { view(t.y(), t.x()) *= -1; }

TEST(Fields, BindToViewsAndWithoutGapsToElements) {
    const Field<int, 2> field = counting(2, 3);
    launch<negate>(Space(2, 2), field.slice(1, 1, 3));
    const auto increment = [](int& x) { ++x; };
    launch(field.size(), increment, field);
    EXPECT_THAT(field.to_vector(), ElementsAre(1, 0, -1, 4, -3, -4));
    EXPECT_TRUE(throws<InvalidArgument>([&] { launch(2, increment, field.slice(1, 0, 1)); },
                                        {"argument 1", "gaps"}));
}

TEST(Fields, HaveTheirSizesAndIteratorsInAKernel) {
    Field<int, 2> field = counting(2, 3);
    Vec<std::size_t> out(2);
    const auto describe = [&](int axis) {
        out[axis] = 1000 * field.extent(axis) + 100 * field.size() +
                    std::accumulate(field.begin(), field.end(), 0) + field.data()[axis];
    };
    parallel_for(2, describe);
    EXPECT_THAT(out.to_vector(), ElementsAre(2615, 3616));
    field = field.slice(1, 0, 2);
    parallel_for(2, describe);
    EXPECT_TRUE(throws<KernelFault>([&] { return out.get(0); }, {"without gaps"}));
}

TEST(Fields, AFlowFollowsASwapAndRefusesAnotherShape) {
    Field<int, 2> now = counting(2, 3);
    Field<int, 2> next({2, 3});
    Flow flow = record([&] {
        parallel_for(now.indices(), [&](int j, int i) { next(j, i) = now(j, i) + 10; });
        next.slice(1, 0, 1).copy_from(next.slice(1, 2, 3));
        std::swap(now, next);
    });
    for (int run = 0; run < 3; ++run) {
        flow.run();
    }
    EXPECT_THAT(now.to_vector(), ElementsAre(32, 31, 32, 35, 34, 35));
    now = counting(3, 2);
    EXPECT_TRUE(throws<InvalidArgument>([&] { flow.run(); }, {"a Field with extents (3, 2)"}));
}

void wrap(const Thread& t, View<const int, 2> from, View<int, 2> to) {
    to(t.x(), 0) = from(t.x(), 0);
}

TEST(StridedOverlap, AGhostColumnAndItsSourceGoToOneLaunch) {
    const Field<int, 2> field = counting(2, 4);
    launch<wrap>(2, field.array().slice(1, 2, 3), field.array().slice(1, 0, 1));
    const Field<int, 2> from = field.slice(1, 1, 2);
    const Field<int, 2> to = field.slice(1, 3, 4);
    parallel_for(2, [=](int j) { to(j, 0) = from(j, 0); });
    EXPECT_THAT(field.to_vector(), ElementsAre(2, 1, 2, 1, 6, 5, 6, 5));
}

TEST(StridedOverlap, IsRefusedExactlyWhereAnElementIsShared) {
    const Array all = Array::from(iota(6 * 7), {6, 7});
    const Array scratch = all.copy().eval();
    std::mt19937 random(1);
    const auto draw = [&](const Array& array, std::uint32_t bits) {
        const auto next = [&](unsigned limit) {
            return static_cast<int>(std::exchange(bits, bits / limit) % limit);
        };
        Array view = array;
        for (const int axis : {0, 1}) {
            const int begin = next(6);
            const int length = 1 + next(6);
            view = view.slice(axis, begin, begin + length, 1 + next(3));
            view = next(2) == 0 ? view : view.flip(axis);
        }
        return next(2) == 0 ? view : view.transpose();
    };
    int refused = 0;
    for (int trial = 0; trial < 200; ++trial) {
        const auto from = static_cast<std::uint32_t>(random());
        const auto to = static_cast<std::uint32_t>(random());
        const std::vector<int> read = draw(all, from).to_vector<int>();
        const bool shares =
            std::ranges::find_first_of(read, draw(all, to).to_vector<int>()) != read.end();
        refused += shares ? 1 : 0;
        const auto run = [&] { launch<wrap>(0, draw(scratch, from), draw(scratch, to)); };
        EXPECT_EQ(static_cast<bool>(throws<InvalidArgument>(run, {"overlap"})), shares) << trial;
    }
    EXPECT_GT(refused, 20);
    EXPECT_LT(refused, 180);
}

}  // namespace
}  // namespace weft::test
