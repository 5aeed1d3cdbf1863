#pragma once

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

/// Removes each parameter for which all calls pass the same constant, count or builtin, and uses
/// that in its place. A function that is always given one span then knows its start and length, so
/// its guards can be proved needless.
void propagate_arguments(Kernel& kernel);

}  // namespace weft::detail::ir
