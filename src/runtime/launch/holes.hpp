// Launches one of the library's own kernels with its holes filled. Such a kernel is plain C++ that
// calls `weft_intrinsic_hole` where it needs code that is known only at run time.
#pragma once

#include <span>
#include <string_view>

#include <weft/detail/function_ref.hpp>
#include <weft/detail/kernel_site.hpp>

#include "compiler/ir/kernel.hpp"

namespace weft::detail {

/// It takes the place of a launch's `Action`.
struct HoleFilling {
    /// Replaces each `hole` of a copy of the kernel, and may add parameters.
    FunctionRef<void(ir::Kernel&)> fill;
    /// Equal keys fill alike.
    std::string_view key;
    /// For the added parameters.
    std::span<const Argument> arguments;
};

Device submit(const HoleFilling& filling, KernelSite& site, const Space& space,
              const Argument* arguments);

}  // namespace weft::detail
