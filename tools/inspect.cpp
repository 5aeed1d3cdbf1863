#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "commands.hpp"
#include "compiler/ir/formats/dump.hpp"
#include "compiler/targets/print.hpp"
#include "kernels.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

#ifdef WEFT_WITH_VULKAN
#include "backends/vulkan/spirv/glsl.hpp"
#endif

namespace weft::cli {
namespace {

using namespace detail;

std::string describe_parameters(const ir::Kernel& kernel) {
    std::vector<std::string> parts;
    // The last is the callable itself.
    for (const Parameter& parameter :
         std::span(kernel.parameters).first(kernel.parameters.size() - 1)) {
        parts.push_back(
            fmt::format("{}{} of {}", parameter.is_buffer() && parameter.written ? "written " : "",
                        ir::describe(parameter.binding), describe_bytes(parameter.size)));
    }
    return join(parts, ", ");
}

std::string translate(const ir::Kernel& kernel, const std::string& language) {
    const ir::Target target = typical_target(language);
    return codegen::print(typical_program(kernel, target), target);
}

std::string show(const ir::Kernel& kernel, const std::string& target) {
    if (target == "spirv") {
#ifdef WEFT_WITH_VULKAN
        return vulkan::disassemble_spirv(
            vulkan::compile_glsl(kernel.name, translate(kernel, "glsl")));
#else
        fail<InvalidArgument>("this build of Weft leaves Vulkan out, and SPIR-V with it");
#endif
    }
    return target == "ir" ? ir::dump(kernel) : translate(kernel, target);
}

}  // namespace

void inspect(const std::string& program, const std::string& target, const std::string& filter) {
    auto [kernels, damage] = find_kernels(program);
    if (!damage.empty()) {
        fmt::print(stderr, "weft: skipped in {}:{}\n", program, damage);
    }
    std::erase_if(kernels, [&](const ir::Kernel& kernel) {
        return kernel.name.find(filter) == std::string::npos;
    });
    if (kernels.empty()) {
        fail<InvalidArgument>("no kernel's name in {} contains \"{}\"", program, filter);
    }
    std::ranges::sort(kernels, {}, &ir::Kernel::name);
    std::size_t refused = 0;
    for (const ir::Kernel& kernel : kernels) {
        if (target.empty()) {
            fmt::print("{}({}){}\n", kernel.name, describe_parameters(kernel),
                       kernel.cooperative ? " in tiles" : "");
            continue;
        }
        try {
            fmt::print("{} {}\n{}\n", target == "spirv" ? ";" : "//", kernel.name,
                       show(kernel, target));
        } catch (const CompileError& error) {
            // One kernel that needs 64-bit atomics must not hide the rest.
            fmt::print(stderr, "weft: {}\n", error.what());
            ++refused;
        }
    }
    if (refused != 0) {
        fail<CompileError>("{} of {} kernels have no form in {}", refused, kernels.size(), target);
    }
}

}  // namespace weft::cli
