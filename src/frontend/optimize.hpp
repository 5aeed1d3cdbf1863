// Reduces kernels to single functions of scalar code with reducible control flow.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBufferRef.h>
#include <vector>

namespace weft::detail::frontend {

/// Drops all that the entries don't reach, and all that ties the module to the host; then inlines.
/// `watch` keeps the mistakes that checked mode reports.
void isolate(llvm::Module& module, const std::vector<llvm::Function*>& entries, bool watch);

/// Optimises one isolated entry, and inlines the calls that this brings to light. Those that are
/// left can't run on a device.
void optimize(llvm::Function& entry, bool cooperative);

/// Links `bitcode`'s definitions of what `module` declares.
void link_needed(llvm::Module& module, llvm::MemoryBufferRef bitcode);

}  // namespace weft::detail::frontend
