// Turns what a translated kernel uses of its captures into its final parameters.
//
// The bytes that it reads at fixed places, in whichever objects, are packed into one value. An
// object that it indexes becomes a value of its own, and is copied whole. A buffer is written if
// the kernel's code writes it, and one that the code never mentions is dropped.
#pragma once

#include <span>

#include "compiler/frontend/captures/capture_table.hpp"

namespace weft::detail::frontend {

/// `versions` are the translations of one kernel, which get the same parameters and captures. The
/// captures' offsets are still clang's; agreement/captures.hpp makes them the host compiler's.
/// Throws `Refusal` if a value is too large.
void pack_captures(std::span<ir::Kernel> versions, const CaptureTable& captures);

/// Whether a launch may make two of the kernel's spans one buffer, which it writes.
bool may_alias(const ir::Kernel& kernel);

}  // namespace weft::detail::frontend
