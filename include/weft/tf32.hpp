#pragma once

namespace weft {

/// Whether products of `f32` may cut their operands to TF32, with 10 bits of fraction, where that
/// is faster. It holds for arrays and for tile matrices, and is off by default.
bool tf32_allowed();

/// Applies to later products from all threads, and returns the old setting.
bool allow_tf32(bool allowed);

}  // namespace weft
