#include <gmock/gmock.h>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "conformance/native.hpp"

namespace weft::test {
namespace {

using Facts = std::array<std::size_t, 16>;

void note_facts(const TileThread& t, std::span<Facts> out) {
    out[t.tile_index() * t.tile_size() + t.local_index()] = {
        t.x(),          t.y(),           t.z(),          t.index(),  t.in_bounds(), t.local_x(),
        t.local_y(),    t.local_z(),     t.tile_x(),     t.tile_y(), t.tile_z(),    t.tile_count(),
        t.tile_width(), t.tile_height(), t.tile_depth(), t.size()};
}

TEST(TileThreads, WholeTilesRunAndKnowWhereTheyAre) {
    Vec<Facts> out(std::size_t{3} * 2 * 2 * 24);
    launch<note_facts>(Space(9, 5, 3).tile(4, 3, 2), out);
    const std::vector<Facts> actual = out.to_vector();
    for (std::size_t i = 0; i < actual.size(); ++i) {
        const std::size_t tile = i / 24;
        const std::size_t local = i % 24;
        const std::size_t x = tile % 3 * 4 + local % 4;
        const std::size_t y = tile / 3 % 2 * 3 + local / 4 % 3;
        const std::size_t z = tile / 6 * 2 + local / 12;
        const Facts expected{x,
                             y,
                             z,
                             x + 9 * (y + 5 * z),
                             x < 9 && y < 5 && z < 3,
                             x % 4,
                             y % 3,
                             z % 2,
                             x / 4,
                             y / 3,
                             z / 2,
                             12,
                             4,
                             3,
                             2,
                             135};
        ASSERT_EQ(actual[i], expected) << "thread " << i;
    }
}

void multiply(const TileThread& t, std::span<const float> a, std::span<const float> b,
              std::span<float> c, TileMem<float> left, TileMem<float> right) {
    const std::size_t n = t.width();
    const std::size_t side = t.tile_width();
    float sum = 0;
    for (std::size_t start = 0; start < n; start += side) {
        const std::size_t column = start + t.local_x();
        const std::size_t row = start + t.local_y();
        left[t.local_index()] = t.y() < n && column < n ? a[t.y() * n + column] : 0;
        right[t.local_index()] = row < n && t.x() < n ? b[row * n + t.x()] : 0;
        t.sync();
        for (std::size_t k = 0; k < side; ++k) {
            sum += left[t.local_y() * side + k] * right[k * side + t.local_x()];
        }
        t.sync();
    }
    if (t.in_bounds()) {
        c[t.index()] = sum;
    }
}

TEST(TileThreads, MultiplyMatrices) {
    constexpr std::size_t n = 37;
    std::vector<float> a(n * n);
    std::ranges::generate(a, [i = 0]() mutable { return static_cast<float>(i++ % 17 - 8); });
    std::vector<float> expected(n * n);
    for (std::size_t i = 0; i < n * n * n; ++i) {
        expected[i / n] += a[i / n / n * n + i % n] * a[i % n * n + i / n % n];
    }
    const Vec<float> input(a);
    Vec<float> product(n * n);
    launch<multiply>(Space(n, n).tile(8, 8), input, input, product, tile_mem<float>(64),
                     tile_mem<float>(64));
    EXPECT_EQ(product.to_vector(), expected);
}

/// Stores single words, and reads them back in fours, from a start that lies before the memory.
void mirror(const TileThread& t, int shift, std::span<std::array<int, 2>> out,
            TileMem<int> memory) {
    const auto me = static_cast<int>(t.local_index());
    memory[(me * 5) % 64] = me;
    memory[64 + me] = -me;
    t.sync();
    const int start = 4 * (me % 8 - shift);
    int sum = 0;
    for (int k = 0; k < 64; ++k) {
        sum += (k + 1) * memory[start + 32 + k];
    }
    out[me] = {sum, memory[start + 35 + me]};
}

TEST(TileThreads, MixWholeVectorsAndTheirLanes) {
    Vec<std::array<int, 2>> out(64);
    launch<mirror>(Space(64).tile(64), 7, out, tile_mem<int>(128));
    const auto word = [](int i) { return i < 64 ? i * 13 % 64 : 64 - i; };
    for (int me = 0; const auto& [sum, single] : out.to_vector()) {
        const int start = 4 * (me % 8) + 4;
        int expected = 0;
        for (int k = 0; k < 64; ++k) {
            expected += (k + 1) * word(start + k);
        }
        ASSERT_EQ(sum, expected) << "thread " << me;
        ASSERT_EQ(single, word(start + 3 + me)) << "thread " << me;
        ++me;
    }
}

struct Record {
    std::uint8_t tag;
    std::uint16_t code;
    int hits;
    double weight;
};

void pass_around(const TileThread& t, std::span<int> relay, std::span<double> out,
                 TileMem<std::uint8_t> bytes, TileMem<Record> records) {
    const std::size_t me = t.local_index();
    const std::size_t next = (me + 1) % t.tile_size();
    bytes[me] = static_cast<std::uint8_t>(me);
    records[me].hits = 0;
    records[next].tag = static_cast<std::uint8_t>(me + 1);
    records[me].code = static_cast<std::uint16_t>(1000 * me);
    records[me].weight = 0.5;
    relay[t.index()] = static_cast<int>(me);
    t.sync();
    atomic_add(records[me / 2].hits, 1);
    t.sync();
    const Record& record = records[next];
    out[t.index()] = bytes[next] + record.tag + record.code + record.hits + record.weight +
                     relay[t.index() - me + next] + static_cast<double>(bytes.size());
}

TEST(TileThreads, SyncOrdersTileAndBufferMemory) {
    Vec<double> out(120);
    launch<pass_around>(Space(120).tile(60), Vec<int>(120), out, tile_mem<std::uint8_t>(61),
                        tile_mem<Record>(60));
    const std::vector<double> actual = out.to_vector();
    for (int i = 0; i < 120; ++i) {
        const int next = (i + 1) % 60;
        ASSERT_EQ(actual[i], 1002 * next + i % 60 + 1 + (next < 30 ? 2 : 0) + 0.5 + 61)
            << "thread " << i;
    }
}

/// Each thread sums what the next one wrote, to two arrays of different alignments.
void fill_all(const TileThread& t, std::span<unsigned> sums, TileMem<std::uint8_t> bytes,
              TileMem<unsigned> words) {
    for (std::size_t i = t.local_index(); i < words.size(); i += t.tile_size()) {
        words[i] = static_cast<unsigned>(i);
    }
    bytes[t.local_index()] = 3;
    t.sync();
    const std::size_t next = (t.local_index() + 1) % t.tile_size();
    unsigned sum = bytes[next];
    for (std::size_t i = next; i < words.size(); i += t.tile_size()) {
        sum += words[i];
    }
    sums[t.index()] = sum;
}

TEST(TileThreads, MayUseAllTheTileMemory) {
    constexpr unsigned threads = 64;
    // PoCL offers megabytes, which would only make the test slow.
    const std::size_t bytes =
        std::min<std::size_t>(Device::current().info().tile_memory, 256 << 10);
    const std::size_t words = (bytes - threads) / sizeof(unsigned);
    Vec<unsigned> sums(2 * threads);
    launch<fill_all>(Space(2 * threads).tile(threads), sums, tile_mem<std::uint8_t>(threads),
                     tile_mem<unsigned>(words));
    std::vector<unsigned> expected(2 * threads, 3);
    for (unsigned i = 0; i < words; ++i) {
        expected[(i + threads - 1) % threads] += i;
        expected[(i + threads - 1) % threads + threads] += i;
    }
    EXPECT_EQ(sums.to_vector(), expected);
}

template <class T>
class Collectives : public testing::Test {};

using TileNumbers = testing::Types<std::int32_t, std::uint64_t, float, double>;
TYPED_TEST_SUITE(Collectives, TileNumbers);

template <class T>
void collect(const TileThread& t, std::span<const T> in, std::span<std::array<T, 5>> out) {
    const std::size_t slot = t.tile_index() * t.tile_size() + t.local_index();
    const T value = in[slot];
    out[slot] = {t.sum(value), t.min(value), t.max(value), t.exclusive_sum(value),
                 t.broadcast(value, t.tile_size() / 3)};
}

TYPED_TEST(Collectives, SpanTheTile) {
    using T = TypeParam;
    const Tile large(std::min<std::size_t>(256, Device::current().info().max_tile_size));
    for (const Tile tile : {Tile(1), Tile(7, 3), Tile(32), Tile(8, 12), large}) {
        const std::size_t size = tile.x() * tile.y();
        std::vector<T> in(2 * size);
        std::ranges::generate(
            in, [i = 0]() mutable { return static_cast<T>(i++ * 7919 % 1000 - 300); });
        Vec<std::array<T, 5>> out(in.size());
        launch<collect<T>>(Space(2 * tile.x(), tile.y()).tile(tile), Vec<T>(in), out);
        const auto actual = out.to_vector();
        for (std::size_t i = 0; i < in.size(); ++i) {
            const std::span<const T> own = std::span(in).subspan(i / size * size, size);
            const std::array<T, 5> expected{
                std::accumulate(own.begin(), own.end(), T{}), std::ranges::min(own),
                std::ranges::max(own), std::accumulate(own.begin(), own.begin() + i % size, T{}),
                own[size / 3]};
            ASSERT_EQ(actual[i], expected) << "thread " << i << " in tiles of " << size;
        }
    }
}

void sum_if_zero(const TileThread& t, std::span<const int> flags, std::span<int> out) {
    out[t.index()] = flags[t.tile_index()] == 0 ? t.sum(1) : 30;
}

TEST(TileThreads, OddTilesMaySkipTheirBarriers) {
    Vec<int> out(90);
    launch<sum_if_zero>(Space(90).tile(30), Vec<int>{1, 0, 1}, out);
    EXPECT_EQ(out.to_vector(), std::vector(90, 30));
}

void exchange(const TileThread& t, std::span<std::array<U64, 3>> out) {
    out[t.index()] = {t.subgroup_size(), t.shuffle(U64{t.index()} << 31, t.lane() + 1),
                      t.ballot(t.index() % 3 == 0)};
}

TEST(Subgroups, ShuffleAndBallot) {
    const Device device = Device::current();
    const U64 lanes =
        can_run(device.has(Feature::subgroups), "the exchange between lanes", "subgroups")
            ? device.info().subgroup_size
            : 1;
    Vec<std::array<U64, 3>> out(256);
    launch<exchange>(Space(256).tile(128), out);
    const auto actual = out.to_vector();
    for (U64 i = 0; i < actual.size(); ++i) {
        const U64 first = i / lanes * lanes;
        U64 votes = 0;
        for (U64 lane = 0; lane < lanes; ++lane) {
            votes |= U64{(first + lane) % 3 == 0} << lane;
        }
        ASSERT_EQ(actual[i], (std::array{lanes, (first + (i + 1) % lanes) << 31, votes}))
            << "thread " << i;
    }
}

void shift_and_reduce(const TileThread& t, std::span<std::array<double, 8>> out) {
    const auto own = static_cast<double>(t.index());
    out[t.index()] = {static_cast<double>(t.subgroup_size()),
                      t.shuffle_up(own, 2),
                      t.shuffle_down(own, 3),
                      t.shuffle_xor(own, 5),
                      t.shuffle_down(own, SIZE_MAX),
                      t.subgroup_sum(own),
                      t.subgroup_min(static_cast<float>(own)),
                      static_cast<double>(t.subgroup_max(static_cast<int>(own)))};
}

TEST(Subgroups, ShiftsAndReductions) {
    Vec<std::array<double, 8>> out(256);
    launch<shift_and_reduce>(Space(256).tile(128), out);
    for (int i = 0; const auto& actual : out.to_vector()) {
        const auto lanes = static_cast<int>(actual[0]);
        const int first = i / lanes * lanes;
        const auto or_own = [&](int other) {
            return other >= first && other < first + lanes ? other : i;
        };
        const int sum = lanes * first + lanes * (lanes - 1) / 2;
        ASSERT_THAT(actual, testing::ElementsAre(lanes, or_own(i - 2), or_own(i + 3), or_own(i ^ 5),
                                                 i, sum, first, first + lanes - 1))
            << "thread " << i;
        ++i;
    }
}

[[gnu::noinline]] std::span<int, 64> common_memory(const TileThread& t) {
    return t.memory<int, 64>();
}

void reverse_thrice(const TileThread& t, std::span<int> out, std::size_t skew) {
    const std::array pair{t.memory<int, 64>(), t.memory<int, 64>()};
    const std::size_t own = t.local_index();
    pair[0][own] = static_cast<int>(t.index());
    pair[1][own] = 1000;
    common_memory(t)[own] = 20000;
    t.sync();
    out[t.index()] =
        pair[0].data()[63 - own + skew] + pair[1][63 - own] + common_memory(t)[63 - own];
}

TEST(TileThreads, EachCallOfMemoryHasItsOwn) {
    Vec<int> out(128);
    launch<reverse_thrice>(Space(128).tile(64), out, 0);
    for (int i = 0; const int actual : out.to_vector()) {
        ASSERT_EQ(actual, 21000 + (i++ ^ 63));
    }
    launch<reverse_thrice>(Space(128).tile(64), out, 1);
    EXPECT_THAT(failure_of<KernelFault>([&] { out.get(0); }),
                testing::HasSubstr("index 64 of the tile memory of a call of memory()"));
}

}  // namespace
}  // namespace weft::test
