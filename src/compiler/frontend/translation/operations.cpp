// Translates the LLVM instructions that only compute: arithmetic, comparisons, casts, aggregates.

#include <llvm/IR/Operator.h>
#include <map>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/translation/translators.hpp"

namespace weft::detail::frontend {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using llvm::Instruction;

class OperationTranslator {
public:
    OperationTranslator(ValueMapper& values, MemoryTranslator& memory)
        : values_(&values), memory_(&memory), b_(&values.builder()) {}

    Parts translate(const Instruction& in) {
        const llvm::Value* first = in.getNumOperands() > 0 ? in.getOperand(0) : nullptr;
        switch (in.getOpcode()) {
        case Instruction::Freeze:
        case Instruction::AddrSpaceCast: return values_->get(first);
        case Instruction::BitCast: return bit_cast(first, in.getType());
        case Instruction::Select: return select(in);
        case Instruction::ExtractValue:
        case Instruction::InsertValue: return access_member(in);
        case Instruction::ExtractElement:
        case Instruction::InsertElement: return access_lane(in);
        case Instruction::ShuffleVector: return shuffle(llvm::cast<llvm::ShuffleVectorInst>(in));
        default: break;
        }
        if (in.getType()->isVectorTy()) {
            refuse(in);
        }
        if (in.isCast()) {
            return cast(in, first);
        }
        switch (in.getOpcode()) {
        case Instruction::ICmp: return {compare_integers(llvm::cast<llvm::ICmpInst>(in))};
        case Instruction::FCmp: return {compare_floats(llvm::cast<llvm::FCmpInst>(in))};
        case Instruction::FNeg: return {b_->op(Op::fneg, values_->scalar(first))};
        default: return binary(in);
        }
    }

private:
    [[noreturn]] static void refuse(const Instruction& in) {
        throw Refusal(
            ErrorCode::unsupported, in,
            std::string("needs a form of '") + in.getOpcodeName() + "' that devices lack");
    }

    Parts binary(const Instruction& in) {
        static const std::map<unsigned, Op> ops{
            {Instruction::Add, Op::add},   {Instruction::Sub, Op::sub},
            {Instruction::Mul, Op::mul},   {Instruction::UDiv, Op::udiv},
            {Instruction::SDiv, Op::sdiv}, {Instruction::URem, Op::urem},
            {Instruction::SRem, Op::srem}, {Instruction::And, Op::bit_and},
            {Instruction::Or, Op::bit_or}, {Instruction::Xor, Op::bit_xor},
            {Instruction::Shl, Op::shl},   {Instruction::LShr, Op::lshr},
            {Instruction::AShr, Op::ashr}, {Instruction::FAdd, Op::fadd},
            {Instruction::FSub, Op::fsub}, {Instruction::FMul, Op::fmul},
            {Instruction::FDiv, Op::fdiv}, {Instruction::FRem, Op::math}};
        if (!in.isBinaryOp()) {
            refuse(in);
        }
        const Op op = ops.at(in.getOpcode());
        if (in.getType()->isFloatingPointTy() ||
            (in.getType()->isIntegerTy(1) && in.isBitwiseLogicOp())) {
            const Value x = values_->scalar(in.getOperand(0));
            const Value y = values_->scalar(in.getOperand(1));
            if (op == Op::bit_xor && b_->constant_of(y) == 1) {
                return {b_->invert(x)};
            }
            return {op == Op::math ? b_->math(ir::MathFunction::fmod, x, y) : b_->op(op, x, y)};
        }
        const LegalInt x = values_->integer(in.getOperand(0));
        const LegalInt y = values_->integer(in.getOperand(1));
        if (in.isShift()) {
            return x.shifted(op, y.low(Type::u32)).parts();
        }
        // `nsw` is kept because a driver can strength-reduce an index only if it knows that it
        // doesn't overflow.
        const bool no_wrap = llvm::isa<llvm::OverflowingBinaryOperator>(in) && in.hasNoSignedWrap();
        return x.apply(op, y, no_wrap).parts();
    }

    Value compare_integers(const llvm::ICmpInst& in) {
        const llvm::Value* left = in.getOperand(0);
        const llvm::Value* right = in.getOperand(1);
        // Pointers are compared as signed numbers, since offsets into one object may be negative.
        // Addresses are too small to reach the sign bit.
        const bool pointers = left->getType()->isPointerTy();
        const auto operands = [&]() -> std::pair<LegalInt, LegalInt> {
            if (!pointers) {
                return {values_->integer(left), values_->integer(right)};
            }
            const auto [x, y] = memory_->comparable(left, right);
            return {{*b_, 64, {x}}, {*b_, 64, {y}}};
        };
        const auto [x, y] = operands();
        const llvm::CmpInst::Predicate predicate = in.getPredicate();
        if (in.isEquality()) {
            return predicate == llvm::CmpInst::ICMP_EQ ? x.equals(y) : b_->invert(x.equals(y));
        }
        const bool swaps = llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isLE(predicate);
        const Value below = (swaps ? y : x).less(swaps ? x : y, in.isSigned() || pointers);
        return in.isStrictPredicate() ? below : b_->invert(below);
    }

    Value compare_ordered(llvm::CmpInst::Predicate predicate, Value x, Value y) {
        const auto either = [&](Op op, Value a, Value b, Value c, Value d) {
            const Value first = b_->op(op, a, b);
            return b_->op(Op::bit_or, first, b_->op(op, c, d));
        };
        switch (predicate) {
        case llvm::CmpInst::FCMP_OEQ: return b_->op(Op::feq, x, y);
        case llvm::CmpInst::FCMP_OLT: return b_->op(Op::flt, x, y);
        case llvm::CmpInst::FCMP_OLE: return b_->op(Op::fle, x, y);
        case llvm::CmpInst::FCMP_OGT: return b_->op(Op::flt, y, x);
        case llvm::CmpInst::FCMP_OGE: return b_->op(Op::fle, y, x);
        case llvm::CmpInst::FCMP_ONE: return either(Op::flt, x, y, y, x);
        case llvm::CmpInst::FCMP_ORD:
            return b_->invert(either(Op::is_nan, x, ir::no_value, y, ir::no_value));
        default: return b_->boolean(false);
        }
    }

    Value compare_floats(const llvm::FCmpInst& in) {
        const Value x = values_->scalar(in.getOperand(0));
        const Value y = values_->scalar(in.getOperand(1));
        return in.getPredicate() < llvm::CmpInst::FCMP_UNO
                   ? compare_ordered(in.getPredicate(), x, y)
                   : b_->invert(compare_ordered(in.getInversePredicate(), x, y));
    }

    Parts cast(const Instruction& in, const llvm::Value* source) {
        const Type type = values_->types_of(in.getType()).front();
        const unsigned width = in.getType()->getScalarSizeInBits();
        const unsigned opcode = in.getOpcode();
        switch (opcode) {
        case Instruction::FPExt: return {b_->op(Op::fext, values_->scalar(source))};
        case Instruction::FPTrunc: return {b_->op(Op::ftrunc, values_->scalar(source))};
        case Instruction::FPToSI:
        case Instruction::FPToUI:
            return LegalInt::from_float(*b_, values_->scalar(source), width,
                                        opcode == Instruction::FPToSI)
                .parts();
        case Instruction::SIToFP:
        case Instruction::UIToFP:
            return {values_->integer(source).to_float(type, opcode == Instruction::SIToFP)};
        case Instruction::PtrToInt:
            return LegalInt(*b_, 64, {memory_->to_integer(source)}).resized(width).parts();
        case Instruction::IntToPtr: return {values_->integer(source).low(Type::u64)};
        default:
            return values_->integer(source).resized(width, opcode == Instruction::SExt).parts();
        }
    }

    Parts bit_cast(const llvm::Value* source, llvm::Type* type) {
        const auto width = static_cast<unsigned>(values_->layout().getTypeSizeInBits(type));
        const Parts parts = values_->get(source);
        llvm::Type* from = source->getType()->getScalarType();
        LegalInt bits(*b_, llvm::APInt(width, 0));
        for (unsigned i = 0; i < parts.size() / part_count(from); ++i) {
            const LegalInt lane = values_->to_bits(from, slice(parts, i, part_count(from)));
            bits = bits | lane.resized(width) << i * lane.width();
        }
        Parts result;
        const unsigned step = type->getScalarSizeInBits();
        for (unsigned first = 0; first < width; first += step) {
            result.append(values_->from_bits(type->getScalarType(), bits >> first));
        }
        return result;
    }

    Parts select(const Instruction& in) {
        const Parts conditions = values_->get(in.getOperand(0));
        Parts parts = memory_->converted(in.getOperand(1), in);
        const Parts others = memory_->converted(in.getOperand(2), in);
        for (std::size_t i = 0; i < parts.size(); ++i) {
            parts[i] =
                b_->select(conditions[i * conditions.size() / parts.size()], parts[i], others[i]);
        }
        return parts;
    }

    static Parts slice(const Parts& parts, std::size_t lane, std::size_t count) {
        return {parts.begin() + lane * count, parts.begin() + (lane + 1) * count};
    }

    Parts access_member(const Instruction& in) {
        const auto* extract = llvm::dyn_cast<llvm::ExtractValueInst>(&in);
        llvm::Type* type = in.getOperand(0)->getType();
        std::size_t first = 0;
        for (const unsigned index : extract != nullptr
                                        ? extract->getIndices()
                                        : llvm::cast<llvm::InsertValueInst>(in).getIndices()) {
            for (unsigned i = 0; i < index; ++i) {
                first += values_->types_of(llvm::ExtractValueInst::getIndexedType(type, i)).size();
            }
            type = llvm::ExtractValueInst::getIndexedType(type, index);
        }
        Parts whole = memory_->stored_form(in.getOperand(0));
        if (extract != nullptr) {
            return {whole.begin() + first, whole.begin() + first + values_->types_of(type).size()};
        }
        llvm::copy(memory_->stored_form(in.getOperand(1)), whole.begin() + first);
        return whole;
    }

    Parts access_lane(const Instruction& in) {
        const bool inserts = in.getOpcode() == Instruction::InsertElement;
        Parts whole = values_->get(in.getOperand(0));
        const std::size_t count = part_count(in.getType()->getScalarType());
        const Value index = values_->integer(in.getOperand(inserts ? 2 : 1)).low(Type::u32);
        Parts lane = inserts ? memory_->stored_form(in.getOperand(1)) : slice(whole, 0, count);
        for (std::size_t i = 0; i < whole.size(); ++i) {
            Value& target = inserts ? whole[i] : lane[i % count];
            const Value chosen = b_->op_with(Op::eq, index, i / count);
            target = b_->select(chosen, inserts ? lane[i % count] : whole[i], target);
        }
        return inserts ? whole : lane;
    }

    Parts shuffle(const llvm::ShuffleVectorInst& in) {
        Parts both = values_->get(in.getOperand(0));
        both.append(values_->get(in.getOperand(1)));
        Parts result;
        for (const int lane : in.getShuffleMask()) {
            result.append(
                slice(both, std::max(lane, 0), part_count(in.getType()->getScalarType())));
        }
        return result;
    }

    ValueMapper* values_;
    MemoryTranslator* memory_;
    ir::Builder* b_;
};

}  // namespace

Parts translate_operation(ValueMapper& values, MemoryTranslator& memory,
                          const llvm::Instruction& instruction) {
    return OperationTranslator(values, memory).translate(instruction);
}

}  // namespace weft::detail::frontend
