#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/detail/abi.hpp>

namespace weft {
namespace detail {

[[noreturn]] void refuse_bound(std::size_t bound);
[[noreturn]] void refuse_range_size();

/// One integer for each of `N` axes, from a brace list that may mix their types.
template <std::size_t N>
struct Bounds {
    template <std::integral... Integer>
        requires(sizeof...(Integer) == N)
    constexpr Bounds(Integer... given) : values{checked(given)...} {}

    template <std::integral Integer>
    constexpr Bounds(const std::array<Integer, N>& given) {
        for (std::size_t axis = 0; axis < N; ++axis) {
            values[axis] = checked(given[axis]);
        }
    }

    template <std::integral Integer>
    static constexpr std::ptrdiff_t checked(Integer given) {
        static_assert(sizeof(Integer) <= sizeof(std::ptrdiff_t), "weft: a bound has 64 bits");
        if (std::is_unsigned_v<Integer> && static_cast<std::size_t>(given) > PTRDIFF_MAX) {
            refuse_bound(static_cast<std::size_t>(given));
        }
        return static_cast<std::ptrdiff_t>(given);
    }

    std::array<std::ptrdiff_t, N> values{};
};

}  // namespace detail

/// The indices of a loop over `N` axes. On each axis they run from its begin up to its end, which
/// is left out. The last index runs fastest.
template <std::size_t N>
class Range {
    static_assert(N >= 1 && N <= 4, "weft: a Range has 1 to 4 axes");

public:
    /// An end below its begin makes the range empty. Throws `InvalidArgument` if a bound, or the
    /// number of indices, is past what `std::ptrdiff_t` holds.
    constexpr Range(const detail::Bounds<N>& begin, const detail::Bounds<N>& end)
        : begin_(begin.values), end_(end.values) {
        bool overflows = false;
        for (std::size_t axis = 0; axis < N; ++axis) {
            overflows |= __builtin_mul_overflow(size_, extent(axis), &size_);
        }
        for (std::size_t axis = 0; axis < N; ++axis) {
            overflows &= extent(axis) != 0;
        }
        if (overflows) {
            detail::refuse_range_size();
        }
    }

    /// Begins at 0 on each axis.
    constexpr explicit Range(const detail::Bounds<N>& end)
        : Range(std::array<std::ptrdiff_t, N>{}, end) {}

    template <std::integral Integer>
        requires(N == 1)
    constexpr Range(Integer end) : Range(0, end) {}

    // Without this, `Range<1>({n})` would suit the copy constructor too.
    template <std::integral Integer>
        requires(N == 1)
    constexpr explicit Range(const Integer (&end)[1]) : Range(0, end[0]) {}

    constexpr std::ptrdiff_t begin(std::size_t axis) const { return begin_[axis]; }
    constexpr std::ptrdiff_t end(std::size_t axis) const { return end_[axis]; }

    /// The number of indices along an axis.
    constexpr std::size_t extent(std::size_t axis) const {
        const auto first = static_cast<std::size_t>(begin_[axis]);
        return end_[axis] > begin_[axis] ? static_cast<std::size_t>(end_[axis]) - first : 0;
    }

    /// The number of times that a loop calls its body.
    constexpr std::size_t size() const { return static_cast<std::size_t>(size_); }

    /// This range, for a loop without the guards against an access out of bounds or a division by
    /// zero. Such a mistake is then undefined behaviour, unless checked mode is on.
    [[nodiscard]] constexpr Range unchecked() const {
        Range unguarded = *this;
        unguarded.guarded_ = false;
        return unguarded;
    }

    /// False if this range comes from `unchecked()`.
    constexpr bool is_guarded() const { return guarded_; }

    friend constexpr bool operator==(const Range&, const Range&) = default;

private:
    std::array<std::ptrdiff_t, N> begin_;
    std::array<std::ptrdiff_t, N> end_;
    std::ptrdiff_t size_ = 1;
    bool guarded_ = true;
};

}  // namespace weft
