#include "backends/cuda/nvrtc.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "backends/cuda/marked_headers.hpp"
#include "support/errors.hpp"
#include "support/libraries/driver_scope.hpp"
#include "support/libraries/shared_library.hpp"
#include "support/text.hpp"

namespace weft::detail::cuda {
namespace {

using ProgramHandle = struct OpaqueProgram*;
using Texts = const char* const*;

/// `ptxas` optimises all of a kernel's functions together, in a time that grows with the square of
/// their length. At this many lines that is a few seconds. bench/kernel_times.py has the same rule.
constexpr std::ptrdiff_t max_fully_optimized_lines = 40'000;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
struct NvrtcFunctions {
    explicit NvrtcFunctions(const char* file) : library(file) {
        check(nvrtcVersion(&major, &minor));
    }

    void check(int result) const {
        if (result != 0) {
            fail<DeviceError>("NVRTC failed: {}", nvrtcGetErrorString(result));
        }
    }

    std::string fetch(ProgramHandle program, int (*get_size)(ProgramHandle, std::size_t*),
                      int (*get)(ProgramHandle, char*)) const {
        std::size_t size = 0;
        check(get_size(program, &size));
        std::string bytes(size, '\0');
        if (size != 0) {
            check(get(program, bytes.data()));
        }
        return bytes;
    }

    SharedLibrary library;
    int major = 0;
    int minor = 0;

#define WEFT_SYMBOL(name, ...) \
    int (*const name)(__VA_ARGS__) = library.require<int(__VA_ARGS__)>(#name)
    WEFT_SYMBOL(nvrtcVersion, int*, int*);
    WEFT_SYMBOL(nvrtcGetNumSupportedArchs, int*);
    WEFT_SYMBOL(nvrtcGetSupportedArchs, int*);
    WEFT_SYMBOL(nvrtcCreateProgram, ProgramHandle*, const char*, const char*, int, Texts, Texts);
    WEFT_SYMBOL(nvrtcDestroyProgram, ProgramHandle*);
    WEFT_SYMBOL(nvrtcCompileProgram, ProgramHandle, int, Texts);
    WEFT_SYMBOL(nvrtcGetProgramLogSize, ProgramHandle, std::size_t*);
    WEFT_SYMBOL(nvrtcGetProgramLog, ProgramHandle, char*);
    WEFT_SYMBOL(nvrtcGetCUBINSize, ProgramHandle, std::size_t*);
    WEFT_SYMBOL(nvrtcGetCUBIN, ProgramHandle, char*);
    WEFT_SYMBOL(nvrtcGetPTXSize, ProgramHandle, std::size_t*);
    WEFT_SYMBOL(nvrtcGetPTX, ProgramHandle, char*);
#undef WEFT_SYMBOL
    const char* (*const nvrtcGetErrorString)(int) =
        library.require<const char*(int)>("nvrtcGetErrorString");
};
// NOLINTEND(readability-identifier-naming)

namespace {

struct DestroyProgram {
    void operator()(ProgramHandle program) const { api->nvrtcDestroyProgram(&program); }

    const NvrtcFunctions* api = nullptr;
};

std::vector<std::string> options_for(const Source& source, Architecture architecture,
                                     std::array<int, 2> version) {
    std::vector<std::string> options = source.options;
    const auto add_default = [&](std::string_view short_name, std::string_view long_name,
                                 const std::string& value) {
        if (std::ranges::none_of(options, [&](const std::string& option) {
                return option.starts_with(short_name) || option.starts_with(long_name);
            })) {
            options.push_back(fmt::format("{}={}", long_name, value));
        }
    };
    add_default("-arch", "--gpu-architecture",
                fmt::format("{}_{}", architecture.native ? "sm" : "compute", architecture.number));
    add_default("-std", "--std", "c++17");
    options.emplace_back("--generate-line-info");
    // It leaves out textures and the device runtime, which take an eighth of a small kernel's time.
    if (!source.raw && version >= std::array{12, 4}) {
        options.emplace_back("--minimal");
    }
    if (!source.raw && std::ranges::count(source.text, '\n') > max_fully_optimized_lines &&
        version >= std::array{12, 9}) {
        options.emplace_back("--Ofast-compile=min");
    }
    if (source.float_mode == ir::FloatMode::fast) {
        options.emplace_back("--use_fast_math");
    } else if (source.float_mode == ir::FloatMode::exact || !source.raw) {
        // In a generated kernel, all that is to be fused has been.
        options.emplace_back("--fmad=false");
    }
    return options;
}

struct NvrtcBuild {
    std::unique_ptr<OpaqueProgram, DestroyProgram> program;
    int result = 0;
    std::string log;
};

NvrtcBuild attempt_build(const NvrtcFunctions& api, const Source& source, Architecture architecture,
                         const std::map<std::string, std::string>& headers) {
    std::vector<const char*> header_names;
    std::vector<const char*> header_texts;
    for (const auto& [name, text] : headers) {
        header_names.push_back(name.c_str());
        header_texts.push_back(text.c_str());
    }
    ProgramHandle program = nullptr;
    // A kernel's name may hold characters that the assembler refuses in a file's.
    const char* file = source.raw ? source.name.c_str() : "kernel.cu";
    const std::string text = source.preamble + source.text;
    api.check(api.nvrtcCreateProgram(&program, text.c_str(), file, static_cast<int>(headers.size()),
                                     header_texts.data(), header_names.data()));
    NvrtcBuild attempt{.program = {program, {&api}}};

    const std::vector<std::string> options =
        options_for(source, architecture, {api.major, api.minor});
    std::vector<const char*> texts(options.size());
    std::ranges::transform(options, texts.begin(), &std::string::c_str);
    attempt.result = api.nvrtcCompileProgram(program, static_cast<int>(texts.size()), texts.data());
    attempt.log = api.fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
    return attempt;
}

}  // namespace

Architecture choose_architecture(int capability, std::span<const int> known) {
    int best = 0;
    for (const int number : known) {
        best = number <= capability ? std::max(best, number) : best;
    }
    if (best == 0) {
        fail<DeviceError>("the installed NVRTC no longer builds for compute capability {}.{}",
                          capability / 10, capability % 10);
    }
    return {best, best == capability};
}

Nvrtc::Nvrtc(GpuNeeds needs)
    : api_(&load_newest<NvrtcFunctions>(platform::Library::nvrtc, needs)) {}

std::array<int, 2> Nvrtc::version() const { return {api_->major, api_->minor}; }

Architecture Nvrtc::architecture_for(int capability) const {
    int count = 0;
    api_->check(api_->nvrtcGetNumSupportedArchs(&count));
    std::vector<int> known(static_cast<std::size_t>(count));
    api_->check(api_->nvrtcGetSupportedArchs(known.data()));
    return choose_architecture(capability, known);
}

std::string Nvrtc::compile(const Source& source, Architecture architecture, std::string* ptx,
                           std::string* log) const {
    const DriverScope scope;
    const NvrtcFunctions& api = *api_;
    NvrtcBuild attempt = attempt_build(api, source, architecture, {});
    if (attempt.result != 0 && source.raw &&
        attempt.log.find(byte_order_mark) != std::string::npos) {
        attempt = attempt_build(api, source, architecture, replace_marked_headers(source));
    }
    if (attempt.result != 0) {
        fail<CompileError>("NVRTC can't build {}: {}\n{}", source.name,
                           api.nvrtcGetErrorString(attempt.result), trim(attempt.log));
    }
    ProgramHandle program = attempt.program.get();
    if (log != nullptr) {
        *log = attempt.log;
    }
    if (ptx != nullptr) {
        *ptx = api.fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX);
    }
    std::string cubin = api.fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
    return cubin.empty() ? api.fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX) : cubin;
}

}  // namespace weft::detail::cuda
