// Drivers crash and hang, and those are the reports that matter most. So this process never loads
// one: it forks for each API and each device, and says how the child ended.
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <weft/detail/function_ref.hpp>
#include <weft/device.hpp>

#include "backends/interface/hardware.hpp"
#include "commands.hpp"
#include "doctor/trials.hpp"
#include "runtime/device/device_list.hpp"
#include "support/errors.hpp"
#include "support/libraries/shared_library.hpp"
#include "support/platform/platform.hpp"
#include "support/text.hpp"

// NOLINTNEXTLINE(readability-redundant-declaration): macOS's headers lack it.
extern char** environ;

namespace weft::cli {
namespace {

using namespace detail;

constexpr unsigned seconds_per_step = 60;

/// Prints at once, so that a crash loses nothing.
template <class... Arguments>
void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::print(format, std::forward<Arguments>(arguments)...);
    if (std::fflush(stdout) != 0) {
        fail<IoError>("can't write the report: {}", std::strerror(errno));
    }
}

/// Returns what `body` does, from 0 to 254, or nothing if its process died.
std::optional<int> in_child(FunctionRef<int()> body) {
    constexpr int threw = 255;
    const pid_t child = fork();
    if (child == 0) {
        alarm(seconds_per_step);
        try {
            _exit(body());
        } catch (const std::exception& error) {
            say("FAILED: {}\n", error.what());
            _exit(threw);
        }
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        fail<IoError>("can't start a process: {}", std::strerror(errno));
    }
    if (WIFEXITED(status)) {
        return WEXITSTATUS(status) != threw ? std::optional(WEXITSTATUS(status)) : std::nullopt;
    }
    if (WTERMSIG(status) == SIGALRM) {
        say("FAILED: no answer in {} s\n", seconds_per_step);
    } else {
        say("FAILED: the process crashed ({})\n", strsignal(WTERMSIG(status)));
    }
    return std::nullopt;
}

void describe_host() {
    utsname system{};
    uname(&system);
    const platform::Processor processor = platform::host_processor();
    say("weft {}\nsystem   {} {} {}\nmemory   {}\n", WEFT_VERSION, system.sysname, system.release,
        system.machine, describe_bytes(processor.memory));
    const std::vector<platform::GraphicsCard> cards = platform::graphics_cards();
    if (cards.empty()) {
        say("card     none on the PCI bus\n");
    }
    for (const platform::GraphicsCard& card : cards) {
        say("card     {} {} ({:04x}:{:04x}), kernel driver: {}\n", card.pci_id,
            to_string(vendor_from_pci(card.vendor)), card.vendor, card.model,
            card.driver.empty() ? "none" : card.driver);
    }
    for (char** entry = environ; *entry != nullptr; ++entry) {
        for (const char* start : {"WEFT_", "VK_", "OCL_ICD_", "CUDA_VISIBLE_", "RUSTICL_"}) {
            if (std::string_view(*entry).starts_with(start)) {
                say("setting  {}\n", *entry);
            }
        }
    }
}

/// What to do about an API through which no GPU was found. The packages' names are Debian's.
void advise(Api api, bool has_loader) {
    const auto check_variables = [](std::initializer_list<const char*> names) {
        for (const char* name : names) {
            if (std::getenv(name) != nullptr) {
                say("  > {} is set, and may hide your GPU. Correct it, or unset it.\n", name);
            }
        }
    };
    if (api == Api::cuda) {
        check_variables({"CUDA_VISIBLE_DEVICES"});
        say("  > For an NVIDIA GPU, install its driver (nvidia-driver) and NVRTC (libnvrtc12, or "
            "the CUDA toolkit).\n  > One older than the RTX 20 series needs NVRTC 12.\n");
    } else if (api == Api::metal) {
        say("  > Metal serves Macs from the M1 on, with macOS 15 or later.\n");
    } else if (api == Api::opencl) {
        check_variables({"OCL_ICD_VENDORS"});
        say("  > For a GPU, install {}its driver.\n"
            "  > AMD: rocm-opencl-icd; Intel: intel-opencl-icd; NVIDIA: nvidia-opencl-icd.\n"
            "  > AMD's and Intel's also need you to be in the group `render`.\n",
            has_loader ? "" : "the loader (ocl-icd-libopencl1) and ");
    } else if (api == Api::vulkan) {
        check_variables({"VK_DRIVER_FILES", "VK_ICD_FILENAMES"});
        say("  > For a GPU, install {}its driver.\n"
            "  > AMD and Intel: mesa-vulkan-drivers; NVIDIA: nvidia-vulkan-icd.\n",
            has_loader ? "" : "the loader (libvulkan1) and ");
    }
}

void describe_library(const char* name, platform::Library library, const char* package) {
    try {
        const SharedLibrary opened(library);
        say("  {} is there, for matrix products\n", name);
    } catch (const DeviceError&) {
        say("  {} is missing. It is optional, and speeds up some matrix products: {}\n", name,
            package);
    }
}

/// Returns the number of its devices.
int describe_api(Api api) {
    const ApiDevices& found = devices_of(api);
    bool has_gpu = false;
    for (const Device device : found.devices) {
        const DeviceInfo& info = device.info();
        say("  found {}, driver {}{}\n", to_string(device), info.driver,
            info.software ? ", which runs on the CPU" : "");
        has_gpu |= !info.software;
    }
    for (const std::string& problem : found.problems) {
        say("  missed: {}\n", problem);
    }
    if (!has_gpu) {
        advise(api, !found.devices.empty());
    }
    if (api == Api::cpu) {
        describe_library("CBLAS", platform::Library::cblas, "libopenblas0");
    } else if (api == Api::cuda && has_gpu) {
        describe_library("cuBLASLt", platform::Library::cublas_lt, "libcublaslt12");
    }
    return static_cast<int>(found.devices.size());
}

void describe_device(const DeviceInfo& info) {
    say("{}, {}\n  {} of memory, {} in one buffer; tiles of {} threads and {}; subgroups of {}\n"
        "  features: {}\n",
        info.name, info.driver, describe_bytes(info.memory), describe_bytes(info.max_buffer),
        info.max_tile_size, describe_bytes(info.tile_memory), info.subgroup_size,
        info.features != 0 ? join(features_of(info), " ") : "none");
    if (!info.has(Feature::f64)) {
        say("  It has no double, so Weft computes that in software.\n");
    }
}

/// Returns how many trials failed.
int try_device(const std::string& id) {
    const Device device = Device::select(id);
    Device::set_current(device);
    describe_device(device.info());
    int failures = 0;
    for (const std::span<const Trial> trials : {conformance_trials(), speed_trials()}) {
        for (const Trial& trial : trials) {
            say("  {:20} ", trial.name);
            alarm(seconds_per_step);
            try {
                say("{}\n", trial.run());
            } catch (const std::exception& error) {
                say("FAILED: {}\n", error.what());
                ++failures;
            }
        }
    }
    return failures;
}

}  // namespace

bool run_doctor(const std::string& only_device) {
    const auto select = [&] {
        try {
            Device::select(only_device);
            return 0;
        } catch (const InvalidArgument& error) {
            fmt::print(stderr, "{}\n", error.what());
            return 1;
        }
    };
    if (!only_device.empty() && in_child(select) == 1) {
        fail<InvalidArgument>("without --device, `weft doctor` says what to install");
    }
    say("```\n");
    describe_host();
    int failures = 0;
    std::vector<std::string> ids;
    for (const Api api : all_apis) {
        say("\n{}\n", to_string(api));
        const std::optional<int> count = in_child([&] { return describe_api(api); });
        failures += count ? 0 : 1;
        for (int number = 0; number < count.value_or(0); ++number) {
            ids.push_back(api == Api::cpu ? "cpu" : fmt::format("{}:{}", to_string(api), number));
        }
    }
    for (const std::string& id : only_device.empty() ? ids : std::vector{only_device}) {
        say("\n{}: ", id);
        failures += in_child([&] { return try_device(id); }).value_or(1);
    }
    say("\n{}\n```\n", failures == 0 ? "Nothing failed."
                                     : fmt::format("{} failed. Please paste all of this into a bug "
                                                   "report.",
                                                   failures));
    return failures == 0;
}

}  // namespace weft::cli
