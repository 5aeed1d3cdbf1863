#include "compiler/passes/guards/assumptions.hpp"

#include <algorithm>

namespace weft::detail::ir {

bool Condition::holds(std::span<const Instruction> code,
                      std::span<const std::uint64_t> bits) const {
    // Many launches run this. A small number times an atom can't overflow, and needs no care.
    constexpr Int128 small = Int128{1} << 40;
    Int128 sum = value.constant();
    for (const Polynomial::Term& term : value.terms()) {
        Int128 product = term.coefficient;
        for (const Atom atom : term.atoms) {
            if (atom.value == no_value) {
                break;
            }
            const std::uint64_t word = bits[atom.value];
            const Int128 number =
                atom.is_signed ? as_signed(word, code[atom.value].type) : Int128{word};
            product = -small < product && product < small ? product * number
                                                          : saturated_product(product, number);
        }
        if (product <= -unbounded || product >= unbounded) {
            return false;
        }
        sum += product;
    }
    return value.is_valid() && (divisor == 0 ? sum >= 0 : sum % divisor == 0);
}

void add_condition(std::vector<Condition>& conditions, const Condition& condition) {
    for (Condition& other : conditions) {
        if (other.divisor != condition.divisor || other.value.terms() != condition.value.terms()) {
            continue;
        }
        if (other.value.constant() == condition.value.constant()) {
            return;
        }
        if (condition.divisor == 0) {
            other = condition.value.constant() < other.value.constant() ? condition : other;
            return;
        }
    }
    conditions.push_back(condition);
}

Assumptions::Assumptions(const Kernel& kernel, std::span<const Condition> conditions) {
    std::vector<bool> needed(kernel.code.size());
    for (const Condition& condition : conditions) {
        for (const Atom atom : condition.value.atoms()) {
            needed[atom.value] = true;
        }
    }
    const std::vector<Value> values = extract_for_host(kernel, std::move(needed), code_);
    for (const auto& [value, divisor] : conditions) {
        Polynomial sum = value.constant();
        for (const Polynomial::Term& term : value.terms()) {
            Polynomial product = term.coefficient;
            for (const Atom atom : term.factors()) {
                product = product * Atom{values[atom.value], atom.is_signed};
            }
            sum = sum + product;
        }
        conditions_.push_back({sum, divisor});
    }
    last_held_.resize(code_.size());
}

bool Assumptions::hold(const LaunchValues& launch, std::pmr::memory_resource& scratch) const {
    std::pmr::vector<std::uint64_t> bits(code_.size(), &scratch);
    for (Value i = 0; i < code_.size(); ++i) {
        const auto known = value_in_launch(code_, i, code_[i].root, bits, launch);
        if (!known) {
            return false;
        }
        bits[i] = *known;
    }
    const auto all_hold = [&] {
        return std::ranges::all_of(conditions_,
                                   [&](const Condition& c) { return c.holds(code_, bits); });
    };
    if (is_busy_.test_and_set(std::memory_order_acquire)) {
        return all_hold();
    }
    const bool holds = (has_held_ && std::ranges::equal(bits, last_held_)) || all_hold();
    if (holds) {
        std::ranges::copy(bits, last_held_.begin());
        has_held_ = true;
    }
    is_busy_.clear(std::memory_order_release);
    return holds;
}

}  // namespace weft::detail::ir
