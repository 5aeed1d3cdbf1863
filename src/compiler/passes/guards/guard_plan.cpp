#include "compiler/passes/guards/guard_plan.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/report.hpp"
#include "compiler/passes/guards/counters.hpp"

namespace weft::detail::ir {
namespace {

/// In a longer loop the guards are a small part of the work, and a copy would slow the compiler.
constexpr std::size_t max_versioned_size = 2000;

/// For each value, whether some offset is computed from it.
std::vector<bool> find_offset_arithmetic(const AnalyzedKernel& code) {
    std::vector<std::vector<Value>> assigned(code.kernel.variables.size());
    std::vector<Value> work;
    for (const Instruction& in : code.kernel.code) {
        if (in.op == Op::set || is_access(in.op)) {
            (in.op == Op::set ? assigned[in.immediate] : work).push_back(in.operands[0]);
        }
    }
    std::vector<bool> found(code.kernel.code.size());
    while (!work.empty()) {
        const Value value = work.back();
        work.pop_back();
        if (!found[value]) {
            found[value] = true;
            const Instruction& in = code[value];
            const std::vector<Value> sources =
                in.op == Op::get ? std::exchange(assigned[in.immediate], {})
                                 : std::vector(in.inputs().begin(), in.inputs().end());
            work.insert(work.end(), sources.begin(), sources.end());
        }
    }
    return found;
}

class GuardPlanner {
public:
    GuardPlanner(const AnalyzedKernel& code, const Kernel& portable, const GuardPolicy& policy)
        : code_(code),
          portable_(portable),
          policy_(policy),
          prover_(code),
          in_offsets_(find_offset_arithmetic(code)),
          proofs_(code.kernel.code.size(), Proof{Stage::compilation, {}}) {}

    GuardPlan run() {
        for (Value i = 0; i < proofs_.size(); ++i) {
            visit(i);
        }
        find_first_faults();
        for (Value i = 0; i < proofs_.size(); ++i) {
            if (code_[i].op == Op::loop) {
                settle_loop(i);
            }
        }
        for (const Proof& proof : proofs_) {
            plan_.stages.push_back(proof.stage);
            assume(proof);
        }
        group_accesses();
        return std::move(plan_);
    }

private:
    /// Whether the policy covers an instruction at all.
    bool covers(Value i) const {
        const Instruction& in = code_[i];
        // The collectives index their memory by the thread's number alone.
        if (is_access(in.op) && portable_.roots[in.root].kind == RootKind::scratch) {
            return false;
        }
        // A mistake that is still in the code is wanted.
        return policy_.guards_weft || i >= policy_.first_past_own_fault ||
               tests_for_mistake(code_, i) ||
               (policy_.guards_user && !code_.kernel.locations[in.location].trusted);
    }

    bool is_guard(Value i) const {
        return is_access(code_[i].op) || is_division(code_[i].op) || tests_for_mistake(code_, i);
    }

    bool can_version(Value loop) const {
        const auto body = std::span(code_.kernel.code).first(code_.ends[loop]).subspan(loop + 1);
        // The threads of a tile might choose different copies, and so must not meet in them.
        return policy_.versions_loops && body.size() <= max_versioned_size &&
               std::ranges::none_of(
                   body, [](Op op) { return op == Op::loop || is_convergent(op); },
                   &Instruction::op);
    }

    void visit(Value i) {
        const Instruction& in = code_[i];
        if (closes_block(in.op)) {
            prover_.close_scope();
        }
        if (covers(i)) {
            check(i);
        }
        if (opens_block(in.op)) {
            prover_.open_scope();
        }
        if (in.op == Op::loop) {
            prover_.hoist_from(can_version(i) ? i : no_value);
            proofs_[i] = bound_counters(prover_, code_, i);
        } else if (in.op == Op::end_loop) {
            prover_.hoist_from(no_value);
        } else if (in.op == Op::if_ && !tests_for_mistake(code_, i)) {
            prover_.assume(in.operands[0], true);
        } else if (in.op == Op::else_) {
            prover_.assume(code_[code_.openers[i]].operands[0], false);
        } else if (in.op == Op::end_if) {
            if (const auto past = code_.condition_past(i)) {
                prover_.assume(past->first, past->second);
            } else if (policy_.faults_stop && tests_for_mistake(code_, code_.openers[i])) {
                prover_.assume(code_[code_.openers[i]].operands[0], false);
            }
        }
    }

    void check(Value i) {
        const Instruction& in = code_[i];
        if (is_access(in.op) && !is_plainly_inside(code_.kernel, in)) {
            proofs_[i] = prover_.attempt([&] {
                const Polynomial offset = in_bytes(in.operands[0]);
                return prover_.prove(offset) &&
                       prover_.prove(size_of_root(in.root) - offset - in.bytes);
            });
        } else if (is_division(in.op)) {
            proofs_[i] = prover_.attempt(
                [&] { return prover_.prove(prover_.read(in.operands[1], false) - 1); });
        } else if (tests_for_mistake(code_, i)) {
            proofs_[i] =
                prover_.attempt([&] { return prover_.prove_condition(in.operands[0], false); });
        } else if ((in.op == Op::add || in.op == Op::sub || in.op == Op::mul) &&
                   in.mode == no_signed_wrap) {
            // A driver that relied on a false promise might fold a guard away.
            proofs_[i] =
                in_offsets_[i] ? prover_.attempt([&] { return prove_no_wrap(in); }) : Proof{};
        }
    }

    Polynomial in_bytes(Value offset) {
        return code_[offset].type == Type::u64 ? prover_.form(offset) : prover_.read(offset, false);
    }

    Polynomial size_of_root(std::uint32_t root) const {
        const Value count = code_.counts[root];
        return count == no_value ? Polynomial(code_.kernel.roots[root].size)
                                 : Polynomial(Atom{count}) * code_.kernel.parameter_of(root)->size;
    }

    bool prove_no_wrap(const Instruction& in) {
        const Polynomial a = prover_.read(in.operands[0], true);
        const Polynomial b = prover_.read(in.operands[1], true);
        const Polynomial result = in.op == Op::mul ? a * b : a + (in.op == Op::add ? b : -b);
        return prover_.prove_within(result, range_of(in.type, true));
    }

    void find_first_faults() {
        first_past_fault_ = policy_.first_past_own_fault;
        for (Value i = 0; i < proofs_.size(); ++i) {
            const bool misaligns =
                is_access(code_[i].op) && covers(i) && may_be_misaligned(code_, portable_, i);
            if (!misaligns && (proofs_[i].stage < Stage::loop || !is_guard(i))) {
                continue;
            }
            const std::size_t first = first_to_follow(code_, i);
            first_past_fault_ = std::min(first_past_fault_, first);
            if (code_[i].op == Op::if_ && !code_[code_.ends[i] - 1].inputs().empty()) {
                plan_.first_past_view = std::min(plan_.first_past_view, first);
            }
        }
    }

    /// Weft's own loops end whatever a user's operator gives, and must not be cut short.
    bool has_covered_exit(Value loop) const {
        for (Value i = loop + 1; i < code_.ends[loop]; ++i) {
            if (code_[i].op == Op::break_ && covers(i)) {
                return true;
            }
            i = code_[i].op == Op::loop ? static_cast<Value>(code_.ends[i]) : i;
        }
        return false;
    }

    void settle_loop(Value loop) {
        const std::size_t end = code_.ends[loop];
        // A tile's helpers repeat the loops that they feed, so neither side may leave one early. No
        // fault can change when such a loop ends.
        const auto body = std::span(code_.kernel.code).first(end).subspan(loop);
        const bool is_fed = std::ranges::count(body, Op::wait_barrier, &Instruction::op) != 0;
        if (policy_.faults_stop || end < first_past_fault_ || is_fed || !has_covered_exit(loop)) {
            proofs_[loop] = {Stage::compilation, {}};
        }
        if (!can_version(loop)) {
            return;
        }
        // A limit makes each iteration wait for the guards of the last, so it is worth hoisting
        // too.
        const Stage wanted = proofs_[loop].stage == Stage::loop ? Stage::never : Stage::loop;
        bool pays = false;
        for (Value i = loop + 1; i < end; ++i) {
            pays |= is_guard(i) && (proofs_[i].stage == Stage::loop || proofs_[i].stage == wanted);
        }
        for (Value i = loop; i < end; ++i) {
            if (proofs_[i].stage == Stage::loop && !pays) {
                proofs_[i] = {};
            }
            for (const Premise& premise : proofs_[i].premises) {
                if (premise.stage == Stage::loop) {
                    add_condition(plan_.loop_tests[loop], premise.condition);
                }
            }
        }
    }

    void assume(const Proof& proof) {
        for (const Premise& premise : proof.premises) {
            if (premise.stage == Stage::launch) {
                add_condition(plan_.assumptions, premise.condition);
            }
        }
    }

    void group_accesses() {
        const auto needs_guard = [&](Value i) {
            if (code_[i].op == Op::if_) {
                return !tests_for_mistake(code_, i) || plan_.stages[i] >= Stage::loop;
            }
            return plan_.stages[i] >= Stage::loop ||
                   (covers(i) && may_be_misaligned(code_, portable_, i));
        };
        plan_.runs = find_runs(code_, portable_, needs_guard, !policy_.faults_stop);
        for (AccessRun& run : plan_.runs) {
            const Value head = run.members[0].access;
            const std::int64_t start = run.first() * run.unit;
            const auto stays_aligned = [&](const AccessRun::Member& member) {
                return (member.start - start) % code_[member.access].alignment == 0;
            };
            if (policy_.faults_stop || code_[head].op != Op::load ||
                may_be_misaligned(code_, portable_, head) ||
                !std::ranges::all_of(run.members, stays_aligned)) {
                continue;
            }
            const std::int64_t bytes = (run.last() + 1) * run.unit - start;
            const Proof fits = prover_.attempt(
                [&] { return prover_.prove(size_of_root(code_[head].root) - bytes); });
            run.can_redirect = fits.stage != Stage::never;
            assume(fits);
        }
    }

    const AnalyzedKernel& code_;
    const Kernel& portable_;
    const GuardPolicy& policy_;
    Prover prover_;
    std::vector<bool> in_offsets_;
    std::vector<Proof> proofs_;
    std::size_t first_past_fault_ = SIZE_MAX;
    GuardPlan plan_;
};

}  // namespace

bool tests_for_mistake(const AnalyzedKernel& code, Value index) {
    if (code[index].op != Op::if_ || code[code.ends[index]].op != Op::end_if) {
        return false;
    }
    Value i = index + 1;
    while (info(code[i].op).effect == Effect::pure) {
        ++i;
    }
    return i + 1 == code.ends[index] && code[i].op == Op::fault &&
           code.kernel.messages[code[i].immediate].kind == MessageKind::mistake;
}

Value first_to_follow(const AnalyzedKernel& code, Value index) {
    if (code.has_functions) {
        return 0;
    }
    for (Value block = index; block != no_value; block = code.openers[block]) {
        index = code[block].op == Op::loop ? block : index;
    }
    return index;
}

GuardPlan plan_guards(const AnalyzedKernel& code, const Kernel& portable,
                      const GuardPolicy& policy) {
    return GuardPlanner(code, portable, policy).run();
}

}  // namespace weft::detail::ir
