// Compute encoders, and the fences between them.
#include <array>
#include <cstring>

#include "commands.hpp"
#include "threads.hpp"

namespace stand_in {
namespace {

struct Fence final : Object {
    std::weak_ptr<Step> last_update;
};

struct Bound {
    /// For `setBytes`.
    std::shared_ptr<std::vector<std::byte>> copy;
    Ref<Buffer> buffer;
    std::byte* address = nullptr;
    UInt bytes = 0;
};

UInt checked_index(UInt index) {
    require(index < max_bindings, "an index is past the last binding, which is 30");
    return index;
}

struct Encoder final : Object {
    Encoder() = default;
    Encoder(const Encoder&) = delete;
    Encoder& operator=(const Encoder&) = delete;
    ~Encoder() override { require(pass == nullptr, "an encoder is released without endEncoding"); }

    const Methods& methods() const override {
        static const Methods& all = table({
            on("setComputePipelineState:",
               [](Encoder& self, Object* given) { self.pipeline = Ref<Pipeline>(given); }),
            on("setBytes:length:atIndex:",
               [](Encoder& self, const std::byte* bytes, UInt length, UInt index) {
                   require(length != 0 && length <= 4096, "setBytes takes 1 to 4096 bytes");
                   auto copy = std::make_shared<std::vector<std::byte>>(bytes, bytes + length);
                   self.buffers.at(checked_index(index)) = {copy, {}, copy->data(), length};
               }),
            on("setBuffer:offset:atIndex:",
               [](Encoder& self, Object* given, UInt offset, UInt index) {
                   const Buffer& buffer = as<Buffer>(given);
                   require(offset < buffer.length, "an offset is past its buffer");
                   self.buffers.at(checked_index(index)) = {
                       nullptr, Ref<Buffer>(given), buffer.on_gpu + offset, buffer.length - offset};
               }),
            on("setThreadgroupMemoryLength:atIndex:",
               [](Encoder& self, UInt length, UInt index) {
                   require(length % 16 == 0, "threadgroup memory comes in multiples of 16 bytes");
                   self.tile_bytes.at(checked_index(index)) = length;
               }),
            on("useResource:usage:", [](Encoder& self, Object* buffer,
                                        UInt usage) { self.open().use(buffer, (usage & 2) != 0); }),
            on("dispatchThreadgroups:threadsPerThreadgroup:",
               [](Encoder& self, Size grid, Size tile) { self.dispatch(grid, tile); }),
            on("memoryBarrierWithScope:",
               [](Encoder& self, UInt scope) {
                   require(scope == 1, "a barrier leaves the buffers out");
                   self.open().stages.emplace_back();
                   ++counter("barriers");
               }),
            on("waitForFence:",
               [](Encoder& self, Object* fence) {
                   if (auto update = as<Fence>(fence).last_update.lock()) {
                       require(update != self.pass, "an encoder waits for its own fence");
                       self.open().needs.push_back(std::move(update));
                   }
               }),
            on("updateFence:",
               [](Encoder& self, Object* fence) { as<Fence>(fence).last_update = self.pass; }),
            on("endEncoding",
               [](Encoder& self) {
                   self.open();
                   self.pass = nullptr;
                   self.on_end();
               }),
        });
        return all;
    }

    Step& open() const {
        require(pass != nullptr, "an encoder is used after endEncoding");
        return *pass;
    }

    /// Returns the bytes of tile memory that the dispatch asks for.
    UInt check_bindings(const CompiledKernel& kernel) const {
        UInt tile_memory = 0;
        for (const BindingFacts& binding : kernel.bindings) {
            if (binding.is_tile_memory) {
                require(tile_bytes.at(binding.index) != 0, "threadgroup memory is not bound");
                tile_memory += tile_bytes.at(binding.index);
                continue;
            }
            const Bound& bound = buffers.at(binding.index);
            require(bound.bytes >= binding.type.size, "a buffer is not bound, or is too short");
            require(
                reinterpret_cast<UInt>(bound.address) % std::max(binding.type.alignment, 4U) == 0,
                "a buffer's offset is misaligned");
            require(binding.is_read_only || bound.copy == nullptr,
                    "a kernel writes what setBytes gave");
            if (bound.buffer.get() != nullptr) {
                open().use(bound.buffer.get(), !binding.is_read_only);
            }
        }
        return tile_memory;
    }

    void dispatch(Size grid, Size tile) {
        const CompiledKernel& kernel = as<Pipeline>(pipeline.get()).kernel;
        require(tile.volume() != 0 && tile.volume() <= kernel.max_threads,
                "a threadgroup has too many threads, or none");
        require(grid.volume() != 0 && grid.width * tile.width <= UINT32_MAX,
                "a grid is empty or too wide");
        require(kernel.static_tile_memory + check_bindings(kernel) <= max_tile_memory,
                "a dispatch has over 32 KiB of threadgroup memory");
        ++counter("dispatches");
        if (!is_concurrent) {
            open().stages.emplace_back();
        }
        open().stages.back().emplace_back(
            [held = pipeline, bound = buffers, sizes = tile_bytes, grid, tile] {
                alignas(16) static std::array<std::byte, max_tile_memory> memory;
                std::array<void*, max_bindings> addresses{};
                std::array<void*, max_bindings> parts{};
                for (UInt used = 0; const BindingFacts& binding : held->kernel.bindings) {
                    addresses.at(binding.index) = bound.at(binding.index).address;
                    if (binding.is_tile_memory) {
                        parts.at(binding.index) =
                            &memory.at(std::exchange(used, used + sizes.at(binding.index)));
                    }
                }
                const auto narrow = [](UInt count) { return static_cast<unsigned>(count); };
                run_grid(
                    held->kernel,
                    {.buffers = addresses.data(),
                     .tile_memory = parts.data(),
                     .tiles = {narrow(grid.width), narrow(grid.height), narrow(grid.depth)},
                     .tile_extent = {narrow(tile.width), narrow(tile.height), narrow(tile.depth)}});
            });
    }

    /// Null once it has ended.
    std::shared_ptr<Step> pass;
    bool is_concurrent = false;
    std::function<void()> on_end;
    Ref<Pipeline> pipeline;
    std::array<Bound, max_bindings> buffers;
    std::array<UInt, max_bindings> tile_bytes{};
};

}  // namespace

Object* new_fence() { return new Fence; }

Object* new_encoder(std::shared_ptr<Step> pass, bool is_concurrent, std::function<void()> on_end) {
    auto* const encoder = new Encoder;
    encoder->pass = std::move(pass);
    encoder->is_concurrent = is_concurrent;
    encoder->on_end = std::move(on_end);
    return encoder;
}

}  // namespace stand_in
