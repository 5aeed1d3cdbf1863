#include "frontend/faults.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <optional>

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral fail_function = "weft_intrinsic_fail";
constexpr llvm::StringLiteral message_attribute = "weft-fault";
constexpr llvm::StringLiteral throws = "it throws ";

/// On a call's source location, which is all of it that survives inlining.
constexpr unsigned guarded_mark = 2;

std::string text_at(const llvm::CallBase& call, unsigned operand) {
    llvm::StringRef text;
    if (operand < call.arg_size()) {
        llvm::getConstantStringInfo(call.getArgOperand(operand), text);
    }
    return text.str();
}

const llvm::CallBase* find_throw(const llvm::CallBase& allocation) {
    for (const llvm::User* user : allocation.users()) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
        if (call != nullptr && call->getCalledOperand()->getName() == "__cxa_throw") {
            return call;
        }
    }
    return nullptr;
}

std::string describe_throw(const llvm::CallBase& allocation) {
    std::string text = "an exception";
    if (const llvm::CallBase* thrown = find_throw(allocation)) {
        const std::string type_info = llvm::demangle(thrown->getArgOperand(1)->getName());
        text = llvm::StringRef(type_info).split("typeinfo for ").second.str();
    }
    for (const llvm::User* user : allocation.users()) {
        const auto* constructor = llvm::dyn_cast<llvm::CallBase>(user);
        if (constructor != nullptr && !text_at(*constructor, 1).empty()) {
            text += ": " + text_at(*constructor, 1);
        }
    }
    return throws.str() + text;
}

std::optional<std::string> failure_in(const llvm::CallBase& call) {
    const llvm::StringRef symbol = call.getCalledOperand()->getName();
    if (symbol == "__cxa_allocate_exception") {
        return describe_throw(call);
    }
    const llvm::Function* callee = call.getCalledFunction();
    if (callee == nullptr || !callee->isDeclaration() || !callee->doesNotReturn()) {
        return std::nullopt;
    }
    const std::string name = llvm::StringRef(llvm::demangle(symbol)).split('(').first.str();
    if (name == "__assert_fail" || name == "std::__glibcxx_assert_fail") {
        return "assertion failed: " + text_at(call, name == "__assert_fail" ? 0 : 3);
    }
    if (const auto [scope, type] = llvm::StringRef(name).split("::__throw_"); !type.empty()) {
        return throws.str() + "std::" + type.substr(0, type.find("_fmt")).str();
    }
    const bool gives_up = name == "abort" || name == "std::terminate" || name == "llvm.trap" ||
                          name.starts_with("__cxa_") || name.starts_with("weft::detail::throw_");
    return gives_up ? std::optional("it calls " + name) : std::nullopt;
}

/// For an allocation, the place of the throw itself, which is the call that a handler guards.
llvm::DebugLoc location_of(const llvm::CallBase& failure) {
    const llvm::CallBase* thrown = find_throw(failure);
    return (thrown != nullptr ? *thrown : failure).getDebugLoc();
}

llvm::CallInst* first_failure(llvm::BasicBlock& block) {
    for (llvm::Instruction& instruction : block) {
        auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        if (call != nullptr && call->getCalledOperand()->getName() == fail_function) {
            return call;
        }
    }
    return nullptr;
}

/// Each fault calls a function of its own, so that none is merged with another and loses its line.
void add_fault(llvm::IRBuilder<>& builder, const llvm::CallInst& failure) {
    llvm::StringRef text;
    if (!llvm::getConstantStringInfo(failure.getArgOperand(0), text)) {
        throw Refusal(Code::not_literal, failure, "gives check() a message that is not a literal");
    }
    llvm::Function* fault = llvm::Function::Create(
        llvm::FunctionType::get(builder.getVoidTy(), false), llvm::GlobalValue::ExternalLinkage,
        "weft.fault", builder.GetInsertBlock()->getModule());
    fault->addFnAttr(message_attribute, text.empty() ? "a check failed" : text);
    fault->setOnlyAccessesInaccessibleMemory();
    fault->setDoesNotThrow();
    builder.CreateCall(fault)->setDebugLoc(failure.getDebugLoc());
}

/// Makes each edge into code that can only fail record the fault and take the other way instead.
void go_on_after_faults(llvm::Function& entry) {
    llvm::df_iterator_default_set<llvm::BasicBlock*> returning;
    for (llvm::BasicBlock& block : entry) {
        if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) {
            for ([[maybe_unused]] auto* reached :
                 llvm::inverse_depth_first_ext(&block, returning)) {
            }
        }
    }
    for (llvm::BasicBlock& block : entry) {
        llvm::Instruction* branch = block.getTerminator();
        const auto successors = llvm::to_vector(llvm::successors(&block));
        const auto* onwards =
            llvm::find_if(successors, [&](auto* s) { return returning.contains(s); });
        for (unsigned i = 0; i < successors.size() && returning.contains(&block); ++i) {
            if (returning.contains(successors[i])) {
                continue;
            }
            const auto doomed = llvm::depth_first(successors[i]);
            const auto failing = llvm::find_if(doomed, [](auto* b) { return first_failure(*b); });
            if (failing == doomed.end()) {
                continue;
            }
            auto* detour = llvm::BasicBlock::Create(entry.getContext(), "", &entry);
            llvm::IRBuilder<> builder(detour);
            add_fault(builder, *first_failure(**failing));
            builder.CreateBr(*onwards);
            for (llvm::PHINode& phi : (*onwards)->phis()) {
                phi.addIncoming(phi.getIncomingValueForBlock(&block), detour);
            }
            successors[i]->removePredecessor(&block, true);
            branch->setSuccessor(i, detour);
        }
    }
}

}  // namespace

void mark_guarded_calls(llvm::Module& module) {
    const auto begins_catch = [](const llvm::Instruction& instruction) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        return call != nullptr && call->getCalledOperand()->getName() == "__cxa_begin_catch";
    };
    for (llvm::Function& function : module) {
        for (llvm::BasicBlock& block : function) {
            auto* call = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator());
            if (call != nullptr && call->getDebugLoc() &&
                llvm::any_of(llvm::depth_first(call->getUnwindDest()),
                             [&](auto* handler) { return llvm::any_of(*handler, begins_catch); })) {
                call->setDebugLoc(call->getDebugLoc()->cloneWithDiscriminator(guarded_mark));
            }
        }
    }
}

void refuse_caught_throws(const llvm::Function& entry, const Sources& sources) {
    for (const llvm::Instruction& instruction : llvm::instructions(entry)) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call == nullptr || !fault_message(*call).starts_with(throws)) {
            continue;
        }
        const llvm::DILocation* place = call->getDebugLoc();
        for (const Frame& frame : frames_of(instruction)) {
            if (place != nullptr && place->getDiscriminator() == guarded_mark &&
                !sources.is_library(frame.file)) {
                throw Refusal(Code::catches, instruction, "throws an exception that it may catch");
            }
            place = place != nullptr ? place->getInlinedAt() : nullptr;
        }
    }
}

void unify_failures(llvm::Module& module) {
    llvm::IRBuilder<> builder(module.getContext());
    const llvm::FunctionCallee fail =
        module.getOrInsertFunction(fail_function, builder.getVoidTy(), builder.getPtrTy(),
                                   builder.getPtrTy(), builder.getInt32Ty());
    for (llvm::Function& function : module) {
        std::vector<llvm::CallInst*> failures;
        for (llvm::BasicBlock& block : function) {
            for (llvm::Instruction& instruction : block) {
                auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
                if (const auto message = call != nullptr ? failure_in(*call) : std::nullopt) {
                    builder.SetInsertPoint(call);
                    builder.SetCurrentDebugLocation(location_of(*call));
                    builder.CreateCall(fail, {builder.CreateGlobalString(*message),
                                              llvm::Constant::getNullValue(builder.getPtrTy()),
                                              builder.getInt32(0)});
                    failures.push_back(call);
                    break;
                }
            }
        }
        for (llvm::CallInst* call : failures) {
            llvm::changeToUnreachable(call);
        }
    }
}

void place_faults(llvm::Function& entry, bool cooperative) {
    if (cooperative) {
        go_on_after_faults(entry);
        llvm::EliminateUnreachableBlocks(entry);
    }
    for (llvm::BasicBlock& block : entry) {
        if (llvm::CallInst* failure = first_failure(block)) {
            llvm::IRBuilder<> builder(failure);
            add_fault(builder, *failure);
            llvm::changeToUnreachable(failure);
            block.getTerminator()->eraseFromParent();
            llvm::IRBuilder<>(&block).CreateRetVoid();
        }
    }
}

llvm::StringRef fault_message(const llvm::CallBase& call) {
    return call.getFnAttr(message_attribute).getValueAsString();
}

}  // namespace weft::detail::frontend
