// Pairs each parameter of a kernel with its launch argument, or says why they don't fit.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include <weft/detail/binding.hpp>
#include <weft/detail/mistakes.hpp>

namespace weft {

class Array;

template <class T>
class Vec;

template <class T, std::size_t Rank>
class Field;

template <class T, std::size_t Rank>
class View;

}  // namespace weft

namespace weft::detail {

template <class T, template <class> class Template>
inline constexpr bool is_instance = false;
template <class T, template <class> class Template>
inline constexpr bool is_instance<Template<T>, Template> = true;

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t Extent>
inline constexpr bool is_span<std::span<T, Extent>> = true;

template <class T>
inline constexpr bool is_view = false;
template <class T, std::size_t Rank>
inline constexpr bool is_view<View<T, Rank>> = true;

template <class P>
inline constexpr bool is_written_reference =
    std::is_lvalue_reference_v<P> && !std::is_const_v<std::remove_reference_t<P>>;

/// The value in a launch argument, with or without `constant` or `Param` around it.
template <class A, class Plain = std::remove_const_t<A>>
struct ValueOf : std::type_identity<A> {};
template <class A, class T>
struct ValueOf<A, Constant<T>> : std::type_identity<T> {};
template <class A, class T>
struct ValueOf<A, Param<T>> : std::type_identity<T> {};

/// 0 unless it is a `Field`.
template <class T>
inline constexpr std::size_t field_rank = 0;
template <class T, std::size_t Rank>
inline constexpr std::size_t field_rank<Field<T, Rank>> = Rank;

template <class T>
inline constexpr bool is_host_vector = false;
template <class T, class Allocator>
inline constexpr bool is_host_vector<std::vector<T, Allocator>> = true;

template <std::size_t Number, Binding How, class KernelElement, class Buffer,
          class BufferElement = typename BufferTraits<Buffer>::Element>
constexpr auto match_elements() {
    if constexpr (std::is_same_v<const Buffer, const Array>) {
        return ArraySlot<How, KernelElement>{};
    } else if constexpr (!std::is_same_v<const KernelElement, const BufferElement>) {
        return Refused<mistake::ElementType<Number, KernelElement, BufferElement>>{};
    } else if constexpr (std::is_const_v<BufferElement> && !std::is_const_v<KernelElement>) {
        return Refused<mistake::ConstBuffer<Number>>{};
    } else if constexpr (field_rank<std::remove_const_t<Buffer>> != 0) {
        return FieldSlot<How, KernelElement>{};
    } else {
        return Slot<How, KernelElement>{};
    }
}

template <std::size_t Number, class T, std::size_t Rank, class Buffer>
constexpr auto match_view() {
    using Elements = decltype(match_elements<Number, Binding::span, T, Buffer>());
    if constexpr (std::is_same_v<const Buffer, const Array>) {
        return ViewSlot<T, Rank>{};
    } else if constexpr (Rank == 0 || field_rank<std::remove_const_t<Buffer>> != Rank) {
        return Refused<mistake::ViewOfOther<Number>>{};
    } else {
        return std::conditional_t<is_refused<Elements>, Elements, FieldViewSlot<T, Rank>>{};
    }
}

/// For a parameter whose type can't be copied as bytes.
template <std::size_t Number, class KernelParameter, class Given>
constexpr auto match_object() {
    using Plain = std::remove_cvref_t<KernelParameter>;
    constexpr bool is_written = is_written_reference<KernelParameter>;
    if constexpr (is_instance<std::remove_const_t<Given>, Constant>) {
        return Refused<mistake::ConstantObject<Number>>{};
    } else if constexpr (is_written ? !std::is_convertible_v<Given*, Plain*>
                                    : !std::is_convertible_v<Given&, const Plain&>) {
        return Refused<mistake::ArgumentType<Number, KernelParameter, Given>>{};
    } else {
        return ObjectSlot<std::conditional_t<is_written, Plain, const Plain>>{};
    }
}

template <std::size_t Number, class KernelParameter, class Buffer, bool Cooperative>
constexpr auto match_buffer() {
    using Plain = std::remove_cvref_t<KernelParameter>;
    constexpr bool is_reference = std::is_lvalue_reference_v<KernelParameter>;
    constexpr bool is_deep_copy = is_instance<Plain, Vec> && !is_reference;
    if constexpr (is_view<Plain>) {
        return match_view<Number, typename Plain::element_type, Plain::rank(), Buffer>();
    } else if constexpr (is_span<Plain>) {
        if constexpr (Plain::extent != std::dynamic_extent) {
            return Refused<mistake::FixedExtent<Number>>{};
        } else {
            return match_elements<Number, Binding::span, typename Plain::element_type, Buffer>();
        }
    } else if constexpr (std::is_pointer_v<Plain> && !is_reference) {
        using Span =
            decltype(match_elements<Number, Binding::span, std::remove_pointer_t<Plain>, Buffer>());
        return std::conditional_t<is_refused<Span>, Span, PointerSlot<Span>>{};
    } else if constexpr (is_deep_copy || std::is_same_v<Plain, Array>) {
        return Refused<mistake::BufferAsValue<Number, KernelParameter>>{};
    } else if constexpr (is_instance<Plain, Vec>) {
        // Any other buffer would be converted, which makes a copy.
        if constexpr (std::is_convertible_v<Buffer*, const Plain*>) {
            return match_object<Number, KernelParameter, Buffer>();
        } else {
            return Refused<mistake::ArgumentType<Number, KernelParameter, Buffer>>{};
        }
    } else if constexpr (DeviceBuffer<Plain>) {
        return match_object<Number, KernelParameter, Buffer>();
    } else if constexpr (!is_reference) {
        return Refused<mistake::BufferAsValue<Number, KernelParameter>>{};
    } else if constexpr (Cooperative) {
        return Refused<mistake::ElementInTile<Number>>{};
    } else {
        return match_elements<Number, Binding::element, std::remove_reference_t<KernelParameter>,
                              Buffer>();
    }
}

template <std::size_t Number, class KernelParameter, class Given>
constexpr auto match_value() {
    using Plain = std::remove_cvref_t<KernelParameter>;
    if constexpr (is_host_vector<std::remove_const_t<Given>>) {
        return Refused<mistake::HostVector<Number>>{};
    } else if constexpr (is_view<Plain>) {
        return Refused<mistake::ViewOfOther<Number>>{};
    } else if constexpr (std::is_pointer_v<Plain>) {
        return Refused<mistake::HostPointer<Number>>{};
    } else if constexpr (!is_device_copyable_v<Plain>) {
        return match_object<Number, KernelParameter, Given>();
    } else if constexpr (is_span<Plain> || is_written_reference<KernelParameter>) {
        return Refused<mistake::ValueAsBuffer<Number, Given>>{};
    } else if constexpr (!std::is_convertible_v<typename ValueOf<Given>::type&, Plain>) {
        return Refused<mistake::ArgumentType<Number, KernelParameter, Given>>{};
    } else if constexpr (is_instance<std::remove_const_t<Given>, Param> &&
                         !std::is_same_v<const Given, const Param<Plain>>) {
        return Refused<mistake::ParamType<Number, Plain>>{};
    } else if constexpr (sizeof(Plain) > max_value_bytes) {
        return Refused<mistake::LargeValue<Number>>{};
    } else if constexpr (is_instance<std::remove_const_t<Given>, Constant>) {
        return Slot<Binding::constant, const Plain>{};
    } else {
        return Slot<Binding::value, const Plain>{};
    }
}

template <std::size_t Number, class KernelParameter, class Given, bool Cooperative>
constexpr auto match_tile_memory() {
    using Plain = std::remove_cvref_t<KernelParameter>;
    if constexpr (!is_instance<Plain, TileMem>) {
        return Refused<mistake::TileMemoryAsOther<Number>>{};
    } else if constexpr (!std::is_same_v<const Given,
                                         const TileMemRequest<typename Plain::element_type>>) {
        return Refused<mistake::OtherAsTileMemory<Number>>{};
    } else if constexpr (!Cooperative) {
        return Refused<mistake::TileMemoryWithoutTile>{};
    } else {
        return Slot<Binding::tile_memory, typename Plain::element_type>{};
    }
}

/// The `Slot` that binds an argument to a parameter. Arguments count from 1, after the space.
template <std::size_t Number, class KernelParameter, class Given, bool Cooperative>
constexpr auto match() {
    using Plain = std::remove_cvref_t<KernelParameter>;
    if constexpr (std::is_rvalue_reference_v<KernelParameter>) {
        return Refused<mistake::RvalueParameter<Number>>{};
    } else if constexpr (is_instance<Plain, TileMem> ||
                         is_instance<std::remove_const_t<Given>, TileMemRequest>) {
        return match_tile_memory<Number, KernelParameter, Given, Cooperative>();
    } else if constexpr (DeviceBuffer<Given>) {
        return match_buffer<Number, KernelParameter, Given, Cooperative>();
    } else {
        return match_value<Number, KernelParameter, Given>();
    }
}

}  // namespace weft::detail
