// Finds which of weftc's kernels a launch of the host compiler's means.
#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/names/kernel_name.hpp"

namespace weft::detail::ir {

enum class Unpaired : std::uint8_t { missing, ambiguous };

/// Returns the index of the kernel. `launches` are the names of all the source's launches, `wanted`
/// among them, and `names` those of the `kernels`. Namesakes are paired in the order of their
/// lambdas.
std::variant<std::size_t, Unpaired> pair_up(const KernelName& wanted,
                                            std::span<const KernelName> launches,
                                            std::span<const KernelName> names,
                                            const Module& kernels);

}  // namespace weft::detail::ir
