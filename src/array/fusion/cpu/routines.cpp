// Highway compiles this file once for each instruction set. The compiler vectorises the plain
// loops, and Highway's own vectors do the maths functions.
#include "array/fusion/cpu/routines.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>

#include <weft/detail/half_bits.hpp>
#include <weft/error.hpp>

#include "backends/cpu/instruction_set.hpp"

// AVX-512, AVX2 and the baseline are enough, as for kernels.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "array/fusion/cpu/routines.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::detail::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using ir::MathFunction;
using ir::Op;
using ir::Type;
using Word = std::uint32_t;

template <class Result, class A, class Function>
void loop(void* results, const void* a, const void* /*b*/, const void* /*c*/, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
        static_cast<Result*>(results)[i] =
            static_cast<Result>(Function{}(static_cast<const A*>(a)[i]));
    }
}

template <class Result, class A, class B, class Function>
void loop(void* results, const void* a, const void* b, const void* /*c*/, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
        static_cast<Result*>(results)[i] = static_cast<Result>(
            Function{}(static_cast<const A*>(a)[i], static_cast<const B*>(b)[i]));
    }
}

template <class A, class Result = A, class Function>
BlockRoutine unary(Function /*function*/) {
    return loop<Result, A, Function>;
}

template <class A, class Result = A, class B = A, class Function>
BlockRoutine binary(Function /*function*/) {
    return loop<Result, A, B, Function>;
}

template <class T>
void select(void* results, const void* a, const void* b, const void* c, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
        const T yes = static_cast<const T*>(b)[i];
        const T no = static_cast<const T*>(c)[i];
        static_cast<T*>(results)[i] = static_cast<const Word*>(a)[i] != 0 ? yes : no;
    }
}

/// Computes at most one vector's worth of elements. Highway's functions are accurate only over a
/// range, so the C library computes the lanes outside it.
template <class T, class Function>
[[gnu::noinline]] void vector_with_fallback(T* to, const T* from, std::size_t count) {
    const hn::ScalableTag<T> d;
    std::array<T, hn::MaxLanes(hn::ScalableTag<T>{})> spare{};
    std::copy_n(from, count, spare.begin());
    hn::StoreU(Function::vector(d, hn::LoadU(d, spare.data())), d, spare.data());
    for (std::size_t i = 0; i < count; ++i) {
        const bool inside = from[i] >= Function::lowest() && from[i] <= Function::highest();
        to[i] = inside ? spare[i] : Function::scalar(from[i]);
    }
}

template <class T, class Function>
void vector_loop(void* results, const void* a, const void* /*b*/, const void* /*c*/,
                 std::size_t count) {
    const hn::ScalableTag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    const auto* const from = static_cast<const T*>(a);
    auto* const to = static_cast<T*>(results);
    for (std::size_t done = 0; done < count; done += lanes) {
        // This loop calls nothing, so the function's constants stay in registers.
        for (; done + lanes <= count; done += lanes) {
            const auto x = hn::LoadU(d, from + done);
            if (!hn::AllTrue(d, hn::And(hn::Ge(x, hn::Set(d, Function::lowest())),
                                        hn::Le(x, hn::Set(d, Function::highest()))))) {
                break;
            }
            hn::StoreU(Function::vector(d, x), d, to + done);
        }
        if (done < count) {
            vector_with_fallback<T, Function>(to + done, from + done,
                                              std::min(lanes, count - done));
        }
    }
}

/// `y`, except that where `x` is a zero it is `x`. This keeps the sign in `sin(-0.0)`.
template <class D>
HWY_INLINE hn::Vec<D> keep_zero(D d, hn::Vec<D> x, hn::Vec<D> y) {
    return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, y);
}

/// Highway's own `Log1p` is more than 2 ULPs out. This takes `log(1 + x)`, and adds back what
/// rounding `1 + x` lost.
template <class D>
HWY_INLINE hn::Vec<D> log_one_plus(D d, hn::Vec<D> x) {
    const auto rounded = hn::Add(x, hn::Set(d, 1));
    const auto lost = hn::Sub(x, hn::Sub(rounded, hn::Set(d, 1)));
    return keep_zero(d, x, hn::Add(hn::Log(d, rounded), hn::Div(lost, rounded)));
}

#define WEFT_VECTOR_MATH(name, expression, from, to)                                  \
    case MathFunction::name: {                                                        \
        struct Function {                                                             \
            static T scalar(T x) { return std::name(x); }                             \
            static HWY_INLINE hn::Vec<D> vector([[maybe_unused]] D d, hn::Vec<D> x) { \
                return expression;                                                    \
            }                                                                         \
            static T lowest() { return from; }                                        \
            static T highest() { return to; }                                         \
        };                                                                            \
        return vector_loop<T, Function>;                                              \
    }
#define WEFT_UNARY_MATH(name) \
    case MathFunction::name: return unary<T>([](T x) { return std::name(x); });
#define WEFT_BINARY_MATH(name) \
    case MathFunction::name: return binary<T>([](T x, T y) { return std::name(x, y); });

template <class T>
BlockRoutine find_math(MathFunction function) {
    using D = hn::ScalableTag<T>;
    using Limits = std::numeric_limits<T>;
    constexpr bool narrow = sizeof(T) == 4;
    switch (function) {
        WEFT_VECTOR_MATH(exp, hn::Exp(d, x), -Limits::infinity(), narrow ? 88 : 700)
        WEFT_VECTOR_MATH(log, hn::Log(d, x), Limits::min(), Limits::max())
        WEFT_VECTOR_MATH(log1p, log_one_plus(d, x), -0.5, Limits::max() / 4)
        WEFT_VECTOR_MATH(sin, keep_zero(d, x, hn::Sin(d, x)), -100, 100)
        WEFT_VECTOR_MATH(cos, hn::Cos(d, x), -100, 100)
        WEFT_VECTOR_MATH(tanh, hn::Tanh(d, x), Limits::lowest(), Limits::max())
        WEFT_UNARY_MATH(acos)
        WEFT_UNARY_MATH(acosh)
        WEFT_UNARY_MATH(asin)
        WEFT_UNARY_MATH(asinh)
        WEFT_UNARY_MATH(atan)
        WEFT_UNARY_MATH(atanh)
        WEFT_UNARY_MATH(cbrt)
        WEFT_UNARY_MATH(ceil)
        WEFT_UNARY_MATH(cosh)
        WEFT_UNARY_MATH(erf)
        WEFT_UNARY_MATH(erfc)
        WEFT_UNARY_MATH(exp2)
        WEFT_UNARY_MATH(expm1)
        WEFT_UNARY_MATH(floor)
        WEFT_UNARY_MATH(log10)
        WEFT_UNARY_MATH(log2)
        WEFT_UNARY_MATH(rint)
        WEFT_UNARY_MATH(sinh)
        WEFT_UNARY_MATH(sqrt)
        WEFT_UNARY_MATH(tan)
        WEFT_UNARY_MATH(trunc)
        WEFT_BINARY_MATH(atan2)
        WEFT_BINARY_MATH(fmod)
        WEFT_BINARY_MATH(hypot)
        WEFT_BINARY_MATH(pow)
    // The C library's would not vectorise.
    case MathFunction::fmax:
        return binary<T>([](T x, T y) { return x > y || std::isnan(y) ? x : y; });
    default: return nullptr;
    }
}

#undef WEFT_VECTOR_MATH
#undef WEFT_UNARY_MATH
#undef WEFT_BINARY_MATH

/// C++ leaves a number that is out of range undefined.
template <class Real, class Integer>
BlockRoutine truncation() {
    return unary<Real, Integer>([](Real x) {
        using Limits = std::numeric_limits<Integer>;
        constexpr Real limit = Real{2} * static_cast<Real>(Integer{1} << (Limits::digits - 1));
        return x >= Real{Limits::min()} && x < limit ? x : Real{Limits::min()};
    });
}

template <class T>
BlockRoutine find_for_real(const ir::Instruction& in) {
    switch (in.op) {
    case Op::fadd: return binary<T>(std::plus{});
    case Op::fsub: return binary<T>(std::minus{});
    case Op::fmul: return binary<T>(std::multiplies{});
    case Op::fdiv: return binary<T>(std::divides{});
    case Op::fneg: return unary<T>(std::negate{});
    case Op::fabs: return unary<T>([](T x) { return std::abs(x); });
    case Op::math: return find_math<T>(in.mode_as<MathFunction>());
    case Op::feq: return binary<T, Word>(std::equal_to{});
    case Op::flt: return binary<T, Word>(std::less{});
    case Op::fle: return binary<T, Word>(std::less_equal{});
    case Op::is_nan: return unary<T, Word>([](T x) { return std::isnan(x); });
    case Op::ftos:
        return in.type == Type::u32 ? truncation<T, std::int32_t>() : truncation<T, std::int64_t>();
    case Op::ftou: return in.type == Type::u64 ? truncation<T, std::uint64_t>() : nullptr;
    default: return nullptr;
    }
}

template <class T>
BlockRoutine to_real(Type type) {
    return type == Type::f32 ? unary<T, float>(std::identity{}) : unary<T, double>(std::identity{});
}

template <class T>
BlockRoutine find_for_integer(const ir::Instruction& in) {
    using Signed = std::make_signed_t<T>;
    switch (in.op) {
    case Op::add: return binary<T>(std::plus{});
    case Op::sub: return binary<T>(std::minus{});
    case Op::mul: return binary<T>(std::multiplies{});
    case Op::udiv: return binary<T>(std::divides{});
    case Op::sdiv: return binary<Signed>(std::divides{});
    case Op::umin: return binary<T>([](T x, T y) { return x < y ? x : y; });
    case Op::bit_and: return binary<T>(std::bit_and{});
    case Op::bit_or: return binary<T>(std::bit_or{});
    case Op::bit_xor: return binary<T>(std::bit_xor{});
    case Op::shl: return binary<T, T, Word>([](T x, T by) { return x << by; });
    case Op::lshr: return binary<T, T, Word>([](T x, T by) { return x >> by; });
    case Op::ashr: return binary<Signed, T, Word>([](Signed x, Signed by) { return x >> by; });
    case Op::eq: return binary<T, Word>(std::equal_to{});
    case Op::ult: return binary<T, Word>(std::less{});
    case Op::slt: return binary<Signed, Word>(std::less{});
    case Op::utof: return to_real<T>(in.type);
    case Op::stof: return to_real<Signed>(in.type);
    default: return nullptr;
    }
}

BlockRoutine find(const ir::Instruction& in, Type first) {
    switch (in.op) {
    case Op::select: return size_of(in.type) == 8 ? select<std::uint64_t> : select<Word>;
    case Op::invert: return unary<Word>([](Word x) { return x ^ 1; });
    case Op::zext: return unary<Word, std::uint64_t>(std::identity{});
    case Op::sext: return unary<std::int32_t, std::int64_t>(std::identity{});
    case Op::trunc: return unary<std::uint64_t, Word>(std::identity{});
    case Op::fext: return unary<float, double>(std::identity{});
    case Op::ftrunc: return unary<double, float>(std::identity{});
    case Op::half_to_float: return unary<Word, float>([](Word x) { return half_bits_to_float(x); });
    case Op::float_to_half:
        return unary<float, Word>([](float x) { return float_to_half_bits(x); });
    case Op::float_to_bfloat16:
        return unary<float, Word>([](float x) { return float_to_bfloat16_bits(x); });
    case Op::mul_high:
        return first == Type::u32
                   ? binary<Word>([](Word x, Word y) { return std::uint64_t{x} * y >> 32; })
                   : nullptr;
    default: break;
    }
    switch (first) {
    case Type::f32: return find_for_real<float>(in);
    case Type::f64: return find_for_real<double>(in);
    case Type::u64: return find_for_integer<std::uint64_t>(in);
    default: return find_for_integer<Word>(in);
    }
}

template <class Element, class Wide>
void gather_as(void* block, const void* elements, const BlockLayout& layout) {
    const auto [rows, columns, row_stride, stride] = layout;
    for (std::size_t row = 0; row < rows; ++row) {
        const Element* const from =
            static_cast<const Element*>(elements) + std::ptrdiff_t(row) * row_stride;
        Wide* const to = static_cast<Wide*>(block) + row * columns;
        if (stride == 0) {
            std::fill_n(to, columns, *from);
        } else if (stride == 1) {
            std::copy_n(from, columns, to);
        } else {
            for (std::size_t i = 0; i < columns; ++i) {
                to[i] = from[std::ptrdiff_t(i) * stride];
            }
        }
    }
}

template <class Element, class Wide>
void scatter_as(void* elements, const void* block, const BlockLayout& layout) {
    const auto [rows, columns, row_stride, stride] = layout;
    for (std::size_t row = 0; row < rows; ++row) {
        const Wide* const from = static_cast<const Wide*>(block) + row * columns;
        Element* const to = static_cast<Element*>(elements) + std::ptrdiff_t(row) * row_stride;
        if (stride == 1) {
            std::copy_n(from, columns, to);
        } else {
            for (std::size_t i = 0; i < columns; ++i) {
                to[std::ptrdiff_t(i) * stride] = static_cast<Element>(from[i]);
            }
        }
    }
}

void gather(void* block, const void* elements, std::size_t size, const BlockLayout& layout) {
    static constexpr std::array by_size{gather_as<std::uint8_t, Word>,
                                        gather_as<std::uint16_t, Word>, gather_as<Word, Word>,
                                        gather_as<std::uint64_t, std::uint64_t>};
    by_size[std::countr_zero(size)](block, elements, layout);
}

void scatter(void* elements, const void* block, std::size_t size, const BlockLayout& layout) {
    static constexpr std::array by_size{scatter_as<std::uint8_t, Word>,
                                        scatter_as<std::uint16_t, Word>, scatter_as<Word, Word>,
                                        scatter_as<std::uint64_t, std::uint64_t>};
    by_size[std::countr_zero(size)](elements, block, layout);
}

BlockRoutines routines() { return {find, gather, scatter}; }

}  // namespace
}  // namespace weft::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::detail {

namespace {

HWY_EXPORT(routines);

BlockRoutines choose_routines() {
    if (host_instruction_set() == InstructionSet::baseline) {
        return HWY_STATIC_DISPATCH(routines)();
    }
#if HWY_TARGETS & HWY_AVX2
    if (host_instruction_set() == InstructionSet::narrow &&
        (hwy::SupportedTargets() & HWY_AVX2) != 0) {
        return N_AVX2::routines();
    }
#endif
    return HWY_DYNAMIC_DISPATCH(routines)();
}

const BlockRoutines& chosen_routines() {
    static const BlockRoutines chosen = choose_routines();
    return chosen;
}

}  // namespace

BlockRoutine find_routine(const ir::Instruction& instruction, ir::Type first) {
    const BlockRoutine routine = chosen_routines().find(instruction, first);
    if (routine == nullptr) {
        throw CompileError("the cpu device's arrays have no routine for " +
                           std::string(info(instruction.op).name));
    }
    return routine;
}

void gather_block(void* block, const void* elements, std::size_t size, const BlockLayout& layout) {
    chosen_routines().gather(block, elements, size, layout);
}

void scatter_block(void* elements, const void* block, std::size_t size, const BlockLayout& layout) {
    chosen_routines().scatter(elements, block, size, layout);
}

}  // namespace weft::detail
#endif
