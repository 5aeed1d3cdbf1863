// The device, its memory, and the capture of traces.
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "commands.hpp"
#include "resources.hpp"

namespace stand_in {
namespace {

constexpr UInt working_set = UInt{3} << 30;
constexpr UInt max_buffer = UInt{2} << 30;
constexpr UInt page = 16 << 10;

/// With a page after it that is never open.
UInt mapped_bytes(UInt length) { return (length + page - 1) / page * page + page; }

struct Device final : Object {
    const Methods& methods() const override {
        static const Methods& all = table({
            on("name", [](Device&) { return temporary_text("Apple M1 (stand-in)"); }),
            on("architecture", [](Device&) { return temporary_text("applegpu_g13g"); }),
            on("supportsFamily:",
               [](Device&, Int family) { return family > 1000 && family <= 1007; }),
            on("hasUnifiedMemory", [](Device&) { return true; }),
            on("recommendedMaxWorkingSetSize", [](Device&) { return working_set; }),
            on("maxBufferLength", [](Device&) { return max_buffer; }),
            on("maxThreadgroupMemoryLength", [](Device&) -> UInt { return max_tile_memory; }),
            on("maxThreadsPerThreadgroup", [](Device&) { return Size{1024, 1024, 1024}; }),
            on("newBufferWithLength:options:",
               [](Device&, UInt length, UInt options) -> Object* {
                   require(length != 0 && length <= max_buffer,
                           "a buffer's length is out of range");
                   return new Buffer(length, options >> 4 & 15);
               }),
            on("newCommandQueue", [](Device&) { return new_queue(); }),
            on("newFence", [](Device&) { return new_fence(); }),
            on("newSharedEvent", [](Device&) { return new_event(); }),
            on("newResidencySetWithDescriptor:error:",
               [](Device&, Object* descriptor, Object**) -> Object* {
                   alive(descriptor);
                   return new ResidencySet;
               }),
            on("newLibraryWithSource:options:error:",
               [](Device&, Object* source, Object* options, Object** error) {
                   return new_library(as<Text>(source).text, options, error);
               }),
            // Here a .metallib is its magic number, and then source.
            on("newLibraryWithData:error:",
               [](Device&, Object* data, Object** error) {
                   const std::string& bytes = as<Text>(data).text;
                   return bytes.starts_with("MTLB") ? new_library(bytes.substr(4), nullptr, error)
                                                    : report(error, "Invalid library file");
               }),
            on("newComputePipelineStateWithDescriptor:options:reflection:error:",
               [](Device&, Object* descriptor, UInt options, Object** reflection, Object** error) {
                   return new_pipeline(descriptor, options, reflection, error);
               }),
            on("newBinaryArchiveWithDescriptor:error:",
               [](Device&, Object* descriptor, Object** error) {
                   return new_archive(descriptor, error);
               }),
        });
        return all;
    }
};

struct CaptureDescriptor final : Object {
    const Methods& methods() const override {
        using Self = CaptureDescriptor;
        static const Methods& all = table(
            {on("setCaptureObject:", [](Self& self, Object* given) { self.target = given; }),
             on("setDestination:", [](Self& self, Int given) { self.destination = given; }),
             on("setOutputURL:", [](Self& self, Object* url) { self.path = as<Text>(url).text; })});
        return all;
    }

    Object* target = nullptr;
    Int destination = 1;
    std::string path;
};

/// Here a trace is a folder with one file, which counts the dispatches that were committed.
struct CaptureManager final : Object {
    const Methods& methods() const override {
        using Self = CaptureManager;
        static const Methods& all =
            table({on("supportsDestination:",
                      [](Self&, Int) { return std::getenv("MTL_CAPTURE_ENABLED") != nullptr; }),
                   on("startCaptureWithDescriptor:error:",
                      [](Self& self, Object* descriptor, Object** error) {
                          return self.start(as<CaptureDescriptor>(descriptor), error);
                      }),
                   on("stopCapture", [](Self& self) {
                       std::ofstream(std::exchange(self.path, "") + "/dispatches")
                           << counter("dispatches") - self.dispatches_before;
                   })});
        return all;
    }

    bool start(const CaptureDescriptor& descriptor, Object** error) {
        require(descriptor.target == the_device() && descriptor.destination == 2 && path.empty(),
                "a capture is wrongly described");
        if (std::error_code ignored; !std::filesystem::create_directory(descriptor.path, ignored)) {
            report(error, "the path exists, or can't be made");
            return false;
        }
        path = descriptor.path;
        dispatches_before = counter("dispatches");
        return true;
    }

    std::string path;
    long dispatches_before = 0;
};

[[maybe_unused]] const std::array device_classes{
    allocating_class<Object>("MTLResidencySetDescriptor"),
    allocating_class<CaptureDescriptor>("MTLCaptureDescriptor"),
    new Class("MTLCaptureManager", {on("sharedCaptureManager", [](Class&) -> Object* {
                  static auto* const manager = new CaptureManager;
                  return manager;
              })})};

}  // namespace

Object* the_device() {
    static auto* const device = new Device;
    return device;
}

Buffer::Buffer(UInt bytes, UInt storage) : length(bytes), storage_mode(storage) {
    const UInt mapped = mapped_bytes(length);
    void* const first = mmap(nullptr, mapped, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    void* const second = mremap(first, 0, mapped, MREMAP_MAYMOVE);
    require(first != MAP_FAILED && second != MAP_FAILED, "it has no room for a buffer");
    mprotect(second, mapped, PROT_NONE);
    host = static_cast<std::byte*>(first);
    on_gpu = static_cast<std::byte*>(second);
}

Buffer::~Buffer() {
    munmap(host, mapped_bytes(length));
    munmap(on_gpu, mapped_bytes(length));
}

void Buffer::set_resident(bool is_resident) const {
    mprotect(on_gpu, mapped_bytes(length) - page, is_resident ? PROT_READ | PROT_WRITE : PROT_NONE);
}

const Methods& Buffer::methods() const {
    static const Methods& all = table(
        {on("device", [](Buffer&) { return the_device(); }),
         on("length", [](Buffer& self) { return self.length; }),
         on("storageMode", [](Buffer& self) { return self.storage_mode; }),
         on("gpuAddress", [](Buffer& self) { return reinterpret_cast<UInt>(self.on_gpu); }),
         on("contents", [](Buffer& self) {
             require(self.storage_mode == 0, "the host asks for the bytes of a private buffer");
             return self.host;
         })});
    return all;
}

const Methods& ResidencySet::methods() const {
    using Self = ResidencySet;
    static const Methods& all = table(
        {on("addAllocation:",
            [](Self& self, Object* buffer) { self.wanted.emplace(buffer, buffer); }),
         on("removeAllocation:", [](Self& self, Object* buffer) { self.wanted.erase(buffer); }),
         on("requestResidency", [](Self&) {}), on("commit", [](Self& self) {
             self.members = self.wanted;
             counter("wired buffers") = static_cast<long>(self.members.size());
         })});
    return all;
}

// NOLINTNEXTLINE(readability-identifier-naming): it is Apple's name.
EXPORTED Object* MTLCopyAllDevices() {
    const std::scoped_lock lock(big_lock());
    auto* const devices = new List;
    devices->items.emplace_back(the_device());
    return devices;
}

}  // namespace stand_in
