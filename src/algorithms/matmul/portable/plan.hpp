// The parameters of the portable kernels. The dtypes in memory are constants of the JIT wherever
// they can be, so the library holds few kernels and a device runs no needless branch.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/detail/matrix_fragment.hpp>
#include <weft/half.hpp>

#include "algorithms/matmul/product.hpp"

namespace weft::detail::matmul {

using Bytes = std::span<const std::byte>;

/// Where `beta`'s operand is.
enum class Addend : std::uint8_t { none, separate, in_place };

struct Formats {
    DType input;
    DType output;
    Addend addend;
    /// The size of an element of the fused epilogue's result; 0 if there is none.
    std::uint8_t result_bytes = 0;
    /// With an epilogue, the product itself may not be wanted.
    bool writes_product = true;
    /// Whether each block of a convolution's inner dimension lies within one tap.
    bool has_whole_taps = false;
};

/// Divides numbers below 2^31 by a multiplication. See Granlund and Montgomery, "Division by
/// Invariant Integers using Multiplication" (1994).
class Divisor {
public:
    explicit Divisor(unsigned value)
        : shift_(31 + std::bit_width(value - 1)),
          multiplier_(static_cast<unsigned>(((std::uint64_t{1} << shift_) + value - 1) / value)) {}

    unsigned into(unsigned dividend) const {
        return static_cast<unsigned>(std::uint64_t{dividend} * multiplier_ >> shift_);
    }

private:
    unsigned shift_;
    unsigned multiplier_;
};

/// `Patches::tap`, for an inner loop.
struct TapFinder {
    explicit TapFinder(const Patches& patches = {})
        : channels(std::max(patches.channels, 1U)), across(std::max(patches.x.taps, 1U)) {}

    Tap at(const Patches& patches, unsigned column) const {
        const unsigned number = channels.into(column);
        const unsigned y = across.into(number);
        return {y, number - y * patches.x.taps, column - number * patches.channels};
    }

    Divisor channels;
    Divisor across;
};

/// `Sum` is `float`, `double`, or an unsigned integer, which wraps as NumPy's signed ones do.
template <class Sum>
struct GemmPlan {
    Sizes sizes;
    Matrix a;
    Matrix b;
    Matrix c;
    Matrix out;
    Sum alpha;
    Sum beta;
    /// Split-K divides the inner dimension into `splits` of `split_length` terms. The results of
    /// neighbouring splits lie `sizes.outputs()` elements apart.
    std::size_t splits;
    std::size_t split_length;
    /// Only for the kernels of convolutions.
    Patches patches;
    TapFinder taps{patches};
    /// Where a fused epilogue's results go.
    Matrix result;
};

/// Calls `visit` with a pointer to the elements of a fused epilogue's result, as some type of their
/// size that tile matrices hold.
template <class Visit>
void with_results(std::span<std::byte> bytes, Formats formats, const Visit& visit) {
    switch (formats.result_bytes) {
    case 1: return visit(reinterpret_cast<std::int8_t*>(bytes.data()));
    case 2: return visit(reinterpret_cast<half*>(bytes.data()));
    case 4: return visit(reinterpret_cast<std::int32_t*>(bytes.data()));
    case 8: return visit(reinterpret_cast<double*>(bytes.data()));
    default: return;
    }
}

/// The fused epilogue's result for an element of the product. fused_epilogue.hpp fills the hole.
template <class Result, class T>
Result run_epilogue([[maybe_unused]] T product, [[maybe_unused]] std::size_t batch,
                    [[maybe_unused]] std::size_t row, [[maybe_unused]] std::size_t column) {
    UnsignedLike<Result> bits = 0;
#ifdef WEFT_DEVICE_PASS
    bits = weft_intrinsic_hole(std::bit_cast<UnsignedLike<T>>(product), batch, row, column);
#endif
    return std::bit_cast<Result>(bits);
}

/// Calls `visit` with a pointer to the elements that `bytes` holds.
template <class Sum, class Byte, class Visit>
void with_elements(std::span<Byte> bytes, DType dtype, const Visit& visit) {
    const auto as = [&]<class T>(std::type_identity<T>) {
        visit(
            reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(bytes.data()));
    };
    if constexpr (std::is_same_v<Sum, float>) {
        if (dtype == DType::f16) {
            return as(std::type_identity<half>{});
        }
        if (dtype == DType::bf16) {
            return as(std::type_identity<bfloat16>{});
        }
    } else if constexpr (std::is_same_v<Sum, std::uint32_t> && std::is_const_v<Byte>) {
        if (dtype == DType::i8) {
            return as(std::type_identity<std::int8_t>{});
        }
    }
    as(std::type_identity<Sum>{});
}

/// The plain epilogue of one matrix of the batch: it writes `alpha * sum + beta * c`.
template <class Sum>
class LinearCombination {
public:
    LinearCombination(const GemmPlan<Sum>& plan, Formats formats, Bytes c, std::span<std::byte> out,
                      std::size_t batch, std::size_t split)
        : plan_(&plan),
          formats_(formats),
          c_(c),
          out_(out),
          c_start_(plan.c.start(plan.sizes, batch)),
          out_start_(plan.out.start(plan.sizes, batch) + split * plan.sizes.outputs()) {}

    void write(std::size_t row, std::size_t column, Sum sum) const {
        write(row, column, sum, [](auto /*rounded*/) {});
    }

    /// `then` is given the rounded value.
    void write(std::size_t row, std::size_t column, Sum sum, const auto& then) const {
        with_elements<Sum>(out_, formats_.output, [&]<class T>(T* out) {
            T& result = out[out_start_ + row * plan_->out.row + column * plan_->out.column];
            Sum value = plan_->alpha * sum;
            if (formats_.addend == Addend::in_place) {
                value += plan_->beta * static_cast<Sum>(result);
            } else if (formats_.addend == Addend::separate) {
                const std::size_t index = c_start_ + row * plan_->c.row + column * plan_->c.column;
                value +=
                    plan_->beta * static_cast<Sum>(reinterpret_cast<const T*>(c_.data())[index]);
            }
            if (formats_.writes_product) {
                result = static_cast<T>(value);
            }
            then(static_cast<T>(value));
        });
    }

private:
    const GemmPlan<Sum>* plan_;
    Formats formats_;
    Bytes c_;
    std::span<std::byte> out_;
    std::size_t c_start_;
    std::size_t out_start_;
};

}  // namespace weft::detail::matmul
