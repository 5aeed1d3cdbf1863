// One thread's share of a tile matrix, which is called its fragment. Along each axis a thread has
// some slots, and it holds the elements where those cross. `TileMatrix` writes its element-wise
// work and its reductions as loops over slots.
//
// In a launch the JIT decides which rows and columns a thread's slots stand for. In a kernel that
// is called directly, each thread holds the whole matrix.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include <weft/detail/matrix_attributes.hpp>
#include <weft/half.hpp>
#include <weft/tile_thread.hpp>
#include <weft/view.hpp>

#ifndef WEFT_DEVICE_PASS
#include <vector>
#endif

namespace weft::detail {

template <class T>
concept MatrixNumber = ShortFloat<T> || std::is_same_v<T, float> || std::is_same_v<T, double> ||
                       std::is_same_v<T, std::int8_t> || std::is_same_v<T, std::int32_t>;

/// The type that products of `T` are summed in.
template <class T>
using MatrixSum = std::conditional_t<std::is_integral_v<T>, std::int32_t,
                                     std::conditional_t<std::is_same_v<T, double>, double, float>>;

template <class T>
using UnsignedLike =
    std::tuple_element_t<std::countr_zero(sizeof(T)),
                         std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>>;

/// Raises a fault if the tile's threads give different numbers. It costs nothing where `weftc` sees
/// that they can't.
template <class T>
void require_uniform([[maybe_unused]] T number) {
#ifdef WEFT_DEVICE_PASS
    constexpr std::uint64_t attributes = MatrixAttributes{}.bits();
    weft_intrinsic_matrix_agree(attributes, std::bit_cast<UnsignedLike<T>>(number));
#endif
}

#ifdef WEFT_DEVICE_PASS

template <class T, std::size_t Rows, std::size_t Columns>
class Fragment {
public:
    /// Its elements are unset.
    static Fragment create() { return {weft_intrinsic_matrix_new(attributes<>)}; }

    static Fragment full(T value) {
        return {weft_intrinsic_matrix_fill(attributes<>, std::bit_cast<Bits>(value))};
    }

    template <unsigned Axis>
    static unsigned slots() {
        return weft_intrinsic_matrix_slots(attributes<Axis>);
    }

    /// The row or column that a slot stands for.
    template <unsigned Axis>
    static int index(unsigned slot) {
        return static_cast<int>(weft_intrinsic_matrix_index(attributes<Axis>, slot));
    }

    /// After this many exchanges, a thread has met all those that share its lines along an axis.
    template <unsigned Axis>
    static unsigned steps() {
        return weft_intrinsic_matrix_steps(attributes<Axis>);
    }

    T get(unsigned row_slot, unsigned column_slot) const {
        return std::bit_cast<T>(static_cast<Bits>(
            weft_intrinsic_matrix_get(attributes<>, handle, row_slot, column_slot)));
    }

    void set(unsigned row_slot, unsigned column_slot, T value) {
        handle = weft_intrinsic_matrix_set(attributes<>, handle, row_slot, column_slot,
                                           std::bit_cast<Bits>(value));
    }

    /// The fragment of this thread's partner in that exchange.
    template <unsigned Axis, unsigned Step>
    Fragment exchange() const {
        return {weft_intrinsic_matrix_exchange(attributes<Axis, Step>, handle)};
    }

    static Fragment transpose(const Fragment<T, Columns, Rows>& other) {
        return {weft_intrinsic_matrix_transpose(attributes<>, other.handle)};
    }

    template <class Factor, std::size_t Depth>
    Fragment plus_product(const Fragment<Factor, Rows, Depth>& a,
                          const Fragment<Factor, Depth, Columns>& b) const {
        return {weft_intrinsic_matrix_multiply(attributes<>, a.handle, b.handle, handle)};
    }

    template <class Stored>
    static Fragment load(const MatrixWindow<Stored>& from, std::ptrdiff_t row,
                         std::ptrdiff_t column) {
        return {weft_intrinsic_matrix_load(attributes<>, from.is_vetted, from.origin,
                                           from.strides[0], from.extents[0], from.corner(row),
                                           from.strides[1], from.extents[1], column)};
    }

    void store(const TileThread& /*thread*/, const MatrixWindow<T>& to, std::ptrdiff_t row,
               std::ptrdiff_t column) const {
        weft_intrinsic_matrix_store(attributes<>, to.is_vetted, to.origin, to.strides[0],
                                    to.extents[0], to.corner(row), to.strides[1], to.extents[1],
                                    column, handle);
    }

    std::uint64_t handle;

private:
    using Bits = UnsignedLike<T>;

    static constexpr MatrixElement element() {
        if constexpr (ShortFloat<T>) {
            return std::is_same_v<T, half> ? MatrixElement::f16 : MatrixElement::bf16;
        } else if constexpr (std::is_integral_v<T>) {
            return sizeof(T) == 1 ? MatrixElement::i8 : MatrixElement::i32;
        } else {
            return sizeof(T) == 4 ? MatrixElement::f32 : MatrixElement::f64;
        }
    }

    template <unsigned Axis = 0, unsigned Step = 0>
    static constexpr std::uint64_t attributes =
        MatrixAttributes{Rows, Columns, element(), Axis, Step}.bits();
};

#else

template <class T, std::size_t Rows, std::size_t Columns>
class Fragment {
public:
    static Fragment create() { return {}; }

    static Fragment full(T value) {
        Fragment result;
        result.elements_.assign(Rows * Columns, value);
        return result;
    }

    template <unsigned Axis>
    static unsigned slots() {
        return Axis == 0 ? Rows : Columns;
    }

    template <unsigned Axis>
    static int index(unsigned slot) {
        return static_cast<int>(slot);
    }

    template <unsigned Axis>
    static unsigned steps() {
        return 0;
    }

    T get(std::size_t row, std::size_t column) const { return elements_[row * Columns + column]; }
    void set(std::size_t row, std::size_t column, T value) {
        elements_[row * Columns + column] = value;
    }

    template <unsigned Axis, unsigned Step>
    Fragment exchange() const {
        return *this;
    }

    static Fragment transpose(const Fragment<T, Columns, Rows>& other) {
        Fragment result;
        for_elements([&](std::size_t j, std::size_t i) { result.set(j, i, other.get(i, j)); });
        return result;
    }

    template <class Factor, std::size_t Depth>
    Fragment plus_product(const Fragment<Factor, Rows, Depth>& a,
                          const Fragment<Factor, Depth, Columns>& b) const {
        // Unsigned integers wrap around.
        using Wide = std::conditional_t<std::is_integral_v<T>, std::uint32_t, T>;
        Fragment result;
        for_elements([&](std::size_t j, std::size_t i) {
            auto sum = static_cast<Wide>(get(j, i));
            for (std::size_t k = 0; k < Depth; ++k) {
                sum += static_cast<Wide>(a.get(j, k)) * static_cast<Wide>(b.get(k, i));
            }
            result.set(j, i, static_cast<T>(sum));
        });
        return result;
    }

    template <class Stored>
    static Fragment load(const MatrixWindow<Stored>& from, std::ptrdiff_t row,
                         std::ptrdiff_t column) {
        Fragment result;
        for_inside(from, row, column, [&](std::size_t j, std::size_t i, const T& stored) {
            result.set(j, i, stored);
        });
        return result;
    }

    void store(const TileThread& thread, const MatrixWindow<T>& to, std::ptrdiff_t row,
               std::ptrdiff_t column) const {
        const auto sync = [&] {
            if (thread.tile_size() > 1) {
                thread.sync();
            }
        };
        sync();
        if (thread.local_index() == 0) {
            for_inside(to, row, column,
                       [&](std::size_t j, std::size_t i, T& stored) { stored = get(j, i); });
        }
        sync();
    }

private:
    template <class Visit>
    static void for_elements(const Visit& visit) {
        for (std::size_t number = 0; number < Rows * Columns; ++number) {
            visit(number / Columns, number % Columns);
        }
    }

    template <class Stored, class Visit>
    static void for_inside(const MatrixWindow<Stored>& window, std::ptrdiff_t row,
                           std::ptrdiff_t column, const Visit& visit) {
        for_elements([&](std::size_t j, std::size_t i) {
            const std::size_t y = static_cast<std::size_t>(window.corner(row)) + j;
            const std::size_t x = static_cast<std::size_t>(column) + i;
            if (y < window.extents[0] && x < window.extents[1]) {
                visit(j, i,
                      window.origin[static_cast<std::ptrdiff_t>(y) * window.strides[0] +
                                    static_cast<std::ptrdiff_t>(x) * window.strides[1]]);
            }
        });
    }

    std::vector<T> elements_ = std::vector<T>(Rows * Columns, T(0));
};

#endif

}  // namespace weft::detail
