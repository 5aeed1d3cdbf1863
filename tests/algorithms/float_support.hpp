#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/detail/algorithms/conversions.hpp>

#include "algorithms/support.hpp"

namespace weft::test {

/// Numbers from 0 to 1, over `spread` binary orders of magnitude. A third are zero, and so are
/// long runs, which start and end both on the borders of blocks and between them.
template <class T>
std::vector<T> weights(std::size_t length, int spread) {
    std::vector<T> values = generate(length, [&](std::uint64_t bits) {
        const int exponent = static_cast<int>(bits / 3 % spread);
        return T(bits % 3 == 0 ? 0 : std::ldexp(static_cast<double>(bits >> 11), -53 - exponent));
    });
    for (std::size_t i = 0; i < length; ++i) {
        if (i / 8192 % 5 == 2 || i / 1000 % 9 == 4 || i / 32 % 7 == 3) {
            values[i] = T(0);
        }
    }
    return values;
}

/// The running sums in the order that the manual gives, each added to `init` at the end.
template <class T>
std::vector<T> sklansky_sums(const std::vector<T>& values, float init = 0) {
    std::vector<detail::SumType<T>> sums(values.begin(), values.end());
    for (std::size_t span = 1; span < sums.size(); span *= 2) {
        for (std::size_t i = span; i < sums.size(); i = (i + 1) | span) {
            sums[i] += sums[(i & ~(span - 1)) - 1];
        }
    }
    for (auto& sum : sums) {
        sum += init;
    }
    return {sums.begin(), sums.end()};
}

/// Whether `sums` never falls, and stays level at each zero of `values`.
template <class T, class A>
testing::AssertionResult follows_elements(const std::vector<T>& sums,
                                          const std::vector<A>& values) {
    for (std::size_t i = 1; i < sums.size(); ++i) {
        if (sums[i] < sums[i - 1] || (values[i] == 0 && sums[i] != sums[i - 1])) {
            return testing::AssertionFailure() << "element " << i << " is " << values[i]
                                               << ", and the sum goes by " << sums[i] - sums[i - 1];
        }
    }
    return testing::AssertionSuccess();
}

/// Whether `sum` is `count` times `value`, to a few roundings.
inline testing::AssertionResult is_sum_of(double sum, std::size_t count, double value,
                                          double tolerance = 3e-7) {
    const double error = sum / (static_cast<double>(count) * value) - 1;
    if (std::abs(error) < tolerance) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << count << " times " << value << " is off by " << error;
}

}  // namespace weft::test
