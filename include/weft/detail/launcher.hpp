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

#if defined(WEFT_DEVICE_PASS) || defined(WEFT_LAYOUT_PASS)
template <class Callable, class Self, class... Slots>
struct LaunchTypes<Callable, Signature<Self, Slots...>> {
    using Parameters = void (*)(const typename Slots::Data&...,
                                const Passed<Callable, Self, Slots...>&);

    [[gnu::used]] static Parameters weft_launch_types() {
        (share<Slots>(), ..., share<Slot<Binding::value, Passed<Callable, Self, Slots...>>>());
        return nullptr;
    }

    template <class Slot>
    static void share() {
        if constexpr (!is_object<Slot>) {
            share_type<typename Slot::Data, Slot::parameter.binding == Binding::value>();
        }
    }
};
#endif

template <KernelTable* Table, class Callable, class Signature>
class Launcher;

template <KernelTable* Table, class Callable, class Self, class... Slots>
class Launcher<Table, Callable, Signature<Self, Slots...>> {
public:
    /// `action` is an `Action`, or whatever else the library has a `submit` for.
    template <class... Given>
    static Device run(const auto& action, const Space& space, const Callable& callable,
                      Given&... given) {
        // Taking a member's address instantiates it, though nothing here calls it.
#ifdef WEFT_DEVICE_PASS
        return launch_on_host(&DeviceEntry<Callable, ThisSignature, Numbers>::run);
#else
#ifdef WEFT_LAYOUT_PASS
        static_cast<void>(&LaunchTypes<Callable, ThisSignature>::weft_launch_types);
#endif
        static_cast<void>(&register_site);
        return [&]<std::size_t... Number>(std::index_sequence<Number...>) {
            return submit_converted(action, space, callable,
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
    static Device submit_converted(const auto& action, const Space& space, const Callable& callable,
                                   const Converted&... converted) {
        std::array arguments{Slots::describe(converted)..., Argument{}};
        if constexpr (std::is_same_v<Object, Callable>) {
            arguments.back() = CallableSlot::describe(callable);
            return submit(action, site, space, arguments.data());
        } else {
            const Object object(callable, converted...);
            arguments.back() = CallableSlot::describe(object);
            return submit(action, site, space, arguments.data());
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

/// Returns the device of the launch.
template <KernelTable* Table, class Callable, class... Given>
Device launch_callable(const auto& action, const Space& space, const Callable& callable,
                       Given&... given) {
    using Found = decltype(judge_callable<Callable, Given...>());
    if constexpr (is_refused<Found>) {
        // The compiler reports the mistake here.
        static_cast<void>(typename Unless<void, Found>::Type(space));
        return Device::current();
    } else {
        return Launcher<Table, Callable, Found>::run(action, space, callable, given...);
    }
}

template <KernelTable* Table, auto Function, class... Given>
void launch_function(const auto& action, const Space& space, Given&... given) {
    const FunctionKernel<decltype(Function), Function> kernel{};
    launch_callable<Table>(action, space, kernel, given...);
}

}  // namespace weft::detail
