// The slots, each of which says how one kind of launch argument reaches a kernel's parameter.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

#include <weft/constant.hpp>
#include <weft/detail/buffer_range.hpp>
#include <weft/detail/kernel_site.hpp>
#include <weft/detail/narrowing.hpp>
#include <weft/detail/parameter.hpp>
#include <weft/device_copyable.hpp>
#include <weft/param.hpp>
#include <weft/tile_mem.hpp>

namespace weft::detail {

/// The value that a `Param` had when the launch was made, and the cell that holds its later values.
template <class T>
struct ParamSample {
    T value;
    const ParamCell* cell;
};

/// Describes how one argument is bound to its parameter. `convert` and `describe` run on the host
/// at the launch, and `bind` runs in the kernel. `T` is the type of the element or the value, and
/// is const if the kernel only reads it.
template <Binding How, class T>
struct Slot {
    using Data = T;

    static constexpr Parameter parameter{How, How != Binding::value && !std::is_const_v<T>,
                                         sizeof(T), alignof(T)};
    static constexpr std::size_t view_words = 0;

    /// What the kernel receives in the thread that owns element `index`.
    [[gnu::always_inline]] static decltype(auto) bind(T* data, [[maybe_unused]] std::size_t count,
                                                      [[maybe_unused]] std::size_t index) {
        if constexpr (How == Binding::element) {
            return data[index];
        } else if constexpr (How == Binding::span) {
            return std::span<T>(data, count);
        } else if constexpr (How == Binding::tile_memory) {
            return TileMem<T>(data, count);
        } else {
            return *data;
        }
    }

    /// Returns the launch argument, converted to the parameter's type if it is a value. `place`
    /// names the argument in an error. A `Program` omits it, since its arguments are never
    /// converted.
    template <class Given>
    static decltype(auto) convert(Given& given, const std::same_as<ArgumentPlace> auto&... place) {
        using Plain = std::remove_const_t<T>;
        if constexpr (How == Binding::constant) {
            return convert_argument<Plain>(given.value, place...);
        } else if constexpr (std::is_same_v<const Given, const Param<Plain>>) {
            return ParamSample<T>{value_in<Plain>(given.cell(), sample_cell), &given.cell()};
        } else if constexpr (How == Binding::value && !std::is_same_v<const Given, T>) {
            return convert_argument<Plain>(given, place...);
        } else {
            return given;
        }
    }

    template <class Converted>
    static Argument describe(const Converted& converted) {
        Argument argument;
        if constexpr (parameter.is_buffer()) {
            argument.buffer = BufferTraits<const Converted>::range(converted);
        } else if constexpr (How == Binding::tile_memory) {
            argument.tile_memory_count = converted.count;
        } else if constexpr (std::is_same_v<Converted, ParamSample<T>>) {
            argument.value = __builtin_addressof(converted.value);
            argument.cell = converted.cell;
        } else {
            argument.value = __builtin_addressof(converted);
        }
        return argument;
    }
};

/// Binds an object that can't be copied as bytes, such as a struct of buffers. The launch reads the
/// members that the kernel uses from where it lies.
template <class T>
struct ObjectSlot : Slot<Binding::value, T> {
    template <class Given>
    static decltype(auto) convert(Given& given, const ArgumentPlace& /*place*/) {
        if constexpr (std::is_convertible_v<Given*, T*>) {
            return static_cast<T&>(given);
        } else {
            return static_cast<std::remove_const_t<T>>(given);
        }
    }
};

/// Whether a slot's value is never copied whole.
template <class Slot>
inline constexpr bool is_object =
    Slot::parameter.binding == Binding::value && !is_device_copyable_v<typename Slot::Data>;

/// Binds a pointer to a buffer's first element. `Span` is the slot of a span of that buffer.
template <class Span>
struct PointerSlot : Span {
    [[gnu::always_inline]] static auto bind(typename Span::Data* data, std::size_t /*count*/,
                                            std::size_t /*index*/) {
        return data;
    }
};

// These are defined with `Array`, and with `Field`.
template <Binding How, class T>
struct ArraySlot;
template <class T, std::size_t Rank>
struct ViewSlot;
template <Binding How, class T>
struct FieldSlot;
template <class T, std::size_t Rank>
struct FieldViewSlot;

}  // namespace weft::detail
