// Inputs and checks, spread over all cores because rows work on gigabytes.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace bench {

/// Calls `body(begin, end)`, on several threads, for ranges that together cover [0, count).
void for_ranges(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body);

/// `element(i)` for each i below `count`.
template <class Function>
auto tabulate(std::size_t count, const Function& element) {
    std::vector<decltype(element(count))> values(count);
    for_ranges(count, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            values[i] = element(i);
        }
    });
    return values;
}

/// A sequence of random numbers that can be read in any order. Each one made is different.
class Random {
public:
    Random();

    /// SplitMix64, which needs no state but the position.
    std::uint64_t bits(std::size_t i) const {
        std::uint64_t z = seed_ + i * 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        return z ^ z >> 31;
    }

    float between(std::size_t i, float low, float high) const {
        return low + (high - low) * 0x1p-24F * static_cast<float>(static_cast<int>(bits(i) >> 40));
    }

private:
    std::uint64_t seed_;
};

std::vector<float> random_floats(std::size_t count, float low, float high);
std::vector<std::uint8_t> random_bytes(std::size_t count);

/// What one element of a result must be.
struct Expected {
    double value;
    double tolerance = 0;
};

[[noreturn]] void throw_wrong_element(std::size_t index, double actual, Expected expected);

/// Throws unless each `actual[i]` is as `expected(i)` says. NaN never is.
template <class T, class Function>
void check_each(std::span<const T> actual, const Function& expected) {
    for_ranges(actual.size(), [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            const Expected wanted = expected(i);
            if (!(std::abs(actual[i] - wanted.value) <= wanted.tolerance)) {
                throw_wrong_element(i, actual[i], wanted);
            }
        }
    });
}

/// Throws unless `c`, of `n` columns, is `a` times `b`. This is Freivalds' test: the product
/// applied to a random vector, which one wrong element upsets.
void check_product(std::span<const float> a, std::span<const float> b, std::span<const float> c,
                   std::size_t n);

}  // namespace bench
