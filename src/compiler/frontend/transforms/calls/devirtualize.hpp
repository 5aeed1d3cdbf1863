// Devirtualisation by indirect call promotion. Devices have no function pointers, so a virtual or
// indirect call becomes a chain of comparisons, with a direct call for each possible callee.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace weft::detail::frontend {

/// The depth of recursion at a call: how many times the function that contains it appears further
/// up its inlined call stack.
int recursion_depth(const llvm::CallBase& call);

/// Promotes each indirect call for which it finds possible callees, and returns whether it did any.
bool devirtualize(llvm::Function& entry);

/// Whether `call` is the marker that ends such a chain, and runs if the pointer matched no callee.
bool is_unresolved_call(const llvm::CallBase& call);

}  // namespace weft::detail::frontend
