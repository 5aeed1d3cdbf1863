// Small questions about LLVM's instructions that most of the front end asks.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace weft::detail::frontend {

/// How the name of each function starts whose call marks a mistake.
inline constexpr llvm::StringLiteral mistake_marker = "weft.mistake";

/// The symbol that `value` calls. It is empty if `value` is not a direct call.
inline llvm::StringRef callee_name(const llvm::Value& value) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
    return call != nullptr && !call->isIndirectCall() ? call->getCalledOperand()->getName() : "";
}

/// Whether `value` calls one of the intrinsics of tile matrices.
inline bool is_matrix_call(const llvm::Value& value) {
    return callee_name(value).starts_with("weft_intrinsic_matrix_");
}

/// Whether `accepts` holds for each use of `pointer`, and of the pointers computed from it.
bool all_uses_of(const llvm::Value& pointer, auto accepts) {
    llvm::SetVector<const llvm::Value*> pointers;
    pointers.insert(&pointer);
    for (std::size_t i = 0; i < pointers.size(); ++i) {
        for (const llvm::Use& use : pointers[i]->uses()) {
            if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(
                    use.getUser())) {
                pointers.insert(use.getUser());
            } else if (!accepts(use)) {
                return false;
            }
        }
    }
    return true;
}

/// The instructions of type `Kind` that are `wanted`, in a list that outlasts changes to the code.
template <class Kind>
std::vector<Kind*> find_all(llvm::Function& function, auto wanted) {
    std::vector<Kind*> found;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (auto* typed = llvm::dyn_cast<Kind>(&instruction); typed != nullptr && wanted(*typed)) {
            found.push_back(typed);
        }
    }
    return found;
}

/// Null unless it is a load, a store or an atomic operation.
inline const llvm::Value* accessed_pointer(const llvm::Instruction& instruction) {
    return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)
               ? instruction.getOperand(0)
               : llvm::getLoadStorePointerOperand(&instruction);
}

}  // namespace weft::detail::frontend
