#include "compiler/passes/guards/loop_versioning.hpp"

#include <algorithm>

namespace weft::detail::ir {
namespace {

class LoopTest {
public:
    LoopTest(Builder& builder, const AnalyzedKernel& code, std::span<const Value> values,
             Value loop)
        : b_(builder), code_(code), values_(values), loop_(loop), passes_(b_.boolean(true)) {}

    Value passes() const { return passes_; }

    /// The sum is computed in 64 bits, so the test fails if an atom is too large for that.
    void require(const Condition& condition) {
        constexpr Int128 room = Int128{1} << 62;
        const Int128 limit = code_.atom_limit(condition.value).value_or(0);
        for (const Atom atom : condition.value.atoms()) {
            const Interval range = code_.range(atom);
            if (range.least < -limit || range.most > limit) {
                const auto shift = static_cast<std::uint64_t>(range.least < 0 ? limit : 0);
                const Value shifted = b_.op_with(Op::add, widened(atom), shift);
                add(b_.op_with(Op::ult, shifted, shift + static_cast<std::uint64_t>(limit) + 1));
            }
        }
        if (condition.divisor == 0 && condition.value.constant() >= room) {
            return;
        }
        Value sum = b_.u64(0);
        for (const Polynomial::Term& term : condition.value.terms()) {
            Value product = b_.u64(static_cast<std::uint64_t>(term.coefficient));
            for (const Atom atom : term.factors()) {
                product = b_.op(Op::mul, widened(atom), product);
            }
            sum = b_.op(Op::add, product, sum);
        }
        const Int128 constant = condition.value.constant();
        if (constant <= -room || constant >= room) {
            add(b_.boolean(false));
            return;
        }
        sum = b_.op_with(Op::add, sum, static_cast<std::uint64_t>(constant));
        add(b_.invert(b_.op_with(Op::slt, sum, 0)));
        if (condition.divisor != 0) {
            add(b_.op_with(Op::eq, b_.op_with(Op::urem, sum, condition.divisor), 0));
        }
    }

private:
    void add(Value test) {
        if (std::ranges::find(tests_, test) == tests_.end()) {
            tests_.push_back(test);
            passes_ = b_.op(Op::bit_and, test, passes_);
        }
    }

    /// An invariant value, computed here if the loop computes it itself.
    Value hoisted(Value value) {
        if (code_.is_visible(value, loop_)) {
            return values_[value];
        }
        if (const auto found = hoisted_.find(value); found != hoisted_.end()) {
            return found->second;
        }
        Instruction in = code_[value];
        for (Value& operand : in.operands) {
            operand = operand == no_value ? no_value : hoisted(operand);
        }
        in.mode = in.op == Op::add || in.op == Op::sub || in.op == Op::mul ? 0 : in.mode;
        return hoisted_[value] = b_.emit(in);
    }

    Value widened(Atom atom) {
        const Value value = hoisted(atom.value);
        const bool has_sign = code_.range(atom).least < 0 && b_.type(value) == Type::u32;
        return has_sign ? b_.op(Op::sext, value) : b_.resize(value, Type::u64);
    }

    Builder& b_;
    const AnalyzedKernel& code_;
    std::span<const Value> values_;
    Value loop_;
    Value passes_;
    std::vector<Value> tests_;
    std::map<Value, Value> hoisted_;
};

}  // namespace

Value emit_loop_test(Builder& b, const AnalyzedKernel& code, std::span<const Value> values,
                     Value loop, std::span<const Condition> conditions) {
    LoopTest test(b, code, values, loop);
    for (const Condition& condition : conditions) {
        test.require(condition);
    }
    return test.passes();
}

}  // namespace weft::detail::ir
