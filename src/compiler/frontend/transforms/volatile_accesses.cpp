#include "compiler/frontend/transforms/volatile_accesses.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/frontend/transforms/calls/inlining_plan.hpp"

namespace weft::detail::frontend {
namespace {

/// Programs pass a float through a `volatile` variable so that it is rounded, and not fused or
/// reassociated with what follows. A zero that no optimiser knows is added to its bits. An
/// exclusive-or would cancel when the float passes through two such variables.
void hide_origin(llvm::LoadInst& load) {
    llvm::IRBuilder<> builder(load.getNextNode());
    builder.SetCurrentDebugLocation(load.getDebugLoc());
    llvm::CallInst* const zero = builder.CreateCall(
        load.getModule()->getOrInsertFunction("weft_intrinsic_opaque_zero", builder.getInt32Ty()));
    zero->setDoesNotAccessMemory();
    zero->setDoesNotThrow();
    zero->addFnAttr(llvm::Attribute::WillReturn);
    llvm::Type* const integer = builder.getIntNTy(load.getType()->getScalarSizeInBits());
    llvm::Value* const bits = builder.CreateBitCast(&load, integer);
    llvm::Value* const hidden = builder.CreateBitCast(
        builder.CreateAdd(bits, builder.CreateZExt(zero, integer)), load.getType());
    load.replaceUsesWithIf(hidden, [&](const llvm::Use& use) { return use.getUser() != bits; });
}

std::vector<llvm::Instruction*> volatile_accesses(llvm::Function& entry) {
    return find_all<llvm::Instruction>(entry, [](const llvm::Instruction& instruction) {
        return llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) && instruction.isVolatile();
    });
}

void clear_volatile(llvm::Instruction& access) {
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&access)) {
        if (load->getType()->isFloatTy() || load->getType()->isDoubleTy()) {
            hide_origin(*load);
        }
        load->setVolatile(false);
    } else {
        llvm::cast<llvm::StoreInst>(access).setVolatile(false);
    }
}

/// Whether no other thread can write there: it is a local, a table or a value argument.
bool is_private(const llvm::Value* pointer) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    return llvm::all_of(objects, [](const llvm::Value* object) {
        const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
        return global != nullptr ? global->isConstant() || global->hasInitializer()
                                 : llvm::isa<llvm::AllocaInst>(object);
    });
}

bool is_whole_word(llvm::Instruction& access) {
    llvm::Type* const type = llvm::getLoadStoreType(&access);
    const std::uint64_t size = access.getModule()->getDataLayout().getTypeStoreSize(type);
    return (type->isIntOrPtrTy() || type->isFloatingPointTy()) && (size == 4 || size == 8) &&
           llvm::getLoadStoreAlignment(&access) >= size;
}

}  // namespace

bool drop_private_volatile(llvm::Function& entry) {
    bool changed = false;
    for (llvm::Instruction* access : volatile_accesses(entry)) {
        if (is_private(llvm::getLoadStorePointerOperand(access))) {
            clear_volatile(*access);
            changed = true;
        }
    }
    return changed;
}

void make_volatile_atomic(llvm::Function& entry) {
    drop_private_volatile(entry);
    const llvm::DominatorTree dominators(entry);
    const llvm::LoopInfo loops(dominators);
    for (llvm::Instruction* access : volatile_accesses(entry)) {
        auto* const load = llvm::dyn_cast<llvm::LoadInst>(access);
        if (!access->isAtomic() && is_whole_word(*access)) {
            if (load != nullptr) {
                load->setAtomic(llvm::AtomicOrdering::Monotonic);
            } else {
                llvm::cast<llvm::StoreInst>(access)->setAtomic(llvm::AtomicOrdering::Monotonic);
            }
        }
        // A function may be called in a loop. Once refused, its kernel is tried with it inlined.
        const bool may_repeat = is_kept(entry) || loops.getLoopFor(access->getParent()) != nullptr;
        if (load != nullptr && !load->isAtomic() && may_repeat) {
            throw Refusal(ErrorCode::unsupported, *load,
                          "polls a volatile value that is not an aligned word of 32 or 64 bits");
        }
        clear_volatile(*access);
    }
}

}  // namespace weft::detail::frontend
