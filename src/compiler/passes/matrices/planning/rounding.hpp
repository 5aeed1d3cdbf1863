// NVIDIA's GPUs round two floats to 16 bits, and pack them, in one instruction. A cooperative
// matrix can be given floats too. To use those, a matrix of rounded floats keeps them unrounded in
// its slots, and whatever reads it does the rounding.
#pragma once

#include <optional>

#include "compiler/passes/matrices/planning/plan.hpp"
#include "compiler/passes/matrices/planning/storage.hpp"

namespace weft::detail::ir {

/// The float that a `matrix_set` is given the rounded bits of.
std::optional<Value> rounded_float(const Kernel& kernel, Value set);

/// The arrays that are written only so.
std::set<std::uint32_t> find_unrounded(const Kernel& kernel, const MatrixPlan& plan,
                                       const MatrixStorage& storage);

}  // namespace weft::detail::ir
