// Products of 16-bit floats by `mma`, whose factors wait in tile memory. See NVIDIA's "Parallel
// Thread Execution ISA", on "Matrix Fragments for mma.m16n8k16", `ldmatrix` and `cp.async`.
#pragma once

#include <variant>

#include "compiler/passes/matrices/views.hpp"

namespace weft::detail::ir {

/// A matrix in tile memory, with rows `factor_pitch` apart.
struct StagedFactor {
    std::uint32_t root;
    /// In bytes, as a `u32`.
    Value offset;
    MatrixAttributes stored;
    /// Whether it stands for the transpose of what is stored.
    bool is_transposed = false;
};

/// Starts to copy a view's part to `to`. It is there after `commit_copies`, `wait_copies` and a
/// barrier.
void start_copy(const FragmentBuilder& f, const ViewWindow& from, const StagedFactor& to);

using Factor = std::variant<Fragment, StagedFactor>;

/// Adds `a * b` to `sums`.
void multiply_on_tensor_cores(FragmentBuilder& f, const Fragment& sums, Factor a, Factor b);

}  // namespace weft::detail::ir
