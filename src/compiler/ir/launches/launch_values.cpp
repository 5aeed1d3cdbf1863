#include "compiler/ir/launches/launch_values.hpp"

#include <algorithm>
#include <cstring>

#include "compiler/ir/evaluate.hpp"

namespace weft::detail::ir {

std::optional<std::uint64_t> value_in_launch(std::span<const Instruction> code, Value value,
                                             std::uint32_t argument,
                                             std::span<const std::uint64_t> bits,
                                             const LaunchValues& launch) {
    const Instruction& in = code[value];
    switch (in.op) {
    case Op::constant: return in.immediate;
    case Op::builtin: return launch.extent(in.immediate);
    case Op::count: return launch.count(argument);
    case Op::load: {
        const auto* bytes = static_cast<const char*>(launch.value(argument));
        if (bytes == nullptr) {
            return std::nullopt;
        }
        std::uint64_t word = 0;
        std::memcpy(&word, bytes + bits[in.operands[0]], in.bytes);
        return word;
    }
    default: break;
    }
    std::array<std::uint64_t, 4> operands{};
    std::ranges::transform(in.inputs(), operands.begin(), [&](Value input) { return bits[input]; });
    const bool shifts = in.op == Op::shl || in.op == Op::lshr || in.op == Op::ashr;
    if ((shifts && operands[1] >= bits_of(in.type)) ||
        (is_division(in.op) && (operands[1] == 0 || as_signed(operands[1], in.type) == -1))) {
        return std::nullopt;
    }
    return evaluate(in, code[in.operands[0]].type, operands[0], operands[1], operands[2]) &
           low_bits(bits_of(in.type));
}

std::vector<Value> extract_for_host(const Kernel& kernel, std::vector<bool> needed,
                                    std::vector<Instruction>& code) {
    for (std::size_t i = needed.size(); i-- > 0;) {
        for (const Value input : kernel.code[i].inputs()) {
            needed[input] = needed[input] || needed[i];
        }
    }
    std::vector<Value> values(needed.size(), no_value);
    for (std::size_t i = 0; i < needed.size(); ++i) {
        if (needed[i]) {
            values[i] = static_cast<Value>(code.size());
            Instruction& in = code.emplace_back(remapped(kernel.code[i], values));
            in.root = has_root(in.op) ? kernel.roots[in.root].index : 0;
        }
    }
    return values;
}

std::vector<bool> find_launch_values(const Kernel& kernel) {
    std::vector<bool> known(kernel.code.size());
    const auto reads_argument = [&](const Instruction& load) {
        const Instruction& offset = kernel.code[load.operands[0]];
        const Parameter* const parameter = kernel.parameter_of(load.root);
        return (kernel.is_bound(load.root, Binding::value) ||
                kernel.is_bound(load.root, Binding::constant)) &&
               offset.op == Op::constant && load.bytes <= parameter->size &&
               offset.immediate <= parameter->size - load.bytes;
    };
    for (Value i = 0; const Instruction& in : kernel.code) {
        const bool computes = info(in.op).effect == Effect::pure && !in.inputs().empty() &&
                              std::ranges::all_of(in.inputs(), [&](Value v) { return known[v]; });
        known[i++] = (is_integer(in.type) || in.type == Type::boolean) &&
                     (in.op == Op::constant || computes ||
                      (in.op == Op::count && kernel.is_bound(in.root, Binding::span)) ||
                      (in.op == Op::load && reads_argument(in)));
    }
    return known;
}

LaunchFormulas::LaunchFormulas(const Kernel& kernel, std::span<const Value> values) {
    std::vector<bool> needed(kernel.code.size());
    for (const Value value : values) {
        needed[value] = true;
    }
    const std::vector<Value> places = extract_for_host(kernel, std::move(needed), code_);
    for (const Value value : values) {
        results_.push_back(places[value]);
    }
}

std::pmr::vector<std::optional<std::uint64_t>> LaunchFormulas::evaluate(
    const LaunchValues& launch, std::pmr::memory_resource& scratch) const {
    std::pmr::vector<std::uint64_t> bits(code_.size(), &scratch);
    std::pmr::vector<std::optional<std::uint64_t>> known(code_.size(), &scratch);
    for (Value i = 0; i < code_.size(); ++i) {
        if (std::ranges::all_of(code_[i].inputs(), [&](Value v) { return known[v].has_value(); })) {
            known[i] = value_in_launch(code_, i, code_[i].root, bits, launch);
            bits[i] = known[i].value_or(0);
        }
    }
    std::pmr::vector<std::optional<std::uint64_t>> results(results_.size(), &scratch);
    std::ranges::transform(results_, results.begin(), [&](Value value) { return known[value]; });
    return results;
}

}  // namespace weft::detail::ir
