// Runs a kernel as the user's own compiler built it.
#pragma once

#include <atomic>
#include <cstddef>

#include <weft/detail/kernel_site.hpp>

#include "backends/cpu/host_kernel.hpp"

namespace weft::detail::cpu {

class NativeKernel final : public HostKernel {
public:
    NativeKernel(const KernelSite& site, const ir::Specialization& facts, ir::FloatMode float_mode);

private:
    void run_space(const CpuWork& space) const override;

    /// Shares `count` items among the host's threads, unless they are too few to be worth it.
    template <class Body>
    void distribute(std::size_t count, std::size_t grain, Body body) const;

    void run_threads(const CpuWork& all) const;
    void run_tiles(const CpuWork& all) const;

    const KernelSite& site_;
    InstructionSet instruction_set_;
    /// Whether it was built with -ffast-math, and so may lose denormals.
    bool fast_math_;
    /// What an item cost last time; negative until it has run.
    mutable std::atomic<double> seconds_per_item_ = -1;
    /// Tiny launches since one was timed.
    mutable std::atomic<unsigned> untimed_ = 0;
};

}  // namespace weft::detail::cpu
