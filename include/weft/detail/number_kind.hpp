#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/abi.hpp>

namespace weft::detail {

/// How the bytes of a raw kernel's scalar are meant. `integer` is one whose sign is not known.
enum class NumberKind : std::uint8_t { other, signed_integer, unsigned_integer, integer, real };

/// 16-bit floats are `other`, since kernels often take them as their bits.
template <class T>
inline constexpr NumberKind number_kind_of = std::is_floating_point_v<T> ? NumberKind::real
                                             : std::is_signed_v<T>   ? NumberKind::signed_integer
                                             : std::is_unsigned_v<T> ? NumberKind::unsigned_integer
                                                                     : NumberKind::other;

}  // namespace weft::detail
