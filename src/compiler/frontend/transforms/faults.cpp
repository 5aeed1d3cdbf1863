#include "compiler/frontend/transforms/faults.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <optional>
#include <utility>

#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/frontend/transforms/undefined_behavior.hpp"

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral fail_function = "weft_intrinsic_fail";
constexpr llvm::StringLiteral message_attribute = "weft-fault";
constexpr llvm::StringLiteral throws = "it throws ";

/// The discriminator that marks a call in a `try` block. It goes on the call's debug location,
/// which is the only part of a call that survives inlining.
constexpr unsigned in_try_mark = 2;

std::string text_at(const llvm::CallBase& call, unsigned operand) {
    llvm::StringRef text;
    if (operand < call.arg_size()) {
        llvm::getConstantStringInfo(call.getArgOperand(operand), text);
    }
    return text.str();
}

const llvm::CallBase* find_throw(const llvm::CallBase& allocation) {
    for (const llvm::User* user : allocation.users()) {
        if (callee_name(*user) == "__cxa_throw") {
            return llvm::cast<llvm::CallBase>(user);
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
    // With _GLIBCXX_DEBUG, a failed check starts to build its message by one of these.
    if (symbol.starts_with("_ZN11__gnu_debug16_Error_formatter5_S_at") ||
        symbol.starts_with("_ZN11__gnu_debug16_Error_formatter5_M_at")) {
        return "a check of libstdc++'s debug mode failed";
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

/// The location to report for a failure. For the allocation of an exception it is that of the
/// `__cxa_throw`, since that call is the one that `mark_calls_in_try` marks.
llvm::DebugLoc location_of(const llvm::CallBase& failure) {
    const llvm::CallBase* thrown = find_throw(failure);
    return (thrown != nullptr ? *thrown : failure).getDebugLoc();
}

llvm::CallInst* first_failure(llvm::BasicBlock& block) {
    const auto call =
        llvm::find_if(block, [](auto& in) { return callee_name(in) == fail_function; });
    return call != block.end() ? llvm::dyn_cast<llvm::CallInst>(&*call) : nullptr;
}

/// Each fault calls a function of its own, so that none is merged with another and loses its line.
void add_fault(llvm::IRBuilder<>& builder, const llvm::CallInst& failure) {
    llvm::StringRef text;
    if (!llvm::getConstantStringInfo(failure.getArgOperand(0), text)) {
        throw Refusal(ErrorCode::not_literal, failure,
                      "gives check() a message that is not a literal");
    }
    llvm::Function* fault = llvm::Function::Create(
        llvm::FunctionType::get(builder.getVoidTy(), false), llvm::GlobalValue::ExternalLinkage,
        "weft.fault", builder.GetInsertBlock()->getModule());
    fault->addFnAttr(message_attribute, text.empty() ? "a check failed" : text);
    fault->setOnlyAccessesInaccessibleMemory();
    fault->setDoesNotThrow();
    builder.CreateCall(fault)->setDebugLoc(failure.getDebugLoc());
}

/// Replaces a block's `unreachable` with a return, of zero if the function has a result.
void end_with_return(llvm::BasicBlock& block) {
    block.getTerminator()->eraseFromParent();
    llvm::Type* const type = block.getParent()->getReturnType();
    llvm::ReturnInst::Create(block.getContext(),
                             type->isVoidTy() ? nullptr : llvm::Constant::getNullValue(type),
                             &block);
}

bool only_decides_and_prints(const llvm::BasicBlock* block) {
    return llvm::all_of(*block, [](const llvm::Instruction& instruction) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        return call == nullptr || call->doesNotAccessMemory() || !mistake_message(*call).empty() ||
               llvm::is_contained<llvm::StringRef>({fail_function, "printf", "puts", "putchar"},
                                                   callee_name(*call));
    });
}

/// Tail duplication: copies blocks that can only end in a failure, so that the edge from `source`
/// has a copy of its own. The first block of the result is the copy's entry.
std::vector<llvm::BasicBlock*> duplicate_failure_path(
    const std::vector<llvm::BasicBlock*>& failure_path, llvm::BasicBlock& source) {
    llvm::ValueToValueMapTy originals;
    std::vector<llvm::BasicBlock*> copies;
    for (llvm::BasicBlock* block : failure_path) {
        copies.push_back(llvm::CloneBasicBlock(block, originals, "", source.getParent()));
        originals[block] = copies.back();
    }
    llvm::remapInstructionsInBlocks(copies, originals);
    for (llvm::BasicBlock* copy : copies) {
        for (llvm::PHINode& phi : copy->phis()) {
            const int entry = copy == copies.front() ? phi.getBasicBlockIndex(&source) : -1;
            phi.removeIncomingValueIf(
                [&](unsigned i) {
                    return std::cmp_not_equal(i, entry) &&
                           !llvm::is_contained(copies, phi.getIncomingBlock(i));
                },
                false);
        }
    }
    return copies;
}

/// Builds a path from `source` to `onwards` that records the fault in which `failure_path` would
/// end, and returns its first block. If those blocks only branch and print, the path is a copy of
/// them. If they do more, such as build a message, it records the fault alone.
llvm::BasicBlock* add_detour(const std::vector<llvm::BasicBlock*>& failure_path,
                             llvm::BasicBlock& source, llvm::BasicBlock& onwards) {
    const auto leave = [&](llvm::BasicBlock* block, const llvm::CallInst& failure) {
        llvm::IRBuilder<> builder(block);
        add_fault(builder, failure);
        builder.CreateBr(&onwards);
        for (llvm::PHINode& phi : onwards.phis()) {
            phi.addIncoming(phi.getIncomingValueForBlock(&source), block);
        }
        return block;
    };
    const auto new_block = [&] {
        return llvm::BasicBlock::Create(source.getContext(), "", source.getParent());
    };
    if (!llvm::all_of(failure_path, only_decides_and_prints)) {
        const auto failing = llvm::find_if(failure_path, [](auto* b) { return first_failure(*b); });
        return leave(new_block(), *first_failure(**failing));
    }
    const std::vector<llvm::BasicBlock*> copies = duplicate_failure_path(failure_path, source);
    for (llvm::BasicBlock* copy : copies) {
        if (llvm::CallInst* failure = first_failure(*copy)) {
            llvm::BasicBlock* const last = leave(new_block(), *failure);
            llvm::changeToUnreachable(failure);
            copy->getTerminator()->eraseFromParent();
            llvm::IRBuilder<>(copy).CreateBr(last);
        }
    }
    return copies.front();
}

/// Redirects each edge into code that can only fail, so that it records the fault and then joins
/// the branch's other successor.
void continue_after_faults(llvm::Function& entry) {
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
            const std::vector failure_path(llvm::df_begin(successors[i]),
                                           llvm::df_end(successors[i]));
            if (llvm::none_of(failure_path, [](auto* b) { return first_failure(*b); })) {
                continue;
            }
            llvm::BasicBlock* const detour = add_detour(failure_path, block, **onwards);
            successors[i]->removePredecessor(&block, true);
            branch->setSuccessor(i, detour);
        }
    }
}

}  // namespace

void mark_calls_in_try(llvm::Module& module) {
    const auto begins_catch = [](auto& in) { return callee_name(in) == "__cxa_begin_catch"; };
    for (llvm::Function& function : module) {
        for (llvm::BasicBlock& block : function) {
            auto* call = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator());
            if (call != nullptr && call->getDebugLoc() &&
                llvm::any_of(llvm::depth_first(call->getUnwindDest()),
                             [&](auto* handler) { return llvm::any_of(*handler, begins_catch); })) {
                call->setDebugLoc(call->getDebugLoc()->cloneWithDiscriminator(in_try_mark));
            }
        }
    }
}

bool is_in_users_try(const llvm::CallBase& call, const SourceFiles& sources) {
    for (const llvm::DILocation* at = call.getDebugLoc(); at != nullptr; at = at->getInlinedAt()) {
        if (at->getDiscriminator() == in_try_mark && !sources.is_library(file_of(*at))) {
            return true;
        }
    }
    return false;
}

void refuse_caught_throws(const llvm::Function& entry, const SourceFiles& sources) {
    for (const llvm::Instruction& instruction : llvm::instructions(entry)) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call != nullptr && fault_message(*call).starts_with(throws) &&
            is_in_users_try(*call, sources)) {
            throw Refusal(ErrorCode::catches, instruction, "throws an exception that it may catch");
        }
    }
}

void return_if_failed(llvm::CallBase& call) {
    llvm::IRBuilder<> builder(call.getNextNode());
    builder.SetCurrentDebugLocation(call.getDebugLoc());
    llvm::CallInst* const has_faulted = builder.CreateCall(
        call.getModule()->getOrInsertFunction("weft_intrinsic_has_faulted", builder.getInt1Ty()));
    has_faulted->setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly(llvm::ModRefInfo::Ref));
    has_faulted->setDoesNotThrow();
    has_faulted->addFnAttr(llvm::Attribute::WillReturn);
    end_with_return(
        *llvm::SplitBlockAndInsertIfThen(has_faulted, builder.GetInsertPoint(), true)->getParent());
}

void fail_instead_of(llvm::CallBase& call, llvm::StringRef message) {
    llvm::IRBuilder<> builder(&call);
    const llvm::FunctionCallee fail = call.getModule()->getOrInsertFunction(
        fail_function, builder.getVoidTy(), builder.getPtrTy(), builder.getPtrTy(),
        builder.getInt32Ty());
    builder.CreateCall(fail,
                       {builder.CreateGlobalString(message),
                        llvm::Constant::getNullValue(builder.getPtrTy()), builder.getInt32(0)});
    llvm::changeToUnreachable(&call);
}

void unify_failures(llvm::Module& module) {
    for (llvm::Function& function : module) {
        // All failures are collected before any is replaced. Replacing one deletes the code after
        // it, which may hold a throw that another's message is read from.
        std::vector<std::pair<llvm::CallInst*, std::string>> failures;
        for (llvm::BasicBlock& block : function) {
            for (llvm::Instruction& instruction : block) {
                auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
                if (const auto message = call != nullptr ? failure_in(*call) : std::nullopt) {
                    call->setDebugLoc(location_of(*call));
                    failures.emplace_back(call, *message);
                    break;
                }
            }
        }
        for (const auto& [call, message] : failures) {
            fail_instead_of(*call, message);
        }
    }
}

void place_faults(llvm::Function& entry, bool cooperative) {
    if (cooperative) {
        continue_after_faults(entry);
        llvm::EliminateUnreachableBlocks(entry);
    }
    for (llvm::BasicBlock& block : entry) {
        if (llvm::CallInst* failure = first_failure(block)) {
            llvm::IRBuilder<> builder(failure);
            add_fault(builder, *failure);
            llvm::changeToUnreachable(failure);
            end_with_return(block);
        }
    }
}

llvm::StringRef fault_message(const llvm::CallBase& call) {
    return call.getFnAttr(message_attribute).getValueAsString();
}

}  // namespace weft::detail::frontend
