#include "runtime/lock_scope.hpp"

#include <utility>

#include "runtime/fork.hpp"
#include "runtime/storage.hpp"

namespace weft::detail {
namespace {

struct ScopesOfThread {
    unsigned depth = 0;
    Storage* postponed = nullptr;
};

constinit thread_local ScopesOfThread scopes;

}  // namespace

void LockScope::enter() {
    if (scopes.depth++ == 0) {
        yield_to_fork();
    }
}

void LockScope::leave() {
    ScopesOfThread& own = scopes;
    if (--own.depth != 0) {
        return;
    }
    while (own.postponed != nullptr) {
        release_wrapping(*std::exchange(own.postponed, own.postponed->next_postponed));
    }
}

void LockScope::release_outside(Storage& wrapping) {
    if (scopes.depth == 0) {
        release_wrapping(wrapping);
    } else {
        wrapping.next_postponed = std::exchange(scopes.postponed, &wrapping);
    }
}

}  // namespace weft::detail
