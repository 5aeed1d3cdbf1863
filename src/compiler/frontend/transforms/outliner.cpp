#include "compiler/frontend/transforms/outliner.hpp"

#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/frontend/transforms/calls/devirtualize.hpp"
#include "compiler/frontend/transforms/calls/inlining_plan.hpp"
#include "compiler/frontend/transforms/faults.hpp"
#include "compiler/frontend/transforms/optimize.hpp"

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral fails_attribute = "weft-may-fail";

bool calls_kept_function(const llvm::CallBase& call) {
    const llvm::Function* callee = call.getCalledFunction();
    return callee != nullptr && is_kept(*callee) && outlined_callee(call) == nullptr;
}

bool call_may_fail(const llvm::CallBase& call) {
    return !fault_message(call).empty() || call.hasFnAttr(fails_attribute);
}

/// Whether a call is one that the caller's arguments might yet resolve or bound.
bool needs_context(const llvm::CallBase& call) {
    const llvm::Function* callee = call.getCalledFunction();
    return callee == nullptr || is_unresolved_call(call) ||
           (!callee->isDeclaration() && outlined_callee(call) == nullptr);
}

/// Whether a function might hand its caller the address of code.
bool may_pass_pointers(const llvm::Function* function) {
    const llvm::Type* result = function->getReturnType();
    return result->isPointerTy() || result->isAggregateType() ||
           llvm::any_of(function->args(),
                        [](auto& given) { return given.getType()->isPointerTy(); });
}

/// `devirtualize` sees only the functions that the kernel's own code names, so it would miss one
/// that came out of a call.
void refuse_hidden_callees(llvm::Function& entry) {
    const auto guesses = find_all<llvm::CallBase>(entry, is_unresolved_call);
    if (!guesses.empty() && llvm::any_of(with_callees(entry), may_pass_pointers)) {
        throw Refusal(ErrorCode::indirect_call, *guesses.front(),
                      "makes a virtual or indirect call that can't be resolved");
    }
}

}  // namespace

void Outliner::prepare(llvm::Function& function, CaptureTable* captures) {
    optimize(function, cooperative_, captures, [&] { settle_calls(function); });
    if (llvm::verifyFunction(function, &llvm::errs())) {
        throw std::logic_error("the optimised code of " + function.getName().str() +
                               " is malformed");
    }
    refuse_caught_throws(function, *sources_);
    if (&function == entry_) {
        refuse_hidden_callees(function);
    }
}

void Outliner::settle_calls(llvm::Function& caller) {
    std::vector<llvm::CallBase*> calls = find_all<llvm::CallBase>(caller, calls_kept_function);
    while (!calls.empty()) {
        llvm::CallBase& call = *calls.back();
        calls.pop_back();
        const Copy copy = copy_of(*call.getCalledFunction());
        // `refuse_caught_throws` must see a throw together with the `try` around it.
        if (copy.function == nullptr || (copy.may_fail && is_in_users_try(call, *sources_))) {
            llvm::InlineFunctionInfo info;
            if (llvm::InlineFunction(call, info).isSuccess()) {
                llvm::copy_if(
                    info.InlinedCallSites, std::back_inserter(calls),
                    [](const llvm::CallBase* inner) { return calls_kept_function(*inner); });
            }
            continue;
        }
        call.setCalledFunction(copy.function);
        call.setAttributes({});
        has_outlined_ = true;
        if (copy.may_fail && !cooperative_) {
            return_if_failed(call);
        }
    }
}

Outliner::Copy Outliner::copy_of(llvm::Function& original) {
    if (!keeps_calls_ || !is_kept_for(original, *entry_) ||
        !copies_.try_emplace(&original).second) {
        return copies_.lookup(&original);
    }
    llvm::ValueToValueMapTy values;
    llvm::Function& copy = *llvm::CloneFunction(&original, values);
    // After a fault it returns zero, whatever was promised of its result.
    copy.setAttributes(copy.getAttributes().removeAttributesAtIndex(
        copy.getContext(), llvm::AttributeList::ReturnIndex));
    try {
        prepare(copy);
    } catch (const Refusal&) {
        // Inlined, it may do with its caller's constants. If not, the refusal comes again.
        return {};
    }
    if (!find_all<llvm::CallBase>(copy, needs_context).empty()) {
        return {};
    }
    copy.addFnAttr(outlined_attribute);
    const bool may_fail = !find_all<llvm::CallBase>(copy, call_may_fail).empty();
    if (may_fail) {
        copy.addFnAttr(fails_attribute);
        copy.setMemoryEffects(copy.getMemoryEffects() | llvm::MemoryEffects::inaccessibleMemOnly());
    }
    return copies_[&original] = {&copy, may_fail};
}

}  // namespace weft::detail::frontend
