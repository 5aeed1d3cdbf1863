#include "backends/opencl/queue.hpp"

#include <vector>

#include "backends/opencl/program.hpp"
#include "support/errors.hpp"
#include "support/float_modes.hpp"

namespace weft::detail::opencl {
namespace {

cl_mem buffer_of(const Memory* memory) {
    return memory == nullptr ? nullptr : static_cast<cl_mem>(memory->native.handle);
}

OwnedBuffer sub_buffer(cl_mem buffer, const cl_buffer_region& region) {
    return OwnedBuffer(create("slicing a buffer", cl().clCreateSubBuffer, buffer, 0,
                              CL_BUFFER_CREATE_TYPE_REGION, &region));
}

using OwnedEvent = Owned<cl_event, &Loader::clReleaseEvent>;

class Marker final : public Event {
public:
    explicit Marker(cl_command_queue queue) {
        cl_event event = nullptr;
        check(cl().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "marking a queue");
        event_.reset(event);
    }

    explicit Marker(OwnedEvent event) : event_(std::move(event)) {}

    cl_event handle() const { return event_.get(); }

    bool done() const override {
        const auto status =
            query<cl_int>(cl().clGetEventInfo, handle(), CL_EVENT_COMMAND_EXECUTION_STATUS);
        check(std::min(status, CL_SUCCESS), "running a queue's work");
        return status == CL_COMPLETE;
    }

    void wait() const override {
        const FloatModes modes;
        cl_event event = handle();
        check(cl().clWaitForEvents(1, &event), "running a queue's work");
    }

    double seconds_since(const Event& earlier) const override {
        return 1e-9 * static_cast<double>(nanoseconds() -
                                          static_cast<const Marker&>(earlier).nanoseconds());
    }

private:
    cl_long nanoseconds() const {
        // A later marker may be seen to end before this one's times are in.
        wait();
        return query<cl_long>(cl().clGetEventProfilingInfo, handle(), CL_PROFILING_COMMAND_END);
    }

    OwnedEvent event_;
};

class OpenclQueue final : public Queue {
public:
    OpenclQueue(OwnedQueue queue, const ir::Workarounds& workarounds)
        : queue_(std::move(queue)), workarounds_(workarounds) {}

    void execute(const Command& command) override {
        // A driver may compile or run a kernel on the thread that enqueues, flushes or waits.
        const FloatModes modes;
        last_download_.reset();
        std::visit([&](const auto& alternative) { enqueue(alternative); }, command);
    }

    std::unique_ptr<Event> record(bool /*timed*/) override {
        return std::make_unique<Marker>(queue_.get());
    }

    std::unique_ptr<Event> record_own() override {
        return last_download_ != nullptr ? std::make_unique<Marker>(std::move(last_download_))
                                         : record(false);
    }

    void wait(const Event& event) override {
        last_download_.reset();
        cl_event handle = static_cast<const Marker&>(event).handle();
        check(cl().clEnqueueBarrierWithWaitList(queue_.get(), 1, &handle, nullptr),
              "ordering queues");
    }

    void commit() override {
        // Some drivers start nothing until they are told to.
        if (launched_) {
            flush();
        }
    }

    void flush() override {
        const FloatModes modes;
        check(cl().clFlush(queue_.get()), "flushing a queue");
        launched_ = false;
    }

    void* native() const override { return queue_.get(); }

private:
    void enqueue(const Dispatch& dispatch) {
        const auto& kernel = *static_cast<const OpenclKernel*>(dispatch.kernel);
        // The queue retains those that a kernel uses.
        std::vector<OwnedBuffer> sub_buffers;
        for (cl_uint number = 0; number < dispatch.operands.size(); ++number) {
            const DriverArgument& operand = dispatch.operands[number];
            std::array buffer{buffer_of(operand.memory)};
            const void* data = buffer.data();
            std::size_t size = sizeof(buffer);
            if (operand.kind == DriverArgument::Kind::value) {
                data = &dispatch.block[operand.offset];
                size = operand.bytes;
            } else if (operand.kind == DriverArgument::Kind::tile_memory) {
                data = nullptr;
                size = std::max<std::size_t>(operand.bytes, 1);
            } else if (operand.kind == DriverArgument::Kind::range && operand.memory != nullptr &&
                       operand.memory->address + operand.offset != 0) {
                const cl_buffer_region region{operand.memory->address + operand.offset,
                                              operand.bytes};
                buffer[0] = sub_buffers.emplace_back(sub_buffer(buffer[0], region)).get();
            }
            if (const cl_int status = cl().clSetKernelArg(kernel.handle.get(), number, size, data);
                status != CL_SUCCESS) {
                check(status, fmt::format("setting argument {} of {} to {} bytes", number + 1,
                                          kernel.name, size)
                                  .c_str());
            }
        }
        const Extents tile{dispatch.tile[0], dispatch.tile[1], dispatch.tile[2]};
        const Extents threads{dispatch.grid[0] * tile[0], dispatch.grid[1] * tile[1],
                              dispatch.grid[2] * tile[2]};
        check(cl().clEnqueueNDRangeKernel(queue_.get(), kernel.handle.get(), 3, nullptr,
                                          threads.data(), tile.data(), 0, nullptr, nullptr),
              "launching a kernel");
        launched_ = true;
    }

    void enqueue(const Copy& copy) {
        const std::size_t to = copy.to->address + copy.to_offset;
        const std::size_t from = copy.from->address + copy.from_offset;
        cl_int status = CL_SUCCESS;
        if (copy.from->host != nullptr) {
            status =
                cl().clEnqueueWriteBuffer(queue_.get(), buffer_of(copy.to), CL_FALSE, to,
                                          copy.bytes, copy.from->host + from, 0, nullptr, nullptr);
        } else if (copy.to->host != nullptr) {
            cl_event event = nullptr;
            status = cl().clEnqueueReadBuffer(queue_.get(), buffer_of(copy.from), CL_FALSE, from,
                                              copy.bytes, copy.to->host + to, 0, nullptr, &event);
            last_download_.reset(event);
        } else {
            status =
                cl().clEnqueueCopyBuffer(queue_.get(), buffer_of(copy.from), buffer_of(copy.to),
                                         from, to, copy.bytes, 0, nullptr, nullptr);
        }
        check(status, "copying");
    }

    void enqueue(const Fill& fill) {
        cl_mem buffer = buffer_of(fill.to);
        std::size_t offset = fill.to->address + fill.offset;
        OwnedBuffer window;
        if (workarounds_.fails_far_fills && offset + fill.bytes > sizeof(fill.word) << 31) {
            constexpr std::size_t any_alignment = 1 << 20;
            const std::size_t within = offset % any_alignment;
            window = sub_buffer(buffer, {offset - within, within + fill.bytes});
            buffer = window.get();
            offset = within;
        }
        check(cl().clEnqueueFillBuffer(queue_.get(), buffer, &fill.word, sizeof(fill.word), offset,
                                       fill.bytes, 0, nullptr, nullptr),
              "filling");
    }

    OwnedQueue queue_;
    ir::Workarounds workarounds_;
    /// The event of the last command if that is a download, which saves the host a marker.
    OwnedEvent last_download_;
    bool launched_ = false;
};

}  // namespace

std::unique_ptr<Queue> adopt_queue(OwnedQueue queue, const ir::Workarounds& workarounds) {
    return std::make_unique<OpenclQueue>(std::move(queue), workarounds);
}

}  // namespace weft::detail::opencl
