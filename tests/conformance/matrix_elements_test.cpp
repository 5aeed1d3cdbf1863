// Tile matrices apart from their products: element-wise work, reductions, views and mistakes.
#include "conformance/matrices.hpp"

namespace weft::test::matrices {
namespace {

template <class T>
void rearrange(const TileThread& t, Matrix<const T> in, Matrix<T> transposed, Matrix<T> sums,
               Matrix<T> peaks) {
    const auto m = t.load<48, 80>(in, 0, 0);
    t.store(transposed, 0, 0, m.transpose());
    t.store(sums, 0, 0, m.reduce_rows(std::plus<>{}).transpose());
    t.store(peaks, 0, 0,
            (m * m - m).reduce_columns([](T a, T b) { return std::max(a, b); }).transpose());
}

template <class T>
void check_rearranging() {
    const Numbers in(45, 77);
    const Array transposed = blank<T>(77, 45);
    const Array sums = blank<T>(1, 45);
    const Array peaks = blank<T>(77, 1);
    launch<rearrange<T>>(tiles(1), in.array<T>(), transposed, sums, peaks);
    EXPECT_TRUE(holds_each<T>(transposed, [&](std::size_t x, std::size_t y) { return in(y, x); }));
    EXPECT_TRUE(holds_each<T>(sums, [&](std::size_t /*row*/, std::size_t y) {
        return std::reduce(&in.values[y * 77], &in.values[y * 77] + 77);
    }));
    EXPECT_TRUE(holds_each<T>(peaks, [&](std::size_t x, std::size_t /*column*/) {
        double peak = 0;
        for (std::size_t y = 0; y < 45; ++y) {
            peak = std::max(peak, in(y, x) * in(y, x) - in(y, x));
        }
        return peak;
    }));
}

TEST(TileMatrices, TransposeAndReduce) {
    check_rearranging<bfloat16>();
    check_rearranging<double>();
    check_rearranging<std::int8_t>();
}

void combine(const TileThread& t, Matrix<const float> in, Matrix<int> out, int offset) {
    const auto m = t.load<32, 64>(in, -2, 3);
    const auto column = t.load<32, 1>(in, 0, 0);
    const auto row = t.load<1, 64>([](int /*row*/, int x) { return static_cast<float>(x); });
    auto mixed = 100 - (m * column + row) / 0.5;
    mixed -= -m;
    const auto whole = map([](float x, float y) { return static_cast<int>(x + y); }, mixed,
                           TileMatrix<float, 1, 1>(t, 7));
    t.store(out, 1, -4,
            whole.map_indexed([&](int x, int y, int /*column*/) { return x + offset * y; }));
}

auto combined(const Numbers& in) {
    return [&in](std::size_t row, std::size_t column) {
        const std::size_t y = row - 1;
        const std::size_t x = column + 4;
        const double m = in(y - 2, x + 3);
        return y >= 32 || x >= 64 ? 99 : 107 - (m * in(y, 0) + x) * 2 + m + 1000.0 * y;
    };
}

TEST(TileMatrices, BroadcastAndClip) {
    const Numbers in(28, 50);
    const Array out = blank<int>(35, 62);
    launch<combine>(tiles(1), in.array<float>(), out, 1000);
    EXPECT_TRUE(holds_each<int>(out, combined(in)));
}

TEST(TileMatrices, WorkInAKernelThatIsCalledDirectly) {
    const Numbers in(28, 50);
    const std::vector<float> floats(in.values.begin(), in.values.end());
    std::vector<int> out(std::size_t{35} * 62, 99);
    combine(TileThread(std::array<std::size_t, 3>{1, 1, 1}, {1, 1, 1}, {0, 0, 0}, 0),
            {floats.data(), {28, 50}, {50, 1}}, {out.data(), {35, 62}, {62, 1}}, 1000);
    EXPECT_TRUE(holds_each<int>(Array::from(out, {35, 62}), combined(in)));
}

void fibonacci(const TileThread& t, Matrix<int> inout, int steps) {
    std::array pair{t.load<16, 16>(inout, 0, 0), TileMatrix<int, 16, 16>(t, 1)};
    for (int step = 0; step < steps; ++step) {
        pair[0] += pair[1];
        std::swap(pair[0], pair[1]);
    }
    t.store(inout, 0, 0, steps % 2 == 0 ? pair[0] : pair[1]);
}

TEST(TileMatrices, AreValues) {
    const Numbers start(16, 16);
    for (const auto& [steps, times, plus] : {std::array{0, 1, 0}, {5, 5, 8}, {6, 5, 8}}) {
        const Array x = start.array<int>();
        launch<fibonacci>(tiles(1), x, steps);
        EXPECT_TRUE(holds_each<int>(x, [&](std::size_t row, std::size_t column) {
            return times * start(row, column) + plus;
        })) << steps;
    }
}

void through_slices(const TileThread& t, Matrix<const int> in, Matrix<int> out, std::size_t begin,
                    std::size_t end) {
    t.store(out.slice<0>(1, 99), 0, 0, t.load<16, 16>(in.slice<1>(begin, end), 0, 0));
}

TEST(TileMatrices, KeepWithinASliceOfAView) {
    const Numbers in(16, 12);
    for (const auto& bounds : {std::pair(3U, 8U), {5, 40}, {9, 2}, {30, 40}}) {
        const Array out = Array::zeros({10, 16}, DType::i32);
        launch<through_slices>(tiles(1), in.array<int>(), out, bounds.first, bounds.second);
        EXPECT_TRUE(holds_each<int>(out, [&](std::size_t row, std::size_t column) {
            return bounds.first + column < bounds.second ? in(row - 1, bounds.first + column) : 0;
        }));
    }
}

/// The matrix passes through tile memory, where each thread negates some of it.
void through_own_views(const TileThread& t, std::span<int> all, std::size_t rows) {
    const std::span shared = t.memory<int, 256>();
    const Matrix<int> buffer(all.data(), {rows, 16}, {16, 1});
    const Matrix<int> staging(shared.data(), {16, 16}, {1, 16});
    t.store(staging, 0, 0, t.load<16, 16>(buffer, 0, 0));
    for (std::size_t i = t.local_index(); i < shared.size(); i += t.tile_size()) {
        shared[i] *= i < 16 ? -1 : 1;
    }
    t.sync();
    t.store(buffer, 0, 0, t.load<16, 16>(staging, 0, 0));
}

TEST(TileMatrices, GuardTheViewsThatAKernelMakes) {
    const Numbers start(10, 16);
    Vec<int> all(start.array<int>().to_vector<int>());
    launch<through_own_views>(tiles(1), all, 10);
    EXPECT_TRUE(
        holds_each<int>(Array::view(all, {10, 16}), [&](std::size_t row, std::size_t column) {
            return start(row, column) * (column == 0 ? -1 : 1);
        }));
    launch<through_own_views>(tiles(1), all, 11);
    EXPECT_TRUE(throws<KernelFault>([&] { all.device().wait(); }, {"out of bounds", "160"}));
}

TEST(TileMatrices, GuardAGather) {
    const Vec<float> table(255);
    const Field<float, 2> out({16, 16});
    launch(tiles(1), [&](const TileThread& t) {
        t.store(out, 0, 0,
                t.load<16, 16>([&](int row, int column) { return table[16 * row + column]; }));
    });
    EXPECT_TRUE(throws<KernelFault>([&] { table.device().wait(); }, {"index 255", "table"}));
}

void negate_in_some_threads(const TileThread& t, Matrix<int> inout, std::span<const int> choices) {
    auto m = t.load<16, 16>(inout, 0, 0);
    if (choices[t.local_index() % 2] != 0) {
        m = -m;
    }
    t.store(inout, 0, 0, m);
}

TEST(TileMatrices, NeedAllTheirThreads) {
    const Array x = blank<int>(16, 16);
    launch<negate_in_some_threads>(tiles(1), x, Vec<int>{1, 1});
    EXPECT_TRUE(holds_each<int>(x, [](std::size_t, std::size_t) { return -99; }));
    launch<negate_in_some_threads>(tiles(1), x, Vec<int>{1, 0});
    EXPECT_TRUE(throws<KernelFault>([&] { x.device().wait(); }, {"matrix_elements_test.cpp"}));
}

void use_own_numbers(const TileThread& t, Matrix<int> inout, int row_step, int value_step) {
    const auto self = static_cast<int>(t.local_index());
    t.store(inout, 0, 0,
            t.load<16, 16>(inout, std::ptrdiff_t{self} * row_step, 0) + (1 + self * value_step));
}

TEST(TileMatrices, NeedTheSameArgumentsInAllThreads) {
    const Array x = blank<int>(16, 16);
    const auto run = [&](int row_step, int value_step) {
        launch<use_own_numbers>(tiles(1), x, row_step, value_step);
        x.device().wait();
    };
    run(0, 0);
    EXPECT_TRUE(holds_each<int>(x, [](std::size_t, std::size_t) { return 100; }));
    EXPECT_TRUE(throws<KernelFault>([&] { run(1, 0); }, {"matrix_elements_test.cpp", "differs"}));
    EXPECT_TRUE(throws<KernelFault>([&] { run(0, 1); }, {"matrix_elements_test.cpp", "differs"}));
}

void number_tiles(const TileThread& t, View<int, 3> numbers) {
    if (t.local_index() == 0) {
        numbers(t.tile_z(), t.tile_y(), t.tile_x()) = static_cast<int>(t.tile_index());
    }
}

TEST(TileSpaces, CountTiles) {
    for (const Space& space : {tiles(4, 3, 2), tiles(4, 3, 2).tile(5, 2)}) {
        const Array numbers = blank<int>(6, 4).reshape({2, 3, 4});
        launch<number_tiles>(space, numbers);
        EXPECT_EQ(numbers.to_vector<int>(), iota<int>(24));
    }
}

TEST(TileSpaces, AreTheOnlySpacesForMatrices) {
    const Array x = blank<int>(16, 16);
    for (const Space& space : {Space(256).tile(256), tiles(1).tile(256)}) {
        EXPECT_TRUE(throws<InvalidArgument>([&] { launch<fibonacci>(space, x, 1); },
                                            {"fibonacci", "tiles("}));
    }
    EXPECT_TRUE(throws<InvalidArgument>(
        [] { launch(tiles(1), [](int& y) { y = 1; }, Vec<int>(1)); }, {"TileThread"}));
}

}  // namespace
}  // namespace weft::test::matrices
