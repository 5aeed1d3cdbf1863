// The bad accesses that become faults on every device, with default settings.
#include <cstring>

#include "checked/catalogue.hpp"
#include "embedded/bounds_source.hpp"

namespace weft::test {
namespace {

using In = std::span<const int>;
using Out = std::span<int>;

struct Bounds : Catalogue {
    Bounds() : Catalogue(detail::embedded::bounds_source()) {}
};

TEST_F(Bounds, StencilReadsPastTheEnd) {
    const auto kernel = [](const Thread& t, int bug, In in, int& out) {
        out = t.x() + 1 < in.size() + bug ? in[t.x() + 1] : 0;  // here
    };
    expect_found([&](int bug) { launch(100, kernel, bug, Vec<int>(100), Vec<int>(100)); },
                 "a read is out of bounds: index 100 of argument 2, whose length is 100 "
                 "\\(kernel .*, thread 99\\)");
}

TEST_F(Bounds, StencilReadsBeforeTheStart) {
    const auto kernel = [](const Thread& t, int bug, In in, int& out) {
        out = t.x() + bug > 0 ? in[t.x() - 1] : 0;  // here
    };
    expect_found([&](int bug) { launch(100, kernel, bug, Vec<int>(100), Vec<int>(100)); },
                 "index -1 of argument 2, whose length is 100 .*thread 0\\)");
}

TEST_F(Bounds, WritePastAViewsColumnLeavesItsParentAlone) {
    const Array parent = zeros({2, 4}, DType::i32);
    const auto kernel = [](int column, View<int, 2> view) {
        view(0, column) = 9;  // here
    };
    expect_found([&](int bug) { launch(1, kernel, 1 + bug, parent.slice(1, 0, 2)); },
                 "index 2 on axis 1 of argument 2, whose extent is 2 ");
    EXPECT_EQ(parent.to_vector<int>(), (std::vector{0, 9, 0, 0, 0, 0, 0, 0}));
}

TEST_F(Bounds, CountIsNeverIncreased) {
    const auto kernel = [](int bug, In in, int& mean) {
        int sum = 0;
        int seen = 0;
        int forgotten = 0;
        for (const int value : in) {
            sum += value;
            ++seen;
        }
        mean = bug == 0 ? sum / seen : sum / forgotten;  // here
    };
    expect_found([&](int bug) { launch(1, kernel, bug, Vec<int>(3), Vec<int>(1)); },
                 "divided by zero");
}

TEST_F(Bounds, ATileWaitsForOneThreadsSearchForAMissingKey) {
    const auto kernel = [](const TileThread& t, int key, In in) {
        for (std::size_t i = 0, found = 0; found == 0; found = t.broadcast(found, 1)) {
            if (t.local_index() == 1) {
                found = in[i++] == key;  // here
            }
        }
    };
    expect_found([&](int bug) { launch(Space(4).tile(4), kernel, 6 + bug, Vec<int>{4, 5, 6}); },
                 "index 3 of argument 2, whose length is 3 .*thread 1\\)");
}

TEST_F(Bounds, WritePastASliceLeavesItsNeighbourAlone) {
    Vec<int> all(20, 7);
    const auto kernel = [](const Thread& t, int bug, Out out) {
        if (t.x() < out.size() + bug) {
            out[t.x()] = 1;  // here
        }
    };
    expect_found([&](int bug) { launch(32, kernel, bug, all.slice(5, 10)); },
                 "a write is out of bounds: index 10 of argument 2, whose length is 10 ");
    EXPECT_EQ(all.slice(15, 5).to_vector(), std::vector(5, 7));
}

TEST_F(Bounds, LastTileIgnoresInBounds) {
    const auto kernel = [](const TileThread& t, int bug, Out out) {
        if (t.in_bounds() || bug != 0) {
            out[t.x()] = 1;  // here
        }
    };
    expect_found([&](int bug) { launch(Space(63).tile(32), kernel, bug, Vec<int>(63)); },
                 "index 63 of argument 2, whose length is 63 .*thread 63\\)");
}

TEST_F(Bounds, WidthAndHeightAreSwapped) {
    const auto kernel = [](const Thread& t, int bug, In in, int& out) {
        out = in[t.y() * (bug != 0 ? t.height() : t.width()) + t.x()];  // here
    };
    expect_found([&](int bug) { launch(Space(1, 2), kernel, bug, Vec<int>(2), Vec<int>(2)); },
                 "index 2 of argument 2, whose length is 2 .*thread \\(0, 1\\)");
}

TEST_F(Bounds, GatherByAWildIndex) {
    const auto kernel = [](const std::int64_t& index, In in, int& out) {
        out = in[index];  // here
    };
    const auto run = [&](int bug) {
        launch(2, kernel, Vec<std::int64_t>{0, bug * (1LL << 40)}, Vec<int>(4), Vec<int>(2));
    };
    expect_found(run, "index 1099511627776 of argument 2, whose length is 4 .*thread 1\\)");
}

TEST_F(Bounds, EmptyBufferIsRead) {
    const auto kernel = [](In in, int& out) {
        out = in.front();  // here
    };
    expect_found([&](int bug) { launch(1, kernel, Vec<int>(1 - bug), Vec<int>(1)); },
                 "index 0 of argument 1, whose length is 0 ");
}

TEST_F(Bounds, SearchRunsOffTheEnd) {
    const auto kernel = [](In in, int key, int& out) {
        int i = 0;
        while (in[i] != key) {  // here
            ++i;
        }
        out = i;
    };
    expect_found([&](int bug) { launch(1, kernel, Vec<int>{4, 5, 6}, 6 + bug, Vec<int>(1)); },
                 "index 3 of argument 1, whose length is 3 ");
}

TEST_F(Bounds, SignedByteIndexesAHistogram) {
    const auto kernel = [](int bug, const std::int8_t& byte, Out bins) {
        atomic_add(bins[bug != 0 ? byte : static_cast<std::uint8_t>(byte)], 1);  // here
    };
    expect_found(
        [&](int bug) { launch(2, kernel, bug, Vec<std::int8_t>{1, -3}, Vec<int>(256)); },
        "an atomic operation is out of bounds: index -3 of argument 3, whose length is 256");
}

TEST_F(Bounds, StructIndexCountsElements) {
    struct Particle {
        float x, y, mass;
    };
    const auto kernel = [](int index, std::span<const Particle> in, float& out) {
        out = in[index].mass;  // here
    };
    expect_found([&](int bug) { launch(1, kernel, 4 + bug, Vec<Particle>(5), Vec<float>(1)); },
                 "index 5 of argument 2, whose length is 5 ");
}

TEST_F(Bounds, WordStraddlesTheEnd) {
    const auto kernel = [](int start, std::span<const char> text, U64& out) {
        std::memcpy(&out, text.data() + start, sizeof(out));  // here
    };
    expect_found([&](int bug) { launch(1, kernel, 2 + bug, Vec<char>(10), Vec<U64>(1)); },
                 "index 10 of argument 2, whose length is 10 ");
}

TEST_F(Bounds, CastIsMisaligned) {
    const auto kernel = [](int start, std::span<const char> bytes, int& out) {
        out = *reinterpret_cast<const int*>(&bytes[start]);  // here
    };
    expect_found([&](int bug) { launch(1, kernel, 4 + bug, Vec<char>(16), Vec<int>(1)); },
                 "a read of 4 bytes is misaligned: index 5 of argument 2");
}

TEST_F(Bounds, PitchIsNoMultipleOfTheElement) {
    const auto kernel = [](int pitch, In in, int& out) {
        const char* row = reinterpret_cast<const char*>(in.data()) + pitch;
        out = *reinterpret_cast<const int*>(row);  // here
    };
    expect_found([&](int bug) { launch(1, kernel, 8 + bug, Vec<int>(8), Vec<int>(1)); },
                 "a read of 4 bytes is misaligned: index 2 of argument 2");
}

TEST_F(Bounds, LookupFindsNothing) {
    const auto kernel = [](int key, In in, int& out) {
        const int* found = nullptr;
        for (const int& value : in) {
            found = value == key ? &value : found;
        }
        out = *found;  // here
    };
    expect_found([&](int bug) { launch(1, kernel, 1 + bug, Vec<int>{1, 5}, Vec<int>(1)); },
                 "it follows a null pointer");
}

TEST_F(Bounds, AccumulatorInALoopIsPastTheEnd) {
    const auto kernel = [](const Thread& t, In in, Out out) {
        for (const int value : in) {
            out[t.x()] += value;  // here
        }
    };
    expect_found([&](int bug) { launch(4, kernel, Vec<int>(9), Vec<int>(4 - bug)); },
                 "index 3 of argument 2, whose length is 3 ");
}

TEST_F(Bounds, ElementIsTakenForAnArray) {
    const auto kernel = [](int step, const int& in, int& out) {
        out = (&in)[step];  // here
    };
    expect_found([&](int bug) { launch(1, kernel, bug, Vec<int>(2), Vec<int>(1)); },
                 "byte 7 of this thread's element of argument 2, whose length is 4 ");
}

TEST_F(Bounds, ValueIsIndexedTooFar) {
    const auto kernel = [](const std::array<char, 3>& name, int index, char& out) {
        out = name[index];  // here
    };
    const auto run = [&](int bug) {
        launch(1, kernel, std::array{'a', 'b', 'c'}, 2 + bug, Vec<char>(1));
    };
    expect_found(run, "byte 3 of argument 1, whose length is 3 ");
}

TEST_F(Bounds, HaloNeedsMoreTileMemory) {
    const auto kernel = [](const TileThread& t, Out out, TileMem<int> row) {
        row[t.local_x() + 1] = 1;  // here
        t.sync();
        out[t.x()] = row[1];
    };
    const auto run = [&](int bug) {
        launch(Space(32).tile(32), kernel, Vec<int>(32), tile_mem<int>(33 - bug));
    };
    expect_found(run, "index 32 of the tile memory of argument 2, whose length is 32 .*thread 31");
}

TEST_F(Bounds, ReductionStartsTooWide) {
    const auto kernel = [](const TileThread& t, unsigned first, Out out, TileMem<int> sums) {
        const std::size_t i = t.local_index();
        sums[i] = 1;
        for (unsigned step = first; step > 0; step /= 2) {
            t.sync();
            if (i < step) {
                sums[i] += sums[i + step];  // here
            }
        }
        out[i] = sums[i];
    };
    const auto run = [&](int bug) {
        launch(Space(32).tile(32), kernel, 16U << bug, Vec<int>(32), tile_mem<int>(32));
    };
    expect_found(run, "a read is out of bounds: index [3-6][0-9] of the tile memory of argument 3");
}

TEST_F(Bounds, LocalStackOverflows) {
    const auto kernel = [](int depth, int& out) {
        std::array<int, 8> stack{};
        for (int i = 0; i < depth; ++i) {
            stack[i] = i * i;  // here
        }
        out = stack[out];
    };
    expect_found([&](int bug) { launch(1, kernel, 8 + bug, Vec<int>(1)); },
                 "a write is out of bounds: index 8 of a local array, whose length is 8 ");
}

TEST_F(Bounds, TableIsIndexedTooFar) {
    const auto kernel = [](int month, int& out) {
        static constexpr std::array days{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
        out = days[month];  // here
    };
    expect_found([&](int bug) { launch(1, kernel, 11 + bug, Vec<int>(1)); },
                 "index 12 of a constant array, whose length is 12 ");
}

// The optimiser can see the next three for itself, and would drop them.

template <class Kernel>
void launch_variant(int bug, Kernel kernel) {
    Vec<int> values{3};
    if (bug != 0) {
        launch(1, kernel, std::integral_constant<int, 1>{}, values);
    } else {
        launch(1, kernel, std::integral_constant<int, 0>{}, values);
    }
}

// g++ sees them too.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#endif

TEST_F(Bounds, UnrolledLoopOverrunsALocal) {
    const auto kernel = [](auto bug, int& value) {
        std::array<int, 4> powers{1};
        for (int i = 1; i < 4 + bug; ++i) {
            powers[i] = powers[i - 1] * value;  // here
        }
        value = powers[3];
    };
    expect_found([&](int bug) { launch_variant(bug, kernel); },
                 "a write is out of bounds: index 4 of a local array, whose length is 4 ");
}

TEST_F(Bounds, UnrolledLoopOverrunsConstants) {
    const auto kernel = [](auto bug, int& value) {
        const std::array weights{1, 2, 1};
        for (int i = 0; i < 3 + bug; ++i) {
            value *= weights[i];  // here
        }
    };
    expect_found(
        [&](int bug) { launch_variant(bug, kernel); },
        "a read is out of bounds: index 3 of a (constant|local) array, whose length is 3 ");
}

TEST_F(Bounds, UnrolledLoopDividesByZero) {
    const auto kernel = [](auto bug, int& value) {
        for (int i = 1 - bug; i < 4; ++i) {
            value += 120 / i;  // here
        }
    };
    expect_found([&](int bug) { launch_variant(bug, kernel); }, "an integer is divided by zero");
}

#pragma GCC diagnostic pop

TEST_F(Bounds, OperatorIsGivenTheElementPastTheEnd) {
    struct Point {
        int operator-(const Point& other) const {
            return x - other.x;  // here
        }
        int x;
    };
    const auto kernel = [](const Thread& t, std::span<const Point> points, int& length) {
        length = points[t.x() + 1] - points[t.x()];  // here
    };
    expect_found([&](int bug) { launch(3, kernel, Vec<Point>(4 - bug), Vec<int>(3)); },
                 "index 3 of argument 1, whose length is 3, called from [^ ]*bounds_test.cpp:");
}

TEST_F(Bounds, CauseIsReportedBeforeItsEffect) {
    const auto kernel = [](int index, In in) {
        const int value = in[index];  // here
        check(value == 5, "not five");
    };
    expect_found([&](int bug) { launch(1, kernel, bug, Vec<int>{5}); }, "index 1 of argument 2");
}

TEST_F(Bounds, FlowsAreChecked) {
    Param<int> index(0);
    Vec<int> out(4);
    const auto kernel = [](int at, Out values) {
        values[at] = 1;  // here
    };
    Flow flow = record([&] { launch(1, kernel, index, out); });
    const auto run = [&](int bug) {
        index.set(3 + bug);
        flow.run();
    };
    expect_found(run, "index 4 of argument 2, whose length is 4 ");
}

}  // namespace
}  // namespace weft::test
