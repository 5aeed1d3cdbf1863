// The names of types, by which the host compiler's kernels are paired with those of `weftc`.
#pragma once

#include <typeinfo>

#include <weft/detail/abi.hpp>

namespace weft::detail {

/// The mangled type of the exception being handled.
const char* current_exception_type();

/// The mangled name of `T*`.
template <class T>
const char* mangled_pointer_type() {
#ifdef __cpp_rtti
    return typeid(T*).name();
#else
    // Exceptions carry type information even under -fno-rtti.
    try {
        throw static_cast<T*>(nullptr);
    } catch (...) {
        return current_exception_type();
    }
#endif
}

/// A text that ends with the compiler's spelling of `T` and a closing bracket.
template <class T>
constexpr const char* describe_type() {
    return __PRETTY_FUNCTION__;
}

}  // namespace weft::detail
