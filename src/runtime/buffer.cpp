// The life of device memory.
#include <algorithm>
#include <sstream>

#include <weft/detail/buffer.hpp>

#include "runtime/context.hpp"
#include "runtime/deferred.hpp"
#include "runtime/device_state.hpp"
#include "runtime/errors.hpp"
#include "runtime/operation.hpp"
#include "runtime/profiler.hpp"
#include "runtime/storage.hpp"

namespace weft::detail {
namespace {

std::unique_ptr<Storage> new_storage(DeviceState& device) {
    static constinit std::atomic<std::uint64_t> last_id = 0;
    auto storage = std::make_unique<Storage>(device);
    storage->id = last_id.fetch_add(1, std::memory_order_relaxed) + 1;
    return storage;
}

void destroy_foreign(const Storage* storage) {
    delete storage->block;
    delete storage;
}

void destroy(Storage* storage) noexcept {
    DeviceState& device = storage->device;
    Context* context = device.context_if_usable();
    if (context == nullptr) {
        // It stays reachable, so that a leak checker doesn't report it.
        best_effort([&] { device.retire({storage, [](const Storage*) {}}); });
        return;
    }
    if (storage->allocator != nullptr) {
        storage->allocator->release(*storage->block);
        trace_memory(device);
        delete storage;
    } else if (best_effort([&] { context->scheduler.wait(storage->block->history); })) {
        destroy_foreign(storage);
    } else {
        best_effort([&] { device.retire({storage, destroy_foreign}); });
    }
}

NativeBuffer find_native(const BufferRange& range) {
    check_fresh("native", range);
    if (range.storage->block == nullptr) {
        return {};
    }
    NativeBuffer native = range.storage->memory()->native;
    if (native.pointer != nullptr) {
        native.pointer = static_cast<std::byte*>(native.pointer) + range.offset;
    }
    if (native.handle != nullptr) {
        native.offset += range.offset;
    }
    return native;
}

}  // namespace

Buffer allocate_buffer(DeviceState& device, Allocator& allocator, std::size_t bytes) {
    std::unique_ptr<Storage> storage = new_storage(device);
    storage->block = &allocator.allocate(bytes);
    storage->allocator = &allocator;
    trace_memory(device);
    return Buffer({storage.release(), 0, bytes});
}

Buffer::Buffer(Device device, std::size_t bytes) : range_{&device.state().empty_storage, 0, 0} {
    if (bytes != 0) {
        *this = allocate_buffer(device.state(), device.state().context().allocator, bytes);
    }
}

Buffer::Buffer(const BufferRange& range) noexcept : range_(range) {
    if (range_.storage->block != nullptr) {
        range_.storage->references.fetch_add(1, std::memory_order_relaxed);
    }
}

Buffer::Buffer(Buffer&& other) noexcept
    : range_(std::exchange(other.range_, {&other.range_.storage->device.empty_storage, 0, 0})) {}

Buffer::~Buffer() {
    if (range_.storage->block != nullptr &&
        range_.storage->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
        destroy(range_.storage);
    }
}

Buffer Buffer::wrap(Device device, const NativeBuffer& native, std::size_t bytes,
                    std::size_t alignment, std::shared_ptr<void> owner) {
    if (bytes == 0) {
        return {device, 0};
    }
    auto block = std::make_unique<Block>();
    block->memory = device.state().context().backend->wrap(native, bytes);
    block->bytes = bytes;
    if (block->memory->address % alignment != 0) {
        fail<InvalidArgument>("wrap: the memory at {:#x} is not aligned to the element's {} bytes",
                              block->memory->address, alignment);
    }
    std::unique_ptr<Storage> storage = new_storage(device.state());
    storage->block = block.release();
    storage->foreign_owner = std::move(owner);
    storage->exposed = true;
    return Buffer({storage.release(), 0, bytes});
}

void Buffer::regrow(Device device, std::size_t bytes,
                    FunctionRef<void(const BufferRange&)> initialise) {
    const bool had_memory = range_.storage->block != nullptr;
    if (had_memory && Recorder::current() != nullptr) {
        fail<InvalidArgument>(
            "record: a Vec can't grow into new memory inside a recording; reserve it before");
    }
    before_write(range_);
    Buffer grown(device, bytes);
    initialise(grown.range());
    if (had_memory) {
        range_.storage->stale = true;
    }
    *this = std::move(grown);
}

std::size_t ample_capacity(Device device, std::size_t size, std::size_t needed,
                           std::size_t element_size) {
    const MemoryUse use = device.memory();
    const std::size_t free = use.memory_limit - std::min(use.active, use.memory_limit);
    const std::size_t room = std::min(free / 2, device.info().max_buffer) / element_size;
    return std::max(needed, std::min(2 * size, room));
}

void check_fresh(const char* operation, const BufferRange& range) {
    if (range.storage->stale) {
        fail<InvalidArgument>("{}: the slice is stale, since its Vec has moved to new memory",
                              operation);
    }
}

Device device_of(const BufferRange& range) { return Device(range.storage->device); }

NativeBuffer native_of(const BufferRange& range) {
    const NativeBuffer native = find_native(range);
    if (range.storage->block != nullptr) {
        range.storage->exposed = true;
        // Nothing can be recorded on the other library's behalf.
        const Recorder::Pause pause;
        before_write(range);
    }
    return native;
}

std::string print_to_string(FunctionRef<void(std::ostream&)> print) {
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    print(stream);
    return std::move(stream).str();
}

std::string describe_memory(const BufferRange& range, std::size_t size, std::size_t capacity) {
    const NativeBuffer native = find_native(range);
    const std::string address = native.pointer == nullptr && native.handle != nullptr
                                    ? fmt::format("{}+{}", native.handle, native.offset)
                                    : fmt::format("{}", native.pointer);
    return fmt::format("on {}, size {}, capacity {}, address {}, {} bytes",
                       to_string(device_of(range)), size, capacity, address, range.bytes);
}

}  // namespace weft::detail
