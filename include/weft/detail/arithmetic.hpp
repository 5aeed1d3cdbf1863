#pragma once

#include <cstddef>
#include <type_traits>

#include <weft/detail/abi.hpp>

namespace weft::detail {

constexpr std::size_t divide_up(std::size_t count, std::size_t divisor) {
    return (count + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t count, std::size_t unit) {
    return divide_up(count, unit) * unit;
}

template <class T>
constexpr T lesser(T a, std::type_identity_t<T> b) {
    return b < a ? b : a;
}

}  // namespace weft::detail
