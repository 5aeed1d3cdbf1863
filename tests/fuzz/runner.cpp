// Launches each generated kernel on the current device, and compares all that it did with the
// oracle.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <string>

#include <weft/checked_mode.hpp>
#include <weft/device.hpp>
#include <weft/error.hpp>

#include "inputs.hpp"

namespace fuzz {
namespace {

template <class T>
void expect_same(const char* buffer, std::span<const T> actual, std::span<const T> expected) {
    if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size_bytes()) == 0) {
        return;
    }
    std::size_t i = 0;
    while (std::memcmp(&actual[i], &expected[i], sizeof(T)) == 0) {
        ++i;
    }
    ADD_FAILURE() << "wrong result: " << buffer << '[' << i << "] is "
                  << testing::PrintToString(actual[i]) << ", expected "
                  << testing::PrintToString(expected[i]);
}

template <class T>
void expect_same(const char* buffer, const weft::Vec<T>& actual, const std::vector<T>& expected) {
    expect_same<T>(buffer, actual.to_vector(), expected);
}

/// Compares the elements of the target's buffer from `first` to `end`.
void expect_same_target(const char* part, const DeviceMemory& actual, const HostMemory& expected,
                        std::size_t first, std::size_t end) {
    const auto compare = [&]<class T>(const std::vector<T>& whole) {
        const std::size_t count = std::min(end, whole.size()) - first;
        const auto& buffer = std::get<weft::Vec<T>>(actual.target.whole);
        expect_same<T>(part, buffer.slice(first, count).to_vector(),
                       std::span(whole).subspan(first, count));
    };
    std::visit(compare, expected.target.whole);
}

DeviceMemory upload(const HostMemory& m) {
    const auto copy = []<class T>(const std::vector<T>& values) { return weft::Vec<T>(values); };
    const auto copy_fenced = [&](const Fenced<HostVector>& range) {
        const auto fence = [&](const auto& whole) {
            return Fenced<weft::Vec>{copy(whole), range.start, range.length};
        };
        return std::visit(fence, range.whole);
    };
    return {m.settings,
            copy(m.input),
            copy(m.bytes),
            copy(m.scratch),
            copy(m.totals),
            copy(m.pairs),
            copy(m.results),
            copy_fenced(m.source),
            copy_fenced(m.target),
            m.rows,
            m.columns,
            static_cast<DeviceMemory::Layout>(m.layout)};
}

class KernelTest : public testing::Test {
public:
    explicit KernelTest(const Case& kernel) : kernel_(kernel), random_(kernel.seed) {}

    void TestBody() override {
        // Elsewhere each launch may cost a compilation, which only the guards are worth.
        const bool is_cheap =
            weft::Device::current().api() == weft::Api::cpu && !weft::checked_mode();
        const int rounds = is_cheap ? 24 : kernel_.is_careless ? 3 : 1;
        HostMemory memory = random_memory(kernel_);
        for (int round = 0; round < rounds && !HasFailure(); ++round) {
            const weft::Space space =
                round == 0 ? kernel_.space : vary_space(kernel_.space, random_);
            vary_settings(memory, space, random_);
            try_lengths(space, memory);
        }
    }

    void TearDown() override {
        if (!GTEST_FLAG_GET(brief)) {
            std::printf("launches: %d with results, %d with faults\n", results_, faults_);
        }
        if (HasFailure()) {
            ADD_FAILURE() << "seed " << kernel_.seed
                          << ", which `fuzz.py shrink` reduces:" << kernel_.text;
        }
    }

private:
    /// Makes the arguments just long enough, and then one of them an element too short.
    void try_lengths(const weft::Space& space, const HostMemory& ample) {
        const Expectation expected = call_directly(kernel_, space, ample);
        Lengths lengths = expected.needed;
        if (expected.outcome != Outcome::results || lengths == Lengths{}) {
            check_launch(space, ample, expected);
            return;
        }
        const auto check_lengths = [&] {
            const HostMemory memory = with_lengths(ample, lengths);
            check_launch(space, memory, call_directly(kernel_, space, memory));
        };
        check_lengths();
        std::size_t shortened = random_() % lengths.size();
        while (lengths.at(shortened) == 0) {
            shortened = random_() % lengths.size();
        }
        --lengths.at(shortened);
        check_lengths();
    }

    std::optional<std::string> fault_of(const weft::Space& space, DeviceMemory& memory) const {
        try {
            kernel_.launch(space, memory);
            static_cast<void>(memory.results.to_vector());
        } catch (const weft::KernelFault& fault) {
            return fault.what();
        }
        return std::nullopt;
    }

    void check_launch(const weft::Space& space, const HostMemory& before,
                      const Expectation& expected) {
        const Settings& s = before.settings;
        using testing::PrintToString;
        SCOPED_TRACE(testing::Message()
                     << "space " << space.width() << " x " << space.height() << " x "
                     << space.depth() << ", source " << before.source.length << ", target "
                     << before.target.length << ", grid " << before.rows << " x " << before.columns
                     << ", offsets " << PrintToString(s.offsets) << ", counts "
                     << PrintToString(s.counts) << ", slack " << s.slack << ", edges "
                     << PrintToString(s.edges));
        DeviceMemory actual = upload(before);
        const std::optional<std::string> fault = fault_of(space, actual);
        const std::size_t start = before.target.start;
        const std::size_t end = start + before.target.length;
        expect_same_target("before the target", actual, before, 0, start);
        expect_same_target("after the target", actual, before, end, SIZE_MAX);
        expect_same("input", actual.input, before.input);
        if (expected.outcome == Outcome::fault && !fault) {
            ADD_FAILURE() << "missed fault";
        } else if (expected.outcome == Outcome::results && fault) {
            ADD_FAILURE() << "false fault: " << *fault;
        } else if (expected.outcome == Outcome::results) {
            expect_same("results", actual.results, expected.memory.results);
            expect_same("scratch", actual.scratch, expected.memory.scratch);
            expect_same("totals", actual.totals, expected.memory.totals);
            expect_same("pairs", actual.pairs, expected.memory.pairs);
            expect_same_target("target", actual, expected.memory, start, end);
        }
        ++(fault ? faults_ : results_);
    }

    Case kernel_;
    std::mt19937_64 random_;
    int results_ = 0;
    int faults_ = 0;
};

}  // namespace

bool add_case(const Case& kernel) {
    testing::RegisterTest("Random", kernel.name, nullptr, nullptr, __FILE__, __LINE__,
                          [=] { return new KernelTest(kernel); });
    return true;
}

}  // namespace fuzz
