// Reduces a kernel, or a function that it calls, to scalar code with reducible control flow.
#pragma once

#include <llvm/IR/Function.h>

namespace weft::detail::frontend {

class CaptureTable;

/// Optimises one function, after `extract_kernels`. Optimising exposes further calls to inline:
/// a level of recursion, a devirtualised call or a C library function. So it repeats until there
/// are none. Translation refuses any ordinary call that remains.
/// `settle_calls` runs ahead of each round, and deals with the calls to kept functions. `captures`
/// is null but for a kernel's entry point.
void optimize(llvm::Function& entry, bool cooperative, CaptureTable* captures,
              llvm::function_ref<void()> settle_calls);

}  // namespace weft::detail::frontend
