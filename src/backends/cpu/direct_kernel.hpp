// Runs a kernel by direct calls, for a debugger. It is simple and slow: independent threads run in
// order on the calling thread, and each thread of a tile is one of the host's.
#pragma once

#include "backends/cpu/host_kernel.hpp"

namespace weft::detail::cpu {

class DirectKernel final : public HostKernel {
public:
    DirectKernel(const HostCode& code, const ir::Kernel& kernel, const ir::Specialization& facts);

private:
    void run_space(const ir::Invocation& launch) const override;
    void run_tiles(const ir::Invocation& launch) const;

    void (*call_)(const DirectThread&);
    bool cooperative_;
    std::array<bool, max_arguments + 1> in_place_{};
};

}  // namespace weft::detail::cpu
