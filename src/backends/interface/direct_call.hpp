#pragma once

#include "support/noncopyable.hpp"

namespace weft::detail {

/// While one lives, its thread runs a kernel as the user's compiler built it, for a debugger. Only
/// then may the host's code index a `Vec`.
class InDirectCall : NonCopyable {
public:
    InDirectCall() { is_open = true; }
    ~InDirectCall() { is_open = false; }

    static inline constinit thread_local bool is_open = false;
};

}  // namespace weft::detail
