// The calls that stay calls in the portable IR. transforms/outliner.hpp makes them.
#pragma once

#include <llvm/IR/InstrTypes.h>
#include <vector>

namespace weft::detail::frontend {

/// Marks one kernel's own copy of a function, which is optimised and ready to translate.
inline constexpr llvm::StringLiteral outlined_attribute = "weft-outlined";

/// The outlined function that `value` calls, or null.
llvm::Function* outlined_callee(const llvm::Value& value);

/// The outlined functions that `entry` reaches, each after those that it calls, and then `entry`.
std::vector<llvm::Function*> with_callees(llvm::Function& entry);

}  // namespace weft::detail::frontend
