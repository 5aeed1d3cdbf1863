#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "codegen/print.hpp"
#include "commands.hpp"
#include "ir/dump.hpp"
#include "ir/serialize.hpp"
#include "ir/specialize.hpp"
#include "runtime/errors.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"

#ifdef WEFT_WITH_VULKAN
#include "backends/vulkan/glsl.hpp"
#endif

namespace weft::cli {
namespace {

using namespace detail;

ir::Module find_kernels(const std::string& path) {
    const std::string file = read_file(path);
    ir::Module kernels;
    std::string damage;
    for (std::size_t start = file.find(ir::module_magic); start != std::string::npos;
         start = file.find(ir::module_magic, start + 1)) {
        try {
            for (ir::Kernel& kernel : ir::deserialize(std::string_view(file).substr(start))) {
                // Library functions have no parameters; a kernel has at least its callable.
                if (!kernel.parameters.empty()) {
                    kernels.push_back(std::move(kernel));
                }
            }
        } catch (const CompileError& error) {
            damage += fmt::format("\n  at byte {}: {}", start, error.what());
        }
    }
    if (kernels.empty()) {
        fail<InvalidArgument>("{} holds no kernels that this Weft can read{}", path, damage);
    }
    if (!damage.empty()) {
        fmt::print(stderr, "weft: skipped in {}:{}\n", path, damage);
    }
    return kernels;
}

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

/// A common launch: aligned buffers, an automatic tile, and 256 elements of each tile memory. With
/// no launch to give them, constants stay arguments.
std::string translate(ir::Kernel kernel, ir::Language language) {
    ir::Specialization facts{.tile = {256, 1, 1}, .rank = 1};
    if (!kernel.cooperative && ir::depends_on_shape(kernel)) {
        facts = {.tile = {32, 8, 1}, .rank = 3};
    }
    for (Parameter& parameter : kernel.parameters) {
        if (parameter.binding == Binding::constant) {
            parameter.binding = Binding::value;
        }
        facts.arguments.push_back({.aligned = parameter.is_buffer(),
                                   .count = parameter.binding == Binding::tile_memory ? 256U : 0U});
    }
    const bool glsl = language == ir::Language::glsl;
    const bool cuda = language == ir::Language::cuda;
    const ir::Target target{.language = language,
                            .max_direct_bytes = glsl ? 128U : 1024U,
                            .subgroup_size = glsl || cuda ? 32U : 1U,
                            .atomic_add_f32 = cuda,
                            .atomic_add_f64 = cuda,
                            .math_library = codegen::math_library};
    return codegen::print(ir::specialize(kernel, facts, target), target);
}

std::string show(const ir::Kernel& kernel, const std::string& target) {
    if (target == "ir") {
        return ir::dump(kernel);
    }
    if (target != "spirv") {
        return translate(kernel, target == "cuda"     ? ir::Language::cuda
                                 : target == "opencl" ? ir::Language::opencl
                                                      : ir::Language::glsl);
    }
#ifdef WEFT_WITH_VULKAN
    return vulkan::disassemble_spirv(
        vulkan::compile_glsl(kernel.name, translate(kernel, ir::Language::glsl)));
#else
    fail<InvalidArgument>("this build of Weft leaves Vulkan out, and SPIR-V with it");
#endif
}

}  // namespace

void inspect(const std::string& program, const std::string& target, const std::string& filter) {
    ir::Module kernels = find_kernels(program);
    std::erase_if(kernels, [&](const ir::Kernel& kernel) {
        return kernel.name.find(filter) == std::string::npos;
    });
    if (kernels.empty()) {
        fail<InvalidArgument>("no kernel's name in {} contains \"{}\"", program, filter);
    }
    std::ranges::sort(kernels, {}, &ir::Kernel::name);
    for (const ir::Kernel& kernel : kernels) {
        if (target.empty()) {
            fmt::print("{}({}){}\n", kernel.name, describe_parameters(kernel),
                       kernel.cooperative ? " in tiles" : "");
        } else {
            fmt::print("{} {}\n{}\n", target == "spirv" ? ";" : "//", kernel.name,
                       show(kernel, target));
        }
    }
}

}  // namespace weft::cli
