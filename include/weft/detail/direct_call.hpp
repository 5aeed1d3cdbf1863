// Calls a kernel as the user's own compiler built it, so that a debugger can show its variables.
// Only `WEFT_DIRECT_CALLS=1` makes the cpu device do that.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <weft/detail/kernel_site.hpp>
#include <weft/detail/signature.hpp>
#include <weft/tile_thread.hpp>

namespace weft::detail {

template <class Callable, class Signature, class Numbers>
struct DirectCall;

template <class Callable, class Self, class... Slots, std::size_t... I>
struct DirectCall<Callable, Signature<Self, Slots...>, std::index_sequence<I...>> {
    static void run(const DirectThread& work) {
        const TileThread thread(work.extents, work.tile, work.tile_position, work.local_index);
        const auto data = [&](std::size_t i) {
            return work.in_place[i] ? *static_cast<void**>(work.data[i]) : work.data[i];
        };
        const auto& callable = *static_cast<const Callable*>(data(sizeof...(Slots)));
        const auto call = [&](const auto&... self) {
            detail::call(callable, self...,
                         Slots::bind(static_cast<typename Slots::Data*>(data(I)), work.counts[I],
                                     thread.index())...);
        };
        if constexpr (std::is_void_v<Self>) {
            call();
        } else {
            call(static_cast<const Self&>(thread));
        }
    }
};

}  // namespace weft::detail
