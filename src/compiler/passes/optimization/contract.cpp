// Floating-point contraction: `a * b + c` becomes one multiply-add. Weft decides that once, for
// every device, and keeps the drivers' compilers from fusing anything else.

#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {

void contract(Kernel& kernel) {
    if (kernel.float_mode == FloatMode::exact) {
        return;
    }
    // A product that is also needed rounded stays apart, so that all its uses agree.
    std::vector<bool> fusable(kernel.code.size());
    for (Value i = 0; const Instruction& in : kernel.code) {
        fusable[i++] = in.op == Op::fmul;
        const bool adds = in.op == Op::fadd || in.op == Op::fsub;
        for (const Value input : in.inputs()) {
            fusable[input] = fusable[input] && adds && in.operands[0] != in.operands[1];
        }
    }
    const std::vector<Instruction> code = kernel.code;
    rewrite(kernel, [&](Builder& b, const Instruction& in, Value original) {
        if (in.op != Op::fadd && in.op != Op::fsub) {
            return b.emit(in);
        }
        for (const std::size_t side : {0, 1}) {
            if (fusable[code[original].operands.at(side)]) {
                const Instruction product = b.at(in.operands.at(side));
                Value factor = product.operands[0];
                Value addend = in.operands.at(1 - side);
                if (in.op == Op::fsub) {
                    Value& negated = side == 0 ? addend : factor;
                    negated = b.op(Op::fneg, negated);
                }
                return b.op(Op::mad, factor, product.operands[1], addend);
            }
        }
        return b.emit(in);
    });
}

}  // namespace weft::detail::ir
