#include "compiler/frontend/analysis/divergence.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <algorithm>
#include <utility>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/analysis/instructions.hpp"

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral divergent_attribute = "weft-divergent";

class DivergenceAnalysis {
public:
    explicit DivergenceAnalysis(llvm::Function& entry) : post_dominators_(entry) {
        // The functions in which divergence starts.
        llvm::SmallPtrSet<const llvm::Function*, 8> sources;
        for (const llvm::Function* function : with_callees(entry)) {
            for (const llvm::Instruction& instruction : llvm::instructions(function)) {
                const llvm::StringRef name = callee_name(instruction);
                const bool differs =
                    name == "weft_intrinsic_position" || name == "weft_intrinsic_index" ||
                    name == "weft_intrinsic_local_index" || name == "weft_intrinsic_matrix_index" ||
                    name == "weft_intrinsic_matrix_get";
                if (differs ||
                    llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) ||
                    sources.contains(outlined_callee(instruction))) {
                    sources.insert(function);
                    mark(function == &entry ? &instruction : nullptr);
                }
            }
        }
        while (!worklist_.empty()) {
            propagate(*worklist_.pop_back_val());
        }
    }

    bool is_divergent(const llvm::BasicBlock* block) const {
        return divergent_blocks_.contains(block);
    }

    bool differs(const llvm::Value* value) const {
        const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
        return instruction != nullptr && divergent_values_.contains(instruction);
    }

private:
    void mark(const llvm::Value* value) {
        const auto* instruction = llvm::dyn_cast_if_present<llvm::Instruction>(value);
        if (instruction != nullptr && divergent_values_.insert(instruction).second) {
            worklist_.push_back(instruction);
        }
    }

    void mark_all_locals(const llvm::Function& entry) {
        if (!std::exchange(all_locals_diverge_, true)) {
            for (const llvm::Instruction& instruction : llvm::instructions(entry)) {
                mark(llvm::isa<llvm::AllocaInst>(instruction) ? &instruction : nullptr);
            }
        }
    }

    void mark_written(const llvm::Value* pointer, const llvm::Function& entry) {
        llvm::SmallVector<const llvm::Value*> objects;
        llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
        for (const llvm::Value* object : objects) {
            if (llvm::isa<llvm::AllocaInst>(object)) {
                mark(object);
            } else if (llvm::isa<llvm::LoadInst, llvm::IntToPtrInst, llvm::ExtractValueInst>(
                           object) ||
                       outlined_callee(*object) != nullptr) {
                mark_all_locals(entry);
            }
        }
    }

    /// A function may write through its arguments, and through any pointer that has been stored.
    void propagate_call(const llvm::CallBase& call) {
        for (unsigned i = 0; i < call.arg_size(); ++i) {
            if (call.getArgOperand(i)->getType()->isPointerTy() && !call.onlyReadsMemory(i)) {
                mark_written(call.getArgOperand(i), *call.getFunction());
            }
        }
        if (!call.onlyReadsMemory() && !std::exchange(escaped_locals_diverge_, true)) {
            for (const llvm::Instruction& local : llvm::instructions(call.getFunction())) {
                if (llvm::isa<llvm::AllocaInst>(local) &&
                    llvm::PointerMayBeCaptured(&local, true, true)) {
                    mark(&local);
                }
            }
        }
    }

    void propagate(const llvm::Instruction& instruction) {
        for (const llvm::User* user : instruction.users()) {
            mark(user);
        }
        // A divergent store makes a local variable divergent, since each thread has its own copy.
        // Shared memory stays uniform, since all threads read the same value at one address.
        if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
            mark_written(store->getPointerOperand(), *store->getFunction());
        } else if (outlined_callee(instruction) != nullptr) {
            propagate_call(llvm::cast<llvm::CallBase>(instruction));
        } else if (instruction.isTerminator()) {
            propagate_branch(instruction.getParent());
        }
    }

    /// Handles a divergent branch at the end of `block`. Threads reconverge at its immediate
    /// post-dominator, so only some of them run the blocks in between.
    void propagate_branch(const llvm::BasicBlock* block) {
        const llvm::BasicBlock* join = post_dominators_.getNode(block)->getIDom()->getBlock();
        llvm::df_iterator_default_set<const llvm::BasicBlock*> between;
        between.insert(join);
        for (const llvm::BasicBlock* successor : llvm::successors(block)) {
            const auto reached = llvm::depth_first_ext(successor, between);
            divergent_blocks_.insert(reached.begin(), reached.end());
        }
        between.erase(join);
        if (join != nullptr) {
            for (const llvm::PHINode& phi : join->phis()) {
                mark(&phi);
            }
        }
        // Threads that leave a loop in different iterations take different values with them.
        for (const llvm::BasicBlock* inside : between) {
            for (const llvm::Instruction& instruction : *inside) {
                // Even a store of one value makes a local differ, if only some threads run it.
                if (llvm::isa<llvm::StoreInst>(instruction) ||
                    outlined_callee(instruction) != nullptr) {
                    mark(&instruction);
                }
                for (const llvm::User* user : instruction.users()) {
                    if (!between.contains(llvm::cast<llvm::Instruction>(user)->getParent())) {
                        mark(user);
                    }
                }
            }
        }
    }

    llvm::PostDominatorTree post_dominators_;
    llvm::SmallPtrSet<const llvm::Instruction*, 32> divergent_values_;
    llvm::SmallPtrSet<const llvm::BasicBlock*, 16> divergent_blocks_;
    llvm::SmallVector<const llvm::Instruction*> worklist_;
    bool all_locals_diverge_ = false;
    bool escaped_locals_diverge_ = false;
};

/// Weft's collectives and algorithms branch around their shuffles by whole subgroups.
bool is_users_exchange(const llvm::CallBase& call) {
    const llvm::StringRef name = callee_name(call);
    if (name != "weft_intrinsic_shuffle" && name != "weft_intrinsic_ballot") {
        return false;
    }
    const std::vector<CallFrame> frames = frames_of(call);
    return frames.size() > 1 && frames[1].file.ends_with("/weft/tile_thread.hpp") &&
           std::ranges::none_of(frames, is_algorithm_header, &CallFrame::file);
}

}  // namespace

const llvm::Instruction* mark_divergent_calls(llvm::Function& entry) {
    const DivergenceAnalysis divergence(entry);
    const auto diverges = [&](const llvm::CallBase& call) {
        return divergence.is_divergent(call.getParent());
    };
    const llvm::Instruction* first = nullptr;
    for (llvm::CallBase* call : find_all<llvm::CallBase>(entry, diverges)) {
        const bool is_barrier = callee_name(*call) == "weft_intrinsic_sync" ||
                                (is_matrix_call(*call) && !call->doesNotAccessMemory());
        if (is_barrier || is_users_exchange(*call)) {
            call->addFnAttr(llvm::Attribute::get(entry.getContext(), divergent_attribute));
        }
        first = first == nullptr && is_barrier ? call : first;
    }
    for (llvm::CallBase* call : find_all<llvm::CallBase>(entry, is_matrix_call)) {
        for (unsigned i = 0; i < call->arg_size(); ++i) {
            if (divergence.differs(call->getArgOperand(i))) {
                call->addParamAttr(i,
                                   llvm::Attribute::get(entry.getContext(), divergent_attribute));
            }
        }
    }
    return first;
}

bool is_marked_divergent(const llvm::CallBase& call) { return call.hasFnAttr(divergent_attribute); }

bool is_marked_divergent(const llvm::CallBase& call, unsigned argument) {
    return call.getAttributes().hasParamAttr(argument, divergent_attribute);
}

}  // namespace weft::detail::frontend
