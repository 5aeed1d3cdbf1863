#include <gmock/gmock.h>

#include <weft/reduce.hpp>

#include "conformance/native.hpp"
#include "conformance/twin.hpp"

constexpr auto append_one = [](int& value) { value = 10 * value + 1; };
constexpr auto append_two = [](int& value) { value = 10 * value + 2; };
constexpr auto least = [](int a, int b) { return std::min(a, b); };
constexpr auto greatest = [](int a, int b) { return std::max(a, b); };

namespace weft::test {

const auto append_three = [](int& value) { value = 10 * value + 3; };
inline constexpr auto append_four = [](int& value) { value = 10 * value + 4; };

namespace {

constexpr auto append_five = [](int& value) { value = 10 * value + 5; };

void stamp(int& value) { value = 10 * value + 1; }

TEST(Callables, TwoFilesWithKernelsOfOneName) {
    Vec<int> digits{0};
    launch<stamp>(1, digits);
    stamp_in_twin(digits);
    EXPECT_EQ(digits.get(0), 12);
}

template <int Digit, class T>
    requires std::integral<T>
void append(T& value) noexcept {
    value = 10 * value + Digit;
}

struct Appender {
    static void seven(int& value) { append<7>(value); }
    void operator()(int& value) const { value = 10 * value + digit; }
    short digit;
};

struct Counter {
    void operator()(int& value) { value = 10 * value + ++count; }
    int count;
};

TEST(Callables, TemplatesMembersAndObjects) {
    Vec<int> digits{0, 0};
    launch<append<1, int>>(2, digits);
    launch<&Appender::seven>(2, digits);
    launch(2, Appender{3}, digits);
    launch(2, Appender{4}, digits);
    launch(2, Counter{8}, digits);
    EXPECT_EQ(digits.to_vector(), (std::vector{17349, 17349}));
    EXPECT_THAT(Device::current().kernel_names(),
                testing::IsSupersetOf({"weft::test::append<1, int>", "weft::test::Appender::seven",
                                       "weft::test::Counter"}));
}

TEST(Callables, LambdasAtNamespaceScopeAsOperators) {
    const Vec<int> values{3, 1, 2};
    EXPECT_EQ(reduce(values, 2, least), 1);
    EXPECT_EQ(reduce(values, 2, greatest), 3);
}

void run(auto kernel, Vec<int>& values) { launch(values.size(), kernel, values); }

TEST(Callables, LambdasThatDifferOnlyInTheirBodies) {
    const auto first = [](int& value) { append<1>(value); };
    const auto unrelated = [](long& value) { ++value; };
    const auto second = [](int& value) { append<2>(value); };
    const auto third = [](int& value) { append<3>(value); };
    Vec<int> digits{0};
    run(third, digits);
    run(first, digits);
    launch(1, unrelated, Vec<long>(1));
    run(second, digits);
    [&] { run([](int& value) { append<4>(value); }, digits); }();
    [&] { run([](int& value) { append<5>(value); }, digits); }();
    EXPECT_EQ(digits.get(0), 31245);
}

TEST(Callables, LambdasAtNamespaceScope) {
    Vec<int> digits{0};
    run(append_five, digits);
    run(append_two, digits);
    run(append_four, digits);
    run(append_one, digits);
    run(append_three, digits);
    EXPECT_EQ(digits.get(0), 52413);
}

/// It has enough counters to lie in memory.
struct Tally {
    mutable std::array<int, 100> counts{};

    int count(int key) const { return ++counts[key]; }
    int count_down(int key, int depth) const {
        return depth == 0 ? 0 : count_down(key, depth - 1) + count(key);
    }
    void operator()(const Tally& other, int key, int& out) const {
        count(key);
        out = 100 * count(key) + other.count_down(key, 3);
    }
};

TEST(Callables, AThreadSeesItsWritesToMutableMembers) {
    Vec<int> out(1);
    launch(1, Tally{}, Tally{}, 7, out);
    EXPECT_EQ(out.get(0), 206);
}

TEST(Callables, GenericLambdas) {
    Vec<int> digits{0};
    launch(1, [](auto& value, auto digit) { value = 10 * value + digit; }, digits, 6);
    launch(1, []<class T>(T& value) { append<7>(value); }, digits);
    launch(
        1,
        [](const Thread& t, std::span<int> all, auto digit) {
            all[t.index()] = 10 * all[0] + digit;
        },
        digits, 8);
    EXPECT_EQ(digits.get(0), 678);
}

}  // namespace
}  // namespace weft::test
