#pragma once

#include <utility>

#include <fmt/core.h>

#include <weft/error.hpp>

namespace weft::detail {

template <class Kind, class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Arguments...> format,
                                                 Arguments&&... arguments) {
    throw Kind(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// For destructors, which can't report a failed device. Its next use will.
template <class Body>
void ignoring_device_errors(Body body) noexcept {
    try {
        body();
    } catch (const Error&) {
        // See above.
    }
}

}  // namespace weft::detail
