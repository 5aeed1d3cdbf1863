// The algorithms with a user's types and operators.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include <weft/check.hpp>
#include <weft/checked_mode.hpp>
#include <weft/copy_if.hpp>
#include <weft/histogram.hpp>
#include <weft/reduce.hpp>
#include <weft/scan.hpp>
#include <weft/sort.hpp>

#include "algorithms/support.hpp"

namespace weft::test {
namespace {

/// The function `scale * x + shift`. It has no default constructor, and `Extra` words of ballast.
template <class Word, std::size_t Extra>
struct Affine {
    explicit Affine(std::uint64_t bits) {
        words.fill(static_cast<Word>(bits >> 32));
        words[0] = static_cast<Word>(bits | 1);
    }

    std::array<Word, 2 + Extra> words;
};

/// It doesn't commute, and it faults on a value that was never an element.
struct Compose {
    template <class Function>
    Function operator()(const Function& first, Function second) const {
        check((first.words[0] & second.words[0] & 1) != 0, "the operator got a made-up value");
        second.words[1] += second.words[0] * first.words[1];
        second.words[0] *= first.words[0];
        return second;
    }
};

template <class Function>
void check_composition(std::size_t length) {
    const auto values = generate(length, [](std::uint64_t bits) { return Function(bits); });
    const Function init(0x1234'5678'9ABC'DEF1);
    Vec<Function> v(values);
    EXPECT_EQ(reduce(v, init, Compose{}).words,
              std::accumulate(values.begin(), values.end(), init, Compose{}).words);

    std::vector<Function> expected = values;
    auto out = Vec<Function>::uninitialized(length);
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), init, Compose{});
    weft::exclusive_scan(v, out, init, Compose{});
    EXPECT_TRUE(holds(out, expected));

    std::partial_sum(values.begin(), values.end(), expected.begin(), Compose{});
    weft::inclusive_scan(v, v, Compose{});
    EXPECT_TRUE(holds(v, expected));
}

TEST(Operators, NeedNotCommute) { for_lengths(check_composition<Affine<std::uint32_t, 0>>); }

TEST(Operators, TakeThreeBytes) { for_lengths(check_composition<Affine<std::uint8_t, 1>>); }

TEST(Operators, TakeElementsTooLargeForTiles) {
    for_lengths(check_composition<Affine<std::uint64_t, 4>>);
}

TEST(Operators, KeepTheirOrderOverManyTiles) {
    if (!is_gpu()) {
        GTEST_SKIP() << "it needs a GPU";
    }
    check_composition<Affine<std::uint32_t, 0>>(4'200'003);
    check_composition<Affine<std::uint8_t, 1>>(1'200'003);
}

TEST(TransformReduce, TakesOneSequenceOrTwo) {
    for_lengths([](std::size_t length) {
        const auto a =
            generate(length, [](std::uint64_t bits) { return std::int64_t(bits % 999) - 400; });
        const auto b = random_bits<std::uint8_t>(length);
        const std::int64_t init = -7;
        const auto square = [](std::int64_t value) { return value * value; };
        EXPECT_EQ(transform_reduce(Vec(a), Vec(b), init),
                  std::inner_product(a.begin(), a.end(), b.begin(), init));
        EXPECT_EQ(transform_reduce(Vec(a), init, std::plus<>{}, square),
                  std::inner_product(a.begin(), a.end(), a.begin(), init));
    });
}

struct Above {
    bool operator()(int value) const { return value > limit; }

    int limit;
};

TEST(CopyIf, KeepsTheOrder) {
    for_lengths([](std::size_t length) {
        const auto values = random_bits<std::int16_t>(length);
        const Vec<std::int16_t> v(values);
        for (const int limit : {-40'000, 0, 30'000, 40'000}) {
            std::vector<std::int16_t> expected;
            std::copy_if(values.begin(), values.end(), std::back_inserter(expected), Above{limit});
            EXPECT_TRUE(holds(copy_if(v, Above{limit}), expected)) << limit;
        }
    });
}

TEST(CopyIf, NeedsAndKeepsLittleRoomForAFewElements) {
    const TilesEverywhere tiles(true);
    const Vec<int> v(iota<int>(40'000));
    const std::vector<int> expected{39'998, 39'999};
    const Vec<int> kept = copy_if(v, Above{39'997});
    EXPECT_TRUE(holds(kept, expected));
    EXPECT_EQ(kept.capacity(), 2);

    const Device device = v.device();
    const std::size_t limit = device.set_memory_limit(device.memory().active + 80'000);
    EXPECT_TRUE(holds(copy_if(v, Above{39'997}), expected));
    device.set_memory_limit(limit);
}

TEST(CopyIf, TakesElementsTooLargeForTiles) {
    using Function = Affine<std::uint64_t, 4>;
    const auto is_wanted = [](const Function& function) { return function.words[1] % 3 == 0; };
    std::vector<Function> values =
        generate(1000, [](std::uint64_t bits) { return Function(bits); });
    const Vec<Function> kept = copy_if(Vec(values), is_wanted);
    std::erase_if(values, std::not_fn(is_wanted));
    EXPECT_TRUE(holds(kept, values));
}

TEST(Histogram, LeavesOutWhatAFunctionPutsInNoBin) {
    const Vec<int> v(iota(1000, -500));
    const auto counts = histogram(v, 3, [](int value) { return value % 5; });
    EXPECT_TRUE(holds(counts, {200, 100, 100}));
}

TEST(MergeSort, IsStable) {
    const auto by_low_byte = [](std::uint32_t a, std::uint32_t b) { return a % 256 < b % 256; };
    for_lengths([&](std::size_t length) {
        std::vector<std::uint32_t> values = random_bits<std::uint32_t>(length);
        Vec<std::uint32_t> v(values);
        sort(v, by_low_byte);
        std::stable_sort(values.begin(), values.end(), by_low_byte);
        EXPECT_TRUE(holds(v, values));
    });
}

TEST(MergeSort, MovesLargeValuesWithTheirKeys) {
    using Key = std::array<std::uint32_t, 2>;
    using Value = std::array<std::uint64_t, 4>;
    const auto key_of = [](std::uint64_t i) {
        return Key{std::uint32_t(i % 7), std::uint32_t(i % 5)};
    };
    for_lengths([&](std::size_t length) {
        std::vector<Key> keys;
        std::vector<Value> values;
        for (std::uint64_t i = 0; i < length; ++i) {
            keys.push_back(key_of(i));
            values.push_back({i % 7, i % 5, i, ~i});
        }
        Vec<Key> device_keys(keys);
        Vec<Value> device_values(values);
        const Device device = Device::current();
        device.reset_peak();
        const std::size_t before = device.memory().active;
        sort_by_key(device_keys, device_values);
        EXPECT_LT(device.memory().peak - before,
                  1.2 * length * (sizeof(Key) + sizeof(Value)) + 4096);
        std::sort(keys.begin(), keys.end());
        std::sort(values.begin(), values.end());
        EXPECT_TRUE(holds(device_keys, keys));
        EXPECT_TRUE(holds(device_values, values));
    });
}

/// Expects the fault of a sort of `v`, and returns what that left in it.
template <class T>
std::vector<T> after_order_fault(const Vec<T>& v) {
    EXPECT_TRUE(throws<KernelFault>([&] { return v.to_vector(); }, {"sort", "strict weak order"}));
    return v.to_vector();
}

TEST(MergeSort, LosesNothingUnderAnInconsistentOrder) {
    // It contradicts itself only between blocks, so their size decides which merge goes astray.
    struct Inconsistent {
        bool operator()(std::uint32_t a, std::uint32_t b) const {
            return a / block == b / block ? a < b : (a * 7 + b) % 3 == 0;
        }

        std::uint32_t block;
    };
    const auto check = [](std::uint32_t block) {
        SCOPED_TRACE(block);
        const std::vector<std::uint32_t> given = iota<std::uint32_t>(20'010);
        Vec<std::uint32_t> v(given);
        sort(v.slice(4, 20'000), Inconsistent{block});
        std::vector<std::uint32_t> values = after_order_fault(v);
        std::sort(values.begin() + 4, values.begin() + 20'004);
        EXPECT_EQ(values, given);

        v.copy_from(given);
        Vec<std::uint32_t> twins(given);
        sort_by_key(v, twins, Inconsistent{block});
        values = after_order_fault(twins);
        EXPECT_TRUE(holds(v, values));
        std::ranges::sort(values);
        EXPECT_EQ(values, given);
    };
    for (const std::uint32_t block : {1, 2820, 6404, 10'005, 12'804}) {
        check(block);
    }
    if (Device::current().api() == Api::cpu && can_afford(checked_mode(), "the tiled sort")) {
        const TilesEverywhere tiles;
        check(1);
        check(6404);
    }
}

TEST(MergeSort, ReportsANanThatTiesWithEveryKey) {
    const auto less = [](float a, float b) { return a < b; };
    for (const std::size_t length : {3, 5000}) {
        std::vector<float> given = iota<float>(length);
        std::ranges::reverse(given);
        Vec<float> v(given);
        v.set(length / 2, NAN);
        sort(v, less);
        std::vector<float> values = after_order_fault(v);
        std::ranges::replace_if(values, [](float x) { return std::isnan(x); }, given[length / 2]);
        std::ranges::sort(values, std::greater{});
        EXPECT_EQ(values, given);
    }
}

TEST(MergeSort, TakesAComparatorThatPlacesNan) {
    Vec<float> v{2, NAN, 1, 2, NAN, 0};
    sort(v, [](float a, float b) { return a < b || (std::isnan(a) && !std::isnan(b)); });
    EXPECT_TRUE(holds(v, {NAN, NAN, 0, 1, 2, 2}));
}

TEST(CopyIf, ReachesPastFourBillionElements) {
    if (!is_large_gpu(40)) {
        GTEST_SKIP() << "it needs a GPU with 40 GiB";
    }
    const std::size_t length = (std::size_t{1} << 32) + 5000;
    Vec<std::int16_t> v(length, 1);
    v.set(3, 0);
    v.set(length - 1, 9);
    const Vec<std::int16_t> kept = copy_if(v, Above{0});
    ASSERT_EQ(kept.size(), length - 1);
    EXPECT_TRUE(holds(kept.slice(length - 3, 2), {1, 9}));
}

}  // namespace
}  // namespace weft::test
