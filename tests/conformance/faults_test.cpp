#include <gmock/gmock.h>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>

#include "conformance/native.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string at_line(int line) { return "faults_test.cpp:" + std::to_string(line); }

/// The fault that the launches so far raise. It comes once, and leaves the device usable.
std::string take_fault() {
    std::string message = failure_of<KernelFault>([] { Device::current().wait(); });
    Vec<int> after{20};
    launch(1, [](int& value) { ++value; }, after);
    EXPECT_EQ(after.get(0), 21);
    EXPECT_NO_THROW(Device::current().wait());
    return message;
}

constexpr int check_line = __LINE__ + 2;
void guarded_read(const Thread& t, std::span<const int> values, int& out) noexcept {
    check(t.x() != 123 || t.y() != 45, "the \"cursed\" cell, 100%");
    out = values[t.x() == 123 && t.y() == 45 ? 1ULL << 40 : 0];
}

TEST(Faults, CheckNamesKernelLineAndThread) {
    launch<guarded_read>(Space(200, 50), Vec<int>(1), Vec<int>(10'000));
    EXPECT_THAT(take_fault(),
                AllOf(HasSubstr("guarded_read"), HasSubstr("the \"cursed\" cell, 100%"),
                      HasSubstr(at_line(check_line)), HasSubstr("123, 45")));
}

TEST(Faults, PassedChecksRaiseNothing) {
    Vec<int> out(100);
    launch<guarded_read>(Space(10, 10), Vec<int>{4}, out);
    EXPECT_EQ(out.to_vector(), std::vector(100, 4));
}

TEST(Faults, CheckThrowsWhenCalledDirectly) { EXPECT_THROW(check(false, "no"), KernelFault); }

constexpr int assert_line = __LINE__ + 2;
void asserts(int& value) {
    assert(value >= 0 && value < 5);
    value = 1;
}

TEST(Faults, Assert) {
    launch<asserts>(3, Vec<int>{1, 2, 9});
    EXPECT_THAT(take_fault(),
                AllOf(HasSubstr("value >= 0 && value < 5"), HasSubstr(at_line(assert_line))));
}

void aborts(const int& value) {
    if (value != 0) {
        std::abort();
    }
}

TEST(Faults, Abort) {
    launch<aborts>(2, Vec<int>{0, 1});
    EXPECT_THAT(take_fault(), AllOf(HasSubstr("it calls abort"), HasSubstr("thread 1")));
}

constexpr int value_line = __LINE__ + 1;
void unwraps(const std::optional<int>& in, int& out) { out = in.value(); }

void throw_on_some(int& value) {
    if (value > 2) {
        throw std::out_of_range("too large: " + std::to_string(value));
    }
}

void indexes(int& value) { value = std::array{1, 2, 3}.at(value); }

TEST(Faults, Throws) {
    launch<unwraps>(2, Vec<std::optional<int>>{1, std::nullopt}, Vec<int>(2));
    EXPECT_THAT(take_fault(),
                AllOf(HasSubstr("unwraps"), HasSubstr("optional"), HasSubstr(at_line(value_line))));
    launch<throw_on_some>(3, Vec<int>{1, 3, 2});
    EXPECT_THAT(take_fault(), HasSubstr("std::out_of_range"));
    launch<indexes>(1, Vec<int>{3});
    EXPECT_THAT(take_fault(), HasSubstr("std::out_of_range"));
}

void gathers(const TileThread& t, std::span<const int> indices, std::span<int> out,
             TileMem<int> shared) {
    for (int round = 0; round < 3; ++round) {
        shared[t.local_index()] = round;
        t.sync();
        const int index = indices[t.index()];
        check(index < 64, "bad index");
        out[t.index()] += shared[index];
        t.sync();
    }
}

TEST(Faults, LeaveNoTileWaiting) {
    Vec<int> indices(256, 5);
    Vec<int> out(256);
    launch<gathers>(Space(256).tile(64), indices, out, tile_mem<int>(64));
    EXPECT_EQ(out.to_vector(), std::vector(256, 3));
    indices.set(70, 1 << 30);
    launch<gathers>(Space(256).tile(64), indices, out, tile_mem<int>(64));
    EXPECT_THAT(take_fault(), AllOf(HasSubstr("bad index"), HasSubstr("70")));
}

std::string printed_by(auto action) {
    testing::internal::CaptureStdout();
    action();
    Device::current().wait();
    return testing::internal::GetCapturedStdout();
}

void grades(const TileThread& t, std::span<const int> values) {
    if (const int value = values[t.index()]; value < 0) {
        std::printf("found %d", value);
        if (100 / value > -20) {
            throw std::runtime_error("far below");
        }
        throw std::runtime_error("just below");
    }
    t.sync();
}

TEST(Faults, InATileTakeTheirOwnPath) {
    for (const auto& [value, message] : {std::pair(-1, "just below"), {-9, "far below"}}) {
        testing::internal::CaptureStdout();
        launch<grades>(Space(2).tile(2), Vec<int>{1, value});
        const std::string fault = take_fault();
        EXPECT_EQ(testing::internal::GetCapturedStdout(), "found " + std::to_string(value));
        EXPECT_THAT(fault, HasSubstr(message));
    }
}

void prints(const int& value) {
    std::printf("%d|%5u|%-4x|%lld|%hhd|%zu|%c|100%%\n", -value, value, 10 * value,
                -(1LL << 40) * value, value + 250, sizeof value, 'A' + value);
    std::printf("%.2f %e %g %*.*f %s %.2s\n", value / 4.0F, value * 1e100, value / 7.0, value, 1,
                2.25, value > 3 ? "big" : "small", "abc");
    std::printf("plain\n");
    std::putchar('0' + value);
}

TEST(Printing, FormatsAsTheHostDoes) {
    EXPECT_EQ(printed_by([] { launch<prints>(1, Vec<int>{7}); }), printed_by([] { prints(7); }));
}

TEST(Printing, FromManyThreads) {
    const std::string text =
        printed_by([] { launch(1000, [](const Thread& t) { std::printf("<%zu>", t.index()); }); });
    EXPECT_EQ(std::ranges::count(text, '<'), 1000);
    EXPECT_THAT(text, AllOf(HasSubstr("<0>"), HasSubstr("<999>"), Not(HasSubstr("<<"))));
}

}  // namespace
}  // namespace weft::test
