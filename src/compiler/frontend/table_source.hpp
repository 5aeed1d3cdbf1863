// Writes the C++ file that is weftc's output.
#pragma once

#include <string>

#include "compiler/frontend/compile.hpp"

namespace weft::detail::frontend {

/// Defines `symbol` as the `KernelTable` of a source's kernels.
std::string table_source(const std::string& symbol, const SourceKernels& kernels);

}  // namespace weft::detail::frontend
