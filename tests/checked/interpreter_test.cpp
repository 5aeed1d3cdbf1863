// The bugs that only the cpu device's interpreter finds.
#include <atomic>
#include <optional>
#include <utility>

#include "checked/catalogue.hpp"
#include "embedded/interpreter_source.hpp"

namespace weft::test {
namespace {

using Out = std::span<int>;

struct Interpreter : Catalogue {
    Interpreter() : Catalogue(detail::embedded::interpreter_source()) {
        setenv("WEFT_CHECK", "1", 1);
        Device::set_current(Device::select("cpu"));
    }
};

/// Two tiles of 8 threads, with an element of tile memory for each.
template <class Element = int>
void launch_tiles(auto kernel, int bug) {
    launch(Space(16).tile(8), kernel, bug, Vec<int>(16), tile_mem<Element>(8));
}

TEST_F(Interpreter, SumWithoutAtomics) {
    const auto kernel = [](int bug, Out total) {
        if (bug != 0) {
            total[0] += 1;  // here
        } else {
            atomic_add(total[0], 1);
        }
    };
    expect_found([&](int bug) { launch(4, kernel, bug, Vec<int>(1)); },
                 "a data race on index 0 of argument 2: a read here, and a write by thread 0 at .*"
                 "thread 1\\)");
}

TEST_F(Interpreter, StencilInPlace) {
    const auto kernel = [](const Thread& t, std::size_t shift, Out cells) {
        const int right = cells[(t.x() + 1) % 4];  // here
        cells[t.x() + shift] = right;              // here
    };
    expect_found([&](int bug) { launch(4, kernel, 4 - 4 * bug, Vec<int>(8)); },
                 "index 1 of argument 2: a write here, and a read by thread 0 at .*thread 1\\)");
}

TEST_F(Interpreter, AGetterChoosesTheMemberThatANeighbourWrites) {
    struct Cell {
        int get(bool odd) const { return odd ? a : b; }  // here

        int a;
        int b;
    };
    const auto kernel = [](const Thread& t, bool odd, std::span<Cell> cells) {
        cells[t.x()].b = cells[t.x() ^ 1].get(odd);  // here
    };
    expect_found([&](int bug) { launch(4, kernel, bug == 0, Vec<Cell>(4)); }, "a data race");
}

TEST_F(Interpreter, SumOfAMemberThatWasNeverSet) {
    using Pair = std::array<int, 2>;
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<Pair> pairs) {
        pairs[t.local_index()][0] = 1;
        t.sync();
        out[t.x()] = t.sum(pairs[t.local_index()][bug]);  // here
    };
    expect_found([&](int bug) { launch_tiles<Pair>(kernel, bug); }, "uninitialised");
}

TEST_F(Interpreter, RowsWriteTheSameCells) {
    const auto kernel = [](const Thread& t, int bug, Out out) {
        out[bug != 0 ? t.x() : t.index()] = 1;  // here
    };
    expect_found([&](int bug) { launch(Space(3, 2), kernel, bug, Vec<int>(6)); },
                 "a write by thread \\(0, 0\\) at .*thread \\(0, 1\\)");
}

TEST_F(Interpreter, BitFieldsShareAByte) {
    struct Flags {
        std::uint8_t low : 4;
        std::uint8_t high : 4;
        std::uint8_t other;
    };
    const auto kernel = [](const Thread& t, int bug, std::span<Flags> flags) {
        if (t.x() == 0) {
            flags[0].low = 1;  // here
        } else if (bug != 0) {
            flags[0].high ^= 2;  // here
        } else {
            flags[0].other = 2;
        }
    };
    expect_found([&](int bug) { launch(2, kernel, bug, Vec<Flags>(1)); }, "a data race");
}

TEST_F(Interpreter, CounterIsResetAmongAtomics) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> counter) {
        if (t.local_index() == 0) {
            counter[0] = 0;  // here
        }
        if (bug == 0) {
            t.sync();
        }
        out[t.x()] = atomic_add(counter[0], 1);  // here
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); },
                 "an atomic operation here, and a write by thread 0");
}

TEST_F(Interpreter, NoSyncBeforeReading) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> shared) {
        const std::size_t i = t.local_index();
        shared[i] = 1;  // here
        if (bug == 0) {
            t.sync();
        }
        out[t.x()] = shared[i / 2];  // here
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); },
                 "a data race on index 0 of the tile memory of argument 3: a read here, and a "
                 "write by thread 0 at .*thread 1\\)");
}

TEST_F(Interpreter, NoSyncBeforeReuse) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> shared) {
        for (int round = 0; round < 3; ++round) {
            shared[t.local_index()] = round;  // here
            t.sync();
            out[t.x()] += shared[7 - t.local_index()];  // here
            if (bug == 0) {
                t.sync();
            }
        }
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); }, "a data race");
}

TEST_F(Interpreter, SyncIsTakenToSpanTiles) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> mine) {
        out[t.x()] = 1;  // here
        t.sync();
        mine[t.local_index()] = out[t.x() ^ (bug != 0 ? 8 : 1)];  // here
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); },
                 "index 8 of argument 2: a write here, and a read by thread 0 at .*thread 8\\)");
}

TEST_F(Interpreter, LastTileReadsWithoutAcquiring) {
    const auto kernel = [](const TileThread& t, int bug, Out data, TileMem<int> is_last) {
        if (t.local_index() == 3) {
            data[1 + t.tile_index()] = 5;  // here
        }
        t.sync();
        if (t.local_index() == 0) {
            is_last[0] = bug != 0 ? atomic_add(data[0], 1) : std::atomic_ref(data[0]).fetch_add(1);
        }
        t.sync();
        if (is_last[0] != 0) {
            data[8 + t.local_index()] = data[1];  // here
        }
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); }, "a write by thread 3 .*thread 8\\)");
}

TEST_F(Interpreter, LockIsReleasedTooSoon) {
    const auto kernel = [](int bug, Out data) {
        const std::atomic_ref lock(data[0]);
        while (lock.exchange(1, std::memory_order_acquire) != 0) {
        }
        if (bug != 0) {
            lock.store(0, std::memory_order_release);
        }
        data[1] += 1;  // here
        if (bug == 0) {
            lock.store(0, std::memory_order_release);
        }
    };
    expect_found([&](int bug) { launch(4, kernel, bug, Vec<int>(2)); }, "a data race on index 1");
}

TEST_F(Interpreter, ReturnBeforeSync) {
    const auto kernel = [](const TileThread& t, Out out) {
        if (t.in_bounds()) {
            t.sync();  // here
            out[t.x()] = 1;
        }
    };
    expect_found([&](int bug) { launch(Space(16 - bug).tile(8), kernel, Vec<int>(16)); },
                 "only part of the tile reaches this sync.*: thread 15 has ended .*thread 8\\)");
}

TEST_F(Interpreter, BranchesSyncApart) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> /*unused*/) {
        if (t.local_index() * bug < 4) {
            out[t.x()] = 1;
            t.sync();  // here
            out[t.x()] *= 3;
        } else {
            t.sync();  // here
        }
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); }, "thread 4 waits at ");
}

TEST_F(Interpreter, LoopCountDependsOnTheThread) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> /*unused*/) {
        for (std::size_t i = t.local_index(); i < 16U - bug; i += t.tile_size()) {
            out[t.x()] += t.sum(1);  // here
        }
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); }, "thread 7 has ended");
}

TEST_F(Interpreter, BinsAreNotCleared) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> bins) {
        // The first tile's zeros are of no use to the second.
        if (bug == 0 || t.tile_index() == 0) {
            bins[t.local_index()] = 0;
        }
        t.sync();
        out[t.x()] = atomic_add(bins[3], 1);  // here
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); },
                 "finds uninitialised memory: nothing has written index 3 of the tile memory of "
                 "argument 3 .*thread 8\\)");
}

TEST_F(Interpreter, PartialTileIsNotPadded) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> shared) {
        if (t.local_index() < 8U - bug) {
            shared[t.local_index()] = 1;
        }
        t.sync();
        out[t.x()] = shared[7 - t.local_index()];  // here
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); }, "nothing has written index 7 ");
}

TEST_F(Interpreter, MemberIsNotWritten) {
    struct Moments {
        int sum;
        int count;
    };
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<Moments> shared) {
        shared[t.local_index()].sum = 6;
        if (bug == 0) {
            shared[t.local_index()].count = 2;
        }
        t.sync();
        out[t.x()] = shared[0].sum + shared[0].count;  // here
    };
    expect_found([&](int bug) { launch_tiles<Moments>(kernel, bug); }, "uninitialised");
}

TEST_F(Interpreter, RunningSumDoesNotStartAfresh) {
    const auto kernel = [](const TileThread& t, int bug, Out out, TileMem<int> sums) {
        int& sum = sums[t.local_index()];
        for (std::size_t k = 0; k < out.size(); ++k) {
            sum = k + bug == 0 ? 1 : sum + 3;  // here
        }
        t.sync();
        out[t.x()] = sums[t.local_index() ^ 1];
    };
    expect_found([&](int bug) { launch_tiles(kernel, bug); }, "nothing has written index 0 ");
}

TEST_F(Interpreter, AcceptsTheLastThreadResettingItsCounter) {
    const auto kernel = [](const Thread& t, Out count) {
        if (std::cmp_equal(std::atomic_ref(count[0]).fetch_add(1) + 1, t.size())) {
            count[0] = -1;
        }
    };
    Vec<int> count(1);
    launch(5, kernel, count);
    EXPECT_EQ(count.get(0), -1);
}

TEST_F(Interpreter, AcceptsPaddingBitFieldsAndEmptyOptionals) {
    struct Record {
        unsigned kind : 3;
        alignas(16) std::optional<double> value;
    };
    const auto kernel = [](const TileThread& t, std::span<Record> copies, std::span<double> out,
                           TileMem<Record> shared) {
        Record& own = shared[t.local_index()];
        own.kind = 2;
        std::construct_at(&own.value);
        if (t.x() == 0) {
            own.value = 1.5;
        }
        t.sync();
        const Record other = shared[1 - t.local_index()];
        copies[t.x()] = other;
        out[t.x()] = other.value ? *other.value * 2 : other.kind;
    };
    Vec<double> out(2);
    launch(Space(2).tile(2), kernel, Vec<Record>(2), out, tile_mem<Record>(2));
    EXPECT_EQ(out.to_vector(), (std::vector{2.0, 3.0}));
}

}  // namespace
}  // namespace weft::test
