// What each operation means to the prover: as a polynomial, as a bound, or as a comparison.

#include <algorithm>
#include <utility>

#include "compiler/passes/guards/prover.hpp"

namespace weft::detail::ir {

Polynomial Prover::form(Value value) {
    const Instruction& in = code_[value];
    if (in.op == Op::constant) {
        return as_signed(in.immediate, in.type);
    }
    // Ahead of a loop, the value itself is cheaper to test than its parts. But a byte offset may
    // have wrapped around, and so must be taken apart.
    const bool may_be_offset =
        in.type == Type::u64 &&
        (in.op == Op::add || (in.op == Op::mul && code_.constant_of(in.operands[1])));
    if (stage_of(value) == Stage::loop && !may_be_offset) {
        return Atom{value};
    }
    const std::vector<std::size_t>& known = forms_[value];
    for (std::size_t i = known.size(); i-- > 0;) {
        if (rely_on(facts_[known[i]].proof)) {
            return facts_[known[i]].polynomial;
        }
    }
    // Index arithmetic is shallow, and a hash function's is not worth following.
    constexpr int max_nesting = 24;
    if (--steps_left_ < 0 || nesting_ == max_nesting) {
        return Atom{value};
    }
    ++nesting_;
    const Polynomial expanded = expand(value);
    --nesting_;
    if (!expanded.is_valid()) {
        return Atom{value};
    }
    return in.type == Type::u32 ? expanded.truncated() : expanded;
}

Polynomial Prover::expand(Value value) {
    const Instruction& in = code_[value];
    const Value a = in.operands[0];
    const Value b = in.operands[1];
    const auto k = b != no_value ? code_.constant_of(b) : std::nullopt;
    const Int128 power = k && *k < bits_of(in.type) ? Int128{1} << *k : 0;
    const auto fills_zeros = [&](Value low, Value high) {
        const Interval room{0, low_bits(code_.trailing_zeros[high])};
        return room.most > 0 && tentatively([&] { return prove_within(form(low), room); });
    };
    // The operands are formed in a fixed order, since that of the premises shows in the output.
    const auto both = [&](auto combine) {
        const Polynomial first = form(a);
        return combine(first, form(b));
    };
    Polynomial result = Atom{value};
    switch (in.op) {
    case Op::builtin:
        if (in.mode_as<Builtin>() == Builtin::index) {
            result = 0;
            for (std::size_t axis = 3; axis-- > 0;) {
                result = result * form(code_.axes.at(axis).extent);
                result = result + form(code_.axes.at(axis).position);
            }
        }
        return result;
    case Op::add: return both(std::plus{});
    case Op::sub: return both(std::minus{});
    case Op::mul: return both(std::multiplies{});
    case Op::shl: return power != 0 ? form(a) * power : result;
    case Op::zext: return read(a, false);
    case Op::sext: return read(a, true);
    case Op::trunc: return form(a);
    case Op::bit_or: return fills_zeros(b, a) || fills_zeros(a, b) ? both(std::plus{}) : result;
    case Op::bit_xor: return k == low_bits(bits_of(in.type)) ? -form(a) - 1 : result;
    // LLVM extends the low half of a 64-bit value in place, by a mask or by a pair of shifts.
    case Op::bit_and:
        tentatively([&] {
            const Polynomial low = k == low_bits(32) ? form(a).truncated() : result;
            const bool fits = k == low_bits(32) && prove_within(low, range_of(Type::u32, false));
            result = fits ? low : result;
            return fits;
        });
        return result;
    case Op::ashr:
    case Op::lshr:
        tentatively([&] {
            if (power == 0 || code_.trailing_zeros[a] < *k) {
                return false;
            }
            const Polynomial whole = read(a, in.op == Op::ashr);
            result = whole.is_multiple_of(power) ? whole.divided_by(power) : result;
            return whole.is_multiple_of(power);
        });
        return result;
    default: return result;
    }
}

Polynomial Prover::read(Value value, bool is_signed) {
    const Instruction& in = code_[value];
    if (in.op == Op::constant) {
        return is_signed ? as_signed(in.immediate, in.type) : Int128{in.immediate};
    }
    Polynomial exact = Atom{value, is_signed};
    tentatively([&] {
        if (stage_of(value) == Stage::loop) {
            return false;
        }
        const Polynomial expanded = form(value);
        const bool fits = prove_within(expanded, range_of(in.type, is_signed));
        exact = fits ? expanded : exact;
        return fits;
    });
    return exact;
}

std::vector<Polynomial> Prover::implied_by_division(Atom atom) {
    const Instruction& in = code_[atom.value];
    const bool shifts = in.op == Op::lshr || in.op == Op::ashr;
    const bool is_signed = in.op == Op::sdiv || in.op == Op::srem || in.op == Op::ashr;
    const auto amount = code_.constant_of(in.operands[1]);
    const Polynomial dividend = read(in.operands[0], is_signed);
    const Int128 largest = range_of(in.type, true).most;
    if (shifts && amount.value_or(64) >= bits_of(in.type)) {
        // An oversized shift gives any value at all.
        return {};
    }
    const Polynomial divisor = shifts ? Int128{1} << *amount : read(in.operands[1], is_signed);
    if (!prove(divisor - 1)) {
        return {};
    }
    if (in.op == Op::urem) {
        const bool is_small =
            atom.is_signed && tentatively([&] { return prove(largest - divisor); });
        return {divisor - 1 - atom, dividend - atom, is_small ? atom : Polynomial()};
    }
    // The rest holds of the result as the operation reads it, so the atom must be the same number.
    const bool is_natural = tentatively([&] { return prove_within(dividend, {0, largest}); });
    const bool is_same =
        is_natural || atom.is_signed == is_signed || code_.range({atom.value}).least >= 0;
    if (!is_same || (is_signed && in.op != Op::ashr && !is_natural)) {
        const bool is_remainder = is_same && in.op == Op::srem;
        return {is_remainder ? divisor - 1 - atom : 0, is_remainder ? divisor - 1 + atom : 0};
    }
    if (in.op == Op::srem) {
        return {divisor - 1 - atom, dividend - atom, atom};
    }
    const Polynomial remainder = dividend - divisor * atom;
    return {remainder, divisor - 1 - remainder, is_natural ? atom : Polynomial()};
}

std::vector<Polynomial> Prover::implied_by_definition(Atom atom, bool needs_upper) {
    const Instruction& in = code_[atom.value];
    if (is_division(in.op) || in.op == Op::lshr || in.op == Op::ashr) {
        std::vector<Polynomial> facts = implied_by_division(atom);
        std::erase(facts, Polynomial());
        return facts;
    }
    std::array operands{in.operands[0], in.operands[1]};
    const auto sort_operands = [&] {
        // The one that varies less makes the better bound.
        if (stage_of(operands[1]) < stage_of(operands[0]) || code_.constant_of(operands[1])) {
            std::swap(operands[0], operands[1]);
        }
        return operands;
    };
    std::vector<Polynomial> facts;
    const bool is_natural = code_.range({atom.value}).least >= 0;
    if (in.op == Op::umin || in.op == Op::bit_and) {
        // Read as signed, a value is never more than it is read as unsigned.
        for (const Value operand : sort_operands()) {
            const Polynomial most = read(operand, false);
            if (needs_upper) {
                facts.push_back(most - atom);
            } else if (tentatively([&] { return prove(range_of(in.type, true).most - most); })) {
                return {atom};
            }
        }
    } else if ((in.op == Op::bit_or || in.op == Op::bit_xor) && needs_upper) {
        const Polynomial first = read(operands[0], false);
        const Polynomial second = read(operands[1], false);
        facts.push_back(first + second - atom);
        // Neither sets a bit above its operands', as in the exchanges of a butterfly.
        const Stage outer = std::exchange(stage_, Stage::compilation);
        for (Int128 mask = 1; mask < 1 << 12 && facts.size() == 1; mask = 2 * mask + 1) {
            if (prove(mask - first) && prove(mask - second)) {
                facts.push_back(Polynomial(mask) - atom);
            }
        }
        stage_ = outer;
    } else if (in.op == (needs_upper ? Op::smin : Op::smax) && (atom.is_signed || is_natural)) {
        for (const Value operand : sort_operands()) {
            facts.push_back((read(operand, true) - atom) * (needs_upper ? 1 : -1));
        }
    } else if (in.op == Op::umax && !needs_upper) {
        const Polynomial first = read(operands[0], false);
        const Polynomial second = read(operands[1], false);
        const Interval natural{0, range_of(in.type, true).most};
        if (!atom.is_signed || (prove_within(first, natural) && prove_within(second, natural))) {
            return {atom - second, atom - first};
        }
    }
    return facts;
}

void Prover::learn(const Comparison& comparison) {
    auto [op, left, right, holds] = comparison;
    if (op == Op::eq) {
        const Polynomial first = read(left, true);
        const Polynomial difference = first - read(right, true);
        if (holds) {
            learn(difference);
            learn(-difference);
        } else if (tentatively([&] { return prove(difference); })) {
            learn(difference - 1);
        } else if (tentatively([&] { return prove(-difference); })) {
            learn(-difference - 1);
        } else if (code_.constant_of(right) == 0) {
            learn(read(left, false) - 1);
        }
        return;
    }
    if (!holds) {
        std::swap(left, right);
    }
    const Polynomial most = read(right, op == Op::slt) - (holds ? 1 : 0);
    Polynomial lesser = read(left, op == Op::slt);
    // One unsigned comparison with a small bound tests a signed value on both sides.
    if (lesser == Atom{left, false} &&
        tentatively([&] { return prove(range_of(code_[left].type, true).most - most); })) {
        lesser = read(left, true);
        learn(lesser);
    }
    learn(most - lesser);
}

bool Prover::prove_condition(Value condition, bool holds) {
    const Instruction& in = code_[condition];
    switch (in.op) {
    case Op::constant: return (in.immediate != 0) == holds;
    case Op::invert: return prove_condition(in.operands[0], !holds);
    case Op::eq:
        return !holds && code_.constant_of(in.operands[1]) == 0 &&
               prove(read(in.operands[0], false) - 1);
    case Op::ult:
    case Op::slt: {
        const Polynomial left = read(in.operands[0], in.op == Op::slt);
        const Polynomial excess = left - read(in.operands[1], in.op == Op::slt);
        return prove(holds ? -excess - 1 : excess);
    }
    default: return false;
    }
}

}  // namespace weft::detail::ir
