#pragma once

#include <llvm/IR/Function.h>

#include "compiler/frontend/captures/capture_table.hpp"

namespace weft::detail::frontend {

/// Throws `Refusal` if the optimised kernel does what it can't with an object of the host's: it
/// writes one, follows a pointer in one, reads past one, or compares the addresses of two.
void refuse_misused_captures(llvm::Function& entry, const CaptureTable& captures);

}  // namespace weft::detail::frontend
