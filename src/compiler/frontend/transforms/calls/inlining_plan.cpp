#include "compiler/frontend/transforms/calls/inlining_plan.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/frontend/analysis/instructions.hpp"

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral wish_attribute = "weft-inline";
constexpr llvm::StringLiteral kept_attribute = "weft-kept";
constexpr llvm::StringLiteral overgrown_attribute = "weft-overgrown";

// Sizes count LLVM's instructions before they are optimised. They are `double`s, since a deep call
// tree would overflow any integer.

/// A kernel is out of hand if inlining takes it past this size, and multiplies its code by this.
constexpr double max_inlined_size = 5000;
constexpr double max_growth = 16;
/// Even there a function up to this size is inlined, as its call would cost more than its work.
constexpr double small_function_size = 100;

llvm::StringRef wish_of(const llvm::Function& function) {
    return function.getFnAttribute(wish_attribute).getValueAsString();
}

/// The portable IR passes only numbers and pointers, so the function makes its own copy of a struct
/// that it takes by value.
void copy_by_value_arguments(llvm::Function& function) {
    llvm::BasicBlock& start = function.getEntryBlock();
    for (llvm::Argument& argument : function.args()) {
        if (llvm::Type* const type = argument.getParamByValType()) {
            llvm::IRBuilder<> builder(&start, start.begin());
            llvm::AllocaInst* const copy = builder.CreateAlloca(type);
            copy->setAlignment(std::max(copy->getAlign(), argument.getParamAlign().valueOrOne()));
            argument.replaceAllUsesWith(copy);
            builder.CreateMemCpy(copy, copy->getAlign(), &argument, argument.getParamAlign(),
                                 function.getDataLayout().getTypeAllocSize(type));
            argument.removeAttr(llvm::Attribute::ByVal);
        }
    }
}

class InliningPlanner {
public:
    InliningPlanner(llvm::Module& module, const SourceFiles& sources) {
        const llvm::CallGraph graph(module);
        for (auto component = llvm::scc_begin(&graph); !component.isAtEnd(); ++component) {
            for (const llvm::CallGraphNode* node : *component) {
                if (node->getFunction() != nullptr && !node->getFunction()->isDeclaration()) {
                    add(*node->getFunction(), component.hasCycle(), sources);
                }
            }
        }
    }

    void keep_requested() {
        for (const Summary& summary : summaries_) {
            if (summary.can_be_kept && wish_of(*summary.function) == "never") {
                keep(*summary.function);
            }
        }
    }

    /// If a kernel is out of hand, keeps the functions that are large and would be copied.
    void limit_growth(llvm::Function& entry) {
        const std::size_t root = numbers_.at(&entry);
        if (summaries_[root].inlined_size <= max_inlined_size) {
            return;
        }
        std::vector<double> copies(root + 1);
        copies[root] = 1;
        double written_size = 0;
        for (std::size_t i = root + 1; i-- > 0;) {
            written_size += copies[i] > 0 ? summaries_[i].own_size : 0;
            for (const std::size_t callee : summaries_[i].callees) {
                copies[callee] += copies[i];
            }
        }
        if (summaries_[root].inlined_size <= max_growth * written_size) {
            return;
        }
        entry.addFnAttr(overgrown_attribute);
        std::vector<double> sizes(root);
        for (std::size_t i = 0; i < root; ++i) {
            const Summary& summary = summaries_[i];
            sizes[i] = summary.own_size;
            for (const std::size_t callee : summary.callees) {
                sizes[i] += is_kept(*summaries_[callee].function) ? 0 : sizes[callee];
            }
            if (summary.can_be_kept && copies[i] > 1 && sizes[i] > small_function_size &&
                wish_of(*summary.function) != "always") {
                keep(*summary.function);
            }
        }
    }

private:
    struct Summary {
        llvm::Function* function;
        /// One for each call, other than those that close a cycle.
        std::vector<std::size_t> callees;
        double own_size = 0;
        double inlined_size = 0;
        /// Whether it reaches an operation at which threads meet, or their tile's memory.
        bool is_convergent = false;
        bool can_be_kept = false;
    };

    void add(llvm::Function& function, bool is_recursive, const SourceFiles& sources) {
        Summary summary{.function = &function};
        bool returns = false;
        for (const llvm::Instruction& instruction : llvm::instructions(function)) {
            ++summary.own_size;
            returns |= llvm::isa<llvm::ReturnInst>(instruction);
            summary.is_convergent |= is_matrix_call(instruction) ||
                                     llvm::is_contained<llvm::StringRef>(
                                         {"weft_intrinsic_sync", "weft_intrinsic_shuffle",
                                          "weft_intrinsic_ballot", "weft_intrinsic_tile_memory"},
                                         callee_name(instruction));
            const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
            const auto callee =
                numbers_.find(call != nullptr ? call->getCalledFunction() : nullptr);
            if (callee != numbers_.end()) {
                summary.callees.push_back(callee->second);
                summary.inlined_size += summaries_[callee->second].inlined_size;
                summary.is_convergent |= summaries_[callee->second].is_convergent;
            }
        }
        summary.inlined_size += summary.own_size;
        const llvm::DISubprogram* source = function.getSubprogram();
        summary.can_be_kept = returns && !is_recursive && !summary.is_convergent &&
                              !function.isVarArg() && source != nullptr &&
                              !sources.is_library(file_of(*source));
        numbers_[&function] = summaries_.size();
        summaries_.push_back(std::move(summary));
    }

    static void keep(llvm::Function& function) {
        function.removeFnAttr(llvm::Attribute::AlwaysInline);
        function.addFnAttr(kept_attribute);
        copy_by_value_arguments(function);
    }

    /// Each comes after those that it calls.
    std::vector<Summary> summaries_;
    llvm::DenseMap<const llvm::Function*, std::size_t> numbers_;
};

}  // namespace

void inline_by_default(llvm::Function& function) {
    if (function.hasFnAttribute(llvm::Attribute::NoInline)) {
        function.addFnAttr(wish_attribute, "never");
    } else if (function.hasFnAttribute(llvm::Attribute::AlwaysInline)) {
        function.addFnAttr(wish_attribute, "always");
    }
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
}

bool plan_inlining(llvm::Module& module, const std::vector<llvm::Function*>& entries,
                   const SourceFiles& sources) {
    InliningPlanner planner(module, sources);
    planner.keep_requested();
    for (llvm::Function* entry : entries) {
        planner.limit_growth(*entry);
    }
    return llvm::any_of(module, is_kept);
}

bool is_kept(const llvm::Function& function) { return function.hasFnAttribute(kept_attribute); }

bool is_kept_for(const llvm::Function& function, const llvm::Function& entry) {
    return is_kept(function) &&
           (wish_of(function) == "never" || entry.hasFnAttribute(overgrown_attribute));
}

}  // namespace weft::detail::frontend
