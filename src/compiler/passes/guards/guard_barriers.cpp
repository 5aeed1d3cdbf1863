// Makes a fault of a barrier that only part of a tile reaches, and of a shuffle or ballot that only
// part of a subgroup reaches. Hardware would hang there, or give wrong results.
//
// The code around such an operation is if-converted: every thread goes through every branch and
// iteration, and a flag says whether it is really there. So all threads do meet, and can compare
// their flags. See Allen, Kennedy, Porterfield and Warren, "Conversion of Control Dependence to
// Data Dependence", 1983. Code that holds no such operation keeps its own branches.

#include <algorithm>
#include <utility>

#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

bool is_marked(const Instruction& in) { return is_convergent(in.op) && in.mode == may_diverge; }

class BarrierGuard {
public:
    BarrierGuard(Kernel& kernel, std::uint32_t lanes)
        : code_(std::exchange(kernel.code, {})),
          ends_(match_blocks(code_)),
          b_(kernel),
          lanes_(lanes),
          values_(code_.size(), no_value),
          last_uses_(code_.size()),
          holders_(code_.size()) {
        for (Value i = 0; i < code_.size(); ++i) {
            for (const Value input : code_[i].inputs()) {
                last_uses_[input] = i;
            }
        }
    }

    void run() {
        if (std::ranges::any_of(code_, is_marked_barrier)) {
            prepare_votes();
        }
        active_ = b_.variable(Type::boolean);
        for (Value i = 0; i < code_.size();) {
            const auto whole = statement_at(i);
            // A barrier that is not marked shows that the whole tile gets to the code around it.
            const bool converts = std::ranges::any_of(whole, is_marked_barrier) ||
                                  (std::ranges::any_of(whole, is_marked) && !holds(i, Op::barrier));
            if (converts) {
                b_.set(active_, b_.boolean(true));
                declare_holders(i, past(i));
                convert(i, past(i));
            } else {
                values_[i] = emit(i);
            }
            i = converts ? past(i) : i + 1;
        }
    }

private:
    static bool is_marked_barrier(const Instruction& in) {
        return in.op == Op::barrier && is_marked(in);
    }

    /// The instruction after a statement, which is a whole `if`, a whole loop or one instruction.
    Value past(Value i) const {
        if (code_[i].op != Op::if_ && code_[i].op != Op::loop) {
            return i + 1;
        }
        const std::size_t end = ends_[i];
        return static_cast<Value>((code_[end].op == Op::else_ ? ends_[end] : end) + 1);
    }

    std::span<const Instruction> statement_at(Value i) const {
        return std::span(code_).first(past(i)).subspan(i);
    }

    bool holds(Value statement, Op op) const {
        return std::ranges::count(statement_at(statement), op, &Instruction::op) != 0;
    }

    /// Whether threads meet in a statement, or it leaves a loop in which they do.
    bool needs_conversion(Value statement) const {
        int loops = 0;
        return std::ranges::any_of(statement_at(statement), [&](const Instruction& in) {
            loops += (in.op == Op::loop ? 1 : 0) - (in.op == Op::end_loop ? 1 : 0);
            return is_convergent(in.op) ||
                   (in.op == Op::break_ && loops == 0 && converted_loops_ > 0);
        });
    }

    Value operand(Value value) {
        if (code_[value].op == Op::constant) {
            return b_.emit(code_[value]);
        }
        return holders_[value] ? b_.get(*holders_[value]) : values_[value];
    }

    Value emit(Value i) {
        Instruction in = code_[i];
        for (Value& input : in.operands) {
            input = input == no_value ? no_value : operand(input);
        }
        in.mode = is_convergent(in.op) ? 0 : in.mode;
        b_.set_location(in.location);
        return b_.emit(in);
    }

    void define(Value i, Value value) {
        values_[i] = value;
        if (holders_[i]) {
            b_.set(*holders_[i], value);
        }
    }

    /// The end of the statements from `begin` on that need no conversion.
    Value plain_end(Value begin, Value end) const {
        while (begin < end && !closes_block(code_[begin].op) && !needs_conversion(begin)) {
            begin = past(begin);
        }
        return begin;
    }

    /// Gives a variable to each value that is used beyond the branch on the flag that it ends up
    /// in.
    void declare_holders(Value begin, Value end) {
        for (Value i = begin; i < end;) {
            converted_loops_ += code_[i].op == Op::loop && needs_conversion(i) ? 1 : 0;
            converted_loops_ -= code_[i].op == Op::end_loop ? 1 : 0;
            for (const Value stop = std::max(plain_end(i, end), i + 1); i < stop; ++i) {
                const Instruction& in = code_[i];
                if (in.type != Type::none && in.op != Op::constant && last_uses_[i] >= stop) {
                    holders_[i] = b_.variable_from(b_.constant(in.type, 0));
                }
            }
        }
    }

    void convert(Value begin, Value end) {
        for (Value i = begin; i < end;) {
            const Value stop = plain_end(i, end);
            if (stop > i) {
                b_.when(b_.get(active_), [&] {
                    for (; i < stop; ++i) {
                        define(i, emit(i));
                    }
                });
                continue;
            }
            b_.set_location(code_[i].location);
            switch (code_[i].op) {
            case Op::if_: convert_branch(i); break;
            case Op::loop: convert_loop(i); break;
            case Op::break_: b_.set(active_, b_.boolean(false)); break;
            default: meet(i);
            }
            i = past(i);
        }
    }

    void convert_side(Value opener) {
        const auto side = [&] { convert(opener + 1, static_cast<Value>(ends_[opener])); };
        const auto body = std::span(code_).first(ends_[opener]).subspan(opener + 1);
        if (std::ranges::count(body, Op::barrier, &Instruction::op) == 0 &&
            std::ranges::any_of(body, is_convergent, &Instruction::op)) {
            b_.when(is_any_lane_active(), side);
        } else {
            side();
        }
    }

    void convert_branch(Value i) {
        const Value condition = operand(code_[i].operands[0]);
        const Value before = b_.get(active_);
        const Value others = b_.op(Op::bit_and, before, b_.invert(condition));
        b_.set(active_, b_.op(Op::bit_and, before, condition));
        convert_side(i);
        Value waiting = others;
        if (code_[ends_[i]].op == Op::else_) {
            waiting = b_.get(active_);
            b_.set(active_, others);
            convert_side(static_cast<Value>(ends_[i]));
        }
        b_.set(active_, b_.op(Op::bit_or, b_.get(active_), waiting));
    }

    void convert_loop(Value i) {
        const Value before = b_.get(active_);
        ++converted_loops_;
        b_.loop([&] {
            b_.break_if(
                b_.invert(holds(i, Op::barrier) ? has_voted(vote(), true) : is_any_lane_active()));
            convert(i + 1, static_cast<Value>(ends_[i]));
        });
        --converted_loops_;
        b_.set(active_, before);
    }

    Value active_lanes() { return b_.op(Op::ballot, b_.get(active_)); }
    Value is_any_lane_active() { return b_.invert(b_.op_with(Op::eq, active_lanes(), 0)); }

    void meet(Value i) {
        const bool is_barrier = code_[i].op == Op::barrier;
        const Value is_partial =
            is_barrier ? has_voted(vote(), false)
                       : b_.invert(b_.op_with(Op::eq, active_lanes(), low_bits(lanes_)));
        // A collective's own shuffles leave the report to its barrier.
        if (is_barrier || is_marked(code_[i])) {
            b_.when(b_.op(Op::bit_and, b_.get(active_), is_partial), [&] {
                b_.fault(MessageKind::fault,
                         is_barrier
                             ? "only part of the tile reaches this sync() or collective"
                             : "only part of the subgroup reaches this shuffle() or ballot()");
            });
        }
        if (!is_barrier) {
            define(i, emit(i));
        }
    }

    // A vote has a word of tile memory for each answer, to which threads write the vote's number.
    // Votes take turns on two such pairs, so that one barrier is enough for each.

    void prepare_votes() {
        votes_ = b_.add_root({.kind = RootKind::tile, .size = 16, .alignment = wide_bytes});
        round_ = b_.variable_from(b_.u32(0));
        b_.when(b_.op_with(Op::eq, b_.builtin(Builtin::local_index), 0), [&] {
            for (unsigned word = 0; word < 4; ++word) {
                b_.store(4, {votes_, b_.u64(4 * word), 4}, b_.u32(0));
            }
        });
        b_.emit({.op = Op::barrier});
    }

    Address word_for(Value round, Value answer) {
        const Value pair = b_.op_with(Op::mul, b_.op_with(Op::bit_and, round, 1), 2);
        const Value word = b_.op(Op::add, pair, b_.resize(answer, Type::u32));
        return {votes_, b_.op_with(Op::mul, b_.resize(word, Type::u64), 4), 4};
    }

    /// A barrier, at which each thread says whether it is active. Returns the vote's number.
    Value vote() {
        const Value round = b_.op_with(Op::add, b_.get(round_), 1);
        b_.set(round_, round);
        b_.store(4, word_for(round, b_.get(active_)), round);
        b_.emit({.op = Op::barrier});
        return round;
    }

    Value has_voted(Value round, bool answer) {
        return b_.op(Op::eq, b_.load(Type::u32, 4, word_for(round, b_.boolean(answer))), round);
    }

    std::vector<Instruction> code_;
    std::vector<std::size_t> ends_;
    Builder b_;
    std::uint32_t lanes_;
    std::vector<Value> values_;
    std::vector<Value> last_uses_;
    std::vector<std::optional<Variable>> holders_;
    int converted_loops_ = 0;
    Variable active_ = 0;
    std::uint32_t votes_ = 0;
    Variable round_ = 0;
};

}  // namespace

void guard_barriers(Kernel& kernel, std::uint32_t subgroup_size) {
    if (std::ranges::any_of(kernel.code, is_marked)) {
        BarrierGuard(kernel, subgroup_size).run();
    }
}

}  // namespace weft::detail::ir
