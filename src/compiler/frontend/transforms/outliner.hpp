// Gives one kernel its own optimised copy of each function that inlining_plan.hpp keeps. A function
// that turns out to need its caller, such as to resolve an indirect call, is inlined after all.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/InstrTypes.h>

#include "compiler/frontend/analysis/diagnostics.hpp"

namespace weft::detail::frontend {

class CaptureTable;

class Outliner {
public:
    /// Without `keeps_calls` it inlines every function.
    Outliner(const llvm::Function& entry, bool cooperative, const SourceFiles& sources,
             bool keeps_calls)
        : entry_(&entry),
          sources_(&sources),
          cooperative_(cooperative),
          keeps_calls_(keeps_calls) {}

    /// Optimises the entry point, or a copy. Each of its calls to a kept function then goes to an
    /// outlined copy, or has been inlined. Throws `Refusal`.
    void prepare(llvm::Function& function, CaptureTable* captures = nullptr);

    bool has_outlined() const { return has_outlined_; }

private:
    struct Copy {
        /// Null if the function must be inlined, and while its copy is being made.
        llvm::Function* function = nullptr;
        bool may_fail = false;
    };

    void settle_calls(llvm::Function& caller);
    Copy copy_of(llvm::Function& original);

    const llvm::Function* entry_;
    const SourceFiles* sources_;
    bool cooperative_;
    bool keeps_calls_;
    bool has_outlined_ = false;
    llvm::DenseMap<const llvm::Function*, Copy> copies_;
};

}  // namespace weft::detail::frontend
