// Runs each generated kernel on the current device, and compares all that it wrote with a
// reference.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include <weft/device.hpp>

#include "case.hpp"

namespace fuzz {
namespace {

constexpr std::size_t max_threads = 768;

/// Mixes in small and extreme values, which uniform numbers would never hit.
template <class T>
std::vector<T> random_values(std::mt19937_64& random, std::size_t count) {
    std::vector<T> values(count);
    for (T& value : values) {
        const u64 any = random();
        const u64 power = u64{1} << any % (8 * sizeof(T));
        const u64 choices[] = {any, any, any, any, any % 8, ~(any % 4), power, power - 1};
        value = static_cast<T>(choices[random() % 8]);
    }
    return values;
}

HostMemory random_memory(u64 seed) {
    std::mt19937_64 random(seed);
    Settings settings{static_cast<i8>(random()), static_cast<i64>(random()),
                      static_cast<u16>(random())};
    std::ranges::copy(random_values<u32>(random, std::size(settings.words)), settings.words);
    return {settings,
            random_values<u32>(random, 16 * max_threads),
            random_values<u8>(random, max_threads),
            random_values<u32>(random, 16 * max_threads),
            random_values<u32>(random, 12),
            random_values<u16>(random, max_threads),
            random_values<u64>(random, max_threads)};
}

template <class Result, class Source, class Convert>
Result convert_memory(const Source& m, Convert convert) {
    return {m.settings,        convert(m.input), convert(m.bytes),  convert(m.scratch),
            convert(m.totals), convert(m.pairs), convert(m.results)};
}

template <class T>
void expect_same(const char* buffer, const std::vector<T>& actual, const std::vector<T>& expected) {
    const auto [got, wanted] = std::ranges::mismatch(actual, expected);
    if (got != actual.end()) {
        ADD_FAILURE() << "wrong result: " << buffer << '[' << got - actual.begin() << "] is "
                      << +*got << ", expected " << +*wanted;
    }
}

class KernelTest : public testing::Test {
public:
    KernelTest(u64 seed, Launcher launcher, const weft::Space& space, const char* source)
        : seed_(seed), launcher_(launcher), space_(space), source_(source) {}

    void TestBody() override {
        const HostMemory expected =
            launcher_.native != nullptr ? call_natively() : run_on(weft::Device::select("cpu"));
        const HostMemory actual = run_on(weft::Device::current());
        expect_same("results", actual.results, expected.results);
        expect_same("scratch", actual.scratch, expected.scratch);
        expect_same("totals", actual.totals, expected.totals);
        expect_same("pairs", actual.pairs, expected.pairs);
        expect_same("input", actual.input, expected.input);
    }

    void TearDown() override {
        if (HasFailure()) {
            ADD_FAILURE() << "seed " << seed_ << ", which `fuzz.py shrink` reduces:" << source_;
        }
    }

private:
    HostMemory call_natively() const {
        HostMemory m = random_memory(seed_);
        for (std::size_t i = 0; i < space_.size(); ++i) {
            const std::size_t row = i / space_.width();
            const weft::Thread thread(space_, i % space_.width(), row % space_.height(),
                                      row / space_.height());
            launcher_.native(thread, m.settings, m.input, m.scratch, m.totals, m.bytes[i],
                             m.pairs[i], m.results[i]);
        }
        return m;
    }

    HostMemory run_on(weft::Device device) const {
        auto memory = convert_memory<DeviceMemory>(
            random_memory(seed_),
            [&]<class T>(const std::vector<T>& values) { return weft::Vec<T>(values, device); });
        launcher_.launch(space_, memory);
        return convert_memory<HostMemory>(memory, [](const auto& vec) { return vec.to_vector(); });
    }

    u64 seed_;
    Launcher launcher_;
    weft::Space space_;
    const char* source_;
};

}  // namespace

bool add_case(const char* name, u64 seed, Launcher launcher, const weft::Space& space,
              const char* source) {
    testing::RegisterTest("Random", name, nullptr, nullptr, __FILE__, __LINE__,
                          [=] { return new KernelTest(seed, launcher, space, source); });
    return true;
}

}  // namespace fuzz
