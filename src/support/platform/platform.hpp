// All that Weft asks of an operating system beyond POSIX. Linux and macOS each have their answers.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

namespace weft::detail::platform {

/// What is opened at run time.
enum class Library : std::uint8_t {
    cuda,
    nvrtc,
    cublas_lt,
    opencl,
    vulkan,
    cblas,
    metal,
    metal_performance_shaders
};

/// The names to give `dlopen`, best first. There are none for what the system can't have.
std::vector<const char*> names_of(Library library);

bool is_macos();

/// The name and release of the system's kernel. Metal's compiler is updated with it.
std::string system_version();

/// Where OpenCL's loader finds its drivers by default; empty if it keeps no such folder.
std::string opencl_driver_folder();

struct Processor {
    /// Each is empty where the system doesn't say. The vendor is spelt as x86's `cpuid` does.
    std::string name;
    std::string vendor;
    std::size_t memory = 0;
};

Processor host_processor();

struct GraphicsCard {
    std::string pci_id;
    std::uint32_t vendor = 0;
    std::uint32_t model = 0;
    /// The kernel's driver for it; empty if it has none.
    std::string driver;
};

/// Those on the PCI bus, whether or not an API reaches them. Empty where the system doesn't say.
std::vector<GraphicsCard> graphics_cards();

bool on_main_thread();

/// Where the loader has mapped the program or shared library that holds `address`; null if none
/// does.
const void* image_at(const void* address);
const void* program_image();

/// Asks `has_failed` at exit, after the handlers that are registered later. If it says so, a status
/// of 0 becomes 1, and the remaining handlers still run.
void fail_exit_if(bool (*has_failed)());

std::timespec time_of_last_write(const struct stat& status);

/// Opens a new file in `folder` for writing. It has no name, so it vanishes with the process.
/// Returns -1 if that fails, as it does where the system or the file system has no such files.
int open_unnamed_file(const std::string& folder, unsigned mode);
/// Gives such a file a name that is not yet taken. If it can't, `errno` says why.
bool name_file(int descriptor, const std::string& path);

// These return zeroed pages for `munmap` to free, or null with `errno` set.

/// In huge pages, where the system offers them.
void* map_buffer(std::size_t bytes);
/// It is charged only for the pages that are touched.
void* map_stack(std::size_t bytes);

}  // namespace weft::detail::platform
