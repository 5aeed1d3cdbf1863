// The languages that the JIT can print. Each is defined beside its dialect.
#pragma once

#include "compiler/passes/target.hpp"

namespace weft::detail::codegen {

/// CUDA C++ that includes no header.
extern const ir::Language cuda_cpp;
/// OpenCL C 1.2.
extern const ir::Language opencl_c;
/// GLSL for Vulkan 1.2.
extern const ir::Language glsl;
/// Metal Shading Language 3.2.
extern const ir::Language msl;

/// For a compute capability, such as 90 for 9.0.
ir::Target cuda_target(int capability);

/// For Apple's GPUs from the M1 on, and the products that their `simdgroup_matrix` takes.
ir::Target apple_target();
std::span<const ir::CooperativeShape> apple_shapes();

}  // namespace weft::detail::codegen
