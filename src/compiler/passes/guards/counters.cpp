#include "compiler/passes/guards/counters.hpp"

#include <algorithm>

namespace weft::detail::ir {
namespace {

/// An integer variable that is set just before a loop, read at its top, and set once within it.
struct Counter {
    Value first;
    Value current;
    Value next;
    Value assignment;
};

std::vector<Counter> find_counters(const AnalyzedKernel& code, Value loop) {
    const auto is_straight = [&](Value i) { return info(code[i].op).effect != Effect::control; };
    std::map<std::uint64_t, Value> firsts;
    for (Value after = loop; after > 0 && is_straight(after - 1); --after) {
        if (const Instruction& in = code[after - 1]; in.op == Op::set) {
            firsts.emplace(in.immediate, in.operands[0]);
        }
    }
    std::vector<Counter> counters;
    for (Value i = loop + 1; is_straight(i); ++i) {
        const Instruction& in = code[i];
        if (in.op != Op::get || !is_integer(in.type) || !firsts.contains(in.immediate)) {
            continue;
        }
        const auto sets = code.assignments(static_cast<Variable>(in.immediate), loop);
        if (sets.size() == 1 && sets[0] > i) {
            counters.push_back({firsts[in.immediate], i, code[sets[0]].operands[0], sets[0]});
        }
    }
    return counters;
}

/// What the loop has tested by the time that an iteration reaches `place`, the latest test first.
std::vector<Comparison> tests_before(const AnalyzedKernel& code, Value loop, Value place) {
    std::vector<Comparison> tests;
    for (Value i = place - 1; i > loop; --i) {
        const Op op = code[i].op;
        if (op == Op::if_) {
            list_comparisons(code, code[i].operands[0], true, tests);
        } else if (op == Op::else_) {
            i = code.openers[i];
            list_comparisons(code, code[i].operands[0], false, tests);
        } else if (closes_block(op)) {
            if (const auto past = op == Op::end_if ? code.condition_past(i) : std::nullopt) {
                list_comparisons(code, past->first, past->second, tests);
            }
            i = code.openers[i];
            i = code[i].op == Op::else_ ? code.openers[i] : i;
        }
    }
    return tests;
}

class CounterAnalysis {
public:
    CounterAnalysis(Prover& prover, const AnalyzedKernel& code, Value loop, const Counter& counter)
        : prover_(prover), code_(code), loop_(loop), counter_(counter) {}

    /// Returns whether it found both bounds.
    bool run() {
        for (const Comparison& test : tests_before(code_, loop_, counter_.assignment)) {
            for (const bool on_left : {true, false}) {
                if (is_counter(on_left ? test.left : test.right) &&
                    code_.is_invariant(on_left ? test.right : test.left, loop_) &&
                    try_exit_test(test, on_left)) {
                    return last_.has_value();
                }
            }
        }
        return false;
    }

    /// The rest need both bounds.
    Proof prove_short() {
        return prover_.attempt([&] {
            const Polynomial progress =
                (prover_.read(counter_.next, atom_.is_signed) - atom_) * sign_;
            const Polynomial stride = is_fixed(step_) ? step_ * sign_ : 1;
            const auto advances = [&] { return prover_.prove(progress - 1); };
            return code_.openers[counter_.assignment] == loop_ && prover_.rely_on(proof_) &&
                   (is_fixed(step_) ? prover_.prove(stride - 1) : given_test(advances)) &&
                   prover_.prove(stride * max_short_loop - (*last_ - first_) * sign_);
        });
    }

    /// Expresses another variable by this counter, if it takes a fixed step whenever this one does.
    void describe(const Counter& other) {
        if (step_ != sign_ || code_.openers[other.assignment] != loop_ ||
            code_.openers[counter_.assignment] != loop_) {
            return;
        }
        prover_.attempt([&] {
            const Polynomial step = prover_.form(other.next) - Atom{other.current};
            if (!is_fixed(step) || !prover_.rely_on(proof_)) {
                return false;
            }
            prover_.learn_form(other.current,
                               prover_.form(other.first) + step * (atom_ - first_) * sign_);
            return true;
        });
    }

private:
    Value unextended(Value value) const {
        const Instruction& in = code_[value];
        return in.op == Op::zext || in.op == Op::sext ? in.operands[0] : value;
    }

    bool is_counter(Value value) const {
        return unextended(value) == counter_.current || unextended(value) == counter_.next ||
               value == counter_.next;
    }

    bool is_fixed(const Polynomial& polynomial) const {
        return polynomial.is_valid() && std::ranges::all_of(polynomial.atoms(), [&](Atom atom) {
                   return code_.is_invariant(atom.value, loop_);
               });
    }

    bool given_test(const std::function<bool()>& query) {
        prover_.open_scope();
        prover_.learn(test_);
        const bool result = query();
        prover_.close_scope();
        return result;
    }

    void learn_bounds() {
        prover_.learn((atom_ - first_) * sign_);
        if (last_) {
            prover_.learn((*last_ - atom_) * sign_);
        }
    }

    bool holds_by_induction() {
        if (last_ && !prover_.prove((*last_ - first_) * sign_)) {
            return false;
        }
        prover_.open_scope();
        learn_bounds();
        const bool holds = given_test([&] {
            // A fixed step must not wrap, since the number of iterations is worked out from it.
            const Polynomial next =
                is_fixed(step_) ? atom_ + step_ : prover_.read(counter_.next, atom_.is_signed);
            return prover_.prove_within(next, range_of(code_[atom_.value].type, atom_.is_signed)) &&
                   prover_.prove((next - first_) * sign_) &&
                   (!last_ || prover_.prove((*last_ - next) * sign_));
        });
        prover_.close_scope();
        return holds;
    }

    /// Of a counter that runs until it equals `end`.
    bool guess_from_inequality(Value tested, const Polynomial& end) {
        if (!step_.is_constant() || step_ == 0) {
            return false;
        }
        sign_ = step_.constant() > 0 ? 1 : -1;
        last_ = unextended(tested) == counter_.current ? end : end - step_;
        if (tested != unextended(tested)) {
            return holds_by_induction();
        }
        const Polynomial distance = (*last_ - first_) * sign_;
        return prover_.prove(distance) &&
               prover_.prove_multiple(distance, step_.constant() * sign_);
    }

    /// Of a counter that runs while it is below `end`, or above it.
    bool guess_from_order(Value tested, const Polynomial& end) {
        const Polynomial furthest = end - (test_.holds ? sign_ : 0);
        last_ = unextended(tested) == counter_.current ? furthest + step_ : furthest;
        if (!is_fixed(*last_)) {
            return false;
        }
        // A constant step may not get all the way, and then leaves room for the offsets in between.
        const Polynomial distance = (*last_ - first_) * sign_;
        const Int128 stride = step_.is_constant() ? step_.constant() * sign_ : 1;
        if (!holds_by_induction()) {
            return false;
        }
        if (stride > 1 && distance.is_constant()) {
            last_ = *last_ - distance.constant() % stride * sign_;
        } else if (stride > 1 && has_launch_atoms(distance)) {
            // Only the proofs that need this tighter bound are to assume that the step divides.
            prover_.tentatively([&] {
                if (prover_.prove_multiple(distance + 1, stride)) {
                    prover_.learn((*last_ - atom_) * sign_ - (stride - 1));
                }
                return false;
            });
        }
        return true;
    }

    bool has_launch_atoms(const Polynomial& polynomial) const {
        return std::ranges::all_of(polynomial.atoms(),
                                   [&](Atom atom) { return code_.is_known_at_launch(atom.value); });
    }

    bool try_exit_test(const Comparison& test, bool on_left) {
        const Value tested = on_left ? test.left : test.right;
        const bool reads_signed = test.op != Op::ult;
        const bool is_extended = tested != unextended(tested) && tested != counter_.next;
        test_ = test;
        atom_ = {counter_.current, is_extended ? code_[tested].op == Op::sext : reads_signed};
        const auto succeeds = [&](const std::function<bool(const Polynomial&)>& guess) {
            proof_ = prover_.attempt([&] {
                first_ = prover_.read(counter_.first, atom_.is_signed);
                step_ = prover_.form(counter_.next) - Atom{counter_.current};
                sign_ = on_left == test.holds ? 1 : -1;
                if (!guess(prover_.read(on_left ? test.right : test.left, reads_signed))) {
                    return false;
                }
                learn_bounds();
                return true;
            });
            return proof_.stage != Stage::never;
        };
        const Op update = code_[counter_.next].op;
        if (update == Op::lshr || update == Op::ashr || update == Op::udiv || update == Op::sdiv) {
            return succeeds([&](const Polynomial& /*end*/) {
                sign_ = -1;
                last_ = 1;
                return holds_by_induction();
            });
        }
        if (test.op == Op::eq) {
            return !test.holds && succeeds([&](const Polynomial& end) {
                return guess_from_inequality(tested, end);
            });
        }
        // Where the test is at the top of the loop, it bounds the far side by itself.
        return succeeds([&](const Polynomial& end) { return guess_from_order(tested, end); }) ||
               succeeds([&](const Polynomial& /*end*/) {
                   last_.reset();
                   return holds_by_induction();
               });
    }

    Prover& prover_;
    const AnalyzedKernel& code_;
    Value loop_;
    Counter counter_;

    // The present guess: the counter runs from `first_` to at most `last_`, upwards if `sign_`
    // is 1.
    Comparison test_{};
    Atom atom_;
    Polynomial first_;
    std::optional<Polynomial> last_;
    Polynomial step_;
    Int128 sign_ = 1;
    Proof proof_;
};

}  // namespace

Proof bound_counters(Prover& prover, const AnalyzedKernel& code, Value loop) {
    const std::vector<Counter> counters = find_counters(code, loop);
    for (const Counter& counter : counters) {
        CounterAnalysis analysis(prover, code, loop, counter);
        if (analysis.run()) {
            for (const Counter& other : counters) {
                if (&other != &counter) {
                    analysis.describe(other);
                }
            }
            return analysis.prove_short();
        }
    }
    return {};
}

}  // namespace weft::detail::ir
