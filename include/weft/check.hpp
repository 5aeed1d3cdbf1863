#pragma once

#include <weft/detail/intrinsics.hpp>

namespace weft {

/// In a kernel, raises a `KernelFault` with `message`, a string literal, unless `condition`
/// holds. It stays on under `NDEBUG`. Outside a launch it throws the fault at once.
inline void check(bool condition, const char* message, const char* file = __builtin_FILE(),
                  unsigned line = __builtin_LINE()) {
    if (!condition) [[unlikely]] {
        weft_intrinsic_fail(message, file, line);
    }
}

}  // namespace weft
