// Translates the calls that reach the device itself: Weft's intrinsics, faults and `printf`.

#include <fmt/core.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/analysis/divergence.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/transforms/calls/devirtualize.hpp"
#include "compiler/frontend/transforms/faults.hpp"
#include "compiler/frontend/transforms/undefined_behavior.hpp"
#include "compiler/frontend/translation/translators.hpp"
#include "compiler/ir/printf_format.hpp"

namespace weft::detail::frontend {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

/// Emits the bounds check of an index into a `View`.
void check_view_index(ValueMapper& values, const PointsToSet& origin, const llvm::CallInst& call) {
    ir::Builder& b = values.builder();
    const Value extent = values.scalar(call.getArgOperand(3));
    const Value index = values.scalar(call.getArgOperand(2));
    const auto number = origin.is_singleton() ? argument_number(*origin.objects[0]) : std::nullopt;
    const std::string view = number ? b.kernel().describe_parameter(*number) : "a View";
    // The optimiser may have merged the markers of two axes.
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(1));
    const std::string axis =
        known != nullptr ? fmt::format("on axis {} ", known->getZExtValue()) : "";
    const std::string message = fmt::format(
        "an access is out of bounds: index {{0}} {}of {}, whose extent is {{1}}", axis, view);
    b.when(b.invert(b.op(Op::ult, index, extent)),
           [&] { b.fault(ir::MessageKind::mistake, message, index, extent); });
}

std::optional<Parts> weft_intrinsic(ValueMapper& values, MemoryTranslator& memory,
                                    const llvm::CallInst& call, std::string_view name) {
    ir::Builder& b = values.builder();
    const auto number = [&] {
        return call.arg_empty()
                   ? 0
                   : llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue();
    };
    for (auto which = ir::Builtin::extent; which <= ir::Builtin::local_index;
         which = static_cast<ir::Builtin>(static_cast<int>(which) + 1)) {
        if (name == ir::name(which)) {
            return Parts{b.builtin(which, number())};
        }
    }
    const std::uint8_t mode = is_marked_divergent(call) ? ir::may_diverge : 0;
    for (const Op op : {Op::shuffle, Op::ballot, Op::half_to_float, Op::float_to_half,
                        Op::float_to_bfloat16, Op::hole}) {
        if (name == info(op).name) {
            ir::Instruction in{
                .op = op, .type = values.types_of(call.getType()).front(), .mode = mode};
            for (unsigned i = 0; i < call.arg_size(); ++i) {
                in.operands.at(i) = values.scalar(call.getArgOperand(i));
            }
            return Parts{b.emit(in)};
        }
    }
    if (name == "fast_exp2") {
        return Parts{b.emit({.op = Op::math,
                             .type = Type::f32,
                             .mode = static_cast<std::uint8_t>(ir::MathFunction::exp2),
                             .operands = ir::operands_of(values.scalar(call.getArgOperand(0))),
                             .immediate = ir::approximate})};
    }
    if (name == ir::name(ir::Builtin::opaque_zero)) {
        return Parts{b.builtin(ir::Builtin::opaque_zero)};
    }
    if (name == info(Op::has_faulted).name) {
        return Parts{b.emit({.op = Op::has_faulted, .type = Type::boolean})};
    }
    if (name == "sync") {
        b.emit({.op = Op::barrier, .mode = mode});
        return Parts{};
    }
    if (name == "view_index") {
        check_view_index(values, memory.pointees(call.getArgOperand(0)), call);
        return Parts{};
    }
    if (name == "library_fault") {
        llvm::StringRef text;
        if (!llvm::getConstantStringInfo(call.getArgOperand(0), text)) {
            throw Refusal(ErrorCode::not_literal, call,
                          "gives a fault a message that is not a literal");
        }
        // The line would be one of Weft's, which tells its user nothing.
        b.set_location(0);
        b.fault(ir::MessageKind::fault, text.str(), values.scalar(call.getArgOperand(1)),
                values.scalar(call.getArgOperand(2)));
        return Parts{};
    }
    if (name == "points_at") {
        const Value pointer = memory.stored_form(call.getArgOperand(0)).front();
        return Parts{b.op(Op::eq, pointer, memory.stored_form(call.getArgOperand(1)).front())};
    }
    if (name == "count") {
        return Parts{memory.count(number())};
    }
    return name == "argument" ? std::optional(Parts{b.u64(0)})
                              : translate_matrix_call(values, memory, call, name);
}

void print(ValueMapper& values, MemoryTranslator& memory, const llvm::CallInst& call,
           std::string_view format, unsigned first) {
    ir::Builder& b = values.builder();
    const auto pieces = ir::parse_format(format);
    if (!pieces || !call.use_empty()) {
        throw Refusal(ErrorCode::unsupported, call,
                      pieces ? "uses the result of printf, which is known only to the host"
                             : "gives printf a conversion that is malformed, or is %n, %L or wide");
    }
    std::string wanted;
    for (const ir::FormatPiece& piece : *pieces) {
        wanted.append(std::ranges::count(piece.options, '*'), 'd');
        wanted.append(piece.conversion != 0 ? 1 : 0, piece.conversion);
    }
    if (first + wanted.size() > call.arg_size()) {
        throw Refusal(ErrorCode::unsupported, call,
                      "gives printf fewer arguments than its format takes");
    }
    std::vector<Value> words;
    for (unsigned i = first; const char conversion : wanted) {
        const llvm::Value* argument = call.getArgOperand(i++);
        if (argument->getType()->isPointerTy()) {
            words.push_back(conversion == 's' ? memory.printable(argument)
                                              : memory.to_integer(argument));
        } else {
            words.push_back(
                values.to_bits(argument->getType(), values.get(argument)).low(Type::u64));
        }
    }
    const ir::Message message{.kind = ir::MessageKind::print,
                              .text = std::string(format),
                              .arguments = static_cast<std::uint32_t>(words.size())};
    const Value handle = b.emit({.op = Op::print,
                                 .type = Type::u32,
                                 .immediate = ir::intern(b.kernel().messages, message)});
    for (std::size_t i = 0; i < words.size(); ++i) {
        b.emit({.op = Op::print_argument,
                .operands = ir::operands_of(handle, words[i]),
                .immediate = i});
    }
}

}  // namespace

std::optional<Parts> translate_device_call(ValueMapper& values, MemoryTranslator& memory,
                                           const llvm::CallInst& call) {
    llvm::StringRef name =
        call.getCalledFunction() != nullptr ? call.getCalledFunction()->getName() : "";
    if (name.consume_front("weft_intrinsic_")) {
        return weft_intrinsic(values, memory, call, name);
    }
    if (!fault_message(call).empty()) {
        values.builder().fault(ir::MessageKind::fault, fault_message(call).str());
    } else if (const std::string mistake(mistake_message(call)); !mistake.empty()) {
        values.builder().when(values.scalar(call.getArgOperand(0)),
                              [&] { values.builder().fault(ir::MessageKind::mistake, mistake); });
    } else if (is_unresolved_call(call) && !memory.pointees(call.getArgOperand(0)).host) {
        values.builder().fault(ir::MessageKind::fault,
                               "it calls through a null pointer, or one of the host's");
    } else if (name == "puts" || name == "putchar") {
        print(values, memory, call, name == "puts" ? "%s\n" : "%c", 0);
    } else if (name == "printf") {
        llvm::StringRef format;
        if (!llvm::getConstantStringInfo(call.getArgOperand(0), format)) {
            throw Refusal(ErrorCode::not_literal, call,
                          "gives printf a format that is not a literal");
        }
        print(values, memory, call, format, 1);
    } else {
        return std::nullopt;
    }
    return Parts{};
}

}  // namespace weft::detail::frontend
