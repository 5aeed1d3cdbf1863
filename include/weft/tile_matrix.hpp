// Matrices that a whole tile holds, and their product, which runs on tensor cores.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include <weft/detail/matrix_fragment.hpp>
#include <weft/hints.hpp>
#include <weft/tile_thread.hpp>

namespace weft {
namespace detail {

template <class T>
inline constexpr bool is_tile_matrix = false;
template <class T, std::size_t Rows, std::size_t Columns>
inline constexpr bool is_tile_matrix<TileMatrix<T, Rows, Columns>> = true;

/// The loops over a thread's slots, from which all element-wise work is made.
struct MatrixLoops {
    template <class Shape, unsigned Axis, class Visit>
    static void for_slots(const Visit& visit) {
        const unsigned count = Shape::template slots<Axis>();
        unsigned slot = 0;
        WEFT_UNROLL
        do {
            visit(slot);
        } while (++slot < count);
    }

    /// The matrix of `element(row_slot, column_slot)`.
    template <std::size_t Rows, std::size_t Columns, class Element>
    static auto generate(const Element& element) {
        using T = std::remove_cvref_t<decltype(element(0U, 0U))>;
        using Result = Fragment<T, Rows, Columns>;
        TileMatrix<T, Rows, Columns> result(Result::create());
        for_slots<Result, 0>([&](unsigned row) {
            for_slots<Result, 1>(
                [&](unsigned column) { result.fragment_.set(row, column, element(row, column)); });
        });
        return result;
    }

    /// The matrix of `element(row_slot, column_slot, row, column)`.
    template <std::size_t Rows, std::size_t Columns, class Element>
    static auto generate_indexed(const Element& element) {
        using Shape = Fragment<float, Rows, Columns>;
        return generate<Rows, Columns>([&](unsigned row, unsigned column) {
            return element(row, column, Shape::template index<0>(row),
                           Shape::template index<1>(column));
        });
    }

    /// An element, where a side of 1 is broadcast.
    template <class T, std::size_t Rows, std::size_t Columns>
    static T at(const TileMatrix<T, Rows, Columns>& matrix, unsigned row, unsigned column) {
        return matrix.fragment_.get(Rows == 1 ? 0 : row, Columns == 1 ? 0 : column);
    }

    template <class T, std::size_t Rows, std::size_t Columns>
    static const Fragment<T, Rows, Columns>& fragment(const TileMatrix<T, Rows, Columns>& matrix) {
        return matrix.fragment_;
    }

    template <class T, std::size_t Rows, std::size_t Columns>
    static TileMatrix<T, Rows, Columns> matrix(Fragment<T, Rows, Columns> fragment) {
        return TileMatrix<T, Rows, Columns>(std::move(fragment));
    }
};

}  // namespace detail

/// Calls `function` on the matrices' elements, and gives a matrix of what it returns. A side of 1
/// is broadcast. A function may be called more than once for an element, so it should change
/// nothing.
template <class Function, class... T, std::size_t... Rows, std::size_t... Columns>
    requires(sizeof...(T) > 0)
auto map(const Function& function, const TileMatrix<T, Rows, Columns>&... matrices) {
    constexpr std::size_t rows = std::max({Rows...});
    constexpr std::size_t columns = std::max({Columns...});
    static_assert(
        ((Rows == rows || Rows == 1) && ...) && ((Columns == columns || Columns == 1) && ...),
        "weft: the sides of these tile matrices must be equal, or 1");
    return detail::MatrixLoops::generate<rows, columns>([&](unsigned row, unsigned column) {
        return function(detail::MatrixLoops::at(matrices, row, column)...);
    });
}

/// One value that a whole tile holds. Weft decides which thread has which element, so every thread
/// of the tile must make the same calls, with the same arguments. Launch its kernel over `tiles`.
template <class T, std::size_t Rows, std::size_t Columns>
class TileMatrix {
    static_assert(detail::MatrixNumber<T>,
                  "weft: a TileMatrix holds half, bfloat16, float, double, std::int8_t or "
                  "std::int32_t; cast a function's result to one of those");
    static_assert(detail::is_matrix_side(Rows) && detail::is_matrix_side(Columns),
                  "weft: a TileMatrix's sides are 1, or multiples of 16 up to 256");

    using Loops = detail::MatrixLoops;
    using Fragment = detail::Fragment<T, Rows, Columns>;

public:
    using value_type = T;

    static constexpr std::size_t rows() { return Rows; }
    static constexpr std::size_t columns() { return Columns; }

    /// Every element is `value`.
    TileMatrix(const TileThread& /*thread*/, T value) : fragment_(Fragment::full(value)) {
        detail::require_uniform(value);
    }

    TileMatrix<T, Columns, Rows> transpose() const {
        return Loops::matrix(detail::Fragment<T, Columns, Rows>::transpose(fragment_));
    }

    /// Converts each element, as `static_cast` does.
    template <class U>
    TileMatrix<U, Rows, Columns> astype() const {
        if constexpr (std::is_same_v<T, U>) {
            return *this;
        } else {
            return map([](T value) { return static_cast<U>(value); }, *this);
        }
    }

    /// The matrix of `function(value, row, column)`, where those count from this matrix's corner.
    template <class Function>
    auto map_indexed(const Function& function) const {
        static_assert(std::is_invocable_v<const Function&, T, int, int>,
                      "weft: the function of map_indexed takes a value, a row and a column");
        return Loops::generate_indexed<Rows, Columns>(
            [&](unsigned row_slot, unsigned column_slot, int row, int column) {
                return function(fragment_.get(row_slot, column_slot), row, column);
            });
    }

    /// Combines the elements of each row. The order depends on the device, so `op` must be
    /// associative and commutative.
    template <class Operator>
    TileMatrix<T, Rows, 1> reduce_rows(const Operator& op) const {
        return reduce<1, Rows, 1>(op);
    }

    /// The same for each column.
    template <class Operator>
    TileMatrix<T, 1, Columns> reduce_columns(const Operator& op) const {
        return reduce<0, 1, Columns>(op);
    }

    TileMatrix& operator+=(const auto& other) { return *this = *this + other; }
    TileMatrix& operator-=(const auto& other) { return *this = *this - other; }
    TileMatrix& operator*=(const auto& other) { return *this = *this * other; }
    TileMatrix& operator/=(const auto& other) { return *this = *this / other; }

private:
    friend struct detail::MatrixLoops;

    explicit TileMatrix(Fragment fragment) : fragment_(std::move(fragment)) {}

    /// A thread first combines its own slots, and then exchanges results with other threads.
    template <unsigned Axis, std::size_t NewRows, std::size_t NewColumns, class Operator>
    TileMatrix<T, NewRows, NewColumns> reduce(const Operator& op) const {
        if constexpr (NewRows == Rows && NewColumns == Columns) {
            return *this;
        } else {
            const auto combine = [&](T a, T b) { return static_cast<T>(op(a, b)); };
            auto result = Loops::generate<NewRows, NewColumns>([&](unsigned row, unsigned column) {
                const auto at = [&](unsigned slot) {
                    return fragment_.get(Axis == 0 ? slot : row, Axis == 1 ? slot : column);
                };
                // Taking slots in pairs halves the chain of steps that wait for each other.
                const unsigned count = Fragment::template slots<Axis>();
                T total = count % 2 == 0 ? combine(at(0), at(1)) : at(0);
                WEFT_UNROLL
                for (unsigned slot = 2 - count % 2; slot < count; slot += 2) {
                    total = combine(total, combine(at(slot), at(slot + 1)));
                }
                return total;
            });
            const auto exchange = [&]<unsigned Step>(
                                      std::integral_constant<unsigned, Step> /*step*/) {
                if (Step < Fragment::template steps<Axis>()) {
                    result =
                        map(combine, result,
                            Loops::matrix(Loops::fragment(result).template exchange<Axis, Step>()));
                }
            };
            [&]<unsigned... Step>(std::integer_sequence<unsigned, Step...> /*steps*/) {
                (exchange(std::integral_constant<unsigned, Step>{}), ...);
            }(std::make_integer_sequence<unsigned, detail::max_exchanges>{});
            return result;
        }
    }

    Fragment fragment_;
};

/// `a * b + c`. 16-bit floats are summed in `float`, and `std::int8_t` in `std::int32_t`, which
/// wraps around. The order of a sum depends on the device.
template <class A, class B, class Sums>
    requires(detail::is_tile_matrix<A> && detail::is_tile_matrix<B> && detail::is_tile_matrix<Sums>)
Sums multiply_add(const A& a, const B& b, const Sums& c) {
    constexpr bool factors_match = std::is_same_v<typename A::value_type, typename B::value_type>;
    constexpr bool sides_match =
        A::columns() == B::rows() && Sums::rows() == A::rows() && Sums::columns() == B::columns();
    static_assert(factors_match,
                  "weft: the factors of multiply_add need one element type; use astype");
    static_assert(sides_match, "weft: multiply_add takes matrices of M x K, K x N and M x N");
    static_assert(
        std::is_same_v<typename Sums::value_type, detail::MatrixSum<typename A::value_type>>,
        "weft: multiply_add sums doubles in double, other floats in float, and integers in "
        "std::int32_t");
    using Loops = detail::MatrixLoops;
    // Otherwise a second error would follow those.
    if constexpr (factors_match && sides_match) {
        return Loops::matrix(
            Loops::fragment(c).plus_product(Loops::fragment(a), Loops::fragment(b)));
    } else {
        return c;
    }
}

template <std::size_t Rows, std::size_t Columns, class Source>
auto TileThread::load(const Source& view, std::ptrdiff_t row, std::ptrdiff_t column) const {
    const auto window = detail::ViewAccess::window(view);
    using T = std::remove_cvref_t<decltype(*window.origin)>;
    return detail::MatrixLoops::matrix(
        detail::Fragment<T, Rows, Columns>::load(window, row, column));
}

template <std::size_t Rows, std::size_t Columns, class Function>
auto TileThread::load(const Function& function) const {
    return detail::MatrixLoops::generate_indexed<Rows, Columns>(
        [&](unsigned, unsigned, int row, int column) { return function(row, column); });
}

template <class Target, class T, std::size_t Rows, std::size_t Columns>
void TileThread::store(const Target& view, std::ptrdiff_t row, std::ptrdiff_t column,
                       const TileMatrix<T, Rows, Columns>& matrix) const {
    const auto window = detail::ViewAccess::window(view);
    using Stored = std::remove_reference_t<decltype(*window.origin)>;
    static_assert(!std::is_const_v<Stored>,
                  "weft: store needs a View whose elements are not const");
    static_assert(std::is_same_v<const Stored, const T>,
                  "weft: store needs a matrix of the view's element type; use astype");
    if constexpr (std::is_same_v<Stored, T>) {
        detail::MatrixLoops::fragment(matrix).store(*this, window, row, column);
    }
}

namespace detail {

template <class T>
concept MatrixOperand = is_tile_matrix<T> || std::is_arithmetic_v<T> || ShortFloat<T>;

template <class A, class B>
concept MatrixOperands =
    MatrixOperand<A> && MatrixOperand<B> && (is_tile_matrix<A> || is_tile_matrix<B>);

/// Computes in the type of a product's sums, and rounds once. Integers wrap around.
template <class T, class Operation>
T compute_element(MatrixSum<T> a, MatrixSum<T> b) {
    constexpr bool wraps = std::is_integral_v<T> && !std::is_same_v<Operation, std::divides<>>;
    using Wide = std::conditional_t<wraps, std::uint32_t, MatrixSum<T>>;
    return static_cast<T>(Operation{}(static_cast<Wide>(a), static_cast<Wide>(b)));
}

template <class Operation, class A, class B>
auto compute_matrix(const A& a, const B& b) {
    using T = typename std::conditional_t<is_tile_matrix<A>, A, B>::value_type;
    if constexpr (is_tile_matrix<A> && is_tile_matrix<B>) {
        static_assert(std::is_same_v<T, typename B::value_type>,
                      "weft: these tile matrices have different element types; use astype");
        return map([](T x, T y) { return compute_element<T, Operation>(x, y); }, a, b);
    } else {
        static_assert(!std::is_integral_v<T> || std::is_integral_v<A> || std::is_integral_v<B>,
                      "weft: a tile matrix of integers takes no floating number; use astype");
        if constexpr (is_tile_matrix<A>) {
            const auto y = static_cast<MatrixSum<T>>(b);
            require_uniform(y);
            return map([&](T x) { return compute_element<T, Operation>(x, y); }, a);
        } else {
            const auto x = static_cast<MatrixSum<T>>(a);
            require_uniform(x);
            return map([&](T y) { return compute_element<T, Operation>(x, y); }, b);
        }
    }
}

}  // namespace detail

// These work element by element, on two matrices or on a matrix and a number. A side of 1 is
// broadcast, and the result has the matrices' element type.

template <class A, class B>
    requires detail::MatrixOperands<A, B>
auto operator+(const A& a, const B& b) {
    return detail::compute_matrix<std::plus<>>(a, b);
}

template <class A, class B>
    requires detail::MatrixOperands<A, B>
auto operator-(const A& a, const B& b) {
    return detail::compute_matrix<std::minus<>>(a, b);
}

template <class A, class B>
    requires detail::MatrixOperands<A, B>
auto operator*(const A& a, const B& b) {
    return detail::compute_matrix<std::multiplies<>>(a, b);
}

template <class A, class B>
    requires detail::MatrixOperands<A, B>
auto operator/(const A& a, const B& b) {
    return detail::compute_matrix<std::divides<>>(a, b);
}

template <class T, std::size_t Rows, std::size_t Columns>
TileMatrix<T, Rows, Columns> operator-(const TileMatrix<T, Rows, Columns>& matrix) {
    return matrix * -1;
}

}  // namespace weft
