// Spells the instructions of NVIDIA's tensor cores. Most are functions of preambles/cuda_mma.cuh,
// but a `wgmma` names up to 128 registers, which no function could.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

std::string print_mma(const ir::Kernel& kernel, const ir::Instruction& in, std::string_view root,
                      std::span<const std::string> operands);

}  // namespace weft::detail::codegen
