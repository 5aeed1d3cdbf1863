// Finds a device's cooperative matrices, and which thread holds which of their elements.
//
// Vulkan doesn't say that. So a probe loads matrices whose elements are their own numbers, and each
// thread reports what it got. Nor does it say how a float is rounded, so the probe tries that too.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/vulkan/cooperative/extensions.hpp"
#include "compiler/passes/matrix_target.hpp"

namespace weft::detail::vulkan {

/// For each element type that the device has, its largest shape that suits tile matrices. Nothing
/// is known of its layout yet.
std::vector<ir::CooperativeShape> choose_shapes(std::vector<CooperativeMatrixProperties> offered,
                                                std::span<const MatrixElement> elements);

/// The probe's source, for one subgroup. Its push constants are the address of its report, and
/// then these arguments.
std::string probe_source(const ir::CooperativeShape& shape, unsigned subgroup_size);
std::span<const std::byte> probe_arguments();
std::size_t report_words(const ir::CooperativeShape& shape);

/// Fills in the layout from that report. Returns false if it is none that Weft can describe.
bool read_layout(ir::CooperativeShape& shape, unsigned subgroup_size,
                 std::span<const std::uint32_t> report);

}  // namespace weft::detail::vulkan
