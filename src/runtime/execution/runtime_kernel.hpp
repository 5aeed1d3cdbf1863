#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "runtime/execution/compiled_kernel.hpp"
#include "runtime/execution/own_kernels.hpp"

namespace weft::detail {

/// One of own_kernels.hpp, compiled for a GPU. Its dispatches are part of another operation,
/// such as a copy, so it has no place of its own in hazard tracking, recordings or profiles. The
/// driver's kernel lasts as long as the device.
class RuntimeKernel {
public:
    /// The first use on a device records a call of `sample`, and keeps what that compiles. So this
    /// must not be called under the scheduler's lock.
    RuntimeKernel(DeviceState& device, void (*sample)(const BufferRange&));

    /// `threads` may fill at most 65,535 tiles, which every API's grid holds.
    void encode(std::size_t threads, std::span<const Argument> arguments, Scratch& scratch,
                FunctionRef<void(const Dispatch&)> emit) const;

private:
    std::shared_ptr<const CompiledKernel> compiled_;
};

}  // namespace weft::detail
