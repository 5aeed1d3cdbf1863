// Devices lack `long double`, but plain code meets it in constants: `x * 0.5L`, or the range of an
// engine in <random>.
#pragma once

#include <llvm/IR/Function.h>

namespace weft::detail::frontend {

/// Computes in `double` what `entry` computes in x86's `long double`, and returns whether there was
/// any. It refuses code that is there for the greater range or precision: a constant that no
/// `double` comes near, a value that a loop carries, a product of 64-bit integers, and a `long
/// double` in any memory but a constant table. Call it once LLVM has folded all that it can.
bool demote_long_double(llvm::Function& entry);

}  // namespace weft::detail::frontend
