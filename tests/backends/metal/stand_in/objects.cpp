#include "objects.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <set>
#include <unordered_set>

namespace stand_in {
namespace {

// None of these is destroyed, since a program may call Metal while it exits.

std::unordered_set<const Object*>& living() {
    static auto* const objects = new std::unordered_set<const Object*>;
    return *objects;
}

std::map<std::string, Class*>& classes() {
    static auto* const all = new std::map<std::string, Class*>;
    return *all;
}

struct Pool {
    Pool* outer;
    std::vector<Object*> objects;
};

thread_local Pool* innermost_pool = nullptr;

Object* new_list(Class& /*self*/, Object* item) {
    auto* const list = new List;
    list->items.emplace_back(item);
    return autorelease(list);
}

Object* new_string(const char* bytes, UInt encoding) {
    constexpr UInt utf8 = 4;
    // The commonest way not to be UTF-8: a lone byte with its top bit set.
    const std::string text = bytes;
    for (std::size_t i = 0; encoding == utf8 && i < text.size(); ++i) {
        const auto is_high = [&](std::size_t at) { return (bytes[at] & 0x80) != 0; };
        if (is_high(i) && !is_high(i + 1) && (i == 0 || !is_high(i - 1))) {
            return nullptr;
        }
    }
    return temporary_text(text);
}

[[maybe_unused]] const std::array foundation{
    new Class("NSString", {on("stringWithCString:encoding:",
                              [](Class&, const char* bytes, UInt encoding) {
                                  return new_string(bytes, encoding);
                              })}),
    new Class("NSURL",
              {on("fileURLWithPath:",
                  [](Class&, Object* path) { return temporary_text(as<Text>(path).text); })}),
    new Class("NSArray", {on("arrayWithObject:",
                             [](Class& self, Object* item) { return new_list(self, item); })})};

}  // namespace

void refuse(const std::string& mistake) {
    std::fprintf(stderr, "Metal's stand-in: %s\n", mistake.c_str());
    std::abort();
}

std::recursive_mutex& big_lock() {
    static auto* const mutex = new std::recursive_mutex;
    return *mutex;
}

long& counter(const std::string& name) {
    static auto* const counters = new std::map<std::string, long>;
    return (*counters)[name];
}

UInt& messages_sent() {
    thread_local UInt count = 0;
    return count;
}

Object::Object() { living().insert(this); }

Object::~Object() { living().erase(this); }

const Methods& Object::methods() const {
    static const Methods& all = table({});
    return all;
}

// Inlined, it would look to g++ like a mismatch with the `delete` below.
[[gnu::noinline]] void* Object::operator new(std::size_t bytes) { return ::operator new(bytes); }

void Object::operator delete(void* memory) {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    static auto* const quarantine = new std::deque<void*>;
    quarantine->push_back(memory);
    if (quarantine->size() > 1024) {
        ::operator delete(quarantine->front());
        quarantine->pop_front();
    }
}

Object& alive(Object* object) {
    require(object != nullptr, "an object is nil");
    require(living().contains(object), "an object is used after its last release");
    return *object;
}

Object* retain(Object* object) {
    ++alive(object).references;
    return object;
}

void release(Object* object) {
    if (object != nullptr && --alive(object).references == 0) {
        delete object;
    }
}

Object* autorelease(Object* object) {
    require(innermost_pool != nullptr, "an object leaks, since there is no autorelease pool");
    innermost_pool->objects.push_back(object);
    return object;
}

const Methods& table(Methods own) {
    own.insert({on("init", [](Object& self) { return &self; }),
                on("respondsToSelector:", [](Object& self, const char* selector) {
                    return self.methods().contains(selector);
                })});
    return *new Methods(std::move(own));
}

Class::Class(const char* name, Methods own) : own_methods(&table(std::move(own))) {
    classes()[name] = this;
}

const Methods& Text::methods() const {
    const auto itself = [](Text& self) -> Object* { return &self; };
    static const Methods& all =
        table({on("UTF8String", [](Text& self) { return self.text.c_str(); }),
               on("localizedDescription", itself), on("name", itself)});
    return all;
}

Object* report(Object** error, const std::string& description) {
    if (error != nullptr) {
        *error = temporary_text(description);
    }
    return nullptr;
}

const Methods& List::methods() const {
    static const Methods& all =
        table({on("count", [](List& self) -> UInt { return self.items.size(); }),
               on("objectAtIndex:", [](List& self, UInt index) {
                   require(index < self.items.size(), "an index is past an array");
                   return self.items[index].get();
               })});
    return all;
}

// NOLINTBEGIN(readability-identifier-naming): these are Apple's names.

EXPORTED Object* objc_getClass(const char* name) {
    const auto found = classes().find(name);
    return found != classes().end() ? found->second : nullptr;
}

EXPORTED const char* sel_registerName(const char* name) {
    static auto* const selectors = new std::set<std::string>;
    const std::scoped_lock lock(big_lock());
    return selectors->insert(name).first->c_str();
}

EXPORTED const Methods* object_getClass(Object* object) {
    const std::scoped_lock lock(big_lock());
    return &alive(object).methods();
}

EXPORTED Implementation class_getMethodImplementation(const Methods* methods,
                                                      const char* selector) {
    const auto found = methods->find(selector);
    if (found == methods->end()) {
        refuse(std::string("an object doesn't know the selector ") + selector);
    }
    return found->second;
}

EXPORTED Object* objc_retain(Object* object) {
    const std::scoped_lock lock(big_lock());
    return object != nullptr ? retain(object) : nullptr;
}

EXPORTED void objc_release(Object* object) {
    const std::scoped_lock lock(big_lock());
    release(object);
}

EXPORTED void* objc_autoreleasePoolPush() { return innermost_pool = new Pool{innermost_pool, {}}; }

EXPORTED void objc_autoreleasePoolPop(void* token) {
    require(token == innermost_pool, "autorelease pools end out of order");
    const std::scoped_lock lock(big_lock());
    for (Object* const object : innermost_pool->objects) {
        release(object);
    }
    delete std::exchange(innermost_pool, innermost_pool->outer);
}

// NOLINTEND(readability-identifier-naming)

EXPORTED Object* dispatch_data_create(const char* bytes, std::size_t size, Object* /*queue*/,
                                      Object* destructor) {
    require(destructor == nullptr, "only dispatch data that is copied is provided");
    const std::scoped_lock lock(big_lock());
    return new Text({bytes, size});
}

/// "objects" counts those that are alive.
EXPORTED long* weft_stand_in_count(const char* name) {
    const std::scoped_lock lock(big_lock());
    counter("objects") = static_cast<long>(living().size());
    return &counter(name);
}

}  // namespace stand_in
