#include "compiler/frontend/transforms/calls/devirtualize.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral unresolved_function = "weft.unresolved";

/// Promoting and inlining a recursive indirect call exposes another one, so the depth is limited.
constexpr int max_guessed_depth = 2;

using Constants = llvm::SmallSetVector<llvm::Constant*, 4>;

/// Finds the constant pointers that a value may hold. It may find too many, which costs only a
/// comparison that is never true.
class ConstantFinder {
public:
    explicit ConstantFinder(llvm::Function& entry)
        : entry_(&entry), layout_(&entry.getParent()->getDataLayout()) {}

    Constants find(llvm::Value* pointer) {
        Constants found;
        llvm::APInt offset(64, 0);
        llvm::Value* base = pointer->stripAndAccumulateConstantOffsets(*layout_, offset, true);
        if (!open_.insert(base).second) {
            return found;
        }
        for (llvm::Constant* constant : find_base(base)) {
            llvm::IRBuilder<> builder(entry_->getContext());
            found.insert(
                llvm::cast<llvm::Constant>(builder.CreatePtrAdd(constant, builder.getInt(offset))));
        }
        open_.erase(base);
        return found;
    }

private:
    static void add_pointers_in(Constants& found, llvm::Constant* constant) {
        if (constant->getType()->isPointerTy()) {
            found.insert(constant);
        } else if (llvm::isa<llvm::ConstantAggregate, llvm::PtrToIntOperator>(constant)) {
            for (llvm::Value* element : constant->operand_values()) {
                add_pointers_in(found, llvm::cast<llvm::Constant>(element));
            }
        }
    }

    static void add_table(Constants& found, llvm::Value* address) {
        auto* table = llvm::dyn_cast<llvm::GlobalVariable>(address->stripInBoundsOffsets());
        if (table != nullptr && table->hasInitializer()) {
            add_pointers_in(found, table->getInitializer());
        }
    }

    /// Every constant pointer that the kernel stores, or copies out of a constant table. A load
    /// from writable memory may give any of them.
    Constants stored() {
        Constants found;
        for (llvm::Instruction& instruction : llvm::instructions(entry_)) {
            if (llvm::isa<llvm::LoadInst>(instruction) && instruction.getType()->isIntegerTy()) {
                add_table(found, instruction.getOperand(0));
            } else if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
                add_table(found, copy->getSource());
            } else if (llvm::isa<llvm::StoreInst>(instruction)) {
                llvm::Value* value = instruction.getOperand(0);
                if (auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(value)) {
                    value = cast->getPointerOperand();
                }
                if (value->getType()->isPointerTy()) {
                    found.set_union(find(value));
                }
            }
        }
        return found;
    }

    Constants find_loaded(llvm::LoadInst& load) {
        Constants found;
        add_table(found, load.getPointerOperand());
        if (!found.empty()) {
            return found;
        }
        for (llvm::Constant* address : find(load.getPointerOperand())) {
            if (auto* loaded =
                    llvm::ConstantFoldLoadFromConstPtr(address, load.getType(), *layout_)) {
                add_pointers_in(found, loaded);
            }
        }
        if (!std::exchange(in_memory_, true)) {
            found.set_union(stored());
            in_memory_ = false;
        }
        return found;
    }

    /// A pointer to a member function holds its address as an integer, so those count too.
    Constants find_base(llvm::Value* base) {
        Constants found;
        if (auto* constant = llvm::dyn_cast<llvm::Constant>(base)) {
            add_pointers_in(found, constant);
        } else if (llvm::isa<llvm::IntToPtrInst>(base)) {
            found = find(llvm::cast<llvm::User>(base)->getOperand(0));
        } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(base)) {
            found = find_loaded(*load);
        } else if (llvm::isa<llvm::PHINode, llvm::SelectInst>(base)) {
            for (llvm::Value* operand : llvm::cast<llvm::User>(base)->operand_values()) {
                if (operand->getType() == base->getType()) {
                    found.set_union(find(operand));
                }
            }
        }
        return found;
    }

    llvm::Function* entry_;
    const llvm::DataLayout* layout_;
    llvm::SmallPtrSet<llvm::Value*, 8> open_;
    bool in_memory_ = false;
};

}  // namespace

int recursion_depth(const llvm::CallBase& call) {
    const llvm::DILocation* own = call.getDebugLoc();
    int depth = 0;
    for (const auto* outer = own; outer != nullptr && (outer = outer->getInlinedAt()) != nullptr;) {
        depth += outer->getScope()->getSubprogram() == own->getScope()->getSubprogram() ? 1 : 0;
    }
    return depth;
}

bool devirtualize(llvm::Function& entry) {
    std::vector<std::pair<llvm::CallBase*, Constants>> calls;
    for (llvm::Instruction& instruction : llvm::instructions(entry)) {
        auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call != nullptr && call->isIndirectCall() &&
            recursion_depth(*call) < max_guessed_depth) {
            calls.emplace_back(call, ConstantFinder(entry).find(call->getCalledOperand()));
        }
    }
    bool resolved = false;
    for (const auto& [call, candidates] : calls) {
        bool promoted = false;
        for (llvm::Constant* candidate : candidates) {
            auto* callee = llvm::dyn_cast<llvm::Function>(candidate->stripPointerCastsAndAliases());
            if (callee != nullptr && callee->getFunctionType() == call->getFunctionType() &&
                callee->getName() != "__cxa_pure_virtual") {
                llvm::promoteCallWithIfThenElse(*call, callee);
                promoted = true;
            }
        }
        if (promoted) {
            llvm::IRBuilder<> builder(call);
            const llvm::FunctionCallee unresolved = entry.getParent()->getOrInsertFunction(
                unresolved_function, builder.getVoidTy(), builder.getPtrTy());
            builder.CreateCall(unresolved, call->getCalledOperand())
                ->setOnlyAccessesInaccessibleMemory();
            if (!call->getType()->isVoidTy()) {
                call->replaceAllUsesWith(llvm::Constant::getNullValue(call->getType()));
            }
            call->eraseFromParent();
            resolved = true;
        }
    }
    return resolved;
}

bool is_unresolved_call(const llvm::CallBase& call) {
    return call.getCalledOperand()->getName() == unresolved_function;
}

}  // namespace weft::detail::frontend
