// What a kernel reaches through captures, references and members.
#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>

#include <weft/weft.hpp>

#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Captures, ValuesAndReferencesOfMixedSizes) {
    char small = 3;
    double wide = 0.5;
    short middle = -7;
    long long large = 1LL << 40;
    Vec<double> out(2);
    launch(2, [=](double& x) { x = static_cast<double>(large + middle) + small + wide; }, out);
    EXPECT_THAT(out.to_vector(), Each(0x1p40 - 3.5));
    launch(
        2, [&, middle, twice = 2 * small](double& x) { x = wide * twice + middle + small; }, out);
    EXPECT_THAT(out.to_vector(), Each(-1));
}

TEST(Captures, AreReadAtTheCall) {
    Vec<int> digits(1);
    int digit = 0;
    const auto append = [&] { digits[0] = 10 * digits[0] + digit; };
    for (digit = 1; digit < 4; ++digit) {
        launch(1, append);
    }
    Flow flow = record([&] { launch(1, append); });
    digit = 9;
    flow.run();
    flow.run();
    EXPECT_EQ(digits.get(0), 12344);
}

TEST(Captures, NestedClosuresAndReferencesToReferences) {
    Vec<int> out(3);
    int base = 100;
    const int& alias = base;
    char step = 2;
    const auto inner = [&alias, step](int i) { return alias + step * i; };
    const auto middle = [inner, &out](int i) { out[i] = inner(i); };
    const auto outer = [&middle](int i) { middle(i); };
    base = 200;
    parallel_for(3, [&](int i) { outer(i); });
    EXPECT_THAT(out.to_vector(), ElementsAre(200, 202, 204));
}

TEST(Captures, AMutableLambdaChangesOnlyItsThreadsCopy) {
    Vec<int> out(3);
    parallel_for(3, [&out, count = 5](int i) mutable { out[i] = count += i; });
    EXPECT_THAT(out.to_vector(), ElementsAre(5, 6, 7));
}

class Named {
public:
    virtual ~Named() = default;
    virtual std::string name() const { return name_; }

protected:
    std::string name_ = "solver";
    float scale_ = 2;
};

class Solver : public Named {
public:
    void step() {
        parallel_for(x_.size(), [this](std::size_t i) { y_[i] += weighted(i); });
    }

    float total() const {
        return parallel_reduce(y_.size(), 0.0F, std::plus<>{}, [&](int i) { return y_[i]; });
    }

private:
    float weighted(std::size_t i) const { return scale_ * x_[i] * weights_[i % 3]; }

    std::mutex mutex_;
    Vec<float> x_{1, 2, 3, 4};
    std::map<int, std::string> notes_{{1, "unused"}};
    std::array<float, 3> weights_{1, 10, 100};
    Vec<float> y_ = Vec<float>(4);
};

TEST(Captures, ThisWithMembersOfAnyType) {
    Solver solver;
    solver.step();
    solver.step();
    EXPECT_EQ(solver.total(), 4 * (1 + 20 + 300 + 4));
}

struct Ramp {
    void write() const {
        parallel_for(3, [*this](int i) { out[i] = first + step * i; });
    }

    char first;
    Slice<int> out;
    int step;
};

TEST(Captures, ACopyOfThis) {
    Vec<int> out(3);
    Ramp{1, out, 5}.write();
    EXPECT_THAT(out.to_vector(), ElementsAre(1, 6, 11));
}

struct Huge {
    std::array<char, 1 << 20> unused;
    int last;
};

TEST(Captures, OnlyTheMembersInUseAreCopied) {
    const auto huge = std::make_unique<Huge>();
    const Huge& used = *huge;
    huge->last = 8;
    Vec<int> out(1);
    parallel_for(1, [&](int i) { out[i] = used.last; });
    EXPECT_EQ(out.get(0), 8);
}

TEST(Captures, ArraysIndexedAtRunTime) {
    const int by_reference[2][2] = {{1, 2}, {3, 4}};
    const std::array<short, 4> by_value{10, 20, 30, 40};
    Vec<int> out(4);
    parallel_for(4,
                 [&, by_value](int i) { out[i] = by_reference[i / 2][i % 2] + by_value[3 - i]; });
    EXPECT_THAT(out.to_vector(), ElementsAre(41, 32, 23, 14));
}

struct Particles {
    std::string name;
    Vec<float> x;
    Vec<float> v;
    struct {
        Param<float> step;
        unsigned frozen : 3;
        unsigned sign : 1;
    } settings;
};

void drift(const Thread& t, Particles& p) {
    if (t.x() != p.settings.frozen) {
        p.x[t.x()] += (p.settings.sign != 0 ? -1.0F : 1.0F) * p.settings.step.get() * p.v[t.x()];
    }
}

TEST(Members, OfAnArgumentAtAnyDepth) {
    Particles particles{"dust", {0, 0, 0}, {1, 2, 3}, {0.5F, 1, 1}};
    Flow flow = record([&] { launch<drift>(3, particles); });
    flow.run();
    particles.settings.step.set(10);
    flow.run();
    EXPECT_THAT(particles.x.to_vector(), ElementsAre(-10.5, 0, -31.5));
}

struct Grid {
    Field<int, 2> cells;
    Slice<const int> rows;
};

// NOLINTBEGIN(performance-unnecessary-value-param): passing handles by value is the test.
int with_row(Grid grid, int j, int i) { return grid.cells(j, i) + grid.rows[j]; }

void add_rows(const Thread& t, Grid grid, Field<int, 2> out, Slice<const int> extra,
              Vec<int>& sums) {
    out(t.y(), t.x()) = with_row(grid, t.y(), t.x()) + extra[0];
    atomic_add(sums[t.y()], 1);
}
// NOLINTEND(performance-unnecessary-value-param)

TEST(Members, HandlesAreCopiedAndAreParameters) {
    const Vec<int> rows{10, 20};
    const Field<int, 2> out({2, 2});
    Vec<int> sums(2);
    launch<add_rows>(Space(2, 2), Grid{Field<int, 2>({2, 2}, 1), rows}, out, Vec<int>{100}, sums);
    EXPECT_THAT(out.to_vector(), ElementsAre(111, 111, 121, 121));
    EXPECT_THAT(sums.to_vector(), Each(2));
}

struct Accumulate {
    void operator()(int i) { totals[i] += ++calls; }

    Vec<int> totals{1, 2};
    int calls = 0;
};

TEST(Members, OfAFunctionObjectThatChangesItself) {
    Accumulate accumulate;
    parallel_for(2, accumulate);
    EXPECT_THAT(accumulate.totals.to_vector(), ElementsAre(2, 3));
    EXPECT_EQ(accumulate.calls, 0);
}

TEST(Members, OfPairsTuplesAndReferenceWrappers) {
    Vec<int> a{1};
    std::pair<int, Vec<int>> pair{20, {300}};
    int number = 4000;
    const auto tuple = std::tuple_cat(std::tie(a), std::tuple(std::cref(number)));
    parallel_for(1, [&](int i) {
        std::get<0>(tuple)[i] += pair.first + pair.second[i] + std::get<1>(tuple).get();
    });
    EXPECT_EQ(a.get(0), 4321);
}

TEST(ChosenHandles, ByAnIndexAConditionAndATableOfPointers) {
    std::array<Vec<int>, 3> sources{Vec<int>{1}, Vec<int>{2, 20}, Vec<int>{3, 30, 300}};
    std::array<Field<int, 1>, 2> targets{Field<int, 1>({3}), Field<int, 1>({4})};
    parallel_for(3, [&](int i) { targets[i % 2][i] = sources[i][sources[i].size() - 1]; });
    EXPECT_THAT(targets[0].to_vector(), ElementsAre(1, 0, 300));
    EXPECT_THAT(targets[1].to_vector(), ElementsAre(0, 20, 0, 0));

    Vec<int> even(4);
    Vec<int> odd(5);
    parallel_for(4, [&](int i) {
        Vec<int>& chosen = i % 2 == 0 ? even : odd;
        chosen[i] = static_cast<int>(chosen.size());
    });
    EXPECT_THAT(even.to_vector(), ElementsAre(4, 0, 4, 0));
    EXPECT_THAT(odd.to_vector(), ElementsAre(0, 5, 0, 5, 0));

    Vec<int> out(3);
    parallel_for(3, [&](int i) {
        const Vec<int>* const all[] = {&even, &odd, &sources[2]};
        out[i] = (*all[(i + 1) % 3])[1];
    });
    EXPECT_THAT(out.to_vector(), ElementsAre(5, 30, 0));
}

TEST(ChosenHandles, InALoopOverAnArray) {
    const std::array<Vec<int>, 3> parts{Vec<int>{1}, Vec<int>{20}, Vec<int>{300}};
    Vec<int> out(4);
    parallel_for(4, [&](int count) {
        for (const Vec<int>& part : std::span(parts).first(count)) {
            out[count] += part[0];
        }
    });
    EXPECT_THAT(out.to_vector(), ElementsAre(0, 1, 21, 321));
}

[[gnu::noinline]] int sum_of(const Vec<int>& values) {
    return std::accumulate(values.begin(), values.end(), 0);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[gnu::noinline]] int first_of(Slice<const int> values) { return *values.data(); }

TEST(Captures, PassThroughFunctionsThatAreNotInlined) {
    Vec<int> values{1, 2, 3};
    Vec<int> out(1);
    parallel_for(1, [&](int i) { out[i] = 10 * sum_of(values) + first_of(values); });
    EXPECT_EQ(out.get(0), 61);
}

TEST(Captures, InAlgorithmsAndMap) {
    const Vec<int> keys{30, 10, 20};
    int modulus = 7;
    Vec<int> order{0, 1, 2};
    sort(order, [&](int a, int b) { return keys[a] < keys[b]; });
    EXPECT_THAT(order.to_vector(), ElementsAre(1, 2, 0));
    EXPECT_EQ(reduce(keys, 0, [&](int a, int b) { return (a + b) % modulus; }), 4);
    EXPECT_EQ(transform_reduce(order, 0, std::plus<>{}, [&](int i) { return keys[i] * i; }), 50);
    EXPECT_THAT(copy_if(order, [&](int i) { return keys[i] > 2 * modulus; }).to_vector(),
                ElementsAre(2, 0));
    Vec<int> running(3);
    inclusive_scan(keys, running, [modulus](int a, int b) { return (a + b) % (5 * modulus); });
    EXPECT_THAT(running.to_vector(), ElementsAre(30, 5, 25));
    const Array mapped = map([&](int i) { return keys[i] + modulus; }, Array::from({2, 0}));
    modulus = 0;
    EXPECT_THAT(mapped.to_vector<int>(), ElementsAre(27, 37));
}

TEST(Captures, BesideViewsAndAsArguments) {
    const Array image = zeros({2, 2}, DType::i32);
    const Vec<int> palette{5, 6};
    int gain = 2;
    const auto shade = [&](std::size_t i) { return gain * palette[i]; };
    launch(
        Space(2, 2),
        [slice = palette.slice(1, 1)](const Thread& t, View<int, 2> out, decltype(shade) function) {
            out(t.y(), t.x()) = function(t.x()) + slice[0];
        },
        image.transpose(), shade);
    EXPECT_THAT(image.to_vector<int>(), ElementsAre(16, 16, 18, 18));
}

void update(Vec<int>& y, const Vec<int>& x) {
    parallel_for(y.size(), [&](int i) {
        y[i] = x[i] + 1;
        y[i] += x[i];
    });
}

TEST(Aliases, TwoHandlesToOneRangeAreOneBuffer) {
    Vec<int> x(100, 1);
    Vec<int> y(100);
    update(y, x);
    EXPECT_THAT(y.to_vector(), Each(3));
    update(x, x);
    EXPECT_THAT(x.to_vector(), Each(4));
}

TEST(Aliases, OneThatTheOptimiserWouldDropStillCounts) {
    Vec<int> all(3, 1);
    Vec<int> changes(3);
    const auto watch = [&](Slice<int> written, Slice<const int> watched) {
        parallel_for(1, [&](int i) {
            const int before = watched[i];
            written[i] = 5;
            changes[i] = watched[i] - before;
        });
    };
    watch(all, all);
    EXPECT_EQ(changes.get(0), 4);
    EXPECT_TRUE(throws<InvalidArgument>([&] { watch(all.slice(0, 2), all.slice(1, 2)); },
                                        {"'written' is written", "of 'watched'"}));
}

TEST(Aliases, InALoopAndWithASpanArgument) {
    Vec<int> x{1, 1, 1, 1};
    const auto running = [&](std::span<const int> from) {
        for (std::size_t i = 1; i < x.size(); ++i) {
            x[i] += from[i - 1];
        }
    };
    launch(1, running, Vec<int>(4, 1));
    launch(1, running, x);
    EXPECT_THAT(x.to_vector(), ElementsAre(1, 3, 5, 7));
}

TEST(Hazards, ACapturedBufferIsOrderedAcrossStreams) {
    Vec<int> x(1 << 16);
    Vec<int> y(1 << 16);
    const Array before = Array::view(x, {1 << 16}) + 1;
    const Stream other;
    for (int round = 0; round < 4; ++round) {
        parallel_for(x.size(), [&](int i) { x[i] = y[i] + 1; });
        other.run([&] { parallel_for(x.size(), [&](int i) { y[i] = 2 * x[i]; }); });
    }
    EXPECT_THAT(y.to_vector(), Each(30));
    EXPECT_THAT(before.to_vector<int>(), Each(1));
}

TEST(Hazards, OnlyWhatTheCodeWritesIsSpoilt) {
    Vec<int> read(4, 1);
    Vec<int> written(4);
    parallel_for(5, [&](int i) { written[i % 4] = read[i]; });
    EXPECT_TRUE(throws<KernelFault>([] { Device::current().wait(); },
                                    {"captures_test.cpp", "index 4 of 'read', whose length is 4",
                                     "kernel lambda at captures_test.cpp"}));
    EXPECT_NO_THROW(detail::refuse_spoilt("test", read.range()));
    EXPECT_THROW(detail::refuse_spoilt("test", written.range()), KernelFault);
}

TEST(Hazards, AnAlgorithmGuardsAFixedIndexIntoACapture) {
    const Vec<int> values{1, 2};
    const Vec<int> empty;
    const auto sum = [&] {
        return reduce(values, 0, [&](int a, int b) { return a + b + empty[0]; });
    };
    EXPECT_TRUE(throws<KernelFault>(sum, {"index 0 of 'empty'"}));
}

TEST(Hazards, StaleSlicesAndOtherDevicesAreNamed) {
    Vec<int> grown(1);
    const Slice<int> old = grown;
    grown.resize(1000);
    EXPECT_TRUE(throws<InvalidArgument>([&] { parallel_for(1, [&](int i) { old[i] = 1; }); },
                                        {"'old' is a stale slice"}));
    if (const std::optional<Device> other = another_device_for_part()) {
        Vec<int> far(1, *other);
        parallel_for(1, [&](int i) { far[i] = 7; });
        EXPECT_EQ(parallel_reduce(1, 1, std::plus<>{}, [&](int i) { return far[i]; }), 8);
        EXPECT_TRUE(
            throws<InvalidArgument>([&] { parallel_for(1, [&](int i) { far[i] = grown[i]; }); },
                                    {"different devices", "'far'", "'grown'"}));
    }
}

// The temporary is gone by the time of the run, as the sanitizers would see.
TEST(Flows, TakeAnEmptySliceOfATemporary) {
    Vec<int> result{0};
    const Flow flow = record([&] {
        Vec<int> temporary(4);
        launch(
            1, [](int& out, std::span<int> none) { out = none.empty() ? 7 : ++none[0]; }, result,
            temporary.slice(2, 0));
    });
    flow.run();
    EXPECT_EQ(result.get(0), 7);
}

TEST(Flows, FollowCapturedVariablesThroughASwap) {
    Vec<int> now{1};
    Vec<int> next{0};
    Param<int> factor = 2;
    Flow flow = record([&] {
        parallel_for(1, [&, factor](int i) { next[i] = now[i] * factor.get(); });
        swap(now, next);
    });
    flow.run();
    factor.set(5);
    flow.run();
    flow.run();
    EXPECT_EQ(now.get(0), 50);
}

TEST(OnTheHost, ElementsAreOutOfReach) {
    Vec<int> values{1};
    const Field<int, 2> field({1, 1});
    const std::initializer_list<std::string> cure{"get", "set", "to_vector"};
    EXPECT_TRUE(throws<InvalidArgument>([&] { return values[0]; }, cure));
    EXPECT_TRUE(throws<InvalidArgument>([&] { return values.data(); }, cure));
    EXPECT_TRUE(throws<InvalidArgument>([&] { return values.slice(0, 1).begin(); }, cure));
    EXPECT_TRUE(throws<InvalidArgument>([&] { return field(0, 0); }, cure));
    static_assert(!std::is_constructible_v<std::span<const int>, Vec<int>&>);
    static_assert(!std::is_constructible_v<std::span<const int>, Slice<int>&>);
    static_assert(!std::is_constructible_v<std::span<const int>, Field<int, 1>&>);
    static_assert(!std::is_constructible_v<Shape, Vec<int>&>);
}

void ported(const Thread& t, const float* __restrict x, float* y) { y[t.x()] += x[t.x() + 1]; }

TEST(Pointers, BindLikeSpans) {
    Vec<float> y{1, 2};
    launch<ported>(2, Array::from({10.0F, 20.0F, 30.0F}), y);
    EXPECT_THAT(y.to_vector(), ElementsAre(21, 32));
    launch<ported>(2, Vec<float>(2), y);
    EXPECT_TRUE(throws<KernelFault>([&] { return y.get(0); }, {"index 2 of argument 1"}));
}

}  // namespace
}  // namespace weft::test
