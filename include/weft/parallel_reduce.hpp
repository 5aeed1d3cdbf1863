#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <weft/detail/algorithms/range_reduction.hpp>
#include <weft/range.hpp>
#include <weft/reduce.hpp>

namespace weft {
namespace detail {

template <class T, class Term>
constexpr auto judge_term() {
    if constexpr (!std::is_constructible_v<T, Term> || !is_device_copyable_v<T>) {
        return Refused<mistake::TermType<T, Term>>{};
    } else if constexpr ((conversion_loss<Term, T> & loses_fraction) != 0) {
        return Refused<mistake::IntegerInit<T, Term>>{};
    } else {
        return std::true_type{};
    }
}

template <class T, class Body, std::size_t N>
constexpr auto judge_terms() {
    if constexpr (is_refused<BodyOf<Body, N>>) {
        return BodyOf<Body, N>{};
    } else {
        return judge_term<T, typename BodyOf<Body, N>::Result>();
    }
}

template <class T, class Body, class Given>
using TermsVerdict = decltype(judge_terms<T, Body, range_rank<Given>>());

template <class T, class Body, class Given>
struct TermsMistake : Unless<void, TermsVerdict<T, Body, Given>> {};

inline constexpr Add add_numbers;

/// The operator by which terms are combined. A sum of 16-bit floats is rounded only at the end.
template <class T, class Operator>
const auto& combining_operator(const Operator& op) {
    if constexpr (ShortFloat<T> && Plus<Operator, T>) {
        return add_numbers;
    } else {
        return op;
    }
}

template <KernelTable* Table, class T, std::size_t N, class Operator, class Body>
auto prepare_reduction(const Range<N>& range, const Operator& op, const Body& body) {
    require_function_object<Operator>();
    using Combine = std::remove_cvref_t<decltype(combining_operator<T>(op))>;
    using Carried = std::conditional_t<std::is_same_v<Combine, Operator>, T, float>;
    return RangeReduction<Table, Carried, Body, N, Combine>(range, body, combining_operator<T>(op));
}

/// `reduction` is from `prepare_reduction`.
template <KernelTable* Table, class T, class Operator>
void finish_reduction(Items<T> result, const auto& reduction, const T& init, const Operator& op) {
    reduction.run(result.device(), [&](auto totals) {
        if constexpr (NumberSum<Operator, T>) {
            Sums<Summand<T>>::reduce({result.range}, {totals.range}, static_cast<Summand<T>>(init));
        } else {
            reduce_widely<Table>(result, totals, totals, init, op, First{});
        }
    });
}

}  // namespace detail

/// Calls `body` once for each index of `range`, as `parallel_for` does, and waits for
/// `init op body(first) op ...` in row-major order. `op` is associative. The result has the type of
/// `init`, which may be any that is trivially copyable.
template <detail::LoopRange Given, class T, class Operator, class Body,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
    requires(!detail::is_refused<detail::TermsVerdict<T, Body, Given>>)
[[nodiscard]] T parallel_reduce(const Given& range, const T& init, const Operator& op,
                                const Body& body) {
    const Range<detail::range_rank<Given>> indices(range);
    detail::BodyOf<Body, detail::range_rank<Given>>::check("parallel_reduce", indices);
    if (indices.size() == 0) {
        return init;
    }
    const auto reduction = detail::prepare_reduction<Table, T>(indices, op, body);
    auto result = Vec<T>::uninitialized(1, reduction.find_device());
    detail::finish_reduction<Table>(detail::to_write(result), reduction, init, op);
    T value = init;
    detail::download("parallel_reduce", __builtin_addressof(value), result.range());
    return value;
}

/// The same, but it sets the one element of `result`, a `Vec` or `Slice`, and doesn't wait. So it
/// can be recorded. The body may read that element, and then sees its old value. Throws
/// `InvalidArgument` unless `result` has one element on the body's device.
template <detail::Writable Result, detail::LoopRange Given,
          std::convertible_to<detail::ValueType<Result>> Init, class Operator, class Body,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
    requires(!detail::is_refused<detail::TermsVerdict<detail::ValueType<Result>, Body, Given>>)
void parallel_reduce_into(Result&& result, const Given& range, const Init& init, const Operator& op,
                          const Body& body) {
    using T = detail::ValueType<Result>;
    constexpr const char* name = "parallel_reduce_into";
    const Range<detail::range_rank<Given>> indices(range);
    const auto start = detail::fitted<T>(name, "init", init);
    detail::check_single(name, result.size());
    detail::BodyOf<Body, detail::range_rank<Given>>::check(name, indices);
    if (indices.size() == 0) {
        result.fill(start);
        return;
    }
    const auto reduction = detail::prepare_reduction<Table, T>(indices, op, body);
    detail::finish_reduction<Table>(detail::to_write(result), reduction, start, op);
}

// These two report a body that doesn't suit the range or the result.

template <detail::LoopRange Given, class T, class Body>
T parallel_reduce(const Given& /*range*/, const T& init,
                  const typename detail::TermsMistake<T, Body, Given>::Type& /*op*/,
                  const Body& /*body*/) {
    return init;
}

template <detail::Writable Result, detail::LoopRange Given, class Init, class Body>
void parallel_reduce_into(
    Result&& /*result*/, const Given& /*range*/, const Init& /*init*/,
    const typename detail::TermsMistake<detail::ValueType<Result>, Body, Given>::Type& /*op*/,
    const Body& /*body*/) {}

}  // namespace weft
