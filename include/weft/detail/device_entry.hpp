// The function that `weftc` translates for a kernel. It takes no parameters, since the host's
// calling convention would split and coerce them, and fetches its arguments by intrinsics.
#pragma once

#ifdef WEFT_DEVICE_PASS

#include <cstddef>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <weft/detail/intrinsics.hpp>
#include <weft/detail/shared_types.hpp>
#include <weft/detail/signature.hpp>
#include <weft/detail/type_name.hpp>
#include <weft/detail/with_views.hpp>

namespace weft::detail {

/// Never defined. It replaces a launch under `weftc`, which refuses any kernel that reaches it.
Device launch_on_host(void (*entry)());

template <class Callable, class Signature, class Numbers>
class DeviceEntry;

template <class Callable, class Self, class... Slots, std::size_t... I>
class DeviceEntry<Callable, Signature<Self, Slots...>, std::index_sequence<I...>> {
public:
    [[gnu::used]] static void run() {
        void (*function)() = nullptr;
        if constexpr (requires { FunctionOf<Callable>::pointer; }) {
            function = reinterpret_cast<void (*)()>(FunctionOf<Callable>::pointer);
        }
        const auto types = reinterpret_cast<void (*)()>(
            &LaunchTypes<Callable, Signature<Self, Slots...>>::weft_launch_types);
        weft_intrinsic_kernel(&typeid(Callable*), &typeid(Signature<Self, Slots...>*),
                              describe_type<typename Namesake<Callable>::type>(), function,
                              std::is_same_v<Self, TileThread>, guarded, types,
                              describe_type<List<Callable, Slots...>>());
        using Object = Passed<Callable, Self, Slots...>;
        const Object& callable = argument<Slot<Binding::value, const Object>, sizeof...(I)>();
        if constexpr (std::is_void_v<Self>) {
            detail::call(callable, argument<Slots, I>()...);
        } else {
            const Self self = thread();
            detail::call(callable, self, argument<Slots, I>()...);
        }
    }

private:
#ifdef WEFT_UNCHECKED
    static constexpr bool guarded = false;
#else
    static constexpr bool guarded = true;
#endif

    template <class Slot, std::size_t Number>
    static decltype(auto) argument() {
        constexpr Parameter parameter = Slot::parameter;
        void* data = weft_intrinsic_argument(Number, static_cast<std::uint8_t>(parameter.binding),
                                             parameter.written, parameter.size, parameter.alignment,
                                             is_object<Slot>);
        return Slot::bind(static_cast<typename Slot::Data*>(data), weft_intrinsic_count(Number), 0);
    }

    static Extents axes(auto read) { return {read(0), read(1), read(2)}; }

    static auto thread() {
        const Place place{axes(weft_intrinsic_extent), axes(weft_intrinsic_position),
                          weft_intrinsic_index()};
        if constexpr (std::is_same_v<Self, TileThread>) {
            return TileThread(place, axes(weft_intrinsic_tile_extent),
                              axes(weft_intrinsic_tile_position), weft_intrinsic_local_index());
        } else {
            return Thread(place);
        }
    }
};

}  // namespace weft::detail

#endif
