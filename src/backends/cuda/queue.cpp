#include "backends/cuda/queue.hpp"

#include "backends/cuda/event.hpp"
#include "backends/cuda/module.hpp"
#include "support/errors.hpp"

namespace weft::detail::cuda {
namespace {

class CudaStream final : public Queue {
public:
    CudaStream(ContextHandle context, StreamHandle foreign) : context_(context), stream_(foreign) {
        const CurrentContext current(context_);
        if (foreign == nullptr) {
            check(driver().cuStreamCreate(&stream_, stream_non_blocking), "creating a stream");
            owned_ = {stream_, {context_}};
            return;
        }
        ContextHandle actual = nullptr;
        check(driver().cuStreamGetCtx(foreign, &actual), "inspecting a stream");
        if (actual != context_) {
            fail<InvalidArgument>(
                "Stream::wrap: the stream is not of the device's primary context");
        }
    }

    void execute(const Command& command) override {
        const CurrentContext current(context_);
        std::visit([&](const auto& alternative) { enqueue(alternative); }, command);
    }

    std::unique_ptr<Event> record(bool timed) override {
        const CurrentContext current(context_);
        auto event = std::make_unique<CudaEvent>(context_, timed);
        check(driver().cuEventRecord(event->handle(), stream_), "recording an event");
        return event;
    }

    void wait(const Event& event) override {
        const CurrentContext current(context_);
        check(driver().cuStreamWaitEvent(stream_, static_cast<const CudaEvent&>(event).handle(), 0),
              "ordering streams");
    }

    void* native() const override { return stream_; }

private:
    void enqueue(const Dispatch& dispatch) {
        if (const NativeCommand* const command = dispatch.kernel->native_command()) {
            command->enqueue(dispatch, stream_);
            return;
        }
        const KernelCall call(dispatch);
        const KernelNode& node = call.node;
        check(driver().cuLaunchKernel(node.function, node.grid[0], node.grid[1], node.grid[2],
                                      node.block[0], node.block[1], node.block[2],
                                      node.shared_bytes, stream_, node.parameters, node.extra),
              "launching a kernel");
    }

    void enqueue(const Copy& copy) {
        check(driver().cuMemcpyAsync(copy.to->address + copy.to_offset,
                                     copy.from->address + copy.from_offset, copy.bytes, stream_),
              "copying");
    }

    void enqueue(const Fill& fill) {
        check(driver().cuMemsetD32Async(fill.to->address + fill.offset, fill.word,
                                        fill.bytes / sizeof(fill.word), stream_),
              "filling");
    }

    ContextHandle context_;
    StreamHandle stream_;
    Owned<StreamHandle, &Driver::cuStreamDestroy_v2> owned_;
};

}  // namespace

std::unique_ptr<Queue> open_stream(ContextHandle context, StreamHandle foreign) {
    return std::make_unique<CudaStream>(context, foreign);
}

}  // namespace weft::detail::cuda
