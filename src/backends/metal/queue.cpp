#include "backends/metal/queue.hpp"

#include <algorithm>

#include <weft/detail/arithmetic.hpp>

#include "backends/metal/library.hpp"
#include "backends/metal/memory.hpp"
#include "backends/metal/timeline.hpp"
#include "support/errors.hpp"

namespace weft::detail::metal {
namespace {

/// More would keep the GPU waiting, and make the host wait for more than it needs.
constexpr std::size_t max_commands = 64;

class MetalQueue final : public Queue {
public:
    MetalQueue(const QueueResources& resources, Owned queue)
        : resources_(resources),
          queue_(std::move(queue)),
          fence_(mtl().new_fence(resources.device)),
          timeline_(std::make_shared<Timeline>(resources.device)) {
        mtl().add_residency_set(queue_.get(), resources.residency_set);
    }

    ~MetalQueue() override {
        const AutoreleasePool pool;
        send();
        mtl().remove_residency_set(queue_.get(), resources_.residency_set);
    }

    void execute(const Command& command) override {
        const AutoreleasePool pool;
        std::visit([&](const auto& alternative) { encode(alternative); }, command);
        ++commands_;
    }

    void barrier() override {
        // A new encoder follows the last one anyway.
        if (encoder_ != nullptr) {
            mtl().memory_barrier(encoder_.get(), buffer_scope);
        }
    }

    void commit() override {
        if (commands_ >= max_commands || (commands_ != 0 && timeline_->reach(sent_, false))) {
            flush();
        }
    }

    std::unique_ptr<Event> take_sent() override {
        const bool covers_all = std::exchange(has_sent_, false) && buffer_ == nullptr;
        return covers_all ? std::make_unique<MetalEvent>(Point{timeline_, sent_}, times_) : nullptr;
    }

    std::unique_ptr<Event> record(bool timed) override {
        const AutoreleasePool pool;
        const bool is_empty = commands_ == 0 && awaited_.empty();
        encoder();
        auto event = std::make_unique<MetalEvent>(Point{timeline_, sent_ + 1}, times_, is_empty);
        if (!timed || !is_empty) {
            send();
        }
        return event;
    }

    std::unique_ptr<Event> record_own() override {
        return buffer_ == nullptr && sent_ != 0
                   ? std::make_unique<MetalEvent>(Point{timeline_, sent_}, times_)
                   : record(false);
    }

    void wait(const Event& event) override {
        const AutoreleasePool pool;
        Id waiter = buffer();
        const Point& other = awaited_.emplace_back(static_cast<const MetalEvent&>(event).point);
        end_encoder();
        mtl().encode_wait(waiter, other.timeline->event(), other.number);
        // Later command buffers follow this one's encoders, and not its waits.
        encoder();
    }

    void flush() override {
        const AutoreleasePool pool;
        send();
    }

    void* native() const override { return queue_.get(); }

private:
    Id buffer() {
        if (buffer_ == nullptr) {
            // What may throw comes first, so that sending can't fail.
            batch_ = std::list<Batch>(1);
            Id fresh = mtl().command_buffer(queue_.get());
            if (fresh == nullptr) {
                fail<DeviceError>("Metal gave no command buffer");
            }
            buffer_ = retained(fresh);
            times_ = batch_.front().times;
        }
        return buffer_.get();
    }

    /// Metal itself orders only the encoders that share a buffer. The fence chains them all, so
    /// that an event stands for all the work before it.
    Id encoder() {
        if (encoder_ == nullptr) {
            encoder_ = retained(mtl().compute_encoder(buffer(), concurrent));
            if (std::exchange(has_encoded_, true)) {
                mtl().wait_for_fence(encoder_.get(), fence_.get());
            }
        }
        return encoder_.get();
    }

    void end_encoder() {
        if (encoder_ != nullptr) {
            mtl().update_fence(encoder_.get(), fence_.get());
            mtl().end_encoding(encoder_.get());
            encoder_.reset();
            resident_.clear();
        }
    }

    void send() {
        if (buffer_ == nullptr) {
            return;
        }
        end_encoder();
        mtl().encode_signal(buffer_.get(), timeline_->event(), ++sent_);
        mtl().commit(buffer_.get());
        batch_.front().buffer = std::move(buffer_);
        batch_.front().awaited.swap(awaited_);
        timeline_->add(batch_);
        commands_ = 0;
        has_sent_ = true;
    }

    /// Metal can't see a buffer that a kernel reaches by its address.
    void make_resident(const Memory* memory) {
        if (memory != nullptr &&
            std::ranges::find(resident_, buffer_of(*memory)) == resident_.end()) {
            Id user = encoder();
            resident_.push_back(buffer_of(*memory));
            mtl().use_resource(user, buffer_of(*memory), read_usage | write_usage);
        }
    }

    void make_resident(const Dispatch& dispatch) {
        for (const DriverArgument& operand : dispatch.operands) {
            make_resident(operand.memory);
        }
    }

    void bind(const Dispatch& dispatch, const DriverArgument& operand, UInt index) {
        if (operand.kind == DriverArgument::Kind::value) {
            mtl().set_bytes(encoder(), &dispatch.block[operand.offset], operand.bytes, index);
        } else if (operand.kind == DriverArgument::Kind::tile_memory) {
            mtl().set_tile_memory(encoder(), round_up(std::max<UInt>(operand.bytes, 1), 16), index);
        } else if (operand.memory == nullptr) {
            mtl().set_buffer(encoder(), resources_.placeholder, 0, index);
        } else {
            mtl().set_buffer(encoder(), buffer_of(*operand.memory),
                             operand.memory->native.offset + operand.offset, index);
        }
    }

    void encode(const Dispatch& dispatch) {
        if (const NativeCommand* const command = dispatch.kernel->native_command()) {
            // Its own encoders don't know the fence. They are ordered by the buffers that they
            // share with one encoder before them, and one after.
            make_resident(dispatch);
            end_encoder();
            command->enqueue(dispatch, buffer());
            make_resident(dispatch);
            return;
        }
        const auto& kernel = static_cast<const MetalKernel&>(*dispatch.kernel);
        mtl().set_pipeline(encoder(), kernel.pipeline.get());
        if (kernel.indices) {
            for (std::size_t i = 0; const DriverArgument& operand : dispatch.operands) {
                bind(dispatch, operand, kernel.indices->at(i++));
            }
        } else {
            make_resident(dispatch);
            mtl().set_bytes(encoder(), dispatch.block.data(), dispatch.block.size(), 0);
        }
        mtl().dispatch(encoder(), {dispatch.grid[0], dispatch.grid[1], dispatch.grid[2]},
                       {dispatch.tile[0], dispatch.tile[1], dispatch.tile[2]});
    }

    void encode(const Copy& copy) {
        make_resident(copy.from);
        transfer({copy.to, copy.to_offset, copy.bytes, 0}, copy.from->address + copy.from_offset);
    }

    void encode(const Fill& fill) { transfer(fill, 0); }

    /// A copy if `from` is an address. The runtime divides a transfer into pieces of up to 1 GiB.
    void transfer(const Fill& target, UInt from) {
        constexpr UInt threads = 256;
        const struct {
            UInt to;
            UInt from;
            std::uint32_t bytes;
            std::uint32_t word;
        } work{target.to->address + target.offset, from, static_cast<std::uint32_t>(target.bytes),
               target.word};
        make_resident(target.to);
        mtl().set_pipeline(encoder(), resources_.transfer());
        mtl().set_bytes(encoder(), &work, sizeof(work), 0);
        mtl().dispatch(encoder(), {divide_up(UInt{target.bytes}, 16 * threads), 1, 1},
                       {threads, 1, 1});
    }

    const QueueResources& resources_;
    Owned queue_;
    Owned fence_;
    bool has_encoded_ = false;
    std::shared_ptr<Timeline> timeline_;
    UInt sent_ = 0;
    /// Whether a command buffer has gone since `take_sent`.
    bool has_sent_ = false;
    /// Of the open command buffer, or else of the last.
    std::shared_ptr<Times> times_;

    // What is being written. Either may be null.
    Owned buffer_;
    std::list<Batch> batch_;
    std::size_t commands_ = 0;
    std::vector<Point> awaited_;
    Owned encoder_;
    std::vector<Id> resident_;
};

}  // namespace

std::unique_ptr<Queue> adopt_queue(const QueueResources& resources, Owned queue) {
    const AutoreleasePool pool;
    return std::make_unique<MetalQueue>(resources, std::move(queue));
}

}  // namespace weft::detail::metal
