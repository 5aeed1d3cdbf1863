// Gives `volatile` its meaning in a kernel. The portable IR has no such accesses, so a thread's own
// become plain ones, and those that another thread may see become atomic. Either way, a float that
// is read has been rounded.
#pragma once

#include <llvm/IR/Function.h>

namespace weft::detail::frontend {

/// Makes plain each volatile access that is known to reach only the thread's own memory, so that
/// locals can live in registers. Returns whether it found any.
bool drop_private_volatile(llvm::Function& entry);

/// Makes the remaining volatile accesses relaxed atomics, which no driver removes from a loop.
/// Refuses a read in a loop that no atomic can do.
void make_volatile_atomic(llvm::Function& entry);

}  // namespace weft::detail::frontend
