#pragma once

#include <cstdint>
#include <vector>

namespace weft::detail::vulkan {

/// Puts in the types that preambles/glsl_matrices.comp can't spell as operands: the element of each
/// cooperative matrix, and the matrix whose length is asked.
void link_matrix_types(std::vector<std::uint32_t>& words);

}  // namespace weft::detail::vulkan
