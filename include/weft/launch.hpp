#pragma once

#include <weft/constant.hpp>
#include <weft/detail/abi.hpp>
#include <weft/detail/launcher.hpp>
#include <weft/space.hpp>

namespace weft {

/// Runs `Function` once for each thread of `space`, which is a `Space`, on the device that its
/// buffers live on. It may return before the work ends, but results are as if all launches, copies
/// and host reads ran in program order. Throws `InvalidArgument` if the arguments don't suit the
/// space or each other, and `CompileError` if the kernel can't be built for the device.
template <auto Function, class... Arguments, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void launch(const typename detail::SpaceForFunction<Function, Arguments...>::Type& space,
            Arguments&&... arguments) {
    if constexpr (std::is_same_v<decltype(space), const Space&>) {
        detail::launch_function<Table, Function>(detail::Action::run, space, arguments...);
    }
}

/// The same, for a lambda or a function object. The values that it captures are read at this call.
template <class Callable, class... Arguments, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void launch(const typename detail::SpaceForCallable<Callable, Arguments...>::Type& space,
            const Callable& callable, Arguments&&... arguments) {
    if constexpr (std::is_same_v<decltype(space), const Space&>) {
        detail::launch_callable<Table>(detail::Action::run, space, callable, arguments...);
    }
}

/// Compiles the kernel as the same call of `launch` would, but doesn't run it.
template <auto Function, class... Arguments, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void precompile(const typename detail::SpaceForFunction<Function, Arguments...>::Type& space,
                Arguments&&... arguments) {
    if constexpr (std::is_same_v<decltype(space), const Space&>) {
        detail::launch_function<Table, Function>(detail::Action::compile, space, arguments...);
    }
}

template <class Callable, class... Arguments, detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void precompile(const typename detail::SpaceForCallable<Callable, Arguments...>::Type& space,
                const Callable& callable, Arguments&&... arguments) {
    if constexpr (std::is_same_v<decltype(space), const Space&>) {
        detail::launch_callable<Table>(detail::Action::compile, space, callable, arguments...);
    }
}

}  // namespace weft
