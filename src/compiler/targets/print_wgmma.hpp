// Prints the `wgmma` operations as inline PTX. Each names all the registers of its sums, so no
// macro of a preamble could stand for it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

/// `sums` is the name of the instruction's root, and `operands` those of its inputs.
std::string print_wgmma(const ir::Kernel& kernel, const ir::Instruction& in, std::string_view sums,
                        std::span<const std::string> operands);

}  // namespace weft::detail::codegen
