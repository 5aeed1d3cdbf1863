// Tells Weft's own code from the user's, where a kernel mixes them. The algorithms that are
// templates call the user's operators, and the user's kernels call ray queries. Weft's part keeps
// within its memory, and so gets no guards.
//
// An access belongs to whoever computed its address, which need not be who makes it. An operator
// that reads through a reference has not chosen the element, and neither has a query that reads the
// ray which it was given.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

#include "compiler/frontend/analysis/diagnostics.hpp"

namespace weft::detail::frontend {

class TrustAnalysis {
public:
    TrustAnalysis(const llvm::Function& entry, const SourceFiles& sources);

    bool is_trusted(const llvm::Instruction& instruction);

private:
    /// Where the source of an instruction lies.
    struct Authorship {
        /// Some frame of its call stack is in the user's files.
        bool by_user = false;
        bool by_algorithm = false;
        bool by_ray_query = false;
        /// Its innermost frame is outside Weft's headers.
        bool is_foreign = false;
    };

    Authorship author_of(const llvm::Instruction& instruction);
    bool is_wefts(const llvm::Instruction& instruction);
    bool has_trusted_address(const llvm::Value* pointer);

    const SourceFiles* sources_;
    llvm::DenseMap<const llvm::DILocation*, Authorship> authors_;
    bool is_algorithm_ = false;
    bool has_ray_query_ = false;
};

}  // namespace weft::detail::frontend
