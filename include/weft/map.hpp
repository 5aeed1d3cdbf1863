#pragma once

#include <type_traits>
#include <utility>

#include <weft/array.hpp>
#include <weft/launch.hpp>

namespace weft {
namespace detail {

/// Returns `array` cast to `dtype`, broadcast to `shape` and made contiguous. It makes no copy if
/// the array is already so.
Array conform(const Array& array, DType dtype, const Shape& shape);

/// Returns an uninitialised array for the next launch to fill. If a fault on the cpu device cuts
/// that launch short, the array is zeroed, so that it never shows what its memory held before.
Array array_to_fill(const ArrayDescriptor& descriptor, Device device);

template <class Callable, class Result, class... P>
struct Mapped {
    void operator()(Result& result, const P&... values) const {
        // If a fault ends the thread inside the call, this zero remains. Where no fault is
        // possible, the compiler removes the store.
        result = Result{};
        result = callable(values...);
    }

    Held<Callable> callable;
};

template <auto Function>
struct MappedFunction {
    auto operator()(const auto&... values) const { return Function(values...); }
};

template <KernelTable* Table, class Callable, class... P, class... Arrays>
Array map_arrays(const Callable& callable, List<P...> /*parameters*/, const Array& first,
                 const Arrays&... others) {
    static_assert(sizeof...(P) == 1 + sizeof...(Arrays),
                  "weft: map takes one array for each of the function's parameters");
    using Result = std::remove_cvref_t<std::invoke_result_t<const Callable&, P...>>;
    static_assert(ArrayElement<Result> && (ArrayElement<std::remove_cvref_t<P>> && ...),
                  "weft: a mapped function takes and returns types that have a DType");
    Shape shape = first.shape();
    ((shape = broadcast_shapes(shape, others.shape())), ...);
    Array result = array_to_fill({dtype_of<Result>, shape}, first.device());
    const auto run = [&](auto&&... inputs) {
        const Mapped<Callable, Result, std::remove_cvref_t<P>...> kernel{callable};
        launch_callable<Table>(Action::run, result.size(), kernel, result, inputs...);
    };
    [&](const auto&... arrays) {
        run(conform(arrays, dtype_of<std::remove_cvref_t<P>>, shape)...);
    }(first, others...);
    return result;
}

}  // namespace detail

/// Calls a plain C++ function on the elements of arrays, broadcast together and cast to its
/// parameters' types. Its return type gives the dtype. It starts at once, as a launch does, and
/// like one needs `weft_add_kernels`.
template <auto Function, std::same_as<Array>... Arrays,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
Array map(const Arrays&... arrays) {
    return detail::map_arrays<Table>(detail::MappedFunction<Function>{},
                                     decltype(detail::parameters_of(Function)){}, arrays...);
}

/// The same, for a lambda or a function object, which names its parameters' types.
template <class Callable, std::same_as<Array>... Arrays,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
Array map(const Callable& callable, const Arrays&... arrays) {
    return detail::map_arrays<Table>(
        callable, decltype(detail::parameters_of(&Callable::operator())){}, arrays...);
}

}  // namespace weft
