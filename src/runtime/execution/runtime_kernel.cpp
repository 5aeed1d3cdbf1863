#include "runtime/execution/runtime_kernel.hpp"

#include <cstdint>

#include <weft/checked_mode.hpp>

#include "runtime/device/device_state.hpp"
#include "runtime/execution/recorder.hpp"

namespace weft::detail {
namespace {

/// Keeps the kernel of a launch, which doesn't run.
struct KernelCatcher final : Recorder {
    void add(const Launch& launch) override { compiled = launch.compiled; }
    void add(const RangeCopy& /*copy*/) override {}
    void add(const RangeFill& /*fill*/) override {}
    Buffer adopt(const Buffer& fresh) override { return fresh; }

    std::shared_ptr<const CompiledKernel> compiled;
};

}  // namespace

RuntimeKernel::RuntimeKernel(DeviceState& device, void (*sample)(const BufferRange&)) {
    // It evicts nothing and is never destroyed, since graphs refer to its kernels.
    static auto* const kernels = new LruCache<CompiledKernel, SIZE_MAX>;
    Scratch scratch;
    CacheKey key(scratch);
    key.add(&device);
    key.add(sample);
    key.add(checked_mode());
    compiled_ = kernels->find(key, [&] {
        const Buffer room = device.context().internal.allocate(sample_room_bytes);
        const Recorder::Pause pause;
        KernelCatcher catcher;
        sample(room.range());
        return std::move(catcher.compiled);
    });
}

// Checked mode guards these kernels too. They pass every guard, and so are given no fault record.
void RuntimeKernel::encode(std::size_t threads, std::span<const Argument> arguments,
                           Scratch& scratch, FunctionRef<void(const Dispatch&)> emit) const {
    const Extents extents{threads, 1, 1};
    detail::encode({compiled_, extents, extents, arguments}, {}, scratch, emit);
}

}  // namespace weft::detail
