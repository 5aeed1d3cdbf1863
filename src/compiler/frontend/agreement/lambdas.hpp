// Lambdas of one scope and signature have the same name but for a number, and a launch pairs them
// by the order of those numbers. Both compilers count lambdas in the order of the source, with a
// pack's expansions in the order of the pack, except in a fold expression. There clang expands a
// right fold from the last element to the first. And clang counts a fold's initial value before its
// pack, which g++ does after.
#pragma once

#include <vector>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/driver/clang.hpp"
#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

/// Sets the `lambda_order` of the kernels that a fold may have put out of order, from the place of
/// their lambdas in clang's syntax tree. Returns a disagreement for those that it can't order.
std::vector<Disagreement> order_lambdas_as_gcc(ir::Module& kernels, const Clang& clang);

}  // namespace weft::detail::frontend
