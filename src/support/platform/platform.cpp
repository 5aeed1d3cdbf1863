#include "support/platform/platform.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#include <pthread.h>
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
#endif

#include "support/text.hpp"

namespace weft::detail::platform {
namespace {

void* map_pages(std::size_t bytes, int flags) {
    void* pages =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return pages == MAP_FAILED ? nullptr : pages;
}

std::size_t physical_memory() {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace

const void* image_at(const void* address) {
    Dl_info found{};
    return dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
}

std::string system_version() {
    utsname system{};
    uname(&system);
    return std::string(system.sysname) + " " + system.release;
}

#ifdef __APPLE__

std::vector<const char*> names_of(Library library) {
    switch (library) {
    case Library::cuda: return {"libcuda.dylib"};
    case Library::nvrtc: return {"libnvrtc.dylib"};
    case Library::cublas_lt: return {"libcublasLt.dylib"};
    case Library::opencl: return {"/System/Library/Frameworks/OpenCL.framework/OpenCL"};
    case Library::cblas: return {"/System/Library/Frameworks/Accelerate.framework/Accelerate"};
    case Library::metal: return {"/System/Library/Frameworks/Metal.framework/Metal"};
    case Library::metal_performance_shaders:
        return {
            "/System/Library/Frameworks/MetalPerformanceShaders.framework/MetalPerformanceShaders"};
    case Library::vulkan:
        // dlopen may look in neither the Vulkan SDK's folder nor Homebrew's. MoltenVK also serves
        // without a loader.
        return {"libvulkan.1.dylib",
                "/usr/local/lib/libvulkan.1.dylib",
                "/opt/homebrew/lib/libvulkan.1.dylib",
                "libMoltenVK.dylib",
                "/usr/local/lib/libMoltenVK.dylib",
                "/opt/homebrew/lib/libMoltenVK.dylib"};
    }
    return {};
}

bool is_macos() { return true; }

std::string opencl_driver_folder() { return ""; }

Processor host_processor() {
    const auto property = [](const char* key) {
        std::array<char, 256> text{};
        std::size_t room = text.size() - 1;
        return std::string(sysctlbyname(key, text.data(), &room, nullptr, 0) == 0 ? text.data()
                                                                                  : "");
    };
    return {property("machdep.cpu.brand_string"), property("machdep.cpu.vendor"),
            physical_memory()};
}

std::vector<GraphicsCard> graphics_cards() { return {}; }

bool on_main_thread() { return pthread_main_np() != 0; }

const void* program_image() { return _dyld_get_image_header(0); }

// A handler can't learn the status here, so any status becomes 1.
void fail_exit_if(bool (*has_failed)()) {
    static bool (*const ask)() = has_failed;
    std::atexit([] {
        if (ask()) {
            std::exit(EXIT_FAILURE);
        }
    });
}

std::timespec time_of_last_write(const struct stat& status) { return status.st_mtimespec; }

int open_unnamed_file(const std::string& /*folder*/, unsigned /*mode*/) { return -1; }

bool name_file(int /*descriptor*/, const std::string& /*path*/) {
    errno = ENOTSUP;
    return false;
}

void* map_buffer(std::size_t bytes) { return map_pages(bytes, 0); }

void* map_stack(std::size_t bytes) { return map_pages(bytes, 0); }

#else

std::vector<const char*> names_of(Library library) {
    switch (library) {
    case Library::cuda: return {"libcuda.so.1"};
    case Library::nvrtc:
        return {"libnvrtc.so.13",
                "libnvrtc.so.12",
                "libnvrtc.so",
                "/usr/local/cuda/lib64/libnvrtc.so",
                "/usr/local/cuda-13/lib64/libnvrtc.so.13",
                "/usr/local/cuda-12/lib64/libnvrtc.so.12"};
    case Library::cublas_lt:
        return {"libcublasLt.so.13", "libcublasLt.so.12", "/usr/local/cuda/lib64/libcublasLt.so",
                "/usr/local/cuda-13/lib64/libcublasLt.so.13",
                "/usr/local/cuda-12/lib64/libcublasLt.so.12"};
    case Library::opencl: return {"libOpenCL.so.1", "libOpenCL.so"};
    case Library::cblas: return {"libopenblas.so.0", "libcblas.so.3"};
    case Library::vulkan: return {"libvulkan.so.1"};
    case Library::metal:
    case Library::metal_performance_shaders:
        // Only a stand-in can serve here.
        if (const char* const path = std::getenv("WEFT_METAL_LIBRARY");
            path != nullptr && *path != 0) {
            return {path};
        }
    }
    return {};
}

bool is_macos() { return false; }

std::string opencl_driver_folder() { return "/etc/OpenCL/vendors"; }

Processor host_processor() {
    const auto property = [](std::string_view key) {
        std::ifstream file("/proc/cpuinfo");
        for (std::string line; std::getline(file, line);) {
            if (line.starts_with(key)) {
                return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
            }
        }
        return std::string();
    };
    return {property("model name"), property("vendor_id"), physical_memory()};
}

std::vector<GraphicsCard> graphics_cards() {
    namespace fs = std::filesystem;
    std::vector<GraphicsCard> cards;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator("/sys/bus/pci/devices", error)) {
        const fs::path& device = entry.path();
        const auto number = [&](const char* name) {
            std::uint32_t value = 0;
            std::ifstream(device / name) >> std::hex >> value;
            return value;
        };
        constexpr std::uint32_t display_controller = 3;
        if (number("class") >> 16 == display_controller) {
            cards.push_back({device.filename(), number("vendor"), number("device"),
                             fs::read_symlink(device / "driver", error).filename()});
        }
    }
    return cards;
}

bool on_main_thread() { return gettid() == getpid(); }

const void* program_image() { return image_at(reinterpret_cast<const void*>(getauxval(AT_ENTRY))); }

// glibc lets a handler call `exit` again, and then goes on with the handlers that remain.
void fail_exit_if(bool (*has_failed)()) {
    const auto handler = [](int status, void* ask) {
        if (reinterpret_cast<bool (*)()>(ask)() && status == 0) {
            std::exit(EXIT_FAILURE);
        }
    };
    on_exit(handler, reinterpret_cast<void*>(has_failed));
}

std::timespec time_of_last_write(const struct stat& status) { return status.st_mtim; }

int open_unnamed_file(const std::string& folder, unsigned mode) {
    // Without privileges, only this folder can give the file its name.
    return access("/proc/self/fd", X_OK) != 0
               ? -1
               : open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

bool name_file(int descriptor, const std::string& path) {
    const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
    return linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void* map_buffer(std::size_t bytes) {
    void* pages = map_pages(bytes, 0);
    if (pages != nullptr) {
        madvise(pages, bytes, MADV_HUGEPAGE);
    }
    return pages;
}

void* map_stack(std::size_t bytes) { return map_pages(bytes, MAP_NORESERVE | MAP_STACK); }

#endif

}  // namespace weft::detail::platform
