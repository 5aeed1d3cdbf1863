#pragma once

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

/// Gives a function a copy for each combination of tagged pointers that its calls are known to
/// pass, up to a limit. `propagate_arguments` can then remove the tests of those tags. The kernel
/// is portable IR.
void clone_functions(Kernel& kernel);

}  // namespace weft::detail::ir
