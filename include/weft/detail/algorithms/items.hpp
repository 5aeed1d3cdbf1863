// The ranges that the algorithms work on, and how they launch their kernels.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

#include <weft/detail/arithmetic.hpp>
#include <weft/detail/buffer.hpp>
#include <weft/detail/elements.hpp>
#include <weft/hints.hpp>
#include <weft/launch.hpp>
#include <weft/tile_thread.hpp>

namespace weft::detail {

/// Bytes of a buffer, seen as elements of `T`. It owns nothing.
template <class T>
struct Items {
    BufferRange range;

    std::size_t size() const { return range.bytes / sizeof(T); }
    Device device() const { return device_of(range); }
    Items slice(std::size_t offset, std::size_t count) const {
        return {part(range, offset * sizeof(T), count * sizeof(T))};
    }
    Items<const T> read_only() const { return {range}; }
};

template <class T>
struct BufferTraits<Items<T>> {
    using Element = T;
    static BufferRange range(const Items<T>& items) { return items.range; }
};

template <class T>
struct BufferTraits<const Items<T>> : BufferTraits<Items<T>> {};

/// Uninitialised elements for the duration of an algorithm.
template <class T>
class Temporary : public Items<T> {
public:
    Temporary(Device device, std::size_t count)
        : buffer_(device, checked_bytes("scratch memory", count, sizeof(T))) {
        this->range = buffer_.range();
    }

    Items<T> items() const { return *this; }

private:
    Buffer buffer_;
};

template <class Sequence>
using ValueType = typename std::remove_cvref_t<Sequence>::value_type;

/// A `Vec` or `Slice` whose elements may be written.
template <class Sequence>
concept Writable =
    std::derived_from<std::remove_cvref_t<Sequence>, Elements<ValueType<Sequence>>> &&
    !std::is_const_v<typename BufferTraits<std::remove_reference_t<Sequence>>::Element>;

template <class T>
Items<const T> to_read(const Elements<T>& elements) {
    return {elements.range()};
}

template <class T>
Items<T> to_write(const Elements<T>& elements) {
    return {elements.range()};
}

/// These throw `InvalidArgument`, naming `operation`.
void check_single(const char* operation, std::size_t size);
void check_same_length(const char* operation, std::size_t first, std::size_t second);
void check_same_device(const char* operation, const BufferRange& first, const BufferRange& second);
/// The same, and that they share no byte.
void check_apart(const char* operation, const BufferRange& first, const BufferRange& second);

inline bool is_same_range(const BufferRange& first, const BufferRange& second) {
    return first.storage == second.storage && first.offset == second.offset &&
           first.bytes == second.bytes;
}

/// A launch can't bind one range twice, so a kernel that works in place is given no input.
template <class A, class T>
Items<const A> source_for(Items<const A> in, Items<T> out) {
    return in.slice(0, is_same_range(in.range, out.range) ? 0 : in.size());
}

/// Calls `read` with a pointer to the input, which for work in place is `out`. The call is made in
/// two branches, since choosing between the pointers would cost each access a branch of its own.
template <class A, class T, class Read>
auto from_source(std::span<const A> in, std::span<T> out, bool in_place, const Read& read) {
    if constexpr (std::is_same_v<A, T>) {
        if (in_place) {
            return read(out.data());
        }
    }
    return read(in.data());
}

/// How far it is from the start of `range` to a multiple of `alignment`.
std::size_t bytes_until(const BufferRange& range, std::size_t alignment);

/// Refuses, with advice, what can't be handed to a kernel.
template <class Function>
constexpr void require_function_object() {
    static_assert(
        std::is_class_v<Function>,
        "weft: a kernel can't call through a host pointer; wrap the function in a lambda");
}

// Each algorithm has two forms. In one, a tile works on a block of elements. In the other, each
// independent thread takes a run of them. The second suits a device whose tiles are slow or
// small, such as the cpu device, and elements too large for registers.

inline constexpr unsigned tile_threads = 256;

template <class... T>
inline constexpr bool fit_tiles = ((sizeof(T) <= 32) && ...);

inline bool prefers_tiles(Device device) { return device.info().profile.fast_tiles; }

/// Whether a tile may wait for a result that another tile of its launch publishes.
inline bool tiles_may_wait(Device device) {
    return device.info().profile.forward_progress && device.has(Feature::atomics_64);
}

template <KernelTable* Table, auto Kernel, class... Given>
void launch_tiles_of(std::size_t threads, std::size_t tiles, const Given&... given) {
    launch_function<Table, Kernel>(Action::run, Space(tiles * threads).tile(threads), given...);
}

template <KernelTable* Table, auto Kernel, class... Given>
void launch_tiles(std::size_t tiles, const Given&... given) {
    launch_tiles_of<Table, Kernel>(tile_threads, tiles, given...);
}

template <KernelTable* Table, auto Kernel, class... Given>
void launch_threads(std::size_t threads, const Given&... given) {
    launch_function<Table, Kernel>(Action::run, Space(threads), given...);
}

}  // namespace weft::detail
