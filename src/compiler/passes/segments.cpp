#include "compiler/passes/segments.hpp"

#include <vector>

namespace weft::detail::ir {

bool walks_segments(const Kernel& kernel) {
    const auto before_resize = [&](Value value) -> const Instruction& {
        const Instruction& in = kernel.code[value];
        const bool resizes = in.op == Op::sext || in.op == Op::zext || in.op == Op::trunc;
        return resizes ? kernel.code[in.operands[0]] : in;
    };
    std::vector<bool> is_loaded(kernel.variables.size());
    for (const Instruction& in : kernel.code) {
        if (in.op != Op::set) {
            continue;
        }
        const Instruction& given = before_resize(in.operands[0]);
        if (given.op == Op::load && kernel.is_bound(given.root, Binding::span)) {
            is_loaded[in.immediate] = true;
        } else if (given.op == Op::add && is_loaded[in.immediate]) {
            const Instruction& last = kernel.code[given.operands[0]];
            const Instruction& step = kernel.code[given.operands[1]];
            if (last.op == Op::get && last.immediate == in.immediate && step.op == Op::constant &&
                step.immediate == 1) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace weft::detail::ir
