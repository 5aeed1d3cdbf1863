// A stand-in for Apple's frameworks, which the real back end loads on Linux. It is as strict as
// Metal's validation, and ends the program where that would. This file is its Objective-C runtime.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace stand_in {

using UInt = std::uint64_t;
using Int = std::int64_t;
using Implementation = void (*)();
using Methods = std::map<std::string, Implementation>;

struct Size {
    UInt width;
    UInt height;
    UInt depth;

    UInt volume() const { return width * height * depth; }
};

[[noreturn]] void refuse(const std::string& mistake);

inline void require(bool holds, const char* mistake) {
    if (!holds) {
        refuse(mistake);
    }
}

/// Every call holds it.
std::recursive_mutex& big_lock();

/// Tests read these by `weft_stand_in_count`.
long& counter(const std::string& name);

/// How many messages this thread has sent.
UInt& messages_sent();

struct Object {
    Object();
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    virtual ~Object();

    virtual const Methods& methods() const;

    /// A dead object's address is not used again for a while, so that a message to it shows.
    static void* operator new(std::size_t bytes);
    static void operator delete(void* memory);

    long references = 1;
};

/// Refuses a dead object.
Object& alive(Object* object);
Object* retain(Object* object);
void release(Object* object);
Object* autorelease(Object* object);

template <class Kind>
Kind& as(Object* object) {
    auto* const found = dynamic_cast<Kind*>(&alive(object));
    require(found != nullptr, "an argument is of the wrong class");
    return *found;
}

/// A strong reference, which may be null.
template <class Kind>
class Ref {
public:
    Ref() = default;
    explicit Ref(Object* object)
        : object_(object != nullptr ? &as<Kind>(retain(object)) : nullptr) {}
    Ref(const Ref& other) : Ref(other.object_) {}
    Ref& operator=(Ref other) {
        std::swap(object_, other.object_);
        return *this;
    }
    ~Ref() { release(object_); }

    /// Takes over the reference that a new object starts with.
    static Ref adopt(Kind* fresh) {
        Ref ref;
        ref.object_ = fresh;
        return ref;
    }

    Kind* get() const { return object_; }
    Kind* operator->() const { return object_; }

private:
    Kind* object_ = nullptr;
};

template <class Function, class Signature = decltype(&Function::operator())>
struct Thunk;

template <class Function, class Result, class Self, class... Parameters>
struct Thunk<Function, Result (Function::*)(Self&, Parameters...) const> {
    static Result call(Object* self, const char* /*selector*/, Parameters... arguments) {
        const std::scoped_lock lock(big_lock());
        ++messages_sent();
        return Function{}(as<Self>(self), arguments...);
    }
};

/// An entry of `Methods`. `Function` is a lambda whose first parameter is the receiver.
template <class Function>
Methods::value_type on(const char* selector, Function /*body*/) {
    return {selector, reinterpret_cast<Implementation>(&Thunk<Function>::call)};
}

/// Adds the methods that every object has. The result is never destroyed.
const Methods& table(Methods own);

/// A class, as the receiver of messages. It registers itself, and is never destroyed.
struct Class final : Object {
    Class(const char* name, Methods own);
    const Methods& methods() const override { return *own_methods; }

    const Methods* own_methods;
};

template <class Kind>
Class* allocating_class(const char* name) {
    return new Class(name, {on("alloc", [](Class&) -> Object* { return new Kind; })});
}

/// An `NSString`, an `NSURL`, an `NSError`, an `MTLArchitecture` or dispatch data.
struct Text final : Object {
    explicit Text(std::string given) : text(std::move(given)) {}
    const Methods& methods() const override;

    std::string text;
};

inline Object* temporary_text(std::string text) { return autorelease(new Text(std::move(text))); }

/// Returns null, for a method that has failed.
Object* report(Object** error, const std::string& description);

struct List final : Object {
    const Methods& methods() const override;

    std::vector<Ref<Object>> items;
};

}  // namespace stand_in
