// The operations that move elements between threads, on any device. They pass through tile memory,
// in as many strips as it takes to fit.
#pragma once

#include "compiler/passes/matrices/emission/fragments.hpp"

namespace weft::detail::ir {

void transpose_slots(FragmentBuilder& f, const Fragment& to, const Fragment& from);

/// Gives each thread the slots of the one whose index differs from its own in `bit`.
void exchange_slots(FragmentBuilder& f, const Fragment& to, const Fragment& from, unsigned bit);

/// Adds the product of two factors to `sums` by multiply-adds, in the order of the inner index.
void multiply_by_threads(FragmentBuilder& f, const Fragment& sums,
                         const std::array<Factor, 2>& factors, unsigned depth);

}  // namespace weft::detail::ir
