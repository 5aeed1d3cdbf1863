// Finds the portable IR and the cpu code that `weftc` embedded for a launch.
#pragma once

#include <memory>

#include <weft/detail/kernel_site.hpp>

#include "backends/interface/backend.hpp"

namespace weft::detail {

struct KernelCode {
    std::shared_ptr<const ir::Kernel> portable;
    HostCode host;
};

/// Throws `CompileError` if the site's target lacks `weft_add_kernels`, or if there is any doubt
/// which kernel it means. It compares names, so callers keep the result. `for_aliases` asks
/// for the second translation of a kernel that is `Aliasing::allowed_by_next`.
KernelCode find_kernel(const KernelSite& site, bool for_aliases = false);

}  // namespace weft::detail
