#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/abi.hpp>

namespace weft::detail {

inline constexpr std::size_t max_arguments = 64;
inline constexpr std::size_t max_value_bytes = std::size_t{64} * 1024;

/// How a launch argument reaches a kernel's parameter.
enum class Binding : std::uint8_t { element, span, value, constant, tile_memory };

/// One parameter of a launched kernel. The host compiler and `weftc` each describe it, and a
/// launch refuses a kernel on which they disagree.
struct Parameter {
    Binding binding = Binding::value;
    bool written = false;
    /// The size in bytes of the value, or of one element of a buffer.
    std::uint32_t size = 0;
    std::uint32_t alignment = 1;

    constexpr bool is_buffer() const {
        return binding == Binding::element || binding == Binding::span;
    }

    friend constexpr bool operator==(const Parameter&, const Parameter&) = default;
};

}  // namespace weft::detail
