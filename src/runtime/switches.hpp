#pragma once

#include <string>

#include "runtime/errors.hpp"
#include "runtime/text.hpp"

namespace weft::detail {

/// Reads an environment variable that is 0, 1 or unset.
inline bool is_switched_on(const char* variable) {
    const std::string value = environment(variable);
    if (!value.empty() && value != "0" && value != "1") {
        fail<InvalidArgument>("{}: expected 0 or 1, and got \"{}\"", variable, value);
    }
    return value == "1";
}

}  // namespace weft::detail
