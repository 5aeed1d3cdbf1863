// All that Weft asks of an operating system beyond POSIX. Linux and macOS each have their answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::detail::platform {

/// What is opened at run time.
enum class Library : std::uint8_t { cuda, nvrtc, cublas_lt, opencl, vulkan, cblas };

/// The names to give `dlopen`, best first.
std::vector<const char*> names_of(Library library);

/// Where OpenCL's loader finds its drivers by default; empty if it keeps no such folder.
std::string opencl_driver_folder();

struct Processor {
    /// Each is empty where the system doesn't say. The vendor is spelt as x86's `cpuid` does.
    std::string name;
    std::string vendor;
    std::size_t memory = 0;
};

Processor host_processor();

bool on_main_thread();

/// Asks `has_failed` at exit, after the handlers that are registered later. If it says so, a status
/// of 0 becomes 1, and the remaining handlers still run.
void fail_exit_if(bool (*has_failed)());

// These return zeroed pages for `munmap` to free, or null with `errno` set.

/// In huge pages, where the system offers them.
void* map_buffer(std::size_t bytes);
/// It is charged only for the pages that are touched.
void* map_stack(std::size_t bytes);

}  // namespace weft::detail::platform
