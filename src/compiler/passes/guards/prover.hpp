// Proves inequalities between a kernel's integers, by symbolic range analysis. A goal says that a
// polynomial is not negative. Its atoms are replaced by their bounds, the latest first, until the
// rest is plain. See Blume and Eigenmann, "Symbolic Range Propagation", 1995. The bounds come from
// the conditions that dominate the goal, from loops' counters, and from the atoms' definitions.
//
// The rest may also be something that can be tested early: on the host, or ahead of a loop. It then
// becomes a premise of the proof. Nothing is taken on trust, not even that arithmetic doesn't wrap.
// Each query has a fixed budget of steps, so the time grows with the kernel's length alone.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "compiler/passes/guards/analyzed_kernel.hpp"

namespace weft::detail::ir {

/// When a condition is known to hold.
enum class Stage : std::uint8_t { compilation, launch, loop, never };

struct Premise {
    Condition condition;
    Stage stage;
};

struct Proof {
    /// That of its latest premise; `never` if there is no proof.
    Stage stage = Stage::never;
    std::vector<Premise> premises;
};

/// An `eq`, `ult` or `slt`, and its result.
struct Comparison {
    Op op;
    Value left;
    Value right;
    bool holds;
};

/// Adds the comparisons that follow from the truth of a boolean value.
void list_comparisons(const AnalyzedKernel& code, Value condition, bool holds,
                      std::vector<Comparison>& comparisons, int depth = 0);

class Prover {
public:
    explicit Prover(const AnalyzedKernel& code);

    /// What is learnt in a scope is forgotten at its end.
    void open_scope();
    void close_scope();
    void assume(Value condition, bool holds);

    /// Allows premises that are tested ahead of this loop; none, given `no_value`.
    void hoist_from(Value loop) { loop_ = loop; }

    /// Runs a query, which may call the members below, at the earliest stage at which it succeeds.
    Proof attempt(const std::function<bool()>& query);

    /// Runs a step, and drops the premises that it added if it fails.
    bool tentatively(const std::function<bool()>& step);

    /// Whether `goal` is not negative.
    bool prove(const Polynomial& goal, int depth = 0);
    bool prove_within(const Polynomial& value, const Interval& interval);
    bool prove_multiple(const Polynomial& value, Int128 divisor);
    bool prove_condition(Value condition, bool holds);
    /// Takes over the premises of an earlier proof, if this stage allows them.
    bool rely_on(const Proof& proof);

    /// A polynomial that equals `value` modulo its width.
    Polynomial form(Value value);
    /// One that equals it exactly.
    Polynomial read(Value value, bool is_signed);

    // These three rest on the premises that the running query has gathered so far.
    void learn(const Polynomial& nonnegative);
    void learn(const Comparison& comparison);
    void learn_form(Value value, const Polynomial& polynomial);

private:
    struct Fact {
        Polynomial polynomial;
        Proof proof;
        /// The value whose form it is; `no_value` if it is known not to be negative instead.
        Value value = no_value;
        bool in_use = false;
    };

    Proof proof_so_far() const;
    void add_form(Value value, const Polynomial& polynomial, const Proof& proof);
    Stage stage_of(Value value) const;
    bool accept(const Condition& condition, Stage stage);
    bool eliminate(const Polynomial& goal, Atom atom, int depth);
    bool prove_for_each_choice(const Polynomial& factor, const Polynomial& rest, Atom atom,
                               bool needs_upper, int depth);
    Polynomial expand(Value value);
    std::vector<Polynomial> implied_by_definition(Atom atom, bool needs_upper);
    std::vector<Polynomial> implied_by_division(Atom atom);

    const AnalyzedKernel& code_;
    std::deque<Fact> facts_;
    /// Indices into `facts_`: of those that bound each atom, and those that give each value's form.
    std::map<Atom, std::vector<std::size_t>> bounds_;
    std::map<Value, std::vector<std::size_t>> forms_;
    std::vector<std::size_t> scopes_;
    Value loop_ = no_value;

    // The state of the running query.
    Stage stage_ = Stage::compilation;
    std::vector<Premise> premises_;
    int steps_left_ = 0;
    int nesting_ = 0;
};

}  // namespace weft::detail::ir
