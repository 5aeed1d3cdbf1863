// Bounds the induction variables of a loop. A bound is guessed from the loop's exit test, and then
// proved by induction: it holds for the first value, and each iteration that goes on keeps it.
#pragma once

#include "compiler/passes/guards/prover.hpp"

namespace weft::detail::ir {

/// A loop of at most this many iterations ends soon enough, even if they compute nonsense.
inline constexpr Int128 max_short_loop = 1 << 24;

/// Teaches the prover, which has just entered `loop`, the bounds of its counters. Returns the proof
/// that the loop is short.
Proof bound_counters(Prover& prover, const AnalyzedKernel& code, Value loop);

}  // namespace weft::detail::ir
