#include "compiler/frontend/analysis/calls.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

namespace weft::detail::frontend {
namespace {

void add_with_callees(llvm::Function& function, llvm::SetVector<llvm::Function*>& found) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
        llvm::Function* const callee = outlined_callee(instruction);
        if (callee != nullptr && !found.contains(callee)) {
            add_with_callees(*callee, found);
        }
    }
    found.insert(&function);
}

}  // namespace

llvm::Function* outlined_callee(const llvm::Value& value) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
    llvm::Function* const callee = call != nullptr ? call->getCalledFunction() : nullptr;
    return callee != nullptr && callee->hasFnAttribute(outlined_attribute) ? callee : nullptr;
}

std::vector<llvm::Function*> with_callees(llvm::Function& entry) {
    llvm::SetVector<llvm::Function*> found;
    add_with_callees(entry, found);
    return {found.begin(), found.end()};
}

}  // namespace weft::detail::frontend
