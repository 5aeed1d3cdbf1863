#include "compiler/targets/environment.hpp"

namespace weft::detail::codegen {

Environment::Environment(const ir::Kernel& kernel)
    : values(kernel.code.size()), variables(kernel.variables.size()), roots(kernel.roots.size()) {
    std::vector<bool> is_used(kernel.variables.size());
    ir::Value owner = ir::no_value;
    for (const ir::Instruction& in : kernel.code) {
        if (in.op == ir::Op::function) {
            owner = static_cast<ir::Value>(owners.size());
            has_functions = true;
            used_variables.try_emplace(owner);
        }
        owners.push_back(owner);
        for (const ir::Value operand : in.inputs()) {
            const ir::Instruction& source = kernel.code[operand];
            if (owners[operand] != owner && is_data(source.type) && source.op != ir::Op::constant) {
                values[operand] = true;
            }
        }
        if (in.op == ir::Op::get || in.op == ir::Op::set) {
            if (used_variables[owner].insert(in.immediate).second) {
                variables[in.immediate] = is_used[in.immediate];
                is_used[in.immediate] = true;
            }
        } else if (has_root(in.op) && owner != ir::no_value) {
            roots[in.root] = true;
        } else if (in.op == ir::Op::end_function) {
            owner = ir::no_value;
        }
    }
}

}  // namespace weft::detail::codegen
