// Divergence analysis, which finds the values and branches on which the threads of a tile may
// disagree. A barrier that only some of them reach would hang, so weftc warns of it, and marks it
// for the JIT to check.
//
// Divergence starts at the thread's position and at atomic operations. It spreads along data
// dependences, and along sync dependences: from a divergent branch to the phis where its paths
// meet. See Coutinho, Sampaio, Pereira and Meira, "Divergence Analysis and Optimizations", 2011.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/InstrTypes.h>

namespace weft::detail::frontend {

/// Marks the barriers, and the user's shuffles and ballots, that are control dependent on a
/// divergent branch. Returns the first such barrier, or null.
const llvm::Instruction* mark_divergent_calls(llvm::Function& entry);

bool is_marked_divergent(const llvm::CallBase& call);

/// For a call on tile matrices: whether threads may give it different values for that argument.
bool is_marked_divergent(const llvm::CallBase& call, unsigned argument);

}  // namespace weft::detail::frontend
