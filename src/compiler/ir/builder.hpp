// Appends instructions to a kernel, and simplifies them on the way in. It folds constants, forwards
// a variable's last assignment to its reads, and removes common subexpressions by value numbering
// with a table for each open block (Briggs, Cooper and Simpson, "Value Numbering", 1997). Most
// passes copy a kernel through a builder, and so get all of that for free.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

using Variable = std::uint32_t;

/// A place in memory.
struct Address {
    std::uint32_t root;
    Value offset;
    unsigned alignment;
};

inline Address address_of(const Instruction& access) {
    return {access.root, access.operands[0], access.alignment};
}

class Builder {
public:
    /// `kernel` has no code yet.
    explicit Builder(Kernel& kernel) : kernel_(&kernel) {}

    Kernel& kernel() const { return *kernel_; }

    /// The instruction that computes `value`. It is a copy, since emitting may move the code.
    Instruction at(Value value) const { return kernel_->code[value]; }
    Type type(Value value) const { return kernel_->code[value].type; }
    std::optional<std::uint64_t> constant_of(Value value) const;
    /// No integer `value` is above this, read as unsigned.
    std::uint64_t upper_bound(Value value) const { return bounds_[value]; }

    /// The same bound for the result of an instruction that has not been emitted yet.
    std::uint64_t bound_of(const Instruction& instruction) const;

    /// Tells the builder a bound that it can't see for itself, and that holds wherever `value` is.
    void assume_at_most(Value value, std::uint64_t bound) {
        bounds_[value] = std::min(bounds_[value], bound);
    }

    /// The source line of the instructions that follow.
    void set_location(std::uint32_t location) { location_ = location; }

    /// Appends an instruction and returns its value, or returns an equal value that is cheaper or
    /// that exists already.
    Value emit(Instruction instruction);

    /// A vector gets those bits in each lane.
    Value constant(Type type, std::uint64_t bits);
    Value u32(std::uint64_t value) { return constant(Type::u32, value); }
    Value u64(std::uint64_t value) { return constant(Type::u64, value); }
    Value boolean(bool value) { return constant(Type::boolean, value ? 1 : 0); }
    Value real(Type type, double value);
    Value builtin(Builtin which, unsigned axis = 0);

    /// An operation whose type follows from its operands.
    Value op(Op op, Value a, Value b = no_value, Value c = no_value);
    /// The same, with a constant as its second operand.
    Value op_with(Op op, Value a, std::uint64_t b);
    Value convert(Op op, Type type, Value value);
    Value math(MathFunction function, Value a, Value b = no_value);
    Value select(Value condition, Value a, Value b) { return op(Op::select, condition, a, b); }
    Value invert(Value condition) { return op(Op::invert, condition); }
    /// Zero-extends or truncates a boolean or an integer to an integer type.
    Value resize(Value value, Type type);
    /// The same bits as another scalar type of their width.
    Value reinterpret(Value value, Type type);

    Variable variable(Type type);
    Variable variable_from(Value initial);
    Value get(Variable variable);
    void set(Variable variable, Value value);

    std::uint32_t add_root(Root root);
    Value load(Type type, unsigned bytes, const Address& address);
    void store(unsigned bytes, const Address& address, Value value);
    Value atomic(Atomic operation, const Address& address, Value value);
    Value compare_exchange(const Address& address, Value expected, Value desired);
    /// If the last two are given, `{0}` and `{1}` in the text stand for them.
    void fault(MessageKind kind, std::string text, Value index = no_value, Value extent = no_value);

    void when(Value condition, const std::function<void()>& then);
    void branch(Value condition, const std::function<void()>& then,
                const std::function<void()>& otherwise);
    /// An `if` and `else` that give a value: that of the side which runs.
    Value choose(Value condition, const std::function<Value()>& then,
                 const std::function<Value()>& otherwise);
    void loop(const std::function<void()>& body, Unroll unroll = Unroll::automatic);
    void break_if(Value condition);

private:
    struct Hash {
        std::size_t operator()(const Instruction& instruction) const;
    };

    /// An open block.
    struct Scope {
        /// What to forget when it ends.
        std::vector<Instruction> computed;
        /// Its first instruction, and that of the innermost loop or function around it.
        Value start = 0;
        Value region_start = 0;
    };

    /// What a variable was seen to hold, at an instruction in the block that was `depth` deep.
    struct Content {
        Value value;
        Value seen_at;
        std::size_t depth;
    };

    struct VariableState {
        /// Since its last assignment, from the outermost block inwards.
        std::vector<Content> contents;
        /// The first instruction of the earliest function that assigns it.
        Value first_assigner = no_value;
    };

    /// A cheaper value that equals the pure `instruction`, if there is one.
    std::optional<Value> fold(const Instruction& instruction);
    Value append(Instruction instruction);
    void track_blocks(Op op);
    Value read(const Instruction& get);
    Value assign(const Instruction& set);
    VariableState& state_of(const Instruction& access);

    Kernel* kernel_;
    std::uint32_t location_ = 0;
    std::vector<std::uint64_t> bounds_;
    std::unordered_map<Instruction, Value, Hash> computed_;
    std::vector<VariableState> variables_;
    std::vector<Scope> scopes_{1};
    /// The first instruction of the function that is open, if any.
    Value function_start_ = no_value;
    Value last_call_ = 0;
};

/// Emits what stands for an instruction, whose operands are already the builder's values.
/// `original` is its index in the code being replayed.
using Rule = std::function<Value(Builder&, const Instruction&, Value original)>;

/// Emits `code` again, each instruction through `rule`. A branch on a constant is replaced by the
/// side that it takes.
void replay(Builder& builder, std::span<const Instruction> code, const Rule& rule);

/// Replaces a kernel's code with its replay.
void rewrite(Kernel& kernel, const Rule& rule);

}  // namespace weft::detail::ir
