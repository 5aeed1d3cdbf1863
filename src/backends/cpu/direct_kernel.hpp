// Runs a kernel by direct calls, for a debugger. It is simple and slow: independent threads run in
// order on the calling thread, and each thread of a tile is one of the host's.
#pragma once

#include "backends/cpu/host_kernel.hpp"

namespace weft::detail::cpu {

class DirectKernel final : public HostKernel {
public:
    DirectKernel(const HostCode& code, const ir::Kernel& kernel, const ir::Specialization& facts)
        : HostKernel(code, kernel.parameters, facts),
          call_(code.call_directly),
          cooperative_(kernel.cooperative) {}

private:
    void run_space(const ir::Invocation& launch) const override;
    void run_tiles(const ir::Invocation& launch) const;

    void (*call_)(const DirectThread&);
    bool cooperative_;
};

}  // namespace weft::detail::cpu
