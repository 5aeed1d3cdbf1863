// What the cpu device's ways of running a kernel share: the argument block.
#pragma once

#include <span>
#include <vector>

#include "backends/interface/backend.hpp"
#include "compiler/interpreter/interpreter.hpp"
#include "support/scratch.hpp"

namespace weft::detail::cpu {

class HostKernel : public DeviceKernel {
public:
    HostKernel(const HostCode& code, std::span<const Parameter> parameters,
               const ir::Specialization& facts);

    const ir::DeviceProgram& layout() const { return layout_; }

    /// Runs the whole space that the argument block names. Throws `ThreadFault`.
    void run(std::span<const std::byte> block) const;

protected:
    const Extents& tile() const { return tile_; }

    /// A copy of `data` in which each `TileMem` parameter has memory for one tile.
    void* const* with_tile_memory(void* const* data, const std::size_t* counts,
                                  Scratch& scratch) const;

private:
    virtual void run_space(const ir::Invocation& launch) const = 0;

    std::shared_ptr<const std::atomic<bool>> is_unloaded_;
    std::vector<Parameter> parameters_;
    Extents tile_;
    ir::DeviceProgram layout_;
};

}  // namespace weft::detail::cpu
