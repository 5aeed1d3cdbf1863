// Products of 16-bit floats by `mma` and `wgmma`. See NVIDIA's "Parallel Thread Execution ISA", on
// their fragments, on `ldmatrix`, and on "Matrix Descriptor Format".
#pragma once

#include <variant>

#include "compiler/passes/matrices/staging.hpp"

namespace weft::detail::ir {

using Factor = std::variant<Fragment, StagedFactor>;

/// Adds `a * b` to `sums`. What `meanwhile` emits runs while the tensor cores work, if they can be
/// left alone, and otherwise first.
void multiply_on_tensor_cores(FragmentBuilder& f, const Fragment& sums, Factor a, Factor b,
                              const std::function<void()>& meanwhile);

}  // namespace weft::detail::ir
