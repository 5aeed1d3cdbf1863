// Lets {fmt} 9 print a `Vec`, a `Slice` or an `Array`. <weft/weft.hpp> includes it if {fmt} came
// first; later versions of {fmt} need it only beside <fmt/ranges.h>.
#pragma once

#include <fmt/format.h>

#include <weft/array.hpp>
#include <weft/slice.hpp>
#include <weft/vec.hpp>

// <fmt/ranges.h> would take these for ranges of the host, since they have `begin()`.
FMT_BEGIN_NAMESPACE
template <class T, class Char>
struct is_range;  // NOLINT(readability-identifier-naming)
template <class T, class Char>
struct is_range<weft::Vec<T>, Char> : std::false_type {};
template <class T, class Char>
struct is_range<weft::Slice<T>, Char> : std::false_type {};
FMT_END_NAMESPACE

template <class T>
struct fmt::formatter<weft::Slice<T>> : fmt::formatter<fmt::string_view> {
    auto format(const weft::Slice<T>& slice, fmt::format_context& context) const {
        return fmt::formatter<fmt::string_view>::format(format_as(slice), context);
    }
};

template <class T>
struct fmt::formatter<weft::Vec<T>> : fmt::formatter<weft::Slice<const T>> {};

template <>
struct fmt::formatter<weft::Array> : fmt::formatter<fmt::string_view> {
    auto format(const weft::Array& array, fmt::format_context& context) const {
        return fmt::formatter<fmt::string_view>::format(format_as(array), context);
    }
};
