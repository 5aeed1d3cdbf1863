// Reductions of a `Vec` or `Slice`. The operator is associative, and need not commute. Each
// element, or what the transform makes of it, is converted to the type of `init` first, which may
// not be narrower than its own. Sums of 16-bit floats are carried in `float`.
#pragma once

#include <concepts>
#include <functional>
#include <type_traits>

#include <weft/detail/algorithms/reduction.hpp>
#include <weft/detail/algorithms/sums.hpp>
#include <weft/vec.hpp>

namespace weft {
namespace detail {

/// The types are there for the compiler to print above the message.
template <class Element, class Result, bool Holds>
constexpr void require_wide_result() {
    static_assert(Holds,
                  "weft: a reduction takes the type of its init or result, which would truncate "
                  "these elements; give it their type, as in reduce(floats, 0.0f), or a wider one");
}

/// As `reduce_items`, but a sum of 16-bit floats is rounded only at the end.
template <KernelTable* Table, class A, class B, class T, class Operator, class Transform>
void reduce_widely(Items<T> result, Items<const A> a, Items<const B> b, const T& init,
                   const Operator& op, const Transform& transform) {
    if constexpr (ShortFloat<T> && Plus<Operator, T>) {
        const Temporary<float> sum(a.device(), 1);
        reduce_items<Table>(sum.items(), a, b, static_cast<float>(init), Add{}, transform);
        launch_threads<Table, convert_element<float, T>>(1, sum.read_only(), result);
    } else {
        reduce_items<Table>(result, a, b, init, op, transform);
    }
}

template <KernelTable* Table, class A, class B, class T, class Operator, class Transform>
void reduce_pairs(const char* operation, Items<T> result, const Elements<A>& a,
                  const Elements<B>& b, const T& init, const Operator& op,
                  const Transform& transform) {
    require_function_object<Operator>();
    require_function_object<Transform>();
    check_same_length(operation, a.size(), b.size());
    check_same_device(operation, a.range(), b.range());
    const auto reduce_with = [&](const auto& function) {
        reduce_widely<Table>(result, to_read(a), to_read(b), init, op, function);
    };
    if constexpr (std::is_same_v<Transform, std::multiplies<>> && NumberElement<A> &&
                  NumberElement<B> && NumberElement<T> && !std::is_same_v<T, bool>) {
        constexpr bool holds = combines_as<A, T, Operator> && combines_as<B, T, Operator>;
        require_wide_result<std::pair<A, B>, T, holds>();
        reduce_with(std::multiplies<SumType<T>>{});
    } else {
        // `x * 0.5` is a `double` even where `x` is a `float`, and may be rounded back.
        using Term = std::remove_cvref_t<std::invoke_result_t<Transform&, const A&, const B&>>;
        constexpr unsigned tolerated =
            loses_precision & ~conversion_loss<A, T> & ~conversion_loss<B, T>;
        require_wide_result<Term, T, combines_as<Term, T, Operator, tolerated>>();
        reduce_with(transform);
    }
}

}  // namespace detail

/// Sets the one element of `result` to `init op v[0] op v[1] ...`, without waiting. Throws
/// `InvalidArgument` unless `result` has one element, on the same device and outside `v`, or if
/// `init` is an integer that it can't hold.
template <detail::Writable Result, class A,
          std::convertible_to<detail::ValueType<Result>> Init = detail::ValueType<Result>,
          class Operator = std::plus<>, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void reduce_into(Result&& result, const detail::Elements<A>& v, const Init& init,
                 Operator op = {}) {
    using T = detail::ValueType<Result>;
    detail::require_function_object<Operator>();
    detail::require_wide_result<A, T, detail::combines_as<A, T, Operator>>();
    const auto start = detail::fitted<T>("reduce_into", "init", init);
    detail::check_single("reduce_into", result.size());
    detail::check_apart("reduce_into", result.range(), v.range());
    if constexpr (detail::LibrarySum<A, T, Operator>) {
        using Summand = detail::Summand<T>;
        detail::Sums<Summand>::reduce({result.range()}, {v.range()}, static_cast<Summand>(start));
    } else {
        const auto in = detail::to_read(v);
        detail::reduce_widely<Table>(detail::to_write(result), in, in, start, op, detail::First{});
    }
}

/// Waits for `init op v[0] op v[1] ...`.
template <class A, class T = A, class Operator = std::plus<>,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
[[nodiscard]] T reduce(const detail::Elements<A>& v, T init = {}, Operator op = {}) {
    auto result = Vec<T>::uninitialized(1, v.device());
    reduce_into<Vec<T>&, A, T, Operator, Table>(result, v, init, op);
    return result.get(0);
}

/// Sets the one element of `result` to `init op transform(a[0], b[0]) op ...`, without waiting. By
/// default that is the inner product, whose factors are converted before they are multiplied.
/// Throws `InvalidArgument` as `reduce_into` does, and unless `a` and `b` are equally long.
template <detail::Writable Result, class A, class B,
          std::convertible_to<detail::ValueType<Result>> Init, class Operator = std::plus<>,
          class Transform = std::multiplies<>, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void transform_reduce_into(Result&& result, const detail::Elements<A>& a,
                           const detail::Elements<B>& b, const Init& init, Operator op = {},
                           Transform transform = {}) {
    using T = detail::ValueType<Result>;
    constexpr const char* name = "transform_reduce_into";
    const auto start = detail::fitted<T>(name, "init", init);
    detail::check_single(name, result.size());
    detail::check_apart(name, result.range(), a.range());
    detail::check_apart(name, result.range(), b.range());
    detail::reduce_pairs<Table>(name, detail::to_write(result), a, b, start, op, transform);
}

/// The same, for `init op transform(v[0]) op ...`.
template <detail::Writable Result, class A, std::convertible_to<detail::ValueType<Result>> Init,
          class Operator, class Transform, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
    requires(!detail::DeviceBuffer<Init>)
void transform_reduce_into(Result&& result, const detail::Elements<A>& v, const Init& init,
                           Operator op, Transform transform) {
    detail::require_function_object<Transform>();
    using Binary = detail::OfFirst<Transform>;
    transform_reduce_into<Result&, A, A, Init, Operator, Binary, Table>(result, v, v, init, op,
                                                                        Binary{transform});
}

/// Waits for `init op transform(a[0], b[0]) op ...`; by default, the inner product, whose
/// factors are converted before they are multiplied. Throws `InvalidArgument` unless `a` and `b`
/// are equally long and on one device.
template <class A, class B, class T, class Operator = std::plus<>,
          class Transform = std::multiplies<>, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
[[nodiscard]] T transform_reduce(const detail::Elements<A>& a, const detail::Elements<B>& b, T init,
                                 Operator op = {}, Transform transform = {}) {
    auto result = Vec<T>::uninitialized(1, a.device());
    detail::reduce_pairs<Table>("transform_reduce", detail::to_write(result), a, b, init, op,
                                transform);
    return result.get(0);
}

/// Waits for `init op transform(v[0]) op ...`.
template <class A, class T, class Operator, class Transform,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
    requires(!detail::DeviceBuffer<T>)
[[nodiscard]] T transform_reduce(const detail::Elements<A>& v, T init, Operator op,
                                 Transform transform) {
    detail::require_function_object<Transform>();
    using Binary = detail::OfFirst<Transform>;
    return transform_reduce<A, A, T, Operator, Binary, Table>(v, v, init, op, Binary{transform});
}

}  // namespace weft
