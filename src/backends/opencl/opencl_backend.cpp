#include "backends/opencl/opencl_backend.hpp"

#include <pthread.h>

#include <algorithm>
#include <vector>

#include "backends/interface/gpu_backend.hpp"
#include "backends/opencl/device.hpp"
#include "backends/opencl/loader.hpp"
#include "backends/opencl/memory.hpp"
#include "backends/opencl/program.hpp"
#include "backends/opencl/queue.hpp"
#include "embedded/raw_prelude.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/float_modes.hpp"
#include "support/platform/platform.hpp"

#include <CL/cl_ext.h>

namespace weft::detail::opencl {
namespace {

/// CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL, which Khronos' headers leave out.
constexpr cl_mem_flags intel_unrestricted_size = 1U << 23;

/// The size of a new thread's stack, which follows `ulimit -s`.
std::size_t default_stack_bytes() {
    pthread_attr_t attributes;
    std::size_t bytes = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
}

class OpenclBackend final : public GpuBackend {
public:
    OpenclBackend(const DeviceFacts& facts, ModuleCompiler compiler)
        : GpuBackend(facts.info, facts.target, compiler),
          facts_(facts),
          device_(facts.handle),
          workarounds_(facts.target.workarounds),
          context_(create("opening a device", cl().clCreateContext, nullptr, 1, &device_, nullptr,
                          nullptr)),
          service_queue_(create_queue()) {
        // OpenCL states no limit, but drivers have CUDA's, or count threads in 32 bits.
        traits_.max_grid = {INT32_MAX, 65535, 65535};
        traits_.max_row_threads = std::size_t{1} << 31;
        if (workarounds_.stacks_tile_locals) {
            traits_.max_tile_stack = default_stack_bytes() / 4;
        }
        traits_.max_tile = property<Extents>(device_, CL_DEVICE_MAX_WORK_ITEM_SIZES);
        traits_.max_block_bytes = property<std::size_t>(device_, CL_DEVICE_MAX_PARAMETER_SIZE);
        traits_.buffer_limit = "CL_DEVICE_MAX_MEM_ALLOC_SIZE";
        traits_.raw_prelude = embedded::raw_prelude();
        traits_.compiler = fmt::format("{} {} {}", facts.info.driver, facts.info.name,
                                       property<std::string>(device_, CL_DEVICE_VERSION));
        traits_.native = {context_.get(), device_,
                          property<cl_platform_id>(device_, CL_DEVICE_PLATFORM)};
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) override {
        const FloatModes modes;
        if (placement == Placement::mapped) {
            return allocate_mapped(bytes);
        }
        const bool staging = placement == Placement::staging;
        cl_int status = CL_SUCCESS;
        const cl_mem_flags flags = CL_MEM_READ_WRITE | (staging ? CL_MEM_ALLOC_HOST_PTR : 0) |
                                   (bytes > facts_.usual_max_buffer ? intel_unrestricted_size : 0);
        cl_mem buffer = cl().clCreateBuffer(context_.get(), flags, bytes, nullptr, &status);
        auto memory = std::make_unique<OpenclMemory>(OwnedBuffer(buffer));
        if (status == CL_SUCCESS && staging) {
            status = memory->map(service_queue_.get(), bytes);
        } else if (status == CL_SUCCESS) {
            // Drivers allocate at first use, which is too late to learn that there is no room.
            status = cl().clEnqueueMigrateMemObjects(service_queue_.get(), 1, &buffer,
                                                     CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0,
                                                     nullptr, nullptr);
            status = status == CL_SUCCESS ? cl().clFinish(service_queue_.get()) : status;
        }
        if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
            return nullptr;
        }
        check(status, "allocating");
        return memory;
    }

    std::unique_ptr<Memory> wrap(const NativeBuffer& native, std::size_t bytes) override {
        auto* buffer = static_cast<cl_mem>(native.handle);
        if (buffer == nullptr ||
            query<cl_context>(cl().clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != context_.get()) {
            fail<InvalidArgument>(
                "wrap: NativeBuffer::handle is no cl_mem of the device's context");
        }
        const auto size = query<std::size_t>(cl().clGetMemObjectInfo, buffer, CL_MEM_SIZE);
        if (native.offset > size || bytes > size - native.offset) {
            fail<InvalidArgument>("wrap: {} bytes at offset {} don't fit a cl_mem of {} bytes",
                                  bytes, native.offset, size);
        }
        check(cl().clRetainMemObject(buffer), "retaining a buffer");
        auto memory = std::make_unique<OpenclMemory>(OwnedBuffer(buffer), native.offset);
        if (auto* parent =
                query<cl_mem>(cl().clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT)) {
            memory->address_space = parent;
            memory->parent_offset =
                query<std::size_t>(cl().clGetMemObjectInfo, buffer, CL_MEM_OFFSET);
        }
        return memory;
    }

    std::unique_ptr<Queue> open_queue(void* native) override {
        if (native == nullptr) {
            return adopt_queue(create_queue(), workarounds_);
        }
        auto* queue = static_cast<cl_command_queue>(native);
        if (query<cl_context>(cl().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT) !=
                context_.get() ||
            query<cl_bitfield>(cl().clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) !=
                CL_QUEUE_PROFILING_ENABLE) {
            fail<InvalidArgument>(
                "Stream::wrap: expected an in-order queue of the device's context, with profiling");
        }
        check(cl().clRetainCommandQueue(queue), "retaining a queue");
        return adopt_queue(OwnedQueue(queue), workarounds_);
    }

    std::shared_ptr<Module> compile(const Source& source) override {
        return compile_program(context_.get(), facts_, source);
    }

    std::shared_ptr<Module> load(std::string_view binary, bool /*raw*/) override {
        return load_program(context_.get(), device_, binary);
    }

private:
    /// Khronos' extensions can't ask for a size of subgroup, and only tell it afterwards.
    void finish_kernel(const ir::DeviceProgram& program, DeviceKernel& kernel) const override {
        if (facts_.target.subgroup_spelling != ir::SubgroupSpelling::khronos ||
            !ir::uses_subgroups(program.kernel)) {
            return;
        }
        using SubgroupInfo = cl_int(cl_kernel, cl_device_id, cl_uint, std::size_t, const void*,
                                    std::size_t, void*, std::size_t*);
        const std::size_t tile = program.tile_size;
        const auto size =
            query<std::size_t>(cl().library.require<SubgroupInfo>("clGetKernelSubGroupInfo"),
                               static_cast<const OpenclKernel&>(kernel).handle.get(), device_,
                               CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE_KHR, sizeof(tile), &tile);
        // A ballot has 128 bits.
        if (size % facts_.target.subgroup_size != 0 || size > 128) {
            fail<CompileError>("OpenCL built {} for subgroups of {}, where Weft expected {}",
                               program.kernel.name, size, facts_.target.subgroup_size);
        }
    }

    /// A buffer that lies in the host's memory alone. Null unless the driver is known to have such.
    OwnedBuffer create_host_buffer(std::size_t bytes) const {
        cl_int status = CL_SUCCESS;
        if (workarounds_.driver == ir::DriverId::pocl) {
            return OwnedBuffer(cl().clCreateBuffer(context_.get(),
                                                   CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes,
                                                   nullptr, &status));
        }
        // From the extension cl_nv_create_buffer, which Khronos' headers leave out.
        using CreateBufferNv =
            cl_mem(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
        constexpr cl_bitfield location_host = 1;
        void* const function =
            workarounds_.driver == ir::DriverId::nvidia_opencl
                ? cl().clGetExtensionFunctionAddressForPlatform(
                      property<cl_platform_id>(device_, CL_DEVICE_PLATFORM), "clCreateBufferNV")
                : nullptr;
        if (function == nullptr) {
            return nullptr;
        }
        return OwnedBuffer(reinterpret_cast<CreateBufferNv*>(function)(
            context_.get(), CL_MEM_READ_WRITE, location_host, bytes, nullptr, &status));
    }

    /// OpenCL 1.2 leaves it undefined what the host sees of a write to a buffer that it has mapped,
    /// since a driver may keep two copies. So only a buffer that has just one will do, and a fill
    /// must bear that out.
    std::unique_ptr<Memory> allocate_mapped(std::size_t bytes) {
        auto memory = std::make_unique<OpenclMemory>(create_host_buffer(bytes));
        cl_command_queue queue = service_queue_.get();
        if (memory->buffer == nullptr || memory->map(queue, bytes) != CL_SUCCESS) {
            return nullptr;
        }
        const std::uint32_t pattern = ~0U;
        *memory->host = std::byte{0};
        const bool is_seen =
            cl().clEnqueueFillBuffer(queue, memory->buffer.get(), &pattern, sizeof(pattern), 0,
                                     sizeof(pattern), 0, nullptr, nullptr) == CL_SUCCESS &&
            cl().clFinish(queue) == CL_SUCCESS && *memory->host != std::byte{0};
        return is_seen ? std::move(memory) : nullptr;
    }

    OwnedQueue create_queue() const {
        const FloatModes modes;
        return OwnedQueue(create("creating a queue", cl().clCreateCommandQueue, context_.get(),
                                 device_, CL_QUEUE_PROFILING_ENABLE));
    }

    DeviceFacts facts_;
    cl_device_id device_;
    ir::Workarounds workarounds_;
    Owned<cl_context, &Loader::clReleaseContext> context_;
    OwnedQueue service_queue_;
};

Adapter inspect(cl_device_id device, const std::string& platform) {
    const DeviceFacts facts = inspect_device(device, platform);
    return {
        facts.info, property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
        [=](ModuleCompiler compiler) { return std::make_unique<OpenclBackend>(facts, compiler); }};
}

void list_platform(Listing& listing, cl_platform_id platform) {
    const auto name = query<std::string>(cl().clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    cl_uint count = 0;
    const cl_int status = cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    if (status != CL_SUCCESS) {
        fail<DeviceError>("{} lists no device ({})", name, describe(status));
    }
    std::vector<cl_device_id> devices(count);
    check(cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
          "listing devices");
    for (cl_device_id device : devices) {
        listing.attempt([&] { listing.adapters.push_back(inspect(device, name)); });
    }
}

/// The loader skips a driver that doesn't load, and doesn't say so.
void explain_skipped_drivers(Listing& listing) {
    const std::string chosen = environment("OCL_ICD_VENDORS");
    std::error_code error;
    for (std::filesystem::directory_iterator
             file(chosen.empty() ? platform::opencl_driver_folder() : chosen, error),
         end;
         !error && file != end; file.increment(error)) {
        if (file->path().extension() == ".icd") {
            listing.attempt([&] {
                const std::string library(trim(read_file(file->path())));
                const SharedLibrary driver{library.c_str()};
            });
        }
    }
}

void list_platforms(Listing& listing) {
    cl_uint count = 0;
    const cl_int status = cl().clGetPlatformIDs(0, nullptr, &count);
    explain_skipped_drivers(listing);
    if (status == CL_PLATFORM_NOT_FOUND_KHR || (status == CL_SUCCESS && count == 0)) {
        fail<DeviceError>("the OpenCL loader found no driver");
    }
    check(status, "listing drivers");
    std::vector<cl_platform_id> platforms(count);
    check(cl().clGetPlatformIDs(count, platforms.data(), nullptr), "listing drivers");
    for (cl_platform_id platform : platforms) {
        listing.attempt([&] { list_platform(listing, platform); });
    }
}

}  // namespace

Listing list_adapters() {
    Listing listing;
    listing.attempt([&] { list_platforms(listing); });
    return listing;
}

}  // namespace weft::detail::opencl
