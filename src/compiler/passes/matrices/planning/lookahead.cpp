#include "compiler/passes/matrices/planning/lookahead.hpp"

namespace weft::detail::ir {
namespace {

class LoopBody {
public:
    LoopBody(const Kernel& kernel, Value loop)
        : kernel_(&kernel), loop_(loop), end_(match_blocks(kernel.code)[loop]) {}

    std::span<const Instruction> code() const {
        return std::span(kernel_->code).subspan(loop_ + 1, end_ - loop_ - 1);
    }

    std::vector<Value> assignments(const Instruction& get) const {
        std::vector<Value> sets;
        for (Value i = loop_ + 1; i < end_; ++i) {
            if (at(i).op == Op::set && at(i).immediate == get.immediate) {
                sets.push_back(i);
            }
        }
        return sets;
    }

    /// What each iteration adds to a variable that `get` reads before that.
    std::optional<Value> step_of(Value get) const {
        const std::vector<Value> sets = assignments(at(get));
        if (sets.size() != 1 || sets[0] < get || !is_outermost(sets[0])) {
            return std::nullopt;
        }
        const Instruction& sum = at(at(sets[0]).operands[0]);
        for (unsigned side = 0; sum.op == Op::add && side < 2; ++side) {
            if (sum.operands[side] == get && is_predictable(sum.operands[1 - side], false)) {
                return sum.operands[1 - side];
            }
        }
        return std::nullopt;
    }

    bool is_predictable(Value value, bool may_count) const {
        const std::pair key(value, may_count);
        if (!predictable_.contains(key)) {
            predictable_.emplace(key, judge(value, may_count));
        }
        return predictable_.at(key);
    }

    bool is_outermost(Value place) const {
        const auto before = code().first(place - loop_ - 1);
        return std::ranges::count_if(before, opens_block, &Instruction::op) ==
               std::ranges::count_if(before, closes_block, &Instruction::op);
    }

    /// Whether an iteration may end the loop before it gets to `place`.
    bool may_break_before(Value place) const {
        int inner_loops = 0;
        return std::ranges::any_of(code().first(place - loop_ - 1), [&](const Instruction& in) {
            inner_loops += (in.op == Op::loop ? 1 : 0) - (in.op == Op::end_loop ? 1 : 0);
            return in.op == Op::break_ && inner_loops == 0;
        });
    }

private:
    const Instruction& at(Value value) const { return kernel_->code[value]; }

    bool judge(Value value, bool may_count) const {
        const Instruction& in = at(value);
        if (value < loop_) {
            return true;
        }
        if (in.op == Op::get) {
            return assignments(in).empty() || (may_count && step_of(value));
        }
        const bool reads_argument = in.op == Op::load && at(in.operands[0]).op == Op::constant &&
                                    (kernel_->is_bound(in.root, Binding::value) ||
                                     kernel_->is_bound(in.root, Binding::constant));
        const bool may_fault = is_division(in.op) && (at(in.operands[1]).op != Op::constant ||
                                                      at(in.operands[1]).immediate == 0);
        return (reads_argument || (info(in.op).effect == Effect::pure && !may_fault)) &&
               std::ranges::all_of(
                   in.inputs(), [&](Value operand) { return is_predictable(operand, may_count); });
    }

    const Kernel* kernel_;
    Value loop_;
    std::size_t end_;
    mutable std::map<std::pair<Value, bool>, bool> predictable_;
};

/// The block that lies directly around an instruction.
std::optional<Value> enclosing_block(const Kernel& kernel, Value place) {
    int closed = 0;
    for (Value i = place; i-- > 0;) {
        const Op op = kernel.code[i].op;
        if (opens_block(op) && closed-- == 0) {
            return i;
        }
        closed += closes_block(op) ? 1 : 0;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Value> loop_that_can_prefetch(const Kernel& kernel, Value load) {
    const Instruction& in = kernel.code[load];
    const std::optional<Value> loop = enclosing_block(kernel, load);
    if (in.op != Op::matrix_load || !loop || kernel.code[*loop].op != Op::loop) {
        return std::nullopt;
    }
    const LoopBody body(kernel, *loop);
    const auto may_change_memory = [&](const Instruction& other) {
        const bool writes = writes_memory(other.op) && kernel.is_bound(other.root, Binding::span);
        return writes || is_atomic(other.op) || other.op == Op::fence || other.op == Op::call;
    };
    // After a test that may leave the loop, LLVM may have simplified the view by that test.
    bool can = !body.may_break_before(load) &&
               std::ranges::none_of(body.code(), may_change_memory) &&
               body.is_predictable(in.operands[0], false);
    for (const Value axis : in.inputs().last(2)) {
        const auto [stride, extent, corner, unused] = kernel.code[axis].operands;
        can = can && body.is_predictable(stride, false) && body.is_predictable(extent, false) &&
              body.is_predictable(corner, true);
    }
    return can ? loop : std::nullopt;
}

bool lies_in_loop(const Kernel& kernel, Value place) {
    const auto before = std::span(kernel.code).first(place);
    return std::ranges::count(before, Op::loop, &Instruction::op) >
           std::ranges::count(before, Op::end_loop, &Instruction::op);
}

bool is_exit(const Kernel& kernel, std::span<const std::size_t> ends, Value place) {
    return kernel.code[place].op == Op::if_ && kernel.code[ends[place]].op == Op::end_if &&
           kernel.code[ends[place] - 1].op == Op::break_;
}

void for_statements(const Kernel& kernel, std::span<const std::size_t> ends, Value loop,
                    const std::function<void(Value begin, Value end)>& visit) {
    for (Value begin = loop + 1, last = begin; begin < ends[loop]; last = begin = last + 1) {
        while (opens_block(kernel.code[last].op)) {
            last = static_cast<Value>(ends[last]);
        }
        visit(begin, last + 1);
    }
}

bool may_skip_products(const Kernel& kernel, Value loop) {
    const LoopBody body(kernel, loop);
    auto last = static_cast<Value>(loop + body.code().size());
    while (last > loop && kernel.code[last].op != Op::matrix_multiply) {
        --last;
    }
    return last == loop || body.may_break_before(last);
}

Value Lookahead::operator()(Value value) {
    if (value < loop_) {
        return emitted_[value];
    }
    if (const auto found = known_.find(value); found != known_.end()) {
        return found->second;
    }
    Instruction in = kernel_->code[value];
    for (Value& operand : in.operands) {
        operand = operand == no_value ? no_value : (*this)(operand);
    }
    // Past the loop's end, a promise that nothing overflows may not hold.
    in.mode = in.op == Op::add || in.op == Op::sub || in.op == Op::mul ? 0 : in.mode;
    Value result = b_->emit(in);
    if (const auto step =
            in.op == Op::get ? LoopBody(*kernel_, loop_).step_of(value) : std::nullopt) {
        result = b_->op(Op::add, result, b_->op_with(Op::mul, (*this)(*step), iterations_));
    }
    return known_[value] = result;
}

}  // namespace weft::detail::ir
