// CUDA's streams and graphs.
#pragma once

#include <memory>
#include <span>

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

namespace weft::detail::cuda {

std::unique_ptr<Queue> open_stream(ContextHandle context, StreamHandle foreign);

std::unique_ptr<Graph> link_graph(ContextHandle context, std::span<const GraphNode> nodes);

}  // namespace weft::detail::cuda
