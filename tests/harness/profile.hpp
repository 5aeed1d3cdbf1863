// Overrides a device's profile, so that algorithms take the paths that they take on other hardware.
#pragma once

#include <cstddef>
#include <utility>

#include <weft/device.hpp>

namespace weft::test {

/// While it lives, the cpu device runs the GPUs' kernels, so that the interpreter can look for
/// races in them. With `tuned` it runs those that need ballots and forward progress, and a software
/// driver runs those that need ballots. A real GPU is left as it is.
class TilesEverywhere {
public:
    explicit TilesEverywhere(bool tuned = false)
        : profile_(const_cast<DeviceProfile&>(Device::current().info().profile)),
          original_(profile_) {
        // A device with less room than `fast_tiles` promises keeps its own methods.
        const DeviceInfo& info = Device::current().info();
        if (info.max_tile_size < 256 || info.tile_memory < (32 << 10)) {
            return;
        }
        profile_.fast_tiles = true;
        profile_.fast_ballots |= tuned && (profile_.host || info.software);
        profile_.forward_progress |= tuned && profile_.host;
    }
    TilesEverywhere(const TilesEverywhere&) = delete;
    TilesEverywhere& operator=(const TilesEverywhere&) = delete;
    ~TilesEverywhere() { profile_ = original_; }

private:
    DeviceProfile& profile_;
    DeviceProfile original_;
};

/// While it lives, a GPU that has `wgmma` takes the tensor cores' older instructions.
class OlderTensorCores {
public:
    OlderTensorCores()
        : instructions_(
              const_cast<DeviceProfile&>(Device::current().info().profile).matrix_instructions),
          original_(instructions_) {
        if (instructions_ == MatrixInstructions::wgmma) {
            instructions_ = MatrixInstructions::mma_sync;
        }
    }
    OlderTensorCores(const OlderTensorCores&) = delete;
    OlderTensorCores& operator=(const OlderTensorCores&) = delete;
    ~OlderTensorCores() { instructions_ = original_; }

private:
    MatrixInstructions& instructions_;
    MatrixInstructions original_;
};

/// While it lives, algorithms divide their work as if the device had so many compute units.
class ComputeUnits {
public:
    explicit ComputeUnits(std::size_t count)
        : info_(const_cast<DeviceInfo&>(Device::current().info())),
          original_(std::exchange(info_.compute_units, count)) {}
    ComputeUnits(const ComputeUnits&) = delete;
    ComputeUnits& operator=(const ComputeUnits&) = delete;
    ~ComputeUnits() { info_.compute_units = original_; }

private:
    DeviceInfo& info_;
    std::size_t original_;
};

}  // namespace weft::test
