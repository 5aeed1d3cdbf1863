// Kernels whose neighbouring threads take different paths, or whose indices are nearly regular.
// The cpu device runs those threads in the lanes of a vector, and a GPU in a subgroup.
#include <cmath>
#include <numeric>
#include <span>

#include "conformance/native.hpp"
#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

using Inputs = std::span<const int>;

/// Makes a kernel's arithmetic outweigh its gathers, so that it is worth running in vectors.
int churned(int value) {
    auto bits = static_cast<unsigned>(value);
    for (int round = 0; round < 24; ++round) {
        bits = (bits ^ bits >> 7) * 2654435761U + 1;
    }
    return static_cast<int>(bits);
}

template <auto Kernel>
void expect_as_called(std::size_t width, std::size_t height, int setting) {
    const Space space(width, height);
    const std::vector<int> in = iota(space.size(), 100);
    std::vector<int> expected(space.size(), -1);
    for (std::size_t i = 0; i < space.size(); ++i) {
        Kernel(Thread(space, i % width, i / width), in, setting, expected[i]);
    }
    Vec<int> out(space.size(), -1);
    launch<Kernel>(space, Vec<int>(in), setting, out);
    EXPECT_EQ(out.to_vector(), expected) << width << " by " << height << ", with " << setting;
}

/// Rows shorter than a vector, with a partial last one, and long enough to be split into runs.
template <auto Kernel>
void expect_as_called(std::initializer_list<int> settings) {
    for (const int setting : settings) {
        for (const std::size_t width : {3, 37, 301}) {
            expect_as_called<Kernel>(width, 5, setting);
        }
    }
}

void bordered(const Thread& t, Inputs in, int margin, int& out) {
    const auto x = static_cast<int>(t.x());
    const auto y = static_cast<int>(t.y());
    const auto width = static_cast<int>(t.width());
    if (x >= margin && x < width - margin && y != 0) {
        out = 3 * in[y * width + x - margin] - in[(y - 1) * width + x + margin];
    }
}

TEST(Lanes, StopAtABorder) { expect_as_called<bordered>({0, 1, 20}); }

void clamped(const Thread& t, Inputs in, int shift, int& out) {
    const int x = std::clamp(static_cast<int>(t.x()) + shift, 0, static_cast<int>(t.width()) - 1);
    out = churned(in[t.y() * t.width() + x]);
}

TEST(Lanes, ClampAnIndex) { expect_as_called<clamped>({-11, 0, 5}); }

void wrapped(const Thread& t, Inputs in, int period, int& out) {
    const auto i = static_cast<int>(t.index());
    out = churned(in[i % period] + in[i / period] + in[static_cast<unsigned>(i) >> 6]);
}

TEST(Lanes, DivideAnIndex) { expect_as_called<wrapped>({1, 3, 50}); }

void below_zero(const Thread& t, Inputs in, int distance, int& out) {
    const unsigned before = static_cast<unsigned>(t.index()) - static_cast<unsigned>(distance);
    out = before < in.size() ? churned(in[before]) : static_cast<int>(std::size_t{before} >> 20);
}

TEST(Lanes, WrapAroundBesideLanesThatDont) { expect_as_called<below_zero>({3, 100, -13}); }

void leaves_early(const Thread& t, Inputs in, int limit, int& out) {
    int value = in[t.index()];
    int steps = 0;
    for (int outer = 0; outer < 4; ++outer) {
        if ((value + outer) % 3 == 0) {
            continue;
        }
        for (; value % 7 != 0; ++steps) {
            value = churned(value) & 0xFFFF;
            if (steps > limit) {
                return;
            }
        }
        value += outer + 1;
    }
    out = value * 100 + steps;
}

TEST(Lanes, LeaveLoopsAtDifferentTimes) { expect_as_called<leaves_early>({0, 9, 200}); }

void counts_locally(const Thread& t, Inputs in, int rounds, int& out) {
    std::array<int, 11> counts{};
    for (int round = 0; round < rounds; ++round) {
        counts[round % 11] += churned(in[t.index()] + round) & 7;
    }
    out = counts[t.x() % 11];
}

TEST(Lanes, HaveTheirOwnLocalArrays) { expect_as_called<counts_locally>({5, 30}); }

struct Tickets {
    int next() { return ++count; }
    int count = 0;
};

int lane_digits(int a, int b, int c) { return 100 * a + 10 * b + c; }

TEST(Meaning, ArgumentsAreEvaluatedFromTheLeft) {
    Vec<int> out(1);
    const auto draw = [](int& result) {
        Tickets counter;
        result = lane_digits(counter.next(), counter.next(), counter.next());
    };
    launch(1, draw, out);
    EXPECT_EQ(out.get(0), 123);
}

}  // namespace
}  // namespace weft::test
