#pragma once

#include "backends/interface/backend.hpp"
#include "backends/metal/frameworks.hpp"

namespace weft::detail::metal {

/// The matrix product of Metal Performance Shaders.
std::unique_ptr<GemmLibrary> make_performance_shaders(Id device);

}  // namespace weft::detail::metal
