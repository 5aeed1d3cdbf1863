#pragma once

#include <utility>

#include <weft/detail/abi.hpp>

namespace weft {

/// A launch argument that GPUs compile into the kernel. Made by `constant`.
template <class T>
struct Constant {
    T value;
};

/// Passes `value` as a compile-time constant, so that loops over it unroll and branches on it
/// vanish. Each distinct value compiles the kernel once more.
template <class T>
constexpr Constant<T> constant(T value) {
    return {std::move(value)};
}

}  // namespace weft
