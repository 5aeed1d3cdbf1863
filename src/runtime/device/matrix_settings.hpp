// What products may run on, given the device and the program's settings.
#pragma once

#include "compiler/passes/matrix_target.hpp"

namespace weft::detail {

class DeviceState;

ir::MatrixTarget matrix_target(DeviceState& device, bool checked);

/// Whether `WEFT_MATMUL` asks Hopper to use only the instructions of older GPUs.
bool forces_mma_sync();

}  // namespace weft::detail
