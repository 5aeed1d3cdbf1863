// A flow, as commands that are ready to encode: their arguments are packed, and their hazards are
// reduced to one barrier for each level of their dependencies.
//
// An indirect command buffer would save the encoding too. But on the M1 and M2 those are known to
// crash unless their pipelines are first used by the encoder, in a way that Apple doesn't document.
#pragma once

#include "backends/interface/backend.hpp"

namespace weft::detail::metal {

std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes, bool timed);

}  // namespace weft::detail::metal
