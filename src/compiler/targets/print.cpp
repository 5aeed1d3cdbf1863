#include "compiler/targets/print.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/formats/serialize.hpp"
#include "compiler/ir/functions.hpp"
#include "embedded/math_library.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace weft::detail::codegen {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;

/// How the languages' common ground spells an operation: {0} to {2} are its operands, {3} its
/// type, {4} the signed type of its first operand and {5} of its result. Null for an operation
/// that is a macro of the preambles.
const char* spelling(const Instruction& in) {
    const bool logical = in.type == Type::boolean;
    const bool is_signed = in.mode == ir::no_signed_wrap;
    switch (in.op) {
    case Op::add: return is_signed ? "{3}({4}({0}) + {4}({1}))" : "{0} + {1}";
    case Op::sub: return is_signed ? "{3}({4}({0}) - {4}({1}))" : "{0} - {1}";
    case Op::mul: return is_signed ? "{3}({4}({0}) * {4}({1}))" : "{0} * {1}";
    case Op::fadd: return "{0} + {1}";
    case Op::fsub: return "{0} - {1}";
    case Op::fmul: return "{0} * {1}";
    case Op::fdiv:
    case Op::udiv: return "{0} / {1}";
    case Op::urem: return "{0} % {1}";
    case Op::sdiv: return "{3}({4}({0}) / {4}({1}))";
    // GLSL's % is undefined for negative operands.
    case Op::srem: return "{0} - {3}({4}({0}) / {4}({1})) * {1}";
    case Op::umin: return "{0} < {1} ? {0} : {1}";
    case Op::umax: return "{0} < {1} ? {1} : {0}";
    case Op::smin: return "{4}({0}) < {4}({1}) ? {0} : {1}";
    case Op::smax: return "{4}({0}) < {4}({1}) ? {1} : {0}";
    case Op::bit_and: return logical ? "{0} && {1}" : "{0} & {1}";
    case Op::bit_or: return logical ? "{0} || {1}" : "{0} | {1}";
    case Op::bit_xor: return logical ? "{0} != {1}" : "{0} ^ {1}";
    case Op::shl: return "{0} << {1}";
    case Op::lshr: return "{0} >> {1}";
    case Op::ashr: return "{3}({4}({0}) >> {1})";
    case Op::eq:
    case Op::feq: return "{0} == {1}";
    case Op::ult:
    case Op::flt: return "{0} < {1}";
    case Op::fle: return "{0} <= {1}";
    case Op::slt: return "{4}({0}) < {4}({1})";
    case Op::invert: return "!{0}";
    case Op::select: return "{0} ? {1} : {2}";
    case Op::fneg: return "-{0}";
    case Op::is_nan: return "isnan({0})";
    case Op::zext:
    case Op::trunc:
    case Op::utof:
    case Op::ftou:
    case Op::fext:
    case Op::ftrunc: return "{3}({0})";
    case Op::stof: return "{3}({4}({0}))";
    case Op::sext: return "u64(i64(i32({0})))";
    case Op::ftos: return "{3}({5}({0}))";
    default: return nullptr;
    }
}

std::string_view signed_name(Type type) { return size_of(type) == 8 ? "i64" : "i32"; }

class SourcePrinter {
public:
    /// `dialect` may be null for `body`.
    SourcePrinter(const ir::Kernel& kernel, Dialect* dialect)
        : kernel_(&kernel), dialect_(dialect) {}

    std::string run() {
        const Environment& environment = dialect_->environment();
        for (std::size_t i = 0; i < kernel_->variables.size(); ++i) {
            if (environment.variables[i]) {
                add_member(kernel_->variables[i], fmt::format("shared{}", i));
            }
        }
        declare_variables();
        for (ir::Value value = 0; value < kernel_->code.size(); ++value) {
            if (kernel_->code[value].op != Op::constant) {
                statement(value, kernel_->code[value]);
            }
        }
        return dialect_->opening(functions_) + body_ + "}\n";
    }

    std::string body(FunctionRef<std::string(const Instruction&, Namer)> respell) {
        const auto namer = [&](ir::Value value) {
            return operand({.operands = ir::operands_of(value)}, 0);
        };
        for (ir::Value value = 0; const Instruction& in : kernel_->code) {
            const std::string own = respell(in, namer);
            if (in.op == Op::output) {
                line(fmt::format("return {};", own));
            } else if (in.op != Op::constant) {
                line(fmt::format("{} v{} = {};", name(in.type), value,
                                 own.empty() ? expression(in) : own));
            }
            ++value;
        }
        return body_;
    }

private:
    void line(std::string_view text) {
        body_.append(4 * depth_, ' ');
        body_ += text;
        body_ += '\n';
    }

    void declare_variables() {
        const bool zeroed = dialect_->target().workarounds.miscompiles_unset_variables;
        shared_variables_.clear();
        for (const std::uint64_t variable : dialect_->environment().used_variables.at(function_)) {
            if (dialect_->environment().variables[variable]) {
                shared_variables_.push_back(variable);
            }
            const Type type = kernel_->variables[variable];
            line(fmt::format("{}{} var{}{};", dialect_->qualifier(type), name(type), variable,
                             zeroed ? " = " + literal({.type = type}) : ""));
        }
    }

    /// `pattern` assigns between a shared variable's own copy, `{0}`, and the environment's, `{1}`.
    void copy_shared_variables(const char* pattern) {
        for (const std::uint64_t variable : shared_variables_) {
            line(fmt::format(fmt::runtime(pattern), fmt::format("var{}", variable),
                             dialect_->member_name(fmt::format("shared{}", variable))));
        }
    }
    void fetch_shared_variables() { copy_shared_variables("{0} = {1};"); }
    void publish_shared_variables() { copy_shared_variables("{1} = {0};"); }

    std::string root_name(const Instruction& in) const {
        return dialect_->root_name(in.root, function_ != ir::no_value);
    }

    /// Whether the function that is being printed takes a value from its kernel.
    bool is_captured(ir::Value value) const {
        return function_ != ir::no_value && value < function_;
    }

    /// Floats are printed as bit patterns, which no locale or parser can change.
    static std::string literal(const Instruction& constant) {
        const std::uint64_t bits = constant.immediate;
        const std::string_view suffix = size_of(constant.type) == 8 ? "ul" : "u";
        if (is_float(constant.type)) {
            return fmt::format("from_bits_{}({:#x}{} /* {} */)", name(constant.type), bits, suffix,
                               describe_constant(constant));
        }
        if (is_vector(constant.type)) {
            // Only a variable's first value is such a constant.
            return constant.type == Type::u32x2 ? "pack_u32x2(0u, 0u)"
                                                : "pack_u32x4(0u, 0u, 0u, 0u)";
        }
        if (constant.type == Type::boolean) {
            return describe_constant(constant);
        }
        return bits < 0x10000 ? fmt::format("{}{}", bits, suffix)
                              : fmt::format("{:#x}{}", bits, suffix);
    }

    std::string operand(const Instruction& in, std::size_t number) const {
        const ir::Value value = in.operands.at(number);
        if (value == ir::no_value) {
            return "";
        }
        const Instruction& source = kernel_->code[value];
        if (source.op == Op::constant) {
            return literal(source);
        }
        return is_captured(value) ? dialect_->member_name(fmt::format("captured{}", value))
                                  : fmt::format("v{}", value);
    }

    std::string arguments(const Instruction& in) const {
        std::string text;
        for (std::size_t i = 0; i < in.inputs().size(); ++i) {
            text += (i == 0 ? "" : ", ") + operand(in, i);
        }
        return text;
    }

    /// Indexes one lane in an array of vectors. A constant number of whole vectors is added after
    /// the shift, so that the driver can fold it into the access.
    std::string lane_of_vector(const Instruction& access) const {
        const Instruction& index = kernel_->code[access.operands[0]];
        const Instruction* step = index.op == Op::add ? &kernel_->code[index.operands[1]] : nullptr;
        const bool apart = step != nullptr && step->op == Op::constant &&
                           step->immediate % 4 == 0 && !is_captured(access.operands[0]);
        return fmt::format("[(i32({0}) >> 2) + {1}][{0} & 3u]", operand(apart ? index : access, 0),
                           apart ? as_signed(step->immediate, Type::u32) / 4 : 0);
    }

    std::string place(const Instruction& access, std::string_view type) const {
        const ir::Root& root = kernel_->roots[access.root];
        if (root.word == 0 && is_atomic(access.op)) {
            return dialect_->atomic_place(access.root, root_name(access), type, operand(access, 0));
        }
        if (root.word == 0) {
            return dialect_->place(access.root, root_name(access), type, operand(access, 0));
        }
        if (root.word > access.bytes) {
            return root_name(access) + lane_of_vector(access);
        }
        return fmt::format("{}{}[{}]", root_name(access),
                           root.kind == ir::RootKind::block ? ".words" : "", operand(access, 0));
    }

    std::string atomic(const Instruction& in) const {
        if (in.op == Op::compare_exchange) {
            return fmt::format("atomic_compare_exchange({}, {}, {}, {})", name(in.type),
                               place(in, name(in.type)), operand(in, 1), operand(in, 2));
        }
        const auto operation = in.mode_as<ir::Atomic>();
        const Instruction& change = kernel_->code[in.operands[1]];
        if (operation == ir::Atomic::add && change.op == Op::constant && change.immediate == 0) {
            return fmt::format("atomic_read({}, {})", name(in.type), place(in, name(in.type)));
        }
        const bool is_signed = operation == ir::Atomic::smin || operation == ir::Atomic::smax;
        const std::string_view type = is_signed ? signed_name(in.type) : name(in.type);
        const bool orders =
            is_signed || operation == ir::Atomic::umin || operation == ir::Atomic::umax;
        return fmt::format("{0}(atomic_fetch_{1}({2}, {3}, {2}({4})))", name(in.type),
                           name(operation).substr(orders ? 1 : 0), type, place(in, type),
                           operand(in, 1));
    }

    std::string expression(const Instruction& in) const {
        if (is_matrix_instruction(in.op)) {
            std::vector<std::string> operands(in.inputs().size());
            std::ranges::generate(operands, [&, i = 0U]() mutable { return operand(in, i++); });
            return dialect_->matrix_instruction(in, has_root(in.op) ? root_name(in) : "", operands);
        }
        const std::string_view type = name(in.type);
        if (const char* pattern = spelling(in)) {
            return fmt::format(
                fmt::runtime(pattern), operand(in, 0), operand(in, 1), operand(in, 2), type,
                signed_name(kernel_->code[in.operands[0]].type), signed_name(in.type));
        }
        switch (in.op) {
        case Op::get: return fmt::format("var{}", in.immediate);
        case Op::result:
            return in.immediate == 0
                       ? fmt::format("v{}", in.operands[0])
                       : dialect_->member_name(result_name(
                             call_site(*kernel_, kernel_->code[in.operands[0]]).function, in));
        case Op::builtin:
            return fmt::format("{}({})", name(in.mode_as<ir::Builtin>()), in.immediate);
        case Op::address: return fmt::format("u64({})", root_name(in));
        case Op::extract: return fmt::format("{}.{}", operand(in, 0), "xyzw"[in.immediate]);
        case Op::math:
            if (in.immediate == ir::approximate) {
                return fmt::format("fast_exp2({})", arguments(in));
            }
            return fmt::format("math_{}({})({})", type, info(in.mode_as<ir::MathFunction>()).name,
                               arguments(in));
        case Op::load: {
            const std::string from = place(in, memory_type(*kernel_, in));
            return in.bytes < 4 ? fmt::format("u32({})", from) : from;
        }
        case Op::atomic:
        case Op::compare_exchange: return atomic(in);
        default: return fmt::format("{}_{}({})", info(in.op).name, type, arguments(in));
        }
    }

    std::string store(const Instruction& in) const {
        const std::string_view type = memory_type(*kernel_, in);
        const std::string value = operand(in, 1);
        return fmt::format("{} = {};", place(in, type),
                           in.bytes < 4 ? fmt::format("{}({})", type, value) : value);
    }

    // ---- Functions. One returns its first result, and leaves the rest in the environment. ----

    static std::string result_name(ir::Value function, const Instruction& output_or_result) {
        return fmt::format("result{}_{}", function, output_or_result.immediate);
    }

    /// Returns the name by which the code knows it.
    std::string add_member(Type type, const std::string& member) {
        functions_.members += fmt::format("    {} {};\n", name(type), member);
        return dialect_->member_name(member);
    }

    void begin_function(ir::Value function) {
        function_ = function;
        kernel_text_ = {std::exchange(body_, ""), std::exchange(depth_, 1), shared_variables_};
        parameters_.assign(
            dialect_->passes_environment() ? 1 : 0,
            fmt::format("{}Environment* environment", dialect_->environment_space()));
        returned_.clear();
        return_types_[function] = Type::none;
        declare_variables();
        fetch_shared_variables();
    }

    void output(const Instruction& in) {
        const Type type = kernel_->code[in.operands[0]].type;
        if (in.immediate == 0) {
            return_types_[function_] = type;
            returned_ = fmt::format("    return {};\n", operand(in, 0));
        } else {
            line(fmt::format("{} = {};", add_member(type, result_name(function_, in)),
                             operand(in, 0)));
        }
    }

    void end_function() {
        publish_shared_variables();
        const Type type = return_types_[function_];
        functions_.definitions +=
            fmt::format("\n{}{} function{}({}) {{\n{}{}}}\n", dialect_->function_attributes(),
                        type == Type::none ? "void" : name(type), function_,
                        join(parameters_, ", "), body_, returned_);
        std::tie(body_, depth_, shared_variables_) = std::move(kernel_text_);
        function_ = ir::no_value;
    }

    std::string call(ir::Value value, const Instruction& in) const {
        const ir::CallSite site = call_site(*kernel_, in);
        std::vector<std::string> arguments(dialect_->passes_environment() ? 1 : 0, "environment");
        for (const ir::Value argument : site.arguments) {
            arguments.push_back(operand({.operands = ir::operands_of(argument)}, 0));
        }
        const Type type = return_types_.at(site.function);
        return fmt::format("{}function{}({});",
                           type == Type::none ? "" : fmt::format("{} v{} = ", name(type), value),
                           site.function, join(arguments, ", "));
    }

    void statement(ir::Value value, const Instruction& in) {
        switch (in.op) {
        case Op::function: begin_function(value); break;
        case Op::parameter:
            parameters_.push_back(fmt::format("{} v{}", name(in.type), value));
            break;
        case Op::output: output(in); break;
        case Op::end_function: end_function(); break;
        case Op::bind: break;
        default: plain_statement(value, in);
        }
        if (dialect_->environment().values[value]) {
            line(fmt::format("{} = v{};", add_member(in.type, fmt::format("captured{}", value)),
                             value));
        }
    }

    void plain_statement(ir::Value value, const Instruction& in) {
        depth_ -= closes_block(in.op) ? 1 : 0;
        body_ += dialect_->source_line(closes_block(in.op) ? 0 : in.location);
        switch (in.op) {
        case Op::if_: line(fmt::format("if ({}) {{", operand(in, 0))); break;
        case Op::else_: line("} else {"); break;
        case Op::loop: {
            constexpr std::array hints{"", "UNROLLED ", "NOT_UNROLLED "};
            line(fmt::format("{}for (;;) {{", hints.at(in.mode)));
            break;
        }
        case Op::end_if:
        case Op::end_loop: line("}"); break;
        case Op::break_: line("break;"); break;
        case Op::barrier:
            line(dialect_->orders_buffers(value) ? "full_barrier();" : "tile_barrier();");
            break;
        case Op::fence: line("device_fence();"); break;
        case Op::set: line(fmt::format("var{} = {};", in.immediate, operand(in, 0))); break;
        case Op::call:
            publish_shared_variables();
            line(call(value, in));
            fetch_shared_variables();
            break;
        case Op::store: line(store(in)); break;
        default:
            line(in.type == Type::none ? expression(in) + ';'
                                       : fmt::format("{}{} v{} = {};", dialect_->qualifier(in.type),
                                                     name(in.type), value, expression(in)));
        }
        depth_ += opens_block(in.op) ? 1 : 0;
    }

    const ir::Kernel* kernel_;
    Dialect* dialect_;
    std::string body_;
    std::size_t depth_ = 1;

    PrintedFunctions functions_;
    /// Those that the code which is being printed uses.
    std::vector<std::uint64_t> shared_variables_;
    std::map<ir::Value, Type> return_types_;
    /// The function that is being printed, and what the kernel had reached before it.
    ir::Value function_ = ir::no_value;
    std::tuple<std::string, std::size_t, std::vector<std::uint64_t>> kernel_text_;
    std::vector<std::string> parameters_;
    std::string returned_;
};

}  // namespace

std::string print(const ir::DeviceProgram& program, const ir::Target& target) {
    return target.language.print.value(program, target);
}

std::string print_kernel(Dialect&& dialect) {
    return SourcePrinter(dialect.kernel(), &dialect).run();
}

std::string print_body(const ir::Kernel& function,
                       FunctionRef<std::string(const ir::Instruction&, Namer)> respell) {
    if (std::ranges::any_of(function.code, ir::has_root, &Instruction::op)) {
        fail<CompileError>("'{}' reaches memory, so only a dialect can print it", function.name);
    }
    return SourcePrinter(function, nullptr).body(respell);
}

const ir::Module& math_library() {
    // Never destroyed, since the destructor of a global may still launch.
    static const auto* const library = new ir::Module(ir::deserialize(embedded::math_library()));
    return *library;
}

}  // namespace weft::detail::codegen
