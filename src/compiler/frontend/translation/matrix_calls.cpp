// Translates the intrinsics of tile matrices. To LLVM a matrix is a 64-bit handle, and so it is
// during translation. `type_matrices` then follows the handles, and gives them their own type.

#include <llvm/IR/Constants.h>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/analysis/divergence.hpp"
#include "compiler/frontend/translation/translators.hpp"
#include "compiler/ir/matrix.hpp"

namespace weft::detail::frontend {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

void require_agreement(ValueMapper& values, const llvm::CallInst& call, unsigned argument,
                       std::uint8_t mode) {
    if (is_marked_divergent(call, argument)) {
        values.builder().emit(
            {.op = Op::matrix_agree,
             .mode = mode,
             .operands = ir::operands_of(values.scalar(call.getArgOperand(argument))),
             .immediate = MatrixAttributes{}.bits()});
    }
}

Value translate_access(ValueMapper& values, MemoryTranslator& memory, const llvm::CallInst& call,
                       ir::Instruction access) {
    ir::Builder& b = values.builder();
    const auto argument = [&](unsigned number) {
        return values.scalar(call.getArgOperand(number));
    };
    MatrixAttributes attributes = attributes_of(access);
    for (unsigned axis = 0; axis < 2; ++axis) {
        access.operands[1 + axis] =
            b.emit({.op = Op::matrix_axis,
                    .type = Type::axis,
                    .operands = ir::operands_of(argument(3 + 3 * axis), argument(4 + 3 * axis),
                                                argument(5 + 3 * axis)),
                    .immediate = access.immediate});
    }
    attributes.vetted = b.constant_of(argument(1)).value_or(0) != 0 ? 1 : 0;
    access.immediate = attributes.bits();
    const bool stores = access.op == Op::matrix_store;
    access.operands[3] = stores ? argument(9) : ir::no_value;
    return memory.dereference(call.getArgOperand(2), 0, llvm::Align(1), stores, access.type,
                              [&](const ir::Address& origin) {
                                  if (!b.kernel().is_bound(origin.root, Binding::span) &&
                                      !b.kernel().is_bound(origin.root, Binding::tile_memory)) {
                                      throw Refusal(ErrorCode::tile_matrix, call,
                                                    "gives a tile matrix a view of memory that is "
                                                    "neither a buffer nor tile memory");
                                  }
                                  access.root = origin.root;
                                  access.operands[0] = origin.offset;
                                  return b.emit(access);
                              });
}

Refusal refuse_use(const ir::Kernel& kernel, const ir::Instruction& use) {
    Refusal refusal(ErrorCode::tile_matrix, "keeps a tile matrix in memory");
    if (const ir::Location& place = kernel.locations[use.location]; place.line != 0) {
        refusal.frames.push_back(
            {.function = kernel.name, .file = kernel.files[place.file], .line = place.line});
    }
    return refusal;
}

/// Whether an operation wants a matrix as that operand.
bool takes_matrix(const ir::Instruction& in, std::size_t operand) {
    return is_matrix_op(in.op) && info(in.op).operands[operand] == 'm';
}

}  // namespace

std::optional<Parts> translate_matrix_call(ValueMapper& values, MemoryTranslator& memory,
                                           const llvm::CallInst& call, std::string_view name) {
    const auto found = std::ranges::find(ir::all_ops(), name, &ir::OpInfo::name);
    const auto op = static_cast<Op>(found - ir::all_ops().begin());
    if (!is_matrix_op(op)) {
        return std::nullopt;
    }
    ir::Builder& b = values.builder();
    const auto* attributes = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
    if (attributes == nullptr) {
        throw Refusal(ErrorCode::tile_matrix, call, "chooses a tile matrix's type at run time");
    }
    ir::Instruction in{
        .op = op,
        .type = call.getType()->isVoidTy() ? Type::none : values.types_of(call.getType()).front(),
        .mode = is_marked_divergent(call) ? ir::may_diverge : std::uint8_t{0},
        .immediate = attributes->getZExtValue()};
    if (op == Op::matrix_agree) {
        require_agreement(values, call, 1, in.mode);
        return Parts{};
    }
    if (is_access(op)) {
        for (unsigned argument = 2; argument < 9; ++argument) {
            require_agreement(values, call, argument, in.mode);
        }
        const Value result = translate_access(values, memory, call, in);
        return op == Op::matrix_store ? Parts{} : Parts{result};
    }
    for (unsigned i = 1; i < call.arg_size(); ++i) {
        in.operands[i - 1] = values.scalar(call.getArgOperand(i));
    }
    const Type word = ir::word_for(attributes_of(in).element);
    if (op == Op::matrix_get) {
        in.type = word;
        return Parts{b.resize(b.emit(in), Type::u64)};
    }
    if (op == Op::matrix_set || op == Op::matrix_fill) {
        Value& bits = in.operands[op == Op::matrix_set ? 3 : 0];
        bits = b.resize(bits, word);
    }
    return Parts{b.emit(in)};
}

void type_matrices(ir::Kernel& kernel) {
    if (!has_matrices(kernel)) {
        return;
    }
    const ir::MatrixTypes types(kernel);
    for (std::size_t i = 0; i < kernel.variables.size(); ++i) {
        kernel.variables[i] = types.variables[i] ? Type::matrix : kernel.variables[i];
    }
    rewrite(kernel, [&](ir::Builder& b, ir::Instruction in, Value original) {
        const auto is_matrix = [&](Value value) { return b.type(value) == Type::matrix; };
        // On a path where LLVM knows that no one reads a matrix, it passes on a constant.
        const auto as_matrix = [&](Value value, const MatrixAttributes& type) {
            if (!is_matrix(value) && !b.constant_of(value)) {
                throw refuse_use(kernel, in);
            }
            return is_matrix(value) ? value
                                    : b.emit({.op = Op::matrix_new,
                                              .type = Type::matrix,
                                              .immediate = type.bits()});
        };
        const std::optional<MatrixAttributes>& type = types.values[original];
        if (in.op == Op::select && type) {
            return b.choose(
                in.operands[0], [&] { return as_matrix(in.operands[1], *type); },
                [&] { return as_matrix(in.operands[2], *type); });
        }
        if (in.op == Op::set && types.variables[in.immediate]) {
            b.set(in.immediate, as_matrix(in.operands[0], *types.variables[in.immediate]));
            return ir::no_value;
        }
        for (std::size_t i = 0; i < in.inputs().size(); ++i) {
            if (is_matrix(in.operands[i]) != takes_matrix(in, i)) {
                throw refuse_use(kernel, in);
            }
        }
        in.type = type ? Type::matrix : in.type;
        return b.emit(in);
    });
}

}  // namespace weft::detail::frontend
