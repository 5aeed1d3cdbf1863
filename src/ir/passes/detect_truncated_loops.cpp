#include "ir/builder.hpp"
#include "ir/passes/passes.hpp"

namespace weft::detail::ir {

void detect_truncated_loops(Kernel& kernel) {
    // For each open loop, whether it was left by one of its own breaks.
    std::vector<Variable> finished;
    rewrite(kernel, [&](Builder& b, const Instruction& in, Value) {
        if (in.op == Op::loop) {
            finished.push_back(b.variable_from(b.boolean(false)));
        } else if (in.op == Op::break_) {
            b.set(finished.back(), b.boolean(true));
        }
        const Value value = b.emit(in);
        if (in.op == Op::end_loop) {
            b.when(b.invert(b.get(finished.back())), [&] {
                b.fault(MessageKind::device_error,
                        "the driver ended a loop early; it allows a thread 65,535 iterations in "
                        "all");
            });
            finished.pop_back();
        }
        return value;
    });
}

}  // namespace weft::detail::ir
