#pragma once

#include "runtime/backend.hpp"

namespace weft::detail::cuda {

Listing list_adapters();

}  // namespace weft::detail::cuda
