// A queue writes its commands into one compute encoder, where they may overlap until a barrier. It
// sends the command buffer when the GPU has nothing else to do, when it is full, or when it is
// asked.
#pragma once

#include <functional>

#include "backends/interface/backend.hpp"
#include "backends/metal/frameworks.hpp"

namespace weft::detail::metal {

/// What all of a device's queues use. It outlives them.
struct QueueResources {
    Id device;
    Id residency_set;
    /// What a raw program is given for an empty buffer.
    Id placeholder;
    /// Gives the pipeline of kernels/transfers.metal.
    std::function<Id()> transfer;
};

/// `queue` is an `MTLCommandQueue`.
std::unique_ptr<Queue> adopt_queue(const QueueResources& resources, Owned queue);

}  // namespace weft::detail::metal
