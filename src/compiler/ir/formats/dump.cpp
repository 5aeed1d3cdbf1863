#include "compiler/ir/formats/dump.hpp"

#include <fmt/core.h>
#include <bit>
#include <utility>

#include "compiler/ir/matrix.hpp"

namespace weft::detail::ir {
namespace {

template <class Enum, std::size_t Count>
const char* pick(Enum value, const std::array<const char*, Count>& names) {
    return names.at(static_cast<std::size_t>(value));
}

/// A constant with its type, unless that is boolean or u32. A NaN is written as its bits.
std::string typed_constant(const Instruction& constant) {
    std::string text = describe_constant(constant);
    text = text.ends_with("nan") ? fmt::format("{:#x}", constant.immediate) : text;
    return constant.type <= Type::u32 ? text : fmt::format("{}:{}", text, name(constant.type));
}

/// ` key=value`, or nothing for 0.
std::string unless_zero(std::string_view key, std::uint32_t value) {
    return value == 0 ? "" : fmt::format(" {}={}", key, value);
}

std::string matrix_details(const Instruction& in) {
    const MatrixAttributes matrix = attributes_of(in);
    return fmt::format(" {} {} by {}{}{}{}{}", name(matrix.element), matrix.rows, matrix.columns,
                       unless_zero("axis", matrix.axis), unless_zero("step", matrix.step),
                       unless_zero("vetted", matrix.vetted),
                       in.mode == may_diverge ? " divergent" : "");
}

/// What stands between an operation's name and its operands.
std::string details(const Instruction& in) {
    std::string text = is_matrix_op(in.op) ? matrix_details(in) : "";
    switch (in.op) {
    case Op::builtin: return fmt::format(" {}.{}", name(in.mode_as<Builtin>()), in.immediate);
    case Op::math:
        return fmt::format(" {}{}", info(in.mode_as<MathFunction>()).name,
                           in.immediate == approximate ? " approximate" : "");
    case Op::get:
    case Op::set: return fmt::format(" var{}", in.immediate);
    case Op::fault:
    case Op::print: return fmt::format(" message{}", in.immediate);
    case Op::output: return in.immediate == 0 ? "" : fmt::format(" #{}", in.immediate);
    case Op::input:
    case Op::result:
    case Op::extract:
    case Op::print_argument: return fmt::format(" #{}", in.immediate);
    case Op::loop: return pick(in.mode, unroll_names);
    case Op::add:
    case Op::sub:
    case Op::mul: return in.mode == no_signed_wrap ? " nsw" : "";
    case Op::has_faulted: return in.mode != 0 ? " launch" : "";
    case Op::barrier:
    case Op::shuffle:
    case Op::ballot: return in.mode == may_diverge ? " divergent" : "";
    case Op::atomic: text = fmt::format(" {}", name(in.mode_as<Atomic>())); break;
    default: break;
    }
    if (is_matrix_instruction(in.op) && in.immediate != 0) {
        text = fmt::format(" #{}", in.immediate);
    }
    if (has_root(in.op)) {
        text += fmt::format(" root{}", in.root);
    }
    if (is_access(in.op) && !is_matrix_op(in.op)) {
        text += fmt::format(" bytes={} align={}", in.bytes, in.alignment);
    }
    return text;
}

/// What follows an `@`.
std::string quoted_location(const Kernel& kernel, std::uint32_t location) {
    const Location& place = kernel.locations.at(location);
    return (place.trusted && place.line != 0 ? "trusted " : "") +
           string_literal(describe_location(kernel, location));
}

std::string declarations(const Kernel& kernel) {
    std::string text = fmt::format(
        "kernel {} (floats: {}{}{})\n", kernel.name, pick(kernel.float_mode, float_mode_names),
        kernel.cooperative ? ", cooperative" : "", kernel.guarded ? "" : ", unchecked");
    for (std::size_t i = 0; const Parameter& parameter : kernel.parameters) {
        text +=
            fmt::format("  parameter{}: {}{}, size={} align={}\n", i++, describe(parameter.binding),
                        parameter.written ? ", written" : "", parameter.size, parameter.alignment);
    }
    for (std::size_t i = 0; const Root& root : kernel.roots) {
        const bool numbered = root.kind == RootKind::argument || root.kind == RootKind::buffer;
        text += fmt::format(
            "  root{}: {}{}, size={} align={}{}{}{}\n", i++, pick(root.kind, root_kind_names),
            numbered ? std::to_string(root.index) : "", root.size, root.alignment,
            unless_zero("word", root.word), unless_zero("element_size", numbered ? 0 : root.index),
            root.data.empty() ? "" : " data=" + string_literal(root.data));
    }
    for (std::size_t i = 0; const Type type : kernel.variables) {
        text += fmt::format("  var{}: {}\n", i++, name(type));
    }
    for (std::size_t i = 0; const Message& message : kernel.messages) {
        const std::string where = describe_location(kernel, message.location);
        text += fmt::format("  message{}: {} {}{}{}{}\n", i++,
                            pick(message.kind, message_kind_names), string_literal(message.text),
                            where.empty() ? "" : " @ " + quoted_location(kernel, message.location),
                            unless_zero("arguments", message.arguments),
                            unless_zero("element_size", message.element_size));
    }
    return text;
}

}  // namespace

std::string describe_constant(const Instruction& constant) {
    const std::uint64_t bits = constant.immediate;
    switch (constant.type) {
    case Type::boolean: return bits != 0 ? "true" : "false";
    case Type::f32:
        return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Type::f64: return fmt::format("{}", std::bit_cast<double>(bits));
    default: return std::to_string(as_signed(bits, constant.type));
    }
}

const char* describe(Binding binding) { return pick(binding, binding_names); }

std::string string_literal(std::string_view text) {
    std::string literal = "\"";
    for (const char c : text) {
        const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
        literal +=
            plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
    return literal + '"';
}

std::string dump(const Kernel& kernel) {
    std::string text = declarations(kernel) + "code\n";
    std::size_t depth = 1;
    std::string location = string_literal("");
    // Constants are written where they are used, and the other values are numbered without gaps.
    std::vector<std::string> names;
    for (std::size_t count = 0; const Instruction& in : kernel.code) {
        if (in.op == Op::constant) {
            names.push_back(typed_constant(in));
            continue;
        }
        names.push_back(in.type == Type::none ? "" : fmt::format("%{}", count++));
        depth -= closes_block(in.op) ? 1 : 0;
        text.append(2 * depth, ' ');
        depth += opens_block(in.op) ? 1 : 0;
        if (in.type != Type::none) {
            text += fmt::format("{}: {} = ", names.back(), name(in.type));
        }
        const std::string_view op = info(in.op).name;
        text += op.substr(0, op.find_last_not_of('_') + 1);
        text += details(in);
        for (const char* separator = " "; const Value input : in.inputs()) {
            text += std::exchange(separator, ", ") + names[input];
        }
        if (const std::string here = quoted_location(kernel, in.location);
            std::exchange(location, here) != here) {
            text += "  @ " + here;
        }
        text += '\n';
    }
    return text;
}

}  // namespace weft::detail::ir
