// Cuts a kernel into parts that can each be printed as a function of C++.
#pragma once

#include <functional>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

/// Hands each function to `visit`, with its number, as a kernel whose code is just its body. That
/// computes again the values which it took from its kernel. Then only the kernel's own code is left
/// in `kernel`. In all the parts a function is an empty block, whose `immediate` is its number.
void split_functions(ir::Kernel& kernel,
                     const std::function<void(const ir::Kernel& part, ir::Value number)>& visit);

}  // namespace weft::detail::codegen
