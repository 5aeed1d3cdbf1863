// Turns a typed launch into a `KernelSite` and its arguments.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <weft/detail/device_entry.hpp>
#include <weft/detail/direct_call.hpp>
#include <weft/detail/kernel_site.hpp>
#include <weft/detail/shared_types.hpp>
#include <weft/detail/signature.hpp>
#include <weft/detail/type_name.hpp>
#include <weft/detail/with_views.hpp>

// `weft_add_kernels` gives each source file a table of its own. Referring to it here makes the
// linker take it from a static library. As a template argument, it also keeps apart two files'
// `static` kernels of the same name.
#ifdef WEFT_KERNEL_TABLE
extern "C" [[gnu::visibility("hidden")]] weft::detail::KernelTable WEFT_KERNEL_TABLE;
#define WEFT_DETAIL_THIS_TABLE &WEFT_KERNEL_TABLE
#else
#define WEFT_DETAIL_THIS_TABLE nullptr
#endif

namespace weft::detail {

template <class>
inline constexpr int earliest_priority = 101;

template <KernelTable* Table, class Callable, class Signature>
class Launcher;

template <KernelTable* Table, class Callable, class Self, class... Slots>
class Launcher<Table, Callable, Signature<Self, Slots...>> {
public:
    template <class... Given>
    static void run(Action action, const Space& space, const Callable& callable, Given&... given) {
        WEFT_DETAIL_SHARE_TYPES(Object, typename Slots::Data...);
        // Taking a member's address instantiates it, though nothing here calls it.
#ifdef WEFT_DEVICE_PASS
        static_cast<void>(&DeviceEntry<Callable, ThisSignature, Numbers>::run);
        launch_on_host();
#else
        static_cast<void>(&register_site);
        [&]<std::size_t... Number>(std::index_sequence<Number...>) {
            submit_converted(action, space, callable,
                             Slots::convert(given, ArgumentPlace{site, Number, space})...);
        }(Numbers{});
#endif
    }

private:
    using ThisSignature = Signature<Self, Slots...>;
    using Numbers = std::index_sequence_for<Slots...>;
    using Object = Passed<Callable, Self, Slots...>;
    using CallableSlot = Slot<Binding::value, const Object>;

    template <class... Converted>
    static void submit_converted(Action action, const Space& space, const Callable& callable,
                                 const Converted&... converted) {
        std::array arguments{Slots::describe(converted)..., Argument{}};
        if constexpr (std::is_same_v<Object, Callable>) {
            arguments.back() = CallableSlot::describe(callable);
            submit(action, site, space, arguments.data());
        } else {
            const Object object(callable, converted...);
            arguments.back() = CallableSlot::describe(object);
            submit(action, site, space, arguments.data());
        }
    }

    // Adds the site to its table. Lambdas are paired with `weftc`'s by their order, so all of a
    // file's sites must be known before the first launch. A global's constructor may make that
    // launch, so this runs at the earliest priority. g++ forgets a priority in a template unless
    // it depends on a parameter, and clang refuses one that does.
#ifdef __clang__
    [[gnu::constructor(101)]]
#else
    [[gnu::constructor(earliest_priority<Callable>)]]
#endif
    static void register_site() {
        if (site.table != nullptr) {
            site.next = std::exchange(site.table->sites, &site);
        }
    }

#if !defined(WEFT_DEVICE_PASS) && (!defined(__OPTIMIZE__) || defined(WEFT_DIRECT_CALLS))
    static constexpr auto call_directly = &DirectCall<Object, ThisSignature, Numbers>::run;
#else
    static constexpr std::nullptr_t call_directly = nullptr;
#endif

    static constexpr std::array parameters{Slots::parameter..., CallableSlot::parameter};

    static inline constinit KernelSite site{
        Table,      &mangled_pointer_type<Callable>,  &mangled_pointer_type<ThisSignature>,
        parameters, std::is_same_v<Self, TileThread>, call_directly};
};

template <KernelTable* Table, class Callable, class... Given>
void launch_callable(Action action, const Space& space, const Callable& callable, Given&... given) {
    if constexpr (!std::is_class_v<Callable>) {
        static_assert(fits<Callable>, "weft: launch a function as launch<function>(space, ...)");
    } else if constexpr (has_captures<Callable>()) {
        static_assert(fits<Callable>,
                      "weft: a kernel lambda can't capture, since g++ and clang lay captures out "
                      "differently; pass the values as arguments");
    } else if constexpr (!is_device_copyable_v<Callable> || sizeof(Callable) > max_value_bytes) {
        static_assert(fits<Callable>,
                      "weft: a function object must be trivially copyable, and at most 64 KiB");
    } else {
        using Found = decltype(signature_of<Given...>(kernel_parameters<Callable, Given...>()));
        if constexpr (!std::is_same_v<Found, Mismatch>) {
            Launcher<Table, Callable, Found>::run(action, space, callable, given...);
        }
    }
}

template <KernelTable* Table, auto Function, class... Given>
void launch_function(Action action, const Space& space, Given&... given) {
    using Pointer = decltype(Function);
    if constexpr (std::is_function_v<std::remove_pointer_t<Pointer>>) {
        launch_callable<Table>(action, space, FunctionKernel<Pointer, Function>{}, given...);
    } else {
        static_assert(fits<Pointer>,
                      "weft: launch<function> takes a free or static member function; launch a "
                      "lambda or an object as launch(space, callable, ...)");
    }
}

}  // namespace weft::detail
