#include "compiler/targets/cpu/spelling.hpp"

#include <fmt/core.h>

#include "compiler/ir/formats/dump.hpp"

namespace weft::detail::codegen {
namespace {

/// Whether the host compiler may be shown the division, to turn it into a multiplication.
bool has_plain_divisor(const ir::Kernel& kernel, const ir::Instruction& division) {
    const ir::Instruction& divisor = kernel.code[division.operands[1]];
    return divisor.op == ir::Op::constant && divisor.immediate != 0 &&
           as_signed(divisor.immediate, divisor.type) != -1;
}

bool is_one_instruction(ir::MathFunction function) {
    using enum ir::MathFunction;
    return function == ceil || function == floor || function == rint || function == sqrt ||
           function == trunc || function == fmin || function == fmax;
}

std::string on_signed(std::string_view op) {
    return fmt::format("as_unsigned(as_signed({{0}}) {} as_signed({{1}}))", op);
}

std::string spell_math(const ir::Instruction& in) {
    const auto function = in.mode_as<ir::MathFunction>();
    if (function == ir::MathFunction::fmin || function == ir::MathFunction::fmax) {
        return fmt::format("select({{0}} != {{0}}, {{1}}, {}({{1}}, {{0}}))",
                           function == ir::MathFunction::fmin ? "lesser" : "greater");
    }
    const auto& [name, operands] = info(function);
    return is_one_instruction(function)
               ? fmt::format("{}({{0}})", name)
               : fmt::format("__builtin_{}{}({{0}}{})", name, in.type == ir::Type::f32 ? "f" : "",
                             operands == 2 ? ", {1}" : "");
}

std::string spell_shift(const ir::Instruction& in, bool has_vector_count) {
    std::string count = fmt::format("({{1}} & {}u)", bits_of(in.type) - 1);
    if (has_vector_count && in.type == ir::Type::u64) {
        count = "convert<u64>" + count;
    }
    if (in.op == ir::Op::ashr) {
        return fmt::format("as_unsigned(as_signed({{0}}) >> {})",
                           has_vector_count ? "as_signed(" + count + ")" : count);
    }
    return (in.op == ir::Op::shl ? "{0} << " : "{0} >> ") + count;
}

}  // namespace

std::string type_name(ir::Type type, bool is_vector) {
    return fmt::format("{}{}", name(type), is_vector ? "s" : "");
}

std::string spell_constant(ir::Type type, std::uint64_t bits) {
    const ir::Instruction constant{.type = type, .immediate = bits & ir::low_bits(bits_of(type))};
    const std::string integer = size_of(type) == 8 ? fmt::format("u64({}u)", constant.immediate)
                                                   : fmt::format("{}u", constant.immediate);
    if (is_float(type)) {
        // As bits, which no flag of the compiler can change.
        return fmt::format("__builtin_bit_cast({}, {} /* {} */)", name(type), integer,
                           describe_constant(constant));
    }
    return type == ir::Type::boolean ? describe_constant(constant) : integer;
}

std::string routine_for(const ir::Instruction& in) {
    using enum ir::MathFunction;
    if (in.op == ir::Op::half_to_float || in.op == ir::Op::float_to_half ||
        in.op == ir::Op::float_to_bfloat16) {
        return fmt::format("{}_{}", info(in.op).name, name(in.type));
    }
    if (in.op != ir::Op::math || in.type != ir::Type::f32) {
        return "";
    }
    // These are the ones that have no tables and hardly a branch, and so suit a gang.
    switch (const auto function = in.mode_as<ir::MathFunction>()) {
    case cos:
    case sin: return fmt::format("near_{}_f32", info(function).name);
    case erf:
    case erfc:
    case exp:
    case exp2:
    case log:
    case log2:
    case tanh: return fmt::format("{}_f32", info(function).name);
    default: return "";
    }
}

bool has_vector_form(const ir::Kernel& kernel, const ir::Instruction& in) {
    if (is_division(in.op)) {
        return in.type == ir::Type::u32 && has_plain_divisor(kernel, in);
    }
    if (in.op == ir::Op::math) {
        return is_one_instruction(in.mode_as<ir::MathFunction>());
    }
    return in.op != ir::Op::mul_high && in.op != ir::Op::popcount &&
           in.op != ir::Op::leading_zeros && in.op != ir::Op::half_to_float &&
           in.op != ir::Op::float_to_half && in.op != ir::Op::float_to_bfloat16;
}

std::string spell(const ir::Kernel& kernel, const ir::Instruction& in, bool is_vector,
                  bool has_vector_count) {
    using ir::Op;
    // A compiler vectorises a loop over an `int` only if it knows that the index doesn't wrap.
    const bool is_signed = in.mode == ir::no_signed_wrap && !is_vector;
    const std::string_view type = name(in.type);
    const std::string signed_type = fmt::format("i{}", bits_of(in.type));
    if (is_division(in.op) && !has_plain_divisor(kernel, in)) {
        return fmt::format("{}({{0}}, {{1}})", info(in.op).name);
    }
    switch (in.op) {
    case Op::add: return is_signed ? on_signed("+") : "{0} + {1}";
    case Op::sub: return is_signed ? on_signed("-") : "{0} - {1}";
    case Op::mul: return is_signed ? on_signed("*") : "{0} * {1}";
    case Op::fadd: return "{0} + {1}";
    case Op::fsub: return "{0} - {1}";
    case Op::fmul: return "{0} * {1}";
    case Op::fdiv:
    case Op::udiv: return "{0} / {1}";
    case Op::urem: return "{0} % {1}";
    case Op::sdiv: return on_signed("/");
    case Op::srem: return on_signed("%");
    case Op::umin: return "lesser({0}, {1})";
    case Op::umax: return "greater({0}, {1})";
    case Op::smin: return "as_unsigned(lesser(as_signed({0}), as_signed({1})))";
    case Op::smax: return "as_unsigned(greater(as_signed({0}), as_signed({1})))";
    case Op::bit_and: return "{0} & {1}";
    case Op::bit_or: return "{0} | {1}";
    case Op::bit_xor: return "{0} ^ {1}";
    case Op::shl:
    case Op::lshr:
    case Op::ashr: return spell_shift(in, has_vector_count);
    case Op::eq:
    case Op::feq: return "{0} == {1}";
    case Op::ult:
    case Op::flt: return "{0} < {1}";
    case Op::fle: return "{0} <= {1}";
    case Op::slt: return "as_signed({0}) < as_signed({1})";
    case Op::is_nan: return "{0} != {0}";
    case Op::mad:
        // A compiler that may reassociate a sum does best if it is also left to fuse it.
        if (kernel.float_mode == ir::FloatMode::fast && !is_vector) {
            return "{0} * {1} + {2}";
        }
        break;
    case Op::fneg: return "-{0}";
    case Op::math: return spell_math(in);
    case Op::zext:
    case Op::trunc:
    case Op::utof:
    case Op::ftou:
    case Op::fext:
    case Op::ftrunc: return fmt::format("convert<{}>({{0}})", type);
    case Op::stof: return fmt::format("convert<{}>(as_signed({{0}}))", type);
    case Op::sext: return "as_unsigned(convert<i64>(as_signed({0})))";
    case Op::ftos: return fmt::format("as_unsigned(convert<{}>({{0}}))", signed_type);
    case Op::to_bits:
    case Op::from_bits: return fmt::format("reinterpret<{}>({{0}})", type);
    default: break;
    }
    constexpr std::array arguments{"", "{0}", "{0}, {1}", "{0}, {1}, {2}"};
    return fmt::format("{}({})", info(in.op).name, arguments.at(in.inputs().size()));
}

}  // namespace weft::detail::codegen
