#pragma once

#include <memory>

#include <weft/detail/kernel_site.hpp>
#include <weft/device.hpp>

#include "backends/interface/backend.hpp"
#include "support/noncopyable.hpp"

namespace weft::detail {

/// A kernel whose IR was built at run time. Its launches and flows may outlive it.
class GeneratedKernel : NonCopyable {
public:
    /// A kernel for the cpu device has parameters but no code, and runs as `callback`.
    /// `attachment` lives as long as that may be called.
    explicit GeneratedKernel(ir::Kernel kernel, HostCallback callback = nullptr,
                             std::shared_ptr<const void> attachment = nullptr);
    ~GeneratedKernel();

    /// `arguments` has one for each parameter.
    Device launch(const Space& space, const Argument* arguments) const {
        return submit(Action::run, *site_, space, arguments);
    }

private:
    KernelSite* site_;
    std::unique_ptr<KernelState> state_;
};

}  // namespace weft::detail
