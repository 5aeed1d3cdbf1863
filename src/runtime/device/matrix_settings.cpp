#include "runtime/device/matrix_settings.hpp"

#include <atomic>

#include <weft/tf32.hpp>

#include "runtime/device/device_state.hpp"
#include "support/switches.hpp"

namespace weft {
namespace {

constinit std::atomic<bool> allows_tf32 = false;

}  // namespace

bool tf32_allowed() { return allows_tf32; }

bool allow_tf32(bool allowed) { return allows_tf32.exchange(allowed); }

namespace detail {

bool forces_mma_sync() { return setting_of("WEFT_MATMUL") == "mma_sync"; }

ir::MatrixTarget matrix_target(DeviceState& device, bool checked) {
    using enum ir::MatrixMethod;
    const DeviceInfo& info = device.info();
    ir::MatrixTarget target{.method = info.profile.host ? gangs : multiply_adds,
                            .tile_memory = info.tile_memory};
    // Checked mode can't guard what matrix units read.
    switch (info.matrix_units.active && !checked ? info.profile.matrix_instructions
                                                 : MatrixInstructions::none) {
    case MatrixInstructions::none: return target;
    case MatrixInstructions::cooperative:
        target.shapes = device.context().backend->cooperative_shapes();
        target.method = target.shapes.empty() ? multiply_adds : cooperative;
        return target;
    case MatrixInstructions::wgmma: target.method = forces_mma_sync() ? mma : wgmma; break;
    case MatrixInstructions::mma_sync: target.method = mma; break;
    }
    target.allows_tf32 = tf32_allowed();
    return target;
}

}  // namespace detail
}  // namespace weft
