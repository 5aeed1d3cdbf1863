#pragma once

#include <type_traits>
#include <utility>

#include <weft/detail/abi.hpp>

namespace weft::detail {

template <class Signature>
class FunctionRef;

/// A callable parameter that allocates nothing. It must not outlive the function object.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
public:
    template <class Callable>
        requires(!std::is_same_v<Callable, FunctionRef>)
    FunctionRef(const Callable& callable)
        : callable_(&callable), call_([](const void* stored, Arguments... arguments) -> Result {
              return (*static_cast<const Callable*>(stored))(std::forward<Arguments>(arguments)...);
          }) {}

    Result operator()(Arguments... arguments) const {
        return call_(callable_, std::forward<Arguments>(arguments)...);
    }

private:
    const void* callable_;
    Result (*call_)(const void*, Arguments...);
};

}  // namespace weft::detail
