// Spells the instructions for cooperative matrices in GLSL, by preambles/glsl_matrices.comp.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "compiler/ir/kernel.hpp"
#include "compiler/passes/matrix_target.hpp"

namespace weft::detail::codegen {

/// The preamble, and then the types and functions for these shapes, such as `sums_f16_t` and
/// `load_sums_f16`. They load from arrays whose words have `word_bytes`.
std::string declare_cooperative_matrices(std::span<const ir::CooperativeShape> shapes,
                                         unsigned word_bytes);

class CooperativePrinter {
public:
    std::string print(const ir::Kernel& kernel, const ir::Instruction& in, std::string_view root,
                      std::span<const std::string> operands);

    /// What the printed instructions need ahead of the kernel, and at its start.
    std::string declarations(const ir::MatrixTarget& target) const;
    std::string registers() const;

private:
    std::set<MatrixElement> elements_;
    std::set<std::string> registers_;
};

}  // namespace weft::detail::codegen
