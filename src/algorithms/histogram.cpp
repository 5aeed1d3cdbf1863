// Histograms with equal bins. A value's bin is guessed by one multiplication and then checked by
// others, since division is slow and some devices round it loosely.
#include <weft/histogram.hpp>

#include <cmath>
#include <limits>

#include "algorithms/table.hpp"
#include "runtime/errors.hpp"
#include "runtime/float_modes.hpp"

namespace weft::detail {
namespace {

/// Every bin's number is then exact as a `float`.
constexpr std::size_t max_bins = std::size_t{1} << 24;
constexpr std::uint64_t narrow_width = std::uint64_t{1} << 32;
constexpr std::uint32_t no_bin = std::numeric_limits<std::uint32_t>::max();

/// `offset * bins / width`, rounded down, for an offset below `width`.
template <class Product, class Number, class Real>
std::uint32_t find_bin(Number offset, Number width, std::uint32_t bins, Real scale) {
    const Product scaled = static_cast<Product>(offset) * static_cast<Product>(bins);
    const auto edge = [&](std::uint32_t bin) {
        return static_cast<Product>(width) * static_cast<Product>(bin);
    };
    auto bin = lesser(static_cast<std::uint32_t>(static_cast<Real>(offset) * scale), bins - 1);
    while (scaled < edge(bin)) {
        --bin;
    }
    while (bin + 1 < bins && scaled >= edge(bin + 1)) {
        ++bin;
    }
    return bin;
}

template <class Real>
struct RealBins {
    std::uint32_t operator()(Real value) const {
        const bool inside = value >= low && value < high;
        return inside ? find_bin<Real>(value - low, high - low, bins, scale) : no_bin;
    }

    Real low;
    Real high;
    Real scale;
    std::uint32_t bins;
};

/// Flipping the sign bit turns a signed integer into an unsigned one of the same order.
template <class Bits>
struct IntegerBins {
    std::uint32_t operator()(Bits value) const {
        const std::uint64_t offset = static_cast<Bits>(value ^ sign) - low;
        if (offset >= width) {
            return no_bin;
        }
        if (width <= narrow_width) {
            const auto narrow = static_cast<std::uint32_t>(offset);
            return narrow * whole +
                   static_cast<std::uint32_t>(__uint128_t{narrow} * fraction >> 64);
        }
        return find_bin<__uint128_t>(offset, width, bins, scale);
    }

    std::uint64_t low;
    std::uint64_t width;
    /// `bins / width` in fixed point, rounded up. Up to `narrow_width` it is exact enough.
    std::uint64_t fraction;
    std::uint32_t whole;
    float scale;
    std::uint32_t bins;
    Bits sign;
};

template <class Limit>
void check_bins(std::size_t bins, Limit low, Limit high) {
    if (bins == 0 || bins > max_bins) {
        fail<InvalidArgument>("histogram: expected 1 to {} bins, got {}", max_bins, bins);
    }
    if (!(low < high)) {
        fail<InvalidArgument>("histogram: expected low < high, got {} and {}", low, high);
    }
}

template <class Bits>
Vec<std::uint64_t> count_integers(const BufferRange& in, bool is_signed, std::size_t bins,
                                  std::uint64_t low, std::uint64_t high) {
    const FloatModes modes;
    const auto sign = static_cast<Bits>(is_signed ? Bits{1} << (8 * sizeof(Bits) - 1) : 0);
    const std::uint64_t width = high - low;
    const auto fraction =
        static_cast<std::uint64_t>(((__uint128_t{bins % width} << 64) + width - 1) / width);
    const IntegerBins<Bits> bin_of{low + sign,
                                   width,
                                   fraction,
                                   static_cast<std::uint32_t>(bins / width),
                                   static_cast<float>(bins) / static_cast<float>(width),
                                   static_cast<std::uint32_t>(bins),
                                   sign};
    return count_bins<this_table>(Items<const Bits>{in}, bins, bin_of);
}

template <class Real>
Vec<std::uint64_t> count_reals(Items<const Real> in, std::size_t bins, Real low, Real high) {
    const FloatModes modes;
    check_bins(bins, low, high);
    const auto count = static_cast<Real>(bins);
    if (!std::isfinite((high - low) * count) || !std::isnormal((high - low) / count)) {
        fail<InvalidArgument>("histogram: {} bins from {} to {} are too wide or too narrow", bins,
                              low, high);
    }
    const RealBins<Real> bin_of{low, high, count / (high - low), static_cast<std::uint32_t>(bins)};
    return count_bins<this_table>(in, bins, bin_of);
}

}  // namespace

Vec<std::uint64_t> count_evenly(const BufferRange& in, IntegerType type, std::size_t bins,
                                std::uint64_t low, std::uint64_t high) {
    if (type.bytes == 8 && !type.is_signed) {
        check_bins(bins, low, high);
    } else {
        check_bins(bins, static_cast<std::int64_t>(low), static_cast<std::int64_t>(high));
    }
    switch (type.bytes) {
    case 1: return count_integers<std::uint8_t>(in, type.is_signed, bins, low, high);
    case 2: return count_integers<std::uint16_t>(in, type.is_signed, bins, low, high);
    case 4: return count_integers<std::uint32_t>(in, type.is_signed, bins, low, high);
    default: return count_integers<std::uint64_t>(in, type.is_signed, bins, low, high);
    }
}

Vec<std::uint64_t> count_evenly(Items<const float> in, std::size_t bins, float low, float high) {
    return count_reals(in, bins, low, high);
}

Vec<std::uint64_t> count_evenly(Items<const double> in, std::size_t bins, double low, double high) {
    return count_reals(in, bins, low, high);
}

}  // namespace weft::detail
