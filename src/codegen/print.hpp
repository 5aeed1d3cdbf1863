// Turns a specialised kernel into source code for a driver.
#pragma once

#include <string>

#include "ir/specialize.hpp"
#include "ir/target.hpp"

namespace weft::detail::codegen {

/// CUDA C++ that includes no header, OpenCL C 1.2, or GLSL for Vulkan 1.2.
std::string print(const ir::Program& program, const ir::Target& target);

/// For `Target::math_library`.
const ir::Module& math_library();

}  // namespace weft::detail::codegen
