// Emits the test that chooses between a loop's guarded and unguarded copies.
#pragma once

#include <span>

#include "compiler/passes/guards/analyzed_kernel.hpp"

namespace weft::detail::ir {

/// Whether all the conditions hold. `b` has replayed `code` up to the loop, into `values`.
Value emit_loop_test(Builder& b, const AnalyzedKernel& code, std::span<const Value> values,
                     Value loop, std::span<const Condition> conditions);

}  // namespace weft::detail::ir
