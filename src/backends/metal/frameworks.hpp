// Apple's frameworks, opened at run time and called through Objective-C's runtime. So the back end
// is plain C++, and compiles on any system.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "support/libraries/shared_library.hpp"
#include "support/noncopyable.hpp"

namespace weft::detail::metal {

using Id = struct Object*;
using Selector = struct SelectorName*;
using Int = std::int64_t;
using UInt = std::uint64_t;

struct Size {
    UInt width;
    UInt height;
    UInt depth;
};

/// The function that answers a message.
void (*implementation_of(Id receiver, Selector selector))();

template <class Type>
struct Method;

template <class Result, class... Parameters>
struct Method<Result(Parameters...)> {
    /// `receiver` is not null.
    Result operator()(Id receiver, Parameters... arguments) const {
        const auto function = reinterpret_cast<Result (*)(Id, Selector, Parameters...)>(
            implementation_of(receiver, selector));
        return function(receiver, selector, arguments...);
    }

    Selector selector;
};

#define WEFT_CLASS(name)
#define WEFT_METHOD(owner, name, selector, ...)
#define WEFT_CONSTANT(apples_name, name, value) inline constexpr unsigned name = value;
#include "backends/metal/frameworks.def"

struct Frameworks {
    /// Throws `DeviceError` if there is none.
    Id find_class(const char* class_name) const;

    SharedLibrary library{platform::Library::metal};

#define WEFT_FUNCTION(name, ...) \
    std::add_pointer_t<__VA_ARGS__> name = library.require<__VA_ARGS__>(#name)
    WEFT_FUNCTION(objc_getClass, Id(const char*));
    WEFT_FUNCTION(sel_registerName, Selector(const char*));
    WEFT_FUNCTION(object_getClass, Id(Id));
    WEFT_FUNCTION(class_getMethodImplementation, void (*(Id, Selector))());
    WEFT_FUNCTION(objc_retain, Id(Id));
    WEFT_FUNCTION(objc_release, void(Id));
    WEFT_FUNCTION(objc_autoreleasePoolPush, void*());
    WEFT_FUNCTION(objc_autoreleasePoolPop, void(void*));
    WEFT_FUNCTION(dispatch_data_create, Id(const void*, std::size_t, Id, Id));
    WEFT_FUNCTION(MTLCopyAllDevices, Id());
#undef WEFT_FUNCTION

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define WEFT_CLASS(name) Id name = find_class(#name);
#define WEFT_METHOD(owner, name, selector, ...) \
    Method<__VA_ARGS__> name{sel_registerName(selector)};
#define WEFT_CONSTANT(apples_name, name, value)
#include "backends/metal/frameworks.def"
};

/// Throws `DeviceError` if Metal is missing, or older than macOS 15's.
const Frameworks& mtl();

struct Release {
    void operator()(Id object) const { mtl().objc_release(object); }
};

/// Takes what a method whose name begins with `new` or `init` returns. Others must be `retained`.
using Owned = std::unique_ptr<Object, Release>;

inline Owned retained(Id object) { return Owned(mtl().objc_retain(object)); }

inline Owned make(Id of_class) { return Owned(mtl().init(mtl().alloc(of_class))); }

/// Most objects that Metal returns, or makes for itself, live until the innermost of these ends.
class AutoreleasePool : NonCopyable {
public:
    AutoreleasePool() = default;
    ~AutoreleasePool() { mtl().objc_autoreleasePoolPop(token_); }

private:
    void* token_ = mtl().objc_autoreleasePoolPush();
};

// These need an `AutoreleasePool`.

Id to_string_object(const std::string& text);
std::string to_text(Id string);
/// `error` may be null.
std::string describe_error(Id error);

}  // namespace weft::detail::metal
