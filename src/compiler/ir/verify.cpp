#include "compiler/ir/verify.hpp"

#include <fmt/core.h>
#include <bit>
#include <map>
#include <utility>

#include "compiler/ir/functions.hpp"
#include "compiler/ir/matrix.hpp"

namespace weft::detail::ir {
namespace {

class Verifier {
public:
    explicit Verifier(const Kernel& kernel) : kernel_(&kernel), visible_(kernel.code.size()) {}

    void run() {
        check_tables();
        for (const Instruction& instruction : kernel_->code) {
            require(static_cast<std::size_t>(instruction.op) < all_ops().size() &&
                        instruction.type <= Type::axis,
                    "the operation or its type is unknown");
            require(instruction.location < kernel_->locations.size(), "no such location");
            check_operands(instruction);
            check_details(instruction);
            track_functions(instruction);
            track_blocks(instruction);
            ++current_;
        }
        require(blocks_.empty(), "a block is left open");
    }

private:
    void require(bool holds, std::string_view rule) const {
        if (!holds) {
            throw MalformedKernel(fmt::format("the IR of '{}' is malformed at instruction {}: {}",
                                              kernel_->name, current_, rule),
                                  current_, rule);
        }
    }

    Type type(Value value) const { return kernel_->code[value].type; }

    void check_captures() const {
        const std::vector<Parameter>& parameters = kernel_->parameters;
        require(kernel_->aliasing <= Aliasing::allowed_by_next &&
                    kernel_->captured_names.size() <= parameters.size(),
                "the captured parameters are impossible");
        std::size_t objects = kernel_->own_parameters();
        for (const Capture& capture : kernel_->captures) {
            require(capture.kind <= Capture::Kind::tile_memory && capture.object < objects &&
                        capture.parameter < parameters.size(),
                    "a capture names no object or no parameter");
            const std::uint64_t room = parameters[capture.parameter].size;
            require(capture.kind != Capture::Kind::bytes ||
                        (capture.size <= room && capture.start <= room - capture.size),
                    "a capture overruns its parameter");
            objects += capture.kind == Capture::Kind::follow ? 1 : 0;
        }
    }

    void check_tables() const {
        require(kernel_->float_mode <= FloatMode::fast, "the floating-point mode is unknown");
        for (const Parameter& parameter : kernel_->parameters) {
            require(parameter.binding <= Binding::tile_memory && parameter.size > 0 &&
                        std::has_single_bit(parameter.alignment),
                    "a parameter is impossible");
        }
        check_captures();
        for (const Root& root : kernel_->roots) {
            require(root.kind <= RootKind::block && std::has_single_bit(root.alignment),
                    "a root is impossible");
            require(root.kind != RootKind::argument || root.index < kernel_->parameters.size(),
                    "a root names no parameter");
            require(root.kind != RootKind::table || root.size == root.data.size(),
                    "a table's size differs from its data's");
        }
        for (const Type variable : kernel_->variables) {
            require(is_data(variable), "a variable has no type");
        }
        for (std::uint32_t i = 0; const Location& location : kernel_->locations) {
            require(location.file < kernel_->files.size(), "a location names no file");
            require(location.caller < std::max(i++, 1U), "a location's caller comes after it");
        }
        for (const Message& message : kernel_->messages) {
            require(message.kind <= MessageKind::mistake &&
                        message.location < kernel_->locations.size(),
                    "a message is impossible");
        }
    }

    static bool in_class(char letter, Type type) {
        switch (letter) {
        case 'i': return is_integer(type);
        case 'l': return is_integer(type) || type == Type::boolean;
        case 'f': return is_float(type);
        case 'v': return is_vector(type);
        case 'a': return is_data(type);
        default: return fixed_type(letter) == type;
        }
    }

    void check_operands(const Instruction& instruction) const {
        std::map<char, Type> bound;
        const auto check_type = [&](char letter, Type type) {
            require(in_class(letter, type) && bound.emplace(letter, type).first->second == type,
                    "a type does not fit the operation");
        };
        const OpInfo& op = info(instruction.op);
        check_type(op.result[0], instruction.type);
        std::string_view letters = op.operands;
        bool ended = false;
        for (const Value operand : instruction.operands) {
            const bool optional = letters.empty() || letters.substr(1).starts_with('?');
            if (operand == no_value) {
                require(optional, "an operand is missing");
                ended = true;
            } else {
                require(!letters.empty() && !ended, "there are too many operands");
                require(operand < current_ && visible_[operand], "an operand is not visible here");
                check_type(letters[0], type(operand));
            }
            letters.remove_prefix(std::min<std::size_t>(letters.size(), optional ? 2 : 1));
        }
    }

    void check_access(const Instruction& access) const {
        const Type moved = kernel_->moved_type(access);
        const bool small = moved == Type::u32 && (access.bytes == 1 || access.bytes == 2);
        require(moved != Type::boolean && (small || access.bytes == size_of(moved)),
                "the width does not fit the type");
        require(std::has_single_bit(access.alignment), "the alignment is no power of two");
        if (is_atomic(access.op)) {
            const bool adds_floats =
                access.op == Op::atomic && access.mode_as<Atomic>() == Atomic::fadd;
            require(access.mode_as<Atomic>() <= Atomic::fadd && !small &&
                        (adds_floats ? is_float(moved) : is_integer(moved)),
                    "the atomic operation does not fit its type");
        }
    }

    void check_details(const Instruction& in) const {
        require(!has_root(in.op) || in.root < kernel_->roots.size(), "no such root");
        if (is_matrix_op(in.op)) {
            const MatrixAttributes matrix = attributes_of(in);
            require(is_matrix_side(matrix.rows) && is_matrix_side(matrix.columns) &&
                        matrix.element <= MatrixElement::i32 && matrix.axis < 2 &&
                        function_ == no_value,
                    "the matrix is impossible");
        } else if (is_access(in.op)) {
            check_access(in);
        }
        switch (in.op) {
        case Op::constant:
            require(!is_vector(in.type) && in.immediate <= low_bits(bits_of(in.type)),
                    "the constant does not fit its type");
            break;
        case Op::builtin:
            require(in.mode_as<Builtin>() <= Builtin::print_tag && in.immediate < 3 &&
                        in.type == type_of(in.mode_as<Builtin>()),
                    "no such builtin");
            break;
        case Op::count:
        case Op::address:
            require(kernel_->parameter_of(in.root) != nullptr ||
                        kernel_->roots[in.root].kind == RootKind::buffer,
                    "the root is no argument");
            break;
        case Op::math:
            require(in.mode < all_math_functions().size() &&
                        info(in.mode_as<MathFunction>()).operands == in.inputs().size(),
                    "no such function");
            break;
        case Op::to_bits:
        case Op::from_bits:
            require(size_of(in.type) == size_of(type(in.operands[0])), "the widths differ");
            break;
        case Op::pack: require(4 * in.inputs().size() == size_of(in.type), "wrong lanes"); break;
        case Op::extract:
            require(in.immediate < size_of(type(in.operands[0])) / 4, "no such lane");
            break;
        case Op::get:
        case Op::set:
            require(in.immediate < kernel_->variables.size() &&
                        kernel_->variables[in.immediate] ==
                            (in.op == Op::get ? in.type : type(in.operands[0])),
                    "no such variable of that type");
            break;
        case Op::fault:
        case Op::print: require(in.immediate < kernel_->messages.size(), "no such message"); break;
        case Op::loop: require(in.mode_as<Unroll>() <= Unroll::never, "no such hint"); break;
        default: break;
        }
    }

    void track_blocks(const Instruction& instruction) {
        const Op op = instruction.op;
        if (closes_block(op)) {
            require(!blocks_.empty(), "no block is open");
            const Op opener = blocks_.back().opener;
            const bool ends_branch = opener == Op::if_ || (opener == Op::else_ && op != opener);
            require(op == Op::end_loop       ? opener == Op::loop
                    : op == Op::end_function ? opener == Op::function
                                             : ends_branch,
                    "it closes another kind of block");
            for (const Value value : blocks_.back().values) {
                visible_[value] = false;
            }
            blocks_.pop_back();
        }
        if (op == Op::end_function) {
            // It becomes visible only now, and so can't call itself.
            define(std::exchange(function_, no_value));
        }
        if (opens_block(op)) {
            require(blocks_.size() < max_nesting, "blocks nest more than 200 deep");
            blocks_.push_back({op, {}});
        }
        require(op != Op::break_ ||
                    std::ranges::find(blocks_, Op::loop, &OpenBlock::opener) != blocks_.end(),
                "a break outside a loop");
        if (instruction.type != Type::none && op != Op::function) {
            define(current_);
        }
    }

    void define(Value value) {
        visible_[value] = true;
        if (!blocks_.empty()) {
            blocks_.back().values.push_back(value);
        }
    }

    void track_functions(const Instruction& in) {
        const bool is_outermost = !blocks_.empty() && blocks_.back().opener == Op::function;
        if (in.op == Op::function) {
            require(function_ == no_value &&
                        std::ranges::count(blocks_, Op::loop, &OpenBlock::opener) == 0,
                    "a function lies in a loop or in another function");
            signatures_[function_ = current_] = {};
        } else if (in.op == Op::parameter) {
            require(is_outermost, "a parameter lies outside its function's outermost block");
            signatures_[function_].parameters.push_back(in.type);
        } else if (function_ != no_value && in.op == Op::output) {
            std::vector<Type>& results = signatures_[function_].results;
            require(is_outermost && in.immediate == results.size(),
                    "a function's outputs must lie in its outermost block, in order");
            results.push_back(type(in.operands[0]));
        } else if (in.op == Op::call) {
            check_call(in);
        } else if (in.op == Op::result) {
            require(in.operands[0] == last_call_, "another call comes before a call's result");
            const std::vector<Type>& results = signatures_[last_callee_].results;
            require(in.immediate < results.size() && results[in.immediate] == in.type,
                    "the function has no such result");
        }
        require(function_ == no_value || (!is_convergent(in.op) && in.op != Op::input),
                "a function can't hold this operation");
    }

    void check_call(const Instruction& call) {
        std::vector<Type> arguments;
        Value callee = call.operands[0];
        for (; kernel_->code[callee].op == Op::bind; callee = kernel_->code[callee].operands[0]) {
            require(last_call_ == no_value || last_call_ < callee,
                    "another call comes between a call and its arguments");
            arguments.push_back(type(kernel_->code[callee].operands[1]));
        }
        std::ranges::reverse(arguments);
        require(arguments == signatures_[callee].parameters,
                "the arguments don't fit the function's parameters");
        last_call_ = current_;
        last_callee_ = callee;
    }

    struct OpenBlock {
        Op opener;
        std::vector<Value> values;
    };

    const Kernel* kernel_;
    Value current_ = 0;
    std::vector<bool> visible_;
    std::vector<OpenBlock> blocks_;
    /// The function that is open, if any.
    Value function_ = no_value;
    std::map<Value, FunctionType> signatures_;
    Value last_call_ = no_value;
    Value last_callee_ = no_value;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace weft::detail::ir
