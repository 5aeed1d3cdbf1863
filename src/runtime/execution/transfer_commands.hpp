#pragma once

#include <cstdint>
#include <optional>

#include "runtime/execution/range_transfer.hpp"
#include "runtime/execution/runtime_kernel.hpp"

namespace weft::detail {

/// What a queue or a graph is given for a copy or a fill: the driver's own command, or dispatches
/// of a kernel where `Traits::slow_transfers` says that those are faster.
class TransferCommands {
public:
    // These may compile that kernel, so they must not be called under the scheduler's lock.
    explicit TransferCommands(const RangeCopy& copy);
    explicit TransferCommands(const RangeFill& fill);

    /// The commands don't depend on one another. Their arguments last as long as `scratch`.
    void encode(Scratch& scratch, FunctionRef<void(const Command&)> emit) const;

private:
    TransferCommands(const BufferRange& to, const BufferRange& from, std::uint32_t word);

    BufferRange to_;
    /// Empty for a fill.
    BufferRange from_;
    std::uint32_t word_;
    std::optional<RuntimeKernel> mover_;
};

}  // namespace weft::detail
