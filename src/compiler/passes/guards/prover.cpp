// The prover's facts and its search. prover_forms.cpp says what each operation means to it.

#include "compiler/passes/guards/prover.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail::ir {
namespace {

constexpr int steps_per_query = 1000;
/// Spent on avoiding a premise, where one would do.
constexpr int steps_per_premise = 12;
constexpr int max_eliminations = 14;
constexpr std::size_t max_facts_per_atom = 6;
/// A bound beyond this says only how wide a type is. A premise made from it would never hold.
constexpr Int128 largest_telling_bound = 1 << 16;

}  // namespace

void list_comparisons(const AnalyzedKernel& code, Value condition, bool holds,
                      std::vector<Comparison>& comparisons, int depth) {
    constexpr int max_depth = 12;
    constexpr std::size_t max_comparisons = 32;
    const Instruction& in = code[condition];
    const auto follow = [&](std::size_t operand, bool truth) {
        if (depth < max_depth && comparisons.size() < max_comparisons &&
            code[in.operands[0]].type == Type::boolean && in.operands[0] != in.operands[1]) {
            list_comparisons(code, in.operands.at(operand), truth, comparisons, depth + 1);
        }
    };
    if (in.op == Op::eq || in.op == Op::ult || in.op == Op::slt) {
        comparisons.push_back({in.op, in.operands[0], in.operands[1], holds});
    } else if (in.op == Op::invert) {
        follow(0, !holds);
    } else if (in.op == (holds ? Op::bit_and : Op::bit_or)) {
        follow(0, holds);
        follow(1, holds);
    } else if (in.op == Op::select) {
        // LLVM spells `&&` and `||` as a choice of which one side is constant.
        for (const std::size_t side : {1, 2}) {
            if (code.constant_of(in.operands.at(3 - side)) == (holds ? 0 : 1)) {
                follow(0, side == 1);
                follow(side, holds);
            }
        }
    }
}

Prover::Prover(const AnalyzedKernel& code) : code_(code) {
    attempt([&] {
        Polynomial tile_size = 1;
        for (const AxisValues& axis : code.axes) {
            const Polynomial position = form(axis.position);
            if (!code.kernel.cooperative) {
                learn(form(axis.extent) - 1 - position);
                continue;
            }
            const Polynomial side = form(axis.tile_extent);
            const Polynomial tile = form(axis.tile_position);
            learn(form(axis.tile_count) - 1 - tile);
            learn(position - tile * side);
            learn(tile * side + side - 1 - position);
            tile_size = tile_size * side;
        }
        if (code.kernel.cooperative) {
            learn(tile_size - 1 - form(code.local_index));
        }
        return true;
    });
}

void Prover::open_scope() { scopes_.push_back(facts_.size()); }

void Prover::close_scope() {
    for (; facts_.size() > scopes_.back(); facts_.pop_back()) {
        const Fact& fact = facts_.back();
        if (fact.value != no_value) {
            forms_[fact.value].pop_back();
            continue;
        }
        for (const Atom atom : fact.polynomial.atoms()) {
            bounds_[atom].pop_back();
        }
    }
    scopes_.pop_back();
}

void Prover::assume(Value condition, bool holds) {
    std::vector<Comparison> comparisons;
    list_comparisons(code_, condition, holds, comparisons);
    for (const Comparison& comparison : comparisons) {
        attempt([&] {
            learn(comparison);
            return true;
        });
    }
}

Proof Prover::proof_so_far() const {
    Proof proof{Stage::compilation, {}};
    for (const Premise& premise : premises_) {
        const auto is_same = [&](const Premise& other) {
            return other.condition.value == premise.condition.value &&
                   other.condition.divisor == premise.condition.divisor;
        };
        if (std::ranges::none_of(proof.premises, is_same)) {
            proof.stage = std::max(proof.stage, premise.stage);
            proof.premises.push_back(premise);
        }
    }
    return proof;
}

Proof Prover::attempt(const std::function<bool()>& query) {
    for (const Stage stage : {Stage::launch, Stage::loop}) {
        stage_ = stage;
        premises_.clear();
        steps_left_ = steps_per_query;
        if ((stage != Stage::loop || loop_ != no_value) && query()) {
            return proof_so_far();
        }
    }
    return {};
}

bool Prover::tentatively(const std::function<bool()>& step) {
    const auto count = std::ssize(premises_);
    if (step()) {
        return true;
    }
    premises_.erase(premises_.begin() + count, premises_.end());
    return false;
}

bool Prover::rely_on(const Proof& proof) {
    if (proof.stage > stage_) {
        return false;
    }
    premises_.insert(premises_.end(), proof.premises.begin(), proof.premises.end());
    return true;
}

void Prover::add_form(Value value, const Polynomial& polynomial, const Proof& proof) {
    forms_[value].push_back(facts_.size());
    facts_.push_back({polynomial, proof, value});
}

void Prover::learn_form(Value value, const Polynomial& polynomial) {
    add_form(value, polynomial, proof_so_far());
}

void Prover::learn(const Polynomial& nonnegative) {
    if (nonnegative.terms().empty()) {
        return;
    }
    const std::vector<Atom> atoms = nonnegative.atoms();
    const Proof proof = proof_so_far();
    for (const Atom atom : atoms) {
        bounds_[atom].push_back(facts_.size());
    }
    facts_.push_back({nonnegative.divided_by(nonnegative.content()), proof});
    // A later goal can use the fact only if it names each value in the same way.
    for (const Atom atom : atoms) {
        add_form(atom.value, atom,
                 {proof.stage == Stage::loop ? Stage::loop : Stage::compilation, {}});
    }
}

Stage Prover::stage_of(Value value) const {
    if (code_.is_known_at_launch(value)) {
        return Stage::launch;
    }
    return stage_ == Stage::loop && code_.is_invariant(value, loop_) ? Stage::loop : Stage::never;
}

bool Prover::accept(const Condition& condition, Stage stage) {
    if (stage > stage_ || (stage == Stage::launch ? !code_.holds_at_launch(condition)
                                                  : !code_.atom_limit(condition.value))) {
        return false;
    }
    premises_.push_back({condition, stage});
    return true;
}

bool Prover::prove(const Polynomial& goal, int depth) {
    const Interval bounds = goal.bounds([&](Atom atom) { return code_.range(atom); });
    if (bounds.least >= 0) {
        return true;
    }
    if (bounds.most < 0 || !goal.is_valid() || depth > max_eliminations || --steps_left_ < 0) {
        return false;
    }
    const Polynomial reduced = goal.divided_by(goal.content());
    const Atom latest = std::ranges::max(
        reduced.atoms(), {}, [&](Atom atom) { return std::pair(stage_of(atom.value), atom); });
    const Stage stage = stage_of(latest.value);
    if (stage > stage_) {
        return eliminate(reduced, latest, depth);
    }
    const Stage outer =
        std::exchange(stage_, stage == Stage::loop ? Stage::launch : Stage::compilation);
    const int steps = std::exchange(steps_left_, std::min(steps_left_, steps_per_premise));
    const bool is_needless = eliminate(reduced, latest, depth);
    stage_ = outer;
    steps_left_ = steps - 1;
    return is_needless || accept({reduced}, stage);
}

bool Prover::prove_within(const Polynomial& value, const Interval& interval) {
    return tentatively(
        [&] { return prove(value - interval.least) && prove(interval.most - value); });
}

bool Prover::prove_multiple(const Polynomial& value, Int128 divisor) {
    if (value.is_multiple_of(divisor)) {
        return true;
    }
    Stage stage = Stage::compilation;
    for (const Atom atom : value.atoms()) {
        stage = std::max(stage, stage_of(atom.value));
    }
    return stage != Stage::compilation && divisor <= largest_telling_bound &&
           accept({value, static_cast<std::uint32_t>(divisor)}, stage);
}

bool Prover::eliminate(const Polynomial& goal, Atom atom, int depth) {
    const auto parts = goal.split(atom);
    if (!parts) {
        return false;
    }
    const Polynomial& factor = parts->first;
    const Polynomial& rest = parts->second;
    const auto is_positive = [&](const Polynomial& value) {
        return tentatively([&] { return prove(value - 1, depth + 1); });
    };
    return tentatively([&] {
        const bool needs_upper = !tentatively([&] { return prove(factor, depth + 1); });
        if (needs_upper && !prove(-factor, depth + 1)) {
            return false;
        }
        // A multiple of the fact cancels the atom, as in Fourier-Motzkin elimination. Since the
        // goal is an integer, it is enough to show that it is above -1.
        const auto follows_from = [&](const Polynomial& fact) {
            const auto own = fact.split(atom);
            if (!own || own->first == factor) {
                return own && prove(goal - fact, depth + 1);
            }
            const Polynomial sign = needs_upper ? -1 : 1;
            const Polynomial scale = own->first * sign;
            return is_positive(scale) &&
                   prove(scale * (goal + 1) - 1 - factor * sign * fact, depth + 1);
        };
        const std::vector<std::size_t>& known = bounds_[atom];
        for (std::size_t i = known.size(), tried = 0; i-- > 0 && tried < max_facts_per_atom;
             ++tried) {
            Fact& fact = facts_[known[i]];
            if (std::exchange(fact.in_use, true)) {
                continue;
            }
            const bool follows =
                tentatively([&] { return rely_on(fact.proof) && follows_from(fact.polynomial); });
            fact.in_use = false;
            if (follows) {
                return true;
            }
        }
        const auto by_definition = [&] {
            return std::ranges::any_of(
                implied_by_definition(atom, needs_upper),
                [&](const auto& fact) { return tentatively([&] { return follows_from(fact); }); });
        };
        if (tentatively(by_definition) || tentatively([&] {
                return prove_for_each_choice(factor, rest, atom, needs_upper, depth);
            })) {
            return true;
        }
        const Int128 bound = needs_upper ? code_.range(atom).most : code_.range(atom).least;
        const bool is_telling = -largest_telling_bound <= bound && bound <= largest_telling_bound;
        const Stage outer =
            std::exchange(stage_, is_telling ? stage_ : std::min(stage_, Stage::launch));
        const bool follows = prove(factor * bound + rest, depth + 1);
        stage_ = outer;
        return follows;
    });
}

bool Prover::prove_for_each_choice(const Polynomial& factor, const Polynomial& rest, Atom atom,
                                   bool needs_upper, int depth) {
    const Instruction& in = code_[atom.value];
    const bool is_minimum = in.op == Op::smin || in.op == Op::umin;
    const bool is_maximum = in.op == Op::smax || in.op == Op::umax;
    const bool selects = in.op == Op::select;
    if (!selects && !(needs_upper ? is_maximum : is_minimum)) {
        return false;
    }
    return std::ranges::all_of(std::array{0, 1}, [&](int side) {
        open_scope();
        std::vector<Comparison> comparisons;
        if (selects) {
            list_comparisons(code_, in.operands[0], side == 0, comparisons);
        }
        // What is learnt here must hold on the whole side, and not only where a hoisted test
        // passes.
        const Stage outer = std::exchange(stage_, std::min(stage_, Stage::launch));
        for (const Comparison& comparison : comparisons) {
            learn(comparison);
        }
        stage_ = outer;
        const Polynomial chosen = read(in.operands.at(side + (selects ? 1 : 0)), atom.is_signed);
        const bool follows = prove(factor * chosen + rest, depth + 1);
        close_scope();
        return follows;
    });
}

}  // namespace weft::detail::ir
