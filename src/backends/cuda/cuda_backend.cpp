#include "backends/cuda/cuda_backend.hpp"

#include "backends/cuda/driver.hpp"
#include "backends/cuda/graph.hpp"
#include "backends/cuda/matrix_backend.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/cuda/queue.hpp"
#include "backends/interface/gpu_backend.hpp"
#include "backends/interface/hardware.hpp"
#include "embedded/raw_prelude.hpp"
#include "support/errors.hpp"

namespace weft::detail::cuda {
namespace {

std::size_t attribute(int device, Attribute which) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, which, device), "inspecting a device");
    return static_cast<std::size_t>(value);
}

/// With unified addressing, staging and mapped memory have one address for the host and the device.
struct CudaMemory final : Memory {
    ~CudaMemory() override {
        if (owner != nullptr) {
            const CurrentContext current(owner);
            host != nullptr ? driver().cuMemFreeHost(host) : driver().cuMemFree_v2(address);
        }
    }

    void place(Address start) {
        address = start;
        native.pointer = reinterpret_cast<void*>(start);
    }

    /// Null unless it is Weft's to free.
    ContextHandle owner = nullptr;
};

class CudaBackend final : public GpuBackend {
public:
    CudaBackend(int device, const DeviceInfo& info, const ir::Target& target, GpuNeeds needs,
                ModuleCompiler compiler)
        : GpuBackend(info, target, compiler),
          device_(device),
          nvrtc_(needs),
          architecture_(nvrtc_.architecture_for(needs.capability)),
          most_shared_memory_(info.tile_memory) {
        traits_.max_grid = {attribute(device, Attribute::max_grid_x),
                            attribute(device, Attribute::max_grid_y),
                            attribute(device, Attribute::max_grid_z)};
        traits_.max_tile = {attribute(device, Attribute::max_block_x),
                            attribute(device, Attribute::max_block_y),
                            attribute(device, Attribute::max_block_z)};
        traits_.max_block_bytes = target.max_direct_bytes;
        traits_.graphs = true;
        traits_.raw_prelude = embedded::raw_prelude();
        traits_.compiler = fmt::format("{} {} {}", info.driver, info.name, architecture_.number);
        // The primary context is the one that other libraries use.
        check(driver().cuDevicePrimaryCtxRetain(&context_, device), "opening a device");
        traits_.native = {.context = context_, .index = static_cast<std::uint32_t>(device)};
        matrix_backend_.emplace(context_, needs, architecture_.number >= 90);
    }

    ~CudaBackend() override { driver().cuDevicePrimaryCtxRelease_v2(device_); }

    std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) override {
        const CurrentContext current(context_);
        auto memory = std::make_unique<CudaMemory>();
        Address address = 0;
        void* host = nullptr;
        const Result result = placement == Placement::device
                                  ? driver().cuMemAlloc_v2(&address, bytes)
                                  : driver().cuMemHostAlloc(&host, bytes, 0);
        if (result == Result::out_of_memory) {
            return nullptr;
        }
        check(result, "allocating");
        memory->host = static_cast<std::byte*>(host);
        memory->place(host != nullptr ? reinterpret_cast<Address>(host) : address);
        memory->owner = context_;
        return memory;
    }

    std::unique_ptr<Memory> wrap(const NativeBuffer& native, std::size_t bytes) override {
        const CurrentContext current(context_);
        const auto address = reinterpret_cast<Address>(native.pointer);
        // A range may span several mappings, so each end is looked up by itself.
        for (const Address byte : {address, address + bytes - 1}) {
            Address base = 0;
            std::size_t size = 0;
            const Result result = driver().cuMemGetAddressRange_v2(&base, &size, byte);
            if (result == Result::not_found || result == Result::invalid_value) {
                fail<InvalidArgument>("wrap: the {} bytes at {} are not all CUDA memory", bytes,
                                      native.pointer);
            }
            check(result, "looking memory up");
        }
        auto memory = std::make_unique<CudaMemory>();
        memory->place(address);
        return memory;
    }

    std::unique_ptr<Queue> open_queue(void* native) override {
        return open_stream(context_, static_cast<StreamHandle>(native));
    }

    std::unique_ptr<Graph> link(std::span<const GraphNode> nodes, bool timed) override {
        return link_graph(context_, nodes, timed);
    }

    std::shared_ptr<Module> compile(const Source& source) override {
        std::string ptx;
        std::string binary = nvrtc_.compile(source, architecture_, source.raw ? &ptx : nullptr);
        return load_module(context_, std::move(binary), most_shared_memory_, std::move(ptx));
    }

    std::shared_ptr<Module> load(std::string_view binary, bool /*raw*/) override {
        return load_module(context_, std::string(binary), most_shared_memory_);
    }

    MatrixBackend* matrix_backend() override { return &*matrix_backend_; }

private:
    void finish_kernel(const ir::DeviceProgram& program, DeviceKernel& built) const override {
        auto& kernel = static_cast<CudaKernel&>(built);
        if (program.dynamic_tile_memory) {
            const CurrentContext current(context_);
            allow_shared_memory(kernel.function, program.tile_memory_bytes);
        }
        if (!program.tensor_maps.empty()) {
            // The buffers' pointers, the rest of the block if there is any, and the maps.
            for (std::size_t i = 0; i <= program.buffers.size(); ++i) {
                kernel.parameter_offsets.push_back(i * sizeof(Address));
            }
            if (kernel.parameter_offsets.back() != program.direct_bytes) {
                kernel.parameter_offsets.push_back(program.direct_bytes);
            }
        }
    }

    int device_;
    Nvrtc nvrtc_;
    Architecture architecture_;
    std::size_t most_shared_memory_;
    ContextHandle context_ = nullptr;
    std::optional<CudaMatrixBackend> matrix_backend_;
};

Adapter inspect(int ordinal, int driver_version) {
    int device = 0;
    std::array<char, 256> name{};
    std::array<std::uint8_t, 16> uuid{};
    std::size_t memory = 0;
    check(driver().cuDeviceGet(&device, ordinal), "finding a device");
    check(driver().cuDeviceGetName(name.data(), name.size() - 1, device), "naming a device");
    check(driver().cuDeviceGetUuid_v2(uuid.data(), device), "identifying a device");
    check(driver().cuDeviceTotalMem_v2(&memory, device), "measuring a device");
    const auto number = [&](Attribute which) { return static_cast<int>(attribute(device, which)); };
    const int major = number(Attribute::capability_major);
    const int minor = number(Attribute::capability_minor);
    const GpuNeeds needs{driver_version / 1000, major * 10 + minor};
    const Nvrtc nvrtc(needs);
    const ir::Target target = codegen::cuda_target(nvrtc.architecture_for(needs.capability).number);
    DeviceInfo info{
        .name = name.data(),
        .vendor = Vendor::nvidia,
        .api = Api::cuda,
        .uuid = format_uuid(uuid),
        .pci_id = format_pci_id(number(Attribute::pci_domain), number(Attribute::pci_bus),
                                number(Attribute::pci_device), 0),
        .driver = fmt::format("CUDA {}.{}, NVRTC {}.{}", needs.driver_major,
                              driver_version % 1000 / 10, nvrtc.version()[0], nvrtc.version()[1]),
        .memory = memory,
        .max_buffer = memory,
        .compute_units = attribute(device, Attribute::multiprocessors),
        .max_tile_size = attribute(device, Attribute::max_block_size),
        .tile_memory = std::max(attribute(device, Attribute::static_shared_memory),
                                attribute(device, Attribute::most_shared_memory)),
        .matrix_units = major >= 7 ? MatrixUnits{true} : MatrixUnits{false, "the GPU has none"},
    };
    describe_target(info, target);
    info.profile.gemm_library = true;
    // The tensor-core kernels need a driver for CUDA 12.0, which brought tensor maps.
    if (major >= 8 && driver().cuTensorMapEncodeTiled != nullptr) {
        using enum MatrixInstructions;
        info.profile.matrix_instructions = major == 9 && minor == 0 ? wgmma : mma_sync;
    }
    count_nvidia_cores(info, major, minor);
    return {info, number(Attribute::integrated) != 0, [=](ModuleCompiler compiler) {
                return std::make_unique<CudaBackend>(device, info, target, needs, compiler);
            }};
}

}  // namespace

Listing list_adapters() {
    int version = 0;
    int count = 0;
    check(driver().cuInit(0), "starting");
    check(driver().cuDriverGetVersion(&version), "starting");
    check(driver().cuDeviceGetCount(&count), "counting devices");
    Listing listing;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        listing.attempt([&] { listing.adapters.push_back(inspect(ordinal, version)); });
    }
    return listing;
}

}  // namespace weft::detail::cuda
