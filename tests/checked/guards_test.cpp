// The accesses that a proof about guards could wrongly pass, and the launches that have no guards.
#include <bit>
#include <climits>

#include "checked/catalogue.hpp"
#include "embedded/guards_source.hpp"

namespace weft::test {
namespace {

using In = std::span<const int>;
using Out = std::span<int>;

struct Guards : Catalogue {
    Guards() : Catalogue(detail::embedded::guards_source()) {}
};

TEST_F(Guards, IndexWrapsAsAByteOffset) {
    const auto kernel = [](U64 index, Out out) {
        out[index] = 9;  // here
    };
    expect_found([&](int bug) { launch(1, kernel, (U64(bug) << 62) + 1, Vec<int>(4)); },
                 "index 4611686018427387905 of argument 2, whose length is 4 ");
}

TEST_F(Guards, SumWrapsIntoRange) {
    constexpr U64 half = U64{1} << 63;
    const auto shifted = [](U64 high, U64 low, Out out) {
        if (const U64 index = (high << 63) + low; index < 100) {
            out[index] = 9;  // here
        }
    };
    expect_found([&](int bug) { launch(1, shifted, U64{1}, half + 3 + bug, Vec<int>(4)); },
                 "index 4 of argument 3, whose length is 4 ");
}

TEST_F(Guards, ProductWrapsIntoRange) {
    const auto hashed = [](U64 key, Out out) {
        out[key * 0x9E37'79B9'7F4A'7C15] = 9;  // here
    };
    constexpr U64 inverse = 0xF1DE'83E1'9937'733D;
    expect_found([&](int bug) { launch(1, hashed, inverse * (3 + bug), Vec<int>(4)); },
                 "index 4 of argument 2, whose length is 4 ");
}

TEST_F(Guards, IndexOfEitherSpanReachesTheOthersTag) {
    const auto kernel = [](bool first, U64 index, Out a, Out b) {
        (first ? a : b)[index] = 9;  // here
    };
    Vec<int> other(4);
    expect_found([&](int bug) { launch(1, kernel, true, U64(bug) << 46, Vec<int>(4), other); },
                 "a write is out of bounds: index [0-9]+ of argument 3,");
    EXPECT_EQ(other.to_vector(), std::vector(4, 0));
}

TEST_F(Guards, SignedIndexOverflows) {
    const auto kernel = [](const int& start, int step, Out out) {
        if (start >= 0 && start + step < 4) {
            out[start + step] = 1;  // here
        }
    };
    expect_found([&](int bug) { launch(1, kernel, Vec<int>{bug * INT_MAX}, 1, Vec<int>(4)); },
                 "a write is out of bounds: index -?2147483648 ");
}

TEST_F(Guards, LastOfFourNeighboursIsPastTheEnd) {
    const auto kernel = [](const int& group, In in, int& out) {
        const int* four = &in[4 * static_cast<std::size_t>(group)];
        const int three = four[0] + four[1] + four[2];
        out = three + four[3];  // here
    };
    expect_found(
        [&](int bug) { launch(2, kernel, Vec<int>{0, 1}, Vec<int>(8 - bug), Vec<int>(2)); },
        "index 7 of argument 2, whose length is 7 .*thread 1\\)");
}

TEST_F(Guards, SparseRowEndsTooLate) {
    const auto kernel = [](const Thread& t, In starts, In values, int& sum) {
        int total = 0;
        for (int k = starts[t.x()], end = starts[t.x() + 1]; k < end; ++k) {
            total += values[k];  // here
        }
        sum = total;
    };
    const auto run = [&](int bug) {
        launch(2, kernel, Vec<int>{0, 2, bug != 0 ? INT_MAX : 5}, Vec<int>(5), Vec<int>(2));
    };
    expect_found(run, "index 5 of argument 2, whose length is 5 .*thread 1\\)");
}

TEST_F(Guards, LoopThatLeavesInTimeIsNoFault) {
    const auto kernel = [](const int& limit, In in, int& out) {
        int i = 0;
        while (i < limit && in[i] != 6) {
            ++i;
        }
        out = i;
    };
    Vec<int> found(2);
    launch(2, kernel, Vec<int>{2, 1000}, Vec<int>{4, 5, 7, 6}, found);
    EXPECT_EQ(found.to_vector(), (std::vector{2, 3}));
}

TEST_F(Guards, EachLaunchIsJudgedByItsOwnSizes) {
    const auto kernel = [](const Thread& t, int shift, Out a, Out b, Out c, Out d) {
        const std::size_t i = t.x() + shift;
        a[i] = b[i] = c[i] = d[i] = 1;
    };
    const auto faults = [&](int shift, std::size_t shortened) {
        const auto span = [&](std::size_t number) { return Vec<int>(number == shortened ? 3 : 4); };
        return failure_of<KernelFault>([&] {
                   launch(4, kernel, shift, span(0), span(1), span(2), span(3));
                   Device::current().wait();
               }) != "nothing was thrown";
    };
    for (std::size_t shortened = 0; shortened < 4; ++shortened) {
        EXPECT_FALSE(faults(0, 4));
        EXPECT_TRUE(faults(0, shortened));
    }
    EXPECT_TRUE(faults(1, 4));
    EXPECT_TRUE(faults(-1, 4));
}

void pick_byte(const Thread& thread, std::span<const unsigned> words, std::size_t start,
               unsigned& out) {
    if (thread.x() < words.size()) {
        const unsigned word = words[thread.x()];
        const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(word);
        out = word * word + (word >> 3 ^ word) * 5;
        if (word == 0x0302) {
            out = bytes[start - 4 * thread.x()];
        }
    }
}

// On the cpu device the lanes' arrays lie as far apart as this index falls from lane to lane.
TEST_F(Guards, UncheckedLaunchIndexesALocalByAnIndexThatFallsByItsSize) {
    std::vector<unsigned> words(200, 0x07070707);
    words[50] = 0x0302;
    Vec<unsigned> out(200 * 50);
    launch<pick_byte>(Space(200, 50).unchecked(), Vec<unsigned>(words), 201, out);
    const std::vector<unsigned> results = out.to_vector();
    for (std::size_t row = 0; row < 50; ++row) {
        ASSERT_EQ(results[200 * row + 50], 3U) << "row " << row;
    }
}

TEST_F(Guards, UncheckedLaunchHasGuardsOnlyInCheckedMode) {
    Vec<int> all{1, 2};
    Vec<int> out(1);
    const auto kernel = [](In in, int& value) { value = in.data()[in.size()]; };
    const Space space = Space(1).unchecked().tile(1);
    const bool before = set_checked_mode(false);
    launch(space, kernel, all.slice(0, 1), out);
    EXPECT_EQ(out.get(0), 2);
    launch(1, kernel, all.slice(0, 1), out);
    EXPECT_THROW(out.get(0), KernelFault);
    EXPECT_FALSE(set_checked_mode(true));
    launch(space, kernel, all.slice(0, 1), out);
    EXPECT_THROW(out.get(0), KernelFault);
    EXPECT_TRUE(set_checked_mode(before));
}

}  // namespace
}  // namespace weft::test
