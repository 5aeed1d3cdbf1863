// Runs a kernel as the user's own compiler built it.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include <weft/detail/kernel_site.hpp>

#include "runtime/backend.hpp"

namespace weft::detail::cpu {

InstructionSet best_instruction_set();

class NativeKernel final : public DeviceKernel {
public:
    NativeKernel(const KernelSite& site, const ir::Specialization& facts, ir::Program layout);

    /// Runs the whole space that the argument block names. Throws `ThreadFault`.
    void run(std::span<const std::byte> block) const;

private:
    /// Shares `count` items among the host's threads, unless they are too few to be worth it.
    template <class Body>
    void distribute(std::size_t count, std::size_t grain, Body body) const;

    void run_threads(const CpuWork& all) const;
    void run_tiles(const CpuWork& all) const;

    const KernelSite& site_;
    ir::Program layout_;
    Extents tile_;
    InstructionSet instruction_set_;
    /// What an item cost last time; negative until it has run.
    mutable std::atomic<double> seconds_per_item_ = -1;
};

Executable build_native(const KernelSite& site, const ir::Specialization& facts);

}  // namespace weft::detail::cpu
