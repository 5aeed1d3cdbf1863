#pragma once

#include <string>

#include "ir/kernel.hpp"

namespace weft::detail::ir {

/// The kernel as text for people to read, an instruction to a line.
std::string dump(const Kernel& kernel);

}  // namespace weft::detail::ir
