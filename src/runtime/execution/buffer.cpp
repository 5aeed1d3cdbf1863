// How buffers are made, grown, wrapped and handed to other libraries.
#include <algorithm>
#include <sstream>

#include <weft/detail/buffer.hpp>
#include <weft/detail/captured.hpp>

#include "backends/interface/direct_call.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/execution/operation.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/memory/write_observer.hpp"
#include "support/errors.hpp"

namespace weft::detail {
namespace {

/// Deferred work is run to free its inputs, so that it never causes a lack of memory that eager
/// work wouldn't.
Buffer allocate_for_user(DeviceState& device, std::size_t bytes) {
    Context& context = device.context();
    if (!device.has_deferred.load(std::memory_order_relaxed)) {
        return context.allocate(bytes);
    }
    constexpr std::size_t worth_a_look = std::size_t{256} << 10;
    const std::size_t allocated =
        device.allocated_since_release.load(std::memory_order_relaxed) + size_class(bytes);
    device.allocated_since_release.store(allocated, std::memory_order_relaxed);
    if (allocated >= worth_a_look) {
        WriteObserver::current().reclaim_memory(device, Urgency::in_passing);
    }
    try {
        return context.allocate(bytes);
    } catch (const OutOfMemory&) {
        if (!WriteObserver::current().reclaim_memory(device, Urgency::now)) {
            throw;
        }
    }
    return context.allocate(bytes);
}

Buffer allocate_or_record(Device device, std::size_t bytes) {
    if (bytes == 0) {
        return Buffer({&device.state().empty_storage});
    }
    if (Recorder* const recorder = Recorder::current()) {
        return recorder->adopt(allocate_for_user(device.state(), bytes));
    }
    return allocate_for_user(device.state(), bytes);
}

NativeBuffer find_native(const BufferRange& range) {
    check_fresh("native", range);
    if (range.storage->block == nullptr) {
        return {};
    }
    return range.storage->memory()->native_part(range.offset, range.bytes);
}

}  // namespace

Buffer::Buffer(Device device, std::size_t bytes) : Buffer(allocate_or_record(device, bytes)) {}

Buffer Buffer::wrap(Device device, const NativeBuffer& native, std::size_t bytes,
                    std::size_t alignment, std::shared_ptr<void> owner) {
    if (bytes == 0) {
        return {device, 0};
    }
    auto block = std::make_unique<MemoryBlock>();
    block->memory = device.state().context().backend->wrap(native, bytes);
    block->bytes = bytes;
    if (block->memory->address % alignment != 0) {
        fail<InvalidArgument>("wrap: the memory at {:#x} is not aligned to the element's {} bytes",
                              block->memory->address, alignment);
    }
    std::unique_ptr<Storage> storage = device.state().empty_storage.make_sibling();
    storage->block = block.get();
    device.state().context().external_memory.add(*storage);
    storage->block = block.release();
    storage->owner = std::move(owner);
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

Device device_of(const BufferRange& range) { return Device(range.storage->device); }

NativeBuffer native_of(const BufferRange& range) {
    const NativeBuffer native = find_native(range);
    Storage& storage = *range.storage;
    if (storage.block == nullptr) {
        return native;
    }
    check_has_values("native", range);
    Context& context = storage.device.context();
    if (!storage.exposed) {
        context.external_memory.expose(storage);
        storage.exposed = true;
    }
    // The other library may write at any time, so deferred reads must run now, even in a recording.
    const Recorder::Pause pause;
    before_write(range);
    // The program can't order the other library after deferred work that it doesn't know has
    // started.
    context.scheduler.wait_for_belated();
    return native;
}

void* address_in_kernel(const char* operation, const BufferRange& range) {
    if (!InDirectCall::is_open) {
        fail<InvalidArgument>(
            "{}: only a kernel can reach a device's elements in this way; on the host, use get, "
            "set or to_vector",
            operation);
    }
    return range.bytes == 0 ? nullptr : range.storage->memory()->host + range.offset;
}

std::string print_to_string(FunctionRef<void(std::ostream&)> print) {
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    print(stream);
    return std::move(stream).str();
}

std::string describe_memory(const BufferRange& range, std::size_t size, std::size_t capacity) {
    const NativeBuffer native = find_native({range.storage, range.offset, 0});
    const std::string address = native.pointer == nullptr && native.handle != nullptr
                                    ? fmt::format("{}+{}", native.handle, native.offset)
                                    : fmt::format("{}", native.pointer);
    return fmt::format("on {}, size {}, capacity {}, address {}, {} bytes",
                       to_string(device_of(range)), size, capacity, address, range.bytes);
}

}  // namespace weft::detail
