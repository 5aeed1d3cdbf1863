// Floating-point inputs, as the bits that `expect_native` passes.
#pragma once

#include <cmath>
#include <limits>

#include "conformance/native.hpp"

namespace weft::test {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, U64>;

template <class T>
T real(U64 bits) {
    return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

/// Every pairing of the special values, then random numbers: some of any size, some ordinary.
template <class T>
std::vector<Pair> real_pairs(int random_count = 3000) {
    using Limits = std::numeric_limits<T>;
    std::vector<U64> specials;
    for (const T x : {T{0}, T{1}, T{0.5}, T{1.5}, T{2}, T{2.5}, T{3}, T{50}, T{1e6}, T{1e22},
                      Limits::denorm_min(), Limits::min() / 3, Limits::min(), Limits::max(),
                      Limits::infinity(), Limits::quiet_NaN()}) {
        specials.insert(specials.end(),
                        {std::bit_cast<BitsOf<T>>(x), std::bit_cast<BitsOf<T>>(-x)});
    }
    std::vector<Pair> pairs;
    for (const U64 a : specials) {
        for (const U64 b : specials) {
            pairs.push_back({a, b});
        }
    }
    std::mt19937_64 random(3);
    const auto draw = [&](int kind) -> U64 {
        constexpr std::array scales{1.0, 4.0, 40.0, 800.0};
        const double unit = std::uniform_real_distribution(-1.0, 1.0)(random);
        const T x = kind == 4 ? real<T>(random()) : static_cast<T>(unit * scales.at(kind));
        return std::bit_cast<BitsOf<T>>(std::isnan(x) ? Limits::quiet_NaN() : x);
    };
    for (int i = 0; i < random_count; ++i) {
        const U64 a = draw(i % 5);
        pairs.push_back({a, draw(i / 5 % 5)});
    }
    return pairs;
}

/// Whether the device flushes denormal `T`s to zero, which OpenCL and Vulkan allow.
template <class T>
bool flushes_denormals() {
    const auto halve = [](U64 a, U64 b) { return results(real<T>(a) * real<T>(b)); };
    const Pair pair{bits_of(std::numeric_limits<T>::min()), bits_of(T{0.5})};
    return run_on_device(halve, {pair})[0][0] == 0;
}

template <class T>
bool is_denormal(T x) {
    return std::fpclassify(x) == FP_SUBNORMAL;
}

}  // namespace weft::test
