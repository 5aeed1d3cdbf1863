#include "backends/vulkan/vulkan_backend.hpp"

#include <cstring>
#include <mutex>

#include "backends/interface/gpu_backend.hpp"
#include "backends/vulkan/cooperative/shapes.hpp"
#include "backends/vulkan/gpu.hpp"
#include "backends/vulkan/graph.hpp"
#include "backends/vulkan/heap.hpp"
#include "backends/vulkan/queue.hpp"
#include "backends/vulkan/shader.hpp"
#include "backends/vulkan/spirv/glsl.hpp"
#include "backends/vulkan/spirv/matrix_types.hpp"
#include "embedded/probe_fma.hpp"
#include "support/errors.hpp"
#include "support/float_modes.hpp"

namespace weft::detail::vulkan {
namespace {

class VulkanBackend final : public GpuBackend {
public:
    VulkanBackend(VkPhysicalDevice device, const DeviceInfo& info, const ir::Target& target,
                  ModuleCompiler compiler)
        : GpuBackend(info, target, compiler), gpu_(device), heap_(gpu_) {
        const VkPhysicalDeviceLimits& limits = gpu_.physical.limits();
        for (std::size_t axis = 0; axis < 3; ++axis) {
            traits_.max_grid[axis] = limits.maxComputeWorkGroupCount[axis];
            traits_.max_tile[axis] = limits.maxComputeWorkGroupSize[axis];
        }
        traits_.max_block_bytes = limits.maxPushConstantsSize;
        traits_.graphs = true;
        traits_.has_watchdog = true;
        traits_.buffer_limit = "maxMemoryAllocationSize";
        traits_.slow_transfers = target.workarounds.slow_transfer_commands;
        traits_.compiler = fmt::format("{} {} {}", glsl_compiler_version(), info.driver, info.name);
        traits_.native = {gpu_.handle, device, instance().handle, gpu_.physical.queue_family};
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) override {
        return heap_.allocate(bytes, placement);
    }

    std::unique_ptr<Memory> wrap(const NativeBuffer& native, std::size_t bytes) override {
        return heap_.wrap(native, bytes);
    }

    std::unique_ptr<Queue> open_queue(void* native) override {
        return std::make_unique<VulkanQueue>(
            gpu_, native != nullptr ? static_cast<VkQueue>(native) : gpu_.next_queue());
    }

    std::unique_ptr<Graph> link(std::span<const GraphNode> nodes, bool timed) override {
        return link_graph(gpu_, nodes, timed);
    }

    std::shared_ptr<Module> compile(const Source& source) override {
        if (!source.options.empty()) {
            fail<InvalidArgument>("Program: GLSL takes no options, and got {}", source.options[0]);
        }
        std::vector<std::uint32_t> words = compile_glsl(source.name, source.text, source.preamble);
        if (!source.raw) {
            link_matrix_types(words);
        }
        return load_shader(gpu_, std::move(words), source.raw);
    }

    std::shared_ptr<Module> load(std::string_view binary, bool raw) override {
        std::vector<std::uint32_t> words(binary.size() / sizeof(std::uint32_t));
        constexpr std::string_view magic = "\x03\x02\x23\x07";
        if (!binary.starts_with(magic) || binary.size() % sizeof(std::uint32_t) != 0) {
            fail<CompileError>("the binary, of {} bytes, is not SPIR-V", binary.size());
        }
        std::memcpy(words.data(), binary.data(), binary.size());
        if (raw) {
            validate_spirv(words);
        }
        return load_shader(gpu_, std::move(words), raw);
    }

    std::span<const ir::CooperativeShape> cooperative_shapes() override {
        std::call_once(probed_shapes_, [&] { shapes_ = probe_shapes(); });
        return shapes_;
    }

private:
    /// All of a kernel's matrices have one layout, so only the shapes that share the first's serve.
    std::vector<ir::CooperativeShape> probe_shapes() {
        const FloatModes modes;
        const unsigned threads = gpu_.physical.full_subgroup_size();
        std::vector<ir::CooperativeShape> shapes;
        for (ir::CooperativeShape shape : gpu_.physical.matrix_shapes) {
            std::vector<std::uint32_t> report(report_words(shape));
            run_probe({.name = "the layout probe", .text = probe_source(shape, threads)}, threads,
                      probe_arguments(), std::as_writable_bytes(std::span(report)));
            const auto is_alike = [&](const ir::CooperativeShape& other) {
                return other.lanes == shape.lanes && other.rows == shape.rows &&
                       other.columns == shape.columns;
            };
            if (read_layout(shape, threads, report) && std::ranges::all_of(shapes, is_alike)) {
                shapes.push_back(std::move(shape));
            }
        }
        return shapes;
    }

    void probe(ir::Target& target) override {
        target.floats_32.fused_fma = fuses<float>("float", 0x1p-13F);
        target.floats_64.fused_fma = target.f64 && fuses<double>("double", 0x1p-28);
    }

    /// The square of `1 + small` must not fit in a `Real`.
    template <class Real>
    bool fuses(std::string_view type, Real small) {
        const std::array<Real, 2> numbers{1 + small, 1 + 2 * small};
        Real error = 0;
        run_probe({.name = "the fma probe",
                   .preamble = fmt::format("#define REAL {}\n", type),
                   .text = std::string(embedded::probe_fma())},
                  1, std::as_bytes(std::span(numbers)),
                  std::as_writable_bytes(std::span(&error, 1)));
        return error == small * small;
    }

    /// Runs one tile, whose push constants are the address of its result and then `arguments`.
    void run_probe(const Source& source, unsigned threads, std::span<const std::byte> arguments,
                   std::span<std::byte> result) {
        const std::unique_ptr<DeviceKernel> kernel =
            compile_cached(source)->kernel("main", {threads, 1, 1});
        const std::unique_ptr<Memory> memory = allocate(result.size(), Placement::mapped);
        if (memory == nullptr) {
            fail<OutOfMemory>("Vulkan has no room for {}", source.name);
        }
        std::vector<std::byte> block(sizeof(memory->address) + arguments.size());
        std::memcpy(block.data(), &memory->address, sizeof(memory->address));
        std::ranges::copy(arguments, block.begin() + sizeof(memory->address));

        VulkanQueue queue(gpu_, gpu_.next_queue());
        queue.execute(Dispatch{.kernel = kernel.get(),
                               .grid = {1, 1, 1},
                               .block = block,
                               .work = {.max_instructions = 1}});
        const std::unique_ptr<Event> end = queue.record(false);
        queue.flush();
        end->wait();
        std::copy_n(memory->host, result.size(), result.begin());
    }

    Gpu gpu_;
    Heap heap_;
    std::once_flag probed_shapes_;
    std::vector<ir::CooperativeShape> shapes_;
};

Adapter inspect(VkPhysicalDevice device) {
    const PhysicalDevice physical(device);
    const DeviceInfo info = physical.info();
    const ir::Target target = physical.target();
    return {info, physical.properties.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
            [=](ModuleCompiler compiler) {
                return std::make_unique<VulkanBackend>(device, info, target, compiler);
            }};
}

}  // namespace

Listing list_adapters() {
    Listing listing{.problems = instance().problems};
    listing.attempt([&] {
        for (VkPhysicalDevice device : enumerate<VkPhysicalDevice>(
                 instance().vkEnumeratePhysicalDevices, instance().handle)) {
            listing.attempt([&] { listing.adapters.push_back(inspect(device)); });
        }
    });
    if (listing.adapters.empty() && listing.problems.empty()) {
        listing.problems.emplace_back("no Vulkan driver found a device");
    }
    return listing;
}

}  // namespace weft::detail::vulkan
