// Runs the code that `weftc` printed for a kernel, on the host's threads.
#pragma once

#include <atomic>
#include <vector>

#include "backends/cpu/host_kernel.hpp"

namespace weft::detail::cpu {

class PrintedKernel final : public HostKernel {
public:
    /// `kernel` must last as long as this is run.
    PrintedKernel(const HostCode& code, const CpuEntry& entry, const ir::Kernel& kernel,
                  const ir::Specialization& facts);

private:
    void run_space(const ir::Invocation& launch) const override;

    /// Shares `count` items among the host's threads, unless they are too few to be worth it.
    template <class Body>
    void distribute(std::size_t count, std::size_t grain, Body body) const;

    void run_threads(const CpuWork& all, const Extents& space) const;
    void run_tiles(const CpuWork& all, const Extents& space) const;
    void run_share(const CpuWork& work, const Extents& space) const;

    CpuEntry entry_;
    const ir::Kernel& kernel_;
    std::vector<const void*> tables_;
    std::vector<CpuGang> gangs_;
    /// What an item cost last time; negative until it has run.
    mutable std::atomic<double> seconds_per_item_ = -1;
    /// Tiny launches since one was timed.
    mutable std::atomic<unsigned> untimed_ = 0;
};

}  // namespace weft::detail::cpu
