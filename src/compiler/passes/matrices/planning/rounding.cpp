#include "compiler/passes/matrices/planning/rounding.hpp"

namespace weft::detail::ir {

std::optional<Value> rounded_float(const Kernel& kernel, Value set) {
    const Instruction& in = kernel.code[set];
    if (in.op != Op::matrix_set || !is_short_float(attributes_of(in).element)) {
        return std::nullopt;
    }
    const Instruction* bits = &kernel.code[in.operands[3]];
    if (bits->op == Op::bit_and && kernel.code[bits->operands[1]].op == Op::constant &&
        kernel.code[bits->operands[1]].immediate == low_bits(16)) {
        bits = &kernel.code[bits->operands[0]];
    }
    return bits->op == rounding_to(attributes_of(in).element) ? std::optional(bits->operands[0])
                                                              : std::nullopt;
}

std::set<std::uint32_t> find_unrounded(const Kernel& kernel, const MatrixPlan& plan,
                                       const MatrixStorage& storage) {
    if (plan.on_units.empty()) {
        return {};
    }
    const auto gains = [&](MatrixElement element) {
        const CooperativeShape* const shape = plan.target.shape_for(element);
        return plan.target.method != MatrixMethod::cooperative ||
               (shape != nullptr && shape->rounds_rightly);
    };
    std::set<std::uint32_t> rounded;
    std::set<std::uint32_t> others;
    for (Value i = 0; const Instruction& in : kernel.code) {
        const std::vector<std::uint32_t>& arrays = storage.uses[i].arrays;
        const bool writes =
            (in.type == Type::matrix && in.op != Op::matrix_new) || in.op == Op::set;
        if (writes && !arrays.empty()) {
            const bool is_rounded = rounded_float(kernel, i) && gains(attributes_of(in).element) &&
                                    arrays.front() == arrays.back();
            (is_rounded ? rounded : others).insert(arrays.back());
        }
        ++i;
    }
    std::erase_if(rounded, [&](std::uint32_t array) { return others.contains(array); });
    return rounded;
}

}  // namespace weft::detail::ir
