#include "backends/vulkan/heap.hpp"

#include <algorithm>

#include "runtime/errors.hpp"

namespace weft::detail::vulkan {
namespace {

constexpr std::size_t slab_bytes = std::size_t{64} << 20;
constexpr std::size_t largest_shared_piece = slab_bytes / 2;
/// The most that Vulkan lets a device demand of a storage buffer's offset.
constexpr std::size_t piece_alignment = 256;

}  // namespace

struct Heap::Piece final : Memory {
    Piece(Heap& owner, std::list<Slab>::iterator whole, std::size_t offset, std::size_t size)
        : heap(owner), slab(whole), bytes(size) {
        address = slab->address + offset;
        native = {reinterpret_cast<void*>(address), slab->buffer.get(), offset};
        host = slab->host;
    }

    ~Piece() override { heap.release(slab, native.offset, bytes); }

    Heap& heap;
    std::list<Slab>::iterator slab;
    std::size_t bytes;
};

std::unique_ptr<Memory> Heap::allocate(std::size_t bytes, Placement placement) {
    const std::scoped_lock lock(mutex_);
    if (placement == Placement::device && bytes <= largest_shared_piece) {
        bytes = (bytes + piece_alignment - 1) / piece_alignment * piece_alignment;
        for (auto slab = slabs_.begin(); slab != slabs_.end(); ++slab) {
            if (std::unique_ptr<Memory> piece = carve(slab, bytes)) {
                return piece;
            }
        }
        if (add_slab(slab_bytes, placement)) {
            return carve(std::prev(slabs_.end()), bytes);
        }
    }
    return add_slab(bytes, placement) ? carve(std::prev(slabs_.end()), bytes) : nullptr;
}

std::unique_ptr<Memory> Heap::carve(std::list<Slab>::iterator slab, std::size_t bytes) {
    const auto gap =
        std::ranges::find_if(slab->gaps, [&](const auto& free) { return free.second >= bytes; });
    if (gap == slab->gaps.end()) {
        return nullptr;
    }
    const auto [offset, size] = *gap;
    slab->gaps.erase(gap);
    if (size > bytes) {
        slab->gaps.emplace(offset + bytes, size - bytes);
    }
    return std::make_unique<Piece>(*this, slab, offset, bytes);
}

void Heap::release(std::list<Slab>::iterator slab, std::size_t offset, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    auto& gaps = slab->gaps;
    auto gap = gaps.emplace(offset, bytes).first;
    if (const auto next = std::next(gap); next != gaps.end() && next->first == offset + bytes) {
        gap->second += next->second;
        gaps.erase(next);
    }
    if (gap != gaps.begin() && std::prev(gap)->first + std::prev(gap)->second == offset) {
        std::prev(gap)->second += gap->second;
        gap = std::prev(gaps.erase(gap));
    }
    if (gap->second == slab->bytes) {
        slabs_.erase(slab);
    }
}

bool Heap::add_slab(std::size_t bytes, Placement placement) try {
    Slab slab{.bytes = bytes, .gaps = {{0, bytes}}};
    const VkBufferCreateInfo buffer{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = bytes,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    slab.buffer =
        create<decltype(slab.buffer)>(gpu_, gpu_.vkCreateBuffer, buffer, "creating a buffer");
    VkMemoryRequirements needs{};
    gpu_.vkGetBufferMemoryRequirements(gpu_.handle, slab.buffer.get(), &needs);
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo memory{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = &flags,
        .allocationSize = needs.size,
        .memoryTypeIndex = memory_type(needs.memoryTypeBits, placement)};
    slab.memory = create<decltype(slab.memory)>(gpu_, gpu_.vkAllocateMemory, memory, "allocating");
    check(gpu_.vkBindBufferMemory(gpu_.handle, slab.buffer.get(), slab.memory.get(), 0),
          "binding memory");
    slab.address = address_of(slab.buffer.get());
    if (placement == Placement::staging) {
        void* host = nullptr;
        check(gpu_.vkMapMemory(gpu_.handle, slab.memory.get(), 0, VK_WHOLE_SIZE, 0, &host),
              "mapping memory");
        slab.host = static_cast<std::byte*>(host);
    }
    slabs_.push_back(std::move(slab));
    return true;
} catch (const OutOfMemory&) {
    return false;
}

std::uint32_t Heap::memory_type(std::uint32_t allowed, Placement placement) const {
    constexpr VkMemoryPropertyFlags mapped =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    // The host reads uncached memory many times slower.
    using Choices = std::array<VkMemoryPropertyFlags, 2>;
    const Choices choices = placement == Placement::staging
                                ? Choices{mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mapped}
                                : Choices{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    const VkPhysicalDeviceMemoryProperties& memory = gpu_.physical.memory;
    for (const VkMemoryPropertyFlags wanted : choices) {
        for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
            if (((allowed >> type) & 1U) != 0 &&
                (memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
                return type;
            }
        }
    }
    fail<DeviceError>("Vulkan offers no kind of memory that suits a buffer");
}

VkDeviceAddress Heap::address_of(VkBuffer buffer) const {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = buffer};
    return gpu_.vkGetBufferDeviceAddress(gpu_.handle, &info);
}

std::unique_ptr<Memory> Heap::wrap(const NativeBuffer& native, std::size_t bytes) const {
    auto* buffer = static_cast<VkBuffer>(native.handle);
    if (buffer == nullptr) {
        fail<InvalidArgument>("wrap: Vulkan needs a VkBuffer in NativeBuffer::handle");
    }
    VkMemoryRequirements needs{};
    gpu_.vkGetBufferMemoryRequirements(gpu_.handle, buffer, &needs);
    if (native.offset > needs.size || bytes > needs.size - native.offset) {
        fail<InvalidArgument>("wrap: {} bytes at offset {} don't fit a VkBuffer of {} bytes", bytes,
                              native.offset, needs.size);
    }
    auto memory = std::make_unique<Memory>();
    memory->address = address_of(buffer) + native.offset;
    memory->native = {reinterpret_cast<void*>(memory->address), buffer, native.offset};
    return memory;
}

}  // namespace weft::detail::vulkan
