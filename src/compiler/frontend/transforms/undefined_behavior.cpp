#include "compiler/frontend/transforms/undefined_behavior.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <optional>

#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/ir/report.hpp"

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral mistake_attribute = "weft-mistake";
constexpr llvm::StringLiteral view_marker = "weft_intrinsic_view_index";

/// Each marker calls a function of its own, so that none is merged with another and loses its line.
/// The function lacks `willreturn`. Otherwise LLVM would reason back from the undefined behaviour
/// after it, and conclude that the condition is false.
void add_marker(llvm::IRBuilder<>& builder, llvm::Value* condition, llvm::StringRef message) {
    llvm::Function* marker = llvm::Function::Create(
        llvm::FunctionType::get(builder.getVoidTy(), {builder.getInt1Ty()}, false),
        llvm::GlobalValue::ExternalLinkage, mistake_marker, builder.GetInsertBlock()->getModule());
    marker->addFnAttr(mistake_attribute, message);
    marker->setOnlyAccessesInaccessibleMemory();
    marker->setDoesNotThrow();
    builder.CreateCall(marker, {condition});
}

/// The marker of a table's load is an `llvm.var.annotation` with no text, because the unroller's
/// cost model counts that as free. The annotation's line number holds the load's size in bytes.
const llvm::IntrinsicInst* as_table_marker(const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::var_annotation &&
                   llvm::isa<llvm::ConstantPointerNull>(call->getArgOperand(1))
               ? call
               : nullptr;
}

/// The type of a local or a table, where all of it is known.
llvm::Type* type_of(const llvm::Value& object) {
    if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&object)) {
        return local->isArrayAllocation() ? nullptr : local->getAllocatedType();
    }
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object);
    return global != nullptr && global->isConstant() && global->hasInitializer()
               ? global->getValueType()
               : nullptr;
}

std::optional<std::string> overrun(ir::Op op, const llvm::Value* pointer, std::uint64_t bytes,
                                   const llvm::DataLayout& layout) {
    llvm::APInt start(64, 0);
    const llvm::Value* object = pointer->stripAndAccumulateConstantOffsets(layout, start, true);
    llvm::Type* type = type_of(*object);
    if (type == nullptr || bytes == 0) {
        return std::nullopt;
    }
    const std::uint64_t size = layout.getTypeAllocSize(type);
    const std::uint64_t offset = start.getZExtValue();
    if (offset < size && bytes <= size - offset) {
        return std::nullopt;
    }
    const ir::RootDescription region = ir::describe_array(
        llvm::isa<llvm::AllocaInst>(object) ? ir::RootKind::local : ir::RootKind::table,
        element_size_of(type, layout));
    const std::int64_t index = ir::element_at(offset < size ? size : offset, region.element_size);
    return ir::describe_overrun(ir::describe_access(op), region, std::to_string(index),
                                std::to_string(size / region.element_size));
}

std::optional<std::string> overrun_by(llvm::Instruction& instruction) {
    const llvm::DataLayout& layout = instruction.getModule()->getDataLayout();
    if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) {
        return overrun(llvm::isa<llvm::LoadInst>(instruction) ? ir::Op::load : ir::Op::store,
                       pointer, layout.getTypeStoreSize(llvm::getLoadStoreType(&instruction)),
                       layout);
    }
    if (const llvm::IntrinsicInst* marker = as_table_marker(instruction)) {
        const auto* bytes = llvm::cast<llvm::ConstantInt>(marker->getArgOperand(3));
        return overrun(ir::Op::load, marker->getArgOperand(0), bytes->getZExtValue(), layout);
    }
    const auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction);
    const auto* length =
        fill != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(fill->getLength()) : nullptr;
    if (length == nullptr) {
        return std::nullopt;
    }
    const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(fill);
    const auto written = overrun(ir::Op::store, fill->getDest(), length->getZExtValue(), layout);
    return written || copy == nullptr
               ? written
               : overrun(ir::Op::load, copy->getSource(), length->getZExtValue(), layout);
}

bool is_spent_marker(const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return as_table_marker(instruction) != nullptr ||
           (call != nullptr && call->hasFnAttr(mistake_attribute) &&
            call->getArgOperand(0) == llvm::ConstantInt::getFalse(call->getContext()));
}

/// A `View`'s marker takes the view's origin only to name the argument in a report. If that is a
/// local array, this clears the operand, since the use would keep `sroa` from putting the array in
/// registers.
bool release_local(llvm::Instruction& instruction) {
    if (callee_name(instruction) != view_marker ||
        !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(instruction.getOperand(0)))) {
        return false;
    }
    instruction.setOperand(0, llvm::Constant::getNullValue(instruction.getOperand(0)->getType()));
    return true;
}

bool may_be_zero(const llvm::Value* value) {
    const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
    return constant == nullptr || constant->isNullValue();
}

}  // namespace

void instrument_divisions(llvm::Function& function) {
    if (function.getName() == view_marker) {
        function.setOnlyAccessesInaccessibleMemory();
        function.setDoesNotThrow();
        function.setWillReturn();
        function.setNotConvergent();
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (instruction.isIntDivRem() && instruction.getType()->isIntegerTy() &&
            may_be_zero(instruction.getOperand(1))) {
            llvm::IRBuilder<> builder(&instruction);
            add_marker(builder, builder.CreateIsNull(instruction.getOperand(1)),
                       ir::division_by_zero);
        }
    }
}

bool instrument_table_reads(llvm::Function& function) {
    bool changed = false;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
        const llvm::Value* object =
            load != nullptr ? llvm::getUnderlyingObject(load->getPointerOperand()) : nullptr;
        if (llvm::isa_and_present<llvm::GlobalVariable>(object) && type_of(*object) != nullptr) {
            llvm::IRBuilder<> builder(load);
            llvm::Value* none = llvm::Constant::getNullValue(builder.getPtrTy());
            const auto bytes = function.getDataLayout().getTypeStoreSize(load->getType());
            builder.CreateIntrinsic(
                builder.getVoidTy(), llvm::Intrinsic::var_annotation,
                {load->getPointerOperand(), none, none, builder.getInt32(bytes), none});
            changed = true;
        }
    }
    return changed;
}

bool find_overruns(llvm::Function& function) {
    bool changed = false;
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
        changed |= release_local(instruction);
        const std::optional<std::string> message = overrun_by(instruction);
        if (message) {
            llvm::IRBuilder<> builder(&instruction);
            add_marker(builder, builder.getTrue(), *message);
        }
        if (message || is_spent_marker(instruction)) {
            if (!instruction.use_empty()) {
                instruction.replaceAllUsesWith(llvm::Constant::getNullValue(instruction.getType()));
            }
            instruction.eraseFromParent();
            changed = true;
        }
    }
    return changed;
}

llvm::StringRef mistake_message(const llvm::CallBase& call) {
    return call.getFnAttr(mistake_attribute).getValueAsString();
}

std::uint32_t element_size_of(llvm::Type* type, const llvm::DataLayout& layout) {
    llvm::Type* element = nullptr;
    while (true) {
        const auto* record = llvm::dyn_cast<llvm::StructType>(type);
        // Clang spells an array that ends in zeros as a nameless struct, with those last.
        if (record != nullptr && !record->elements().empty() &&
            (record->getNumElements() == 1 || (record->isLiteral() && record->isPacked()))) {
            type = record->elements().back();
        } else if (type->isArrayTy()) {
            type = element = type->getArrayElementType();
        } else {
            break;
        }
    }
    return element != nullptr ? layout.getTypeAllocSize(element).getFixedValue() : 0;
}

}  // namespace weft::detail::frontend
