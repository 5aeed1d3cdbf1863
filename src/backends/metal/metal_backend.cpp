#include "backends/metal/metal_backend.hpp"

#include "backends/interface/gpu_backend.hpp"
#include "backends/metal/graph.hpp"
#include "backends/metal/library.hpp"
#include "backends/metal/memory.hpp"
#include "backends/metal/performance_shaders.hpp"
#include "backends/metal/queue.hpp"
#include "embedded/metal_probe_layout.hpp"
#include "embedded/metal_transfers.hpp"
#include "support/errors.hpp"

namespace weft::detail::metal {
namespace {

/// That of the M1. Earlier families have no SIMD-group matrices.
constexpr unsigned first_generation = 7;

class MetalBackend final : public GpuBackend {
public:
    MetalBackend(Id device, const DeviceInfo& info, ModuleCompiler compiler)
        : GpuBackend(info, codegen::apple_target(), compiler),
          device_(device),
          residency_(device),
          placeholder_(mtl().new_buffer(device, max_inline_bytes, shared_storage)),
          resources_{device, residency_.handle(), placeholder_.get(),
                     [this] { return transfer(); }},
          library_(make_performance_shaders(device)) {
        const Size tile = mtl().max_tile(device);
        // A thread's position in the grid has 32 bits.
        traits_.max_grid = {INT32_MAX, 65535, 65535};
        traits_.max_row_threads = std::size_t{1} << 31;
        traits_.max_tile = {tile.width, tile.height, tile.depth};
        traits_.max_block_bytes = max_inline_bytes;
        traits_.unified = true;
        traits_.graphs = true;
        traits_.buffer_limit = "maxBufferLength";
        traits_.raw_prelude = "#define WEFT_METAL 1\n";
        traits_.compiler = fmt::format("{} {} {}", info.driver, info.name, info.architecture);
        traits_.native = {device, device};
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes, Placement /*placement*/) override {
        const AutoreleasePool pool;
        Owned buffer(mtl().new_buffer(device_, bytes, shared_storage));
        return buffer != nullptr ? std::make_unique<MetalMemory>(std::move(buffer)) : nullptr;
    }

    std::unique_ptr<Memory> wrap(const NativeBuffer& native, std::size_t bytes) override {
        const AutoreleasePool pool;
        const auto buffer = static_cast<Id>(native.handle);
        if (!is_own(buffer, mtl().contents.selector)) {
            fail<InvalidArgument>("wrap: NativeBuffer::handle is no MTLBuffer of the device");
        }
        const UInt length = mtl().length(buffer);
        if (native.offset > length || bytes > length - native.offset) {
            fail<InvalidArgument>("wrap: {} bytes at offset {} don't fit an MTLBuffer of {} bytes",
                                  bytes, native.offset, length);
        }
        return std::make_unique<MetalMemory>(retained(buffer), native.offset);
    }

    bool wire(Memory& memory, bool wired) override {
        residency_.change(buffer_of(memory), wired);
        static_cast<MetalMemory&>(memory).wired_in = wired ? &residency_ : nullptr;
        return true;
    }

    std::unique_ptr<Queue> open_queue(void* native) override {
        const AutoreleasePool pool;
        const auto given = static_cast<Id>(native);
        if (given != nullptr && !is_own(given, mtl().command_buffer.selector)) {
            fail<InvalidArgument>("Stream::wrap: expected an MTLCommandQueue of the device");
        }
        Owned queue = given != nullptr ? retained(given) : Owned(mtl().new_queue(device_));
        if (queue == nullptr) {
            fail<DeviceError>("Metal can't make another command queue");
        }
        return adopt_queue(resources_, std::move(queue));
    }

    std::unique_ptr<Graph> link(std::span<const GraphNode> nodes, bool timed) override {
        return make_graph(nodes, timed);
    }

    std::shared_ptr<Module> compile(const Source& source) override {
        return compile_library(device_, source);
    }

    std::shared_ptr<Module> load(std::string_view binary, bool raw) override {
        return load_library(device_, binary, raw);
    }

    GemmLibrary* gemm_library() override { return library_.get(); }

    std::span<const ir::CooperativeShape> cooperative_shapes() override {
        std::call_once(probed_, [&] { has_known_layout_ = probe_layout(); });
        return has_known_layout_ ? codegen::apple_shapes()
                                 : std::span<const ir::CooperativeShape>{};
    }

    void start_gpu_trace(const std::string& path) override {
        const AutoreleasePool pool;
        Id manager = mtl().capture_manager(mtl().MTLCaptureManager);
        if (!mtl().supports_destination(manager, trace_document)) {
            fail<DeviceError>("start_capture: for {}, start the program with MTL_CAPTURE_ENABLED=1",
                              path);
        }
        const Owned descriptor = make(mtl().MTLCaptureDescriptor);
        mtl().set_capture_object(descriptor.get(), device_);
        mtl().set_destination(descriptor.get(), trace_document);
        mtl().set_output_url(descriptor.get(), mtl().file_url(mtl().NSURL, to_string_object(path)));
        if (Id error = nullptr; !mtl().start_capture(manager, descriptor.get(), &error)) {
            fail<IoError>("start_capture: can't write {}: {}", path, describe_error(error));
        }
    }

    void stop_gpu_trace() override {
        const AutoreleasePool pool;
        mtl().stop_capture(mtl().capture_manager(mtl().MTLCaptureManager));
    }

private:
    /// Whether it is an object of this device, and of the kind that answers `selector`.
    bool is_own(Id object, Selector selector) const {
        return object != nullptr && mtl().responds_to(object, selector) &&
               mtl().device(object) == device_;
    }

    std::unique_ptr<DeviceKernel> own_kernel(const char* name, std::string_view text,
                                             std::uint32_t threads) {
        return compile_cached({.name = name, .text = std::string(text)})
            ->kernel(name, {threads, 1, 1});
    }

    Id transfer() {
        std::call_once(has_transfer_, [&] {
            transfer_ = own_kernel("transfer", embedded::metal_transfers(), 256);
        });
        return static_cast<const MetalKernel&>(*transfer_).pipeline.get();
    }

    /// Whether the lanes hold a `simdgroup_matrix` as preambles/msl.metal assumes.
    bool probe_layout() {
        constexpr std::size_t elements = std::size_t{3} * 64;
        const auto kernel = own_kernel("probe", embedded::metal_probe_layout(), 32);
        const auto report = allocate(elements * sizeof(float), Placement::device);
        if (report == nullptr) {
            fail<OutOfMemory>("can't allocate the report of a probe");
        }
        const std::array operands{DriverArgument{.memory = report.get()}};
        const auto queue = open_queue(nullptr);
        queue->execute(Dispatch{kernel.get(),
                                {1, 1, 1},
                                {32, 1, 1},
                                0,
                                std::as_bytes(std::span(&report->address, 1)),
                                operands});
        queue->record(false)->wait();
        const std::span found(reinterpret_cast<const float*>(report->host), elements);
        return std::ranges::all_of(found, [i = 0U](float number) mutable {
            const unsigned lane = i / 2 % 32;
            const unsigned row = (lane >> 1 & 3U) | (lane >> 2 & 4U);
            const unsigned column = (lane << 1 & 2U) | (lane >> 1 & 4U) | (i++ % 2);
            return number == static_cast<float>(8 * row + column);
        });
    }

    Id device_;
    ResidencySet residency_;
    Owned placeholder_;
    QueueResources resources_;
    std::unique_ptr<GemmLibrary> library_;
    std::once_flag has_transfer_;
    std::unique_ptr<DeviceKernel> transfer_;
    std::once_flag probed_;
    bool has_known_layout_ = false;
};

Adapter inspect(Id device) {
    DeviceInfo info{.name = to_text(mtl().name(device)),
                    .vendor = Vendor::apple,
                    .api = Api::metal,
                    .driver = "Metal, on " + platform::system_version()};
    for (unsigned later = 0; mtl().supports_family(device, family_apple_7 + later); ++later) {
        info.generation = first_generation + later;
    }
    if (info.generation == 0 || !mtl().has_unified_memory(device)) {
        fail<DeviceError>("it needs Apple's own GPUs, from the M1 on, and this is {}", info.name);
    }
    info.architecture = to_text(mtl().name(mtl().architecture(device)));
    info.memory = mtl().working_set(device);
    info.max_buffer = std::min<std::size_t>(mtl().max_buffer_length(device), info.memory);
    info.max_tile_size = mtl().max_tile(device).width;
    info.tile_memory = mtl().max_tile_memory(device);
    info.matrix_units = {true};
    describe_target(info, codegen::apple_target());
    // Elsewhere it is a stand-in on the CPU, which should still get the methods that a Mac does.
    info.software = !platform::is_macos();
    info.profile.gemm_library = true;
    info.profile.matrix_instructions = MatrixInstructions::cooperative;
    // A device is never closed, so neither is its reference given up.
    return {info, true, [info, kept = mtl().objc_retain(device)](ModuleCompiler compiler) {
                const AutoreleasePool pool;
                return std::make_unique<MetalBackend>(kept, info, compiler);
            }};
}

}  // namespace

Listing list_adapters() {
    const AutoreleasePool pool;
    const Owned devices(mtl().MTLCopyAllDevices());
    Listing listing;
    for (UInt i = 0; i < mtl().count(devices.get()); ++i) {
        listing.attempt(
            [&] { listing.adapters.push_back(inspect(mtl().object_at(devices.get(), i))); });
    }
    if (mtl().count(devices.get()) == 0) {
        listing.problems.emplace_back("Metal lists no device");
    }
    return listing;
}

}  // namespace weft::detail::metal
