#pragma once

#include "runtime/backend.hpp"

namespace weft::detail::opencl {

Listing list_adapters();

}  // namespace weft::detail::opencl
