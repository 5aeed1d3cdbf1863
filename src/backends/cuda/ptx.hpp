// The driver tells only the sizes of a kernel's parameters. PTX also says which are floats.
#pragma once

#include <string_view>
#include <vector>

#include <weft/detail/number_kind.hpp>

namespace weft::detail::cuda {

/// One for each parameter of the kernel `symbol` in NVRTC's `ptx`; none if it is not there.
std::vector<NumberKind> parameter_kinds(std::string_view ptx, std::string_view symbol);

}  // namespace weft::detail::cuda
