#pragma once

#include "backends/interface/backend.hpp"

namespace weft::detail::metal {

Listing list_adapters();

}  // namespace weft::detail::metal
