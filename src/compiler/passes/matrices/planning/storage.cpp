#include "compiler/passes/matrices/planning/storage.hpp"

#include <numeric>
#include <set>

namespace weft::detail::ir {
namespace {

/// A value's own number, or for a variable one past all those.
using Name = std::uint32_t;
using Names = std::set<Name>;

/// What an instruction does with matrices.
struct Effects {
    Name written = no_value;
    /// What `written` starts as.
    Name source = no_value;
    Names read;
    /// Whether `written` stays equal to its source.
    bool is_copy = false;
};

Effects effects_of(const Kernel& kernel, Value i) {
    const Instruction& in = kernel.code[i];
    const auto variable = static_cast<Name>(kernel.code.size() + in.immediate);
    if (in.op == Op::get && in.type == Type::matrix) {
        return {i, variable, {variable}, true};
    }
    Effects effects{.written = in.type == Type::matrix ? i : no_value};
    for (const Value operand : in.inputs()) {
        if (kernel.code[operand].type == Type::matrix) {
            effects.read.insert(operand);
        }
    }
    if (in.op == Op::set && !effects.read.empty()) {
        return {variable, in.operands[0], effects.read, true};
    }
    if (in.op == Op::matrix_set || in.op == Op::matrix_multiply) {
        effects.source = in.operands[in.op == Op::matrix_set ? 0 : 2];
    }
    return effects;
}

/// The instructions that may run after each one.
std::vector<std::vector<std::size_t>> find_successors(std::span<const Instruction> code) {
    const std::vector<std::size_t> ends = match_blocks(code);
    std::vector<std::vector<std::size_t>> next(code.size());
    std::vector<std::size_t> loops;
    for (std::size_t i = 0; i < code.size(); ++i) {
        switch (code[i].op) {
        case Op::if_: next[i] = {i + 1, ends[i] + 1}; break;
        case Op::else_:
        case Op::function: next[i] = {ends[i] + 1}; break;
        case Op::break_: next[i] = {ends[loops.back()] + 1}; break;
        case Op::end_loop:
            next[i] = {loops.back()};
            loops.pop_back();
            break;
        case Op::loop: loops.push_back(i); [[fallthrough]];
        default: next[i] = {i + 1};
        }
    }
    return next;
}

/// The matrices that are live after each instruction.
std::vector<Names> find_live(std::span<const Instruction> code,
                             const std::vector<Effects>& effects) {
    const std::vector<std::vector<std::size_t>> successors = find_successors(code);
    std::vector<Names> before(code.size() + 1);
    std::vector<Names> after(code.size());
    for (bool changed = true; changed;) {
        changed = false;
        for (std::size_t i = code.size(); i-- > 0;) {
            for (const std::size_t next : successors[i]) {
                after[i].insert(before[next].begin(), before[next].end());
            }
            Names live = after[i];
            live.erase(effects[i].written);
            live.insert(effects[i].read.begin(), effects[i].read.end());
            changed |= live.size() != before[i].size();
            before[i] = std::move(live);
        }
    }
    return after;
}

/// Sets of names that share an array, and the names that each must stay apart from.
class Coalescer {
public:
    explicit Coalescer(std::size_t count) : leaders_(count), conflicts_(count) {
        std::iota(leaders_.begin(), leaders_.end(), 0);
    }

    void keep_apart(Name a, Name b) {
        if (a != b) {
            conflicts_[a].insert(b);
            conflicts_[b].insert(a);
        }
    }

    void try_to_join(Name first, Name second) {
        const Name a = leader(first);
        const Name b = leader(second);
        if (a != b &&
            std::ranges::none_of(conflicts_[a], [&](Name other) { return leader(other) == b; })) {
            leaders_[b] = a;
            conflicts_[a].merge(conflicts_[b]);
        }
    }

    Name leader(Name name) const {
        while (leaders_[name] != name) {
            name = leaders_[name];
        }
        return name;
    }

private:
    std::vector<Name> leaders_;
    std::vector<Names> conflicts_;
};

}  // namespace

MatrixStorage::MatrixStorage(const Kernel& kernel) {
    std::vector<Effects> effects;
    // Those with a source, each after the negated number of loops around it.
    std::vector<std::pair<int, Value>> moves;
    int depth = 0;
    for (Value i = 0; i < kernel.code.size(); ++i) {
        depth +=
            (kernel.code[i].op == Op::loop ? 1 : 0) - (kernel.code[i].op == Op::end_loop ? 1 : 0);
        if (effects.emplace_back(effects_of(kernel, i)).source != no_value) {
            moves.emplace_back(-depth, i);
        }
    }

    const std::vector<Names> live = find_live(kernel.code, effects);
    Coalescer sets(kernel.code.size() + kernel.variables.size());
    for (Value i = 0; i < kernel.code.size(); ++i) {
        const auto& [written, source, read, is_copy] = effects[i];
        if (written == no_value) {
            continue;
        }
        for (const Name other : live[i]) {
            sets.keep_apart(written, is_copy && other == source ? written : other);
        }
        // A product, a transpose and an exchange still read their operands once they have begun to
        // write.
        const Instruction& in = kernel.code[i];
        if (is_matrix_op(in.op) && in.op != Op::matrix_set) {
            for (const Value operand :
                 in.inputs().first(std::min<std::size_t>(in.inputs().size(), 2))) {
                sets.keep_apart(written, read.contains(operand) ? operand : written);
            }
        }
    }
    // A copy costs most in the innermost loop.
    std::ranges::sort(moves);
    for (const auto& [order, i] : moves) {
        sets.try_to_join(effects[i].source, effects[i].written);
    }
    for (Name name = 0; name < kernel.code.size() + kernel.variables.size(); ++name) {
        (name < kernel.code.size() ? of_value : of_variable).push_back(sets.leader(name));
    }
    for (Value i = 0; const auto& [written, source, read, is_copy] : effects) {
        Use& use = uses.emplace_back();
        for (const Name name : read) {
            use.arrays.push_back(sets.leader(name));
        }
        if (written != no_value) {
            use.arrays.push_back(sets.leader(written));
        }
        if (is_copy && use.arrays.front() == use.arrays.back()) {
            use.arrays.clear();
        } else if (is_copy) {
            use.is_move = std::ranges::none_of(
                live[i], [&](Name name) { return sets.leader(name) == use.arrays.front(); });
        }
        ++i;
    }
}

}  // namespace weft::detail::ir
