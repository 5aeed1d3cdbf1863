#include "compiler/ir/matrix.hpp"

namespace weft::detail::ir {

std::string_view name(MatrixElement element) {
    constexpr std::array names{"f16", "bf16", "f32", "f64", "i8", "i32"};
    return names.at(static_cast<std::size_t>(element));
}

unsigned size_of(MatrixElement element) {
    constexpr std::array sizes{2U, 2U, 4U, 8U, 1U, 4U};
    return sizes.at(static_cast<std::size_t>(element));
}

bool has_matrices(const Kernel& kernel) {
    return std::ranges::any_of(kernel.code, is_matrix_op, &Instruction::op);
}

MatrixTypes::MatrixTypes(const Kernel& kernel)
    : values(kernel.code.size()), variables(kernel.variables.size()) {
    for (bool changed = true; changed;) {
        changed = false;
        const auto flow = [&](const std::optional<MatrixAttributes>& from,
                              std::optional<MatrixAttributes>& to) {
            if (from && !to) {
                to = {from->rows, from->columns, from->element};
                changed = true;
            }
        };
        for (Value i = 0; const Instruction& in : kernel.code) {
            if (info(in.op).result == "m") {
                flow(attributes_of(in), values[i]);
            } else if (in.op == Op::get) {
                flow(variables[in.immediate], values[i]);
            } else if (in.op == Op::set) {
                flow(values[in.operands[0]], variables[in.immediate]);
            } else if (in.op == Op::select) {
                flow(values[in.operands[1]], values[i]);
                flow(values[in.operands[2]], values[i]);
            }
            ++i;
        }
    }
}

}  // namespace weft::detail::ir
