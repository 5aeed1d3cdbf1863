// Lowers every way in which C++ code gives up (a failed assertion or check, a throw, an abort) to a
// call that records a fault. This must happen before optimisation: those calls never return, and
// LLVM would delete or merge the code around them.
#pragma once

#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

#include "compiler/frontend/analysis/diagnostics.hpp"

namespace weft::detail::frontend {

/// Marks the calls that stand in a `try` block, for `refuse_caught_throws`. It must run while the
/// module still has its exception handlers.
void mark_calls_in_try(llvm::Module& module);

/// Replaces a call, and the rest of its block, with a failure.
void fail_instead_of(llvm::CallBase& call, llvm::StringRef message);

/// Replaces each way of giving up with a call to `weft_intrinsic_fail`, and drops the code that
/// builds an exception, since that allocates. It runs before inlining.
void unify_failures(llvm::Module& module);

/// Turns each `weft_intrinsic_fail` into a recorded fault, after inlining. An independent thread
/// then returns. A thread of a cooperative kernel continues as though its test had passed, since
/// the rest of its tile will wait for it at the next barrier.
void place_faults(llvm::Function& entry, bool cooperative);

/// A failure returns only from its own function. This makes the caller return too, if the thread
/// has faulted by the end of `call`.
void return_if_failed(llvm::CallBase& call);

/// Whether a call, or one that it was inlined into, stands in a `try` of the user's own.
bool is_in_users_try(const llvm::CallBase& call, const SourceFiles& sources);

/// Refuses a kernel with a throw inside a `try` of the user's own. Devices can't unwind, and a
/// fault would be wrong where the program means to catch the exception.
void refuse_caught_throws(const llvm::Function& entry, const SourceFiles& sources);

/// The message of a call that `place_faults` made, or an empty one for any other call.
llvm::StringRef fault_message(const llvm::CallBase& call);

}  // namespace weft::detail::frontend
