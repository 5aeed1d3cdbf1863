#include "compiler/passes/guards/insert_guards.hpp"

#include <algorithm>
#include <set>

#include "compiler/passes/guards/access_guard.hpp"
#include "compiler/passes/guards/loop_versioning.hpp"

namespace weft::detail::ir {
namespace {

/// How long a thread of a cooperative kernel may loop after a fault. It is enough to reach the
/// tile's next barrier after any ordinary loop, and still ends an endless one soon.
constexpr std::uint32_t iterations_after_fault = 1U << 22;

class GuardInserter {
public:
    GuardInserter(Kernel& result, const AnalyzedKernel& code, const Kernel& portable,
                  const GuardPlan& plan, bool faults_stop, bool is_narrow)
        : b_(result),
          code_(code),
          portable_(portable),
          plan_(plan),
          faults_stop_(faults_stop),
          is_narrow_(is_narrow),
          values_(code.kernel.code.size(), no_value) {
        for (const AccessRun& run : plan.runs) {
            for (const AccessRun::Member& member : run.members) {
                members_[member.access] = {&run, member.start};
            }
        }
    }

    void run() {
        prepare_limits();
        copy(0, values_.size());
    }

private:
    /// What the guard of a run has found.
    struct Verdict {
        Value allowed = no_value;
        /// For redirected loads, the offset that they count from.
        Value start = no_value;
    };

    bool needs_care(Value i) const { return plan_.stages[i] > proved_until_; }

    void copy(std::size_t begin, std::size_t end) {
        for (auto i = static_cast<Value>(begin); i < end; ++i) {
            const Instruction in = remapped(code_[i], values_);
            b_.set_location(in.location);
            if (in.op == Op::loop) {
                version_loop(i);
                i = static_cast<Value>(code_.ends[i]);
            } else if (tests_for_mistake(code_, i)) {
                if (needs_care(i)) {
                    fault_if(in.operands[0], [&] { copy(i + 1, code_.ends[i]); });
                }
                i = static_cast<Value>(code_.ends[i]);
            } else {
                values_[i] = emit(in, i);
            }
            // A variable that a function shares with others is slow to reach.
            if (in.op == Op::function || in.op == Op::end_function) {
                results_.clear();
            }
            if (in.op == Op::function) {
                clear_loop_variables(i + 1, code_.ends[i]);
            }
        }
    }

    Value emit(Instruction in, Value original) {
        if (is_access(in.op)) {
            return access(in, original);
        }
        if (is_division(in.op) && needs_care(original)) {
            const Value is_zero = b_.op_with(Op::eq, in.operands[1], 0);
            fault_if(is_zero, [&] { b_.fault(MessageKind::fault, division_by_zero); });
            if (!faults_stop_) {
                in.operands[1] = b_.select(is_zero, b_.constant(in.type, 1), in.operands[1]);
            }
        } else if (info(in.op).effect == Effect::pure && needs_care(original)) {
            in.mode = 0;
        }
        if (closes_block(in.op)) {
            reported_.pop_back();
        }
        if (opens_block(in.op)) {
            reported_.emplace_back();
        }
        return b_.emit(in);
    }

    void fault_if(Value condition, const std::function<void()>& raise) {
        const auto has_tested = [&](const std::set<Value>& scope) {
            return scope.contains(condition);
        };
        if (b_.constant_of(condition) != 0 && std::ranges::none_of(reported_, has_tested)) {
            b_.when(condition, raise);
            reported_.back().insert(condition);
        }
    }

    // ---- Accesses ----

    Verdict guard(const AccessRun& run) {
        const Value head = run.members[0].access;
        const FaultIf raise_if = std::bind_front(&GuardInserter::fault_if, this);
        AccessGuard guard(b_, code_, portable_, values_, run, is_narrow_);
        Verdict verdict{b_.boolean(true)};
        if (std::ranges::any_of(
                run.members, [&](Value i) { return needs_care(i); }, &AccessRun::Member::access)) {
            verdict.allowed = guard.check_bounds(raise_if);
            verdict.start = run.can_redirect ? guard.redirected_start(verdict.allowed) : no_value;
        }
        if (may_be_misaligned(code_, portable_, head)) {
            verdict.allowed = b_.op(Op::bit_and, guard.check_alignment(raise_if), verdict.allowed);
        }
        b_.set_location(code_[head].location);
        return verdict;
    }

    Value access(Instruction in, Value original) {
        const auto member = members_.find(original);
        const AccessRun* const run = member != members_.end() ? member->second.first : nullptr;
        if (run != nullptr && run->members[0].access == original) {
            verdicts_[run] = guard(*run);
        }
        if (faults_stop_) {
            return b_.emit(in);
        }
        auto [allowed, start] = run != nullptr ? verdicts_[run] : Verdict{b_.boolean(true)};
        if (start != no_value) {
            in.operands[0] =
                b_.op_with(Op::add, start, member->second.second - run->first() * run->unit);
            return b_.emit(in);
        }
        // An index past a view's extent may still lie inside its buffer.
        if (in.op != Op::load && original >= plan_.first_past_view &&
            code_.kernel.is_bound(in.root, Binding::span)) {
            allowed = b_.op(Op::bit_and, b_.invert(has_faulted(FaultScope::thread)), allowed);
        }
        if (b_.constant_of(allowed) == 1) {
            return b_.emit(in);
        }
        if (in.op != Op::store) {
            return or_zero(allowed, in);
        }
        if (run == nullptr) {
            b_.when(allowed, [&] { b_.emit(in); });
        } else if (run->members.back().access == original) {
            b_.when(allowed, [&] {
                for (const AccessRun::Member& store : run->members) {
                    b_.set_location(code_[store.access].location);
                    b_.emit(remapped(code_[store.access], values_));
                }
            });
        }
        return no_value;
    }

    Value or_zero(Value allowed, const Instruction& in) {
        const auto [found, is_new] = results_.try_emplace(in.type);
        found->second = is_new ? b_.variable(in.type) : found->second;
        const Variable result = found->second;
        b_.set(result, b_.constant(in.type, 0));
        b_.when(allowed, [&] { b_.set(result, b_.emit(in)); });
        return b_.get(result);
    }

    // ---- Loops ----

    void version_loop(Value loop) {
        const auto hint = code_[loop].mode_as<Unroll>();
        const auto test = plan_.loop_tests.find(loop);
        if (test == plan_.loop_tests.end()) {
            copy_loop(loop, hint);
            return;
        }
        const auto unguarded = [&] {
            proved_until_ = Stage::loop;
            copy_loop(loop, hint);
            proved_until_ = Stage::launch;
        };
        // The guarded copy is kept small, unless local arrays need it unrolled to stay in
        // registers.
        b_.branch(emit_loop_test(b_, code_, values_, loop, test->second), unguarded,
                  [&] { copy_loop(loop, hint == Unroll::fully ? hint : Unroll::never); });
    }

    void copy_loop(Value loop, Unroll hint) {
        const auto body = [&] {
            if (needs_care(loop)) {
                limit_iterations(loop);
            }
            copy(loop + 1, code_.ends[loop]);
            b_.set_location(code_[code_.ends[loop]].location);
        };
        reported_.emplace_back();
        b_.set_location(code_[loop].location);
        b_.loop(body, hint);
        reported_.pop_back();
    }

    Value has_faulted(FaultScope scope) {
        return b_.emit({.op = Op::has_faulted,
                        .type = Type::boolean,
                        .mode = static_cast<std::uint8_t>(scope)});
    }

    /// A loop that is cut short skips the assignments at its exits. An unset variable would let a
    /// driver give an index one value in its guard, and another in its access.
    void clear_loop_variables(Value begin, std::size_t stop) {
        std::set<Variable> assigned;
        std::size_t end = 0;
        for (Value i = begin; i < stop; ++i) {
            if (code_[i].op == Op::function) {
                i = static_cast<Value>(code_.ends[i]);
            } else if (code_[i].op == Op::loop && needs_care(i)) {
                end = std::max(end, code_.ends[i]);
            } else if (code_[i].op == Op::set && i < end) {
                assigned.insert(static_cast<Variable>(code_[i].immediate));
            }
        }
        for (const Variable variable : assigned) {
            if (const Type type = code_.kernel.variables[variable]; !is_vector(type)) {
                b_.set(variable, b_.constant(type, 0));
            }
        }
    }

    void prepare_limits() {
        clear_loop_variables(0, values_.size());
        bool has_limits = false;
        for (Value i = 0; i < values_.size(); ++i) {
            has_limits |= code_[i].op == Op::loop && needs_care(i);
        }
        if (has_limits && code_.kernel.cooperative) {
            iterations_ = b_.variable_from(b_.u32(0));
            rounds_ = b_.variable_from(b_.u32(0));
        }
    }

    /// After a fault, a loop's condition may never be met.
    void limit_iterations(Value loop) {
        const auto body = std::span(code_.kernel.code).first(code_.ends[loop]).subspan(loop);
        if (!code_.kernel.cooperative) {
            b_.break_if(has_faulted(FaultScope::thread));
        } else if (std::ranges::any_of(body, is_convergent, &Instruction::op)) {
            // The whole tile must leave such a loop at once. So at fixed intervals all threads ask
            // whether any thread of the launch has faulted.
            b_.when(b_.op_with(Op::eq, b_.get(rounds_), iterations_after_fault), [&] {
                b_.break_if(has_faulted(FaultScope::launch));
                b_.set(rounds_, b_.u32(0));
            });
            b_.set(rounds_, b_.op_with(Op::add, b_.get(rounds_), 1));
        } else {
            const Value spent = b_.get(iterations_);
            b_.break_if(b_.op_with(Op::eq, spent, iterations_after_fault));
            b_.set(iterations_,
                   b_.op(Op::add, spent, b_.resize(has_faulted(FaultScope::thread), Type::u32)));
        }
    }

    Builder b_;
    const AnalyzedKernel& code_;
    const Kernel& portable_;
    const GuardPlan& plan_;
    bool faults_stop_;
    bool is_narrow_;
    std::vector<Value> values_;
    /// The latest stage whose proofs hold in the code that is being emitted.
    Stage proved_until_ = Stage::launch;
    /// For each guarded access, its run and its `start` there.
    std::map<Value, std::pair<const AccessRun*, std::int64_t>> members_;
    std::map<const AccessRun*, Verdict> verdicts_;
    /// For each open block, the conditions under which it has raised a fault.
    std::vector<std::set<Value>> reported_{1};
    /// Through which a guarded load of each type leaves its branch.
    std::map<Type, Variable> results_;
    /// The first counts this thread's iterations since its fault. The second counts those of loops
    /// with a barrier, shuffle or ballot, since the tile last asked about faults.
    Variable iterations_ = 0;
    Variable rounds_ = 0;
};

}  // namespace

Kernel insert_guards(const AnalyzedKernel& code, const Kernel& portable, const GuardPlan& plan,
                     bool faults_stop, bool is_narrow) {
    Kernel result = code.kernel;
    result.code.clear();
    GuardInserter(result, code, portable, plan, faults_stop, is_narrow).run();
    return result;
}

}  // namespace weft::detail::ir
