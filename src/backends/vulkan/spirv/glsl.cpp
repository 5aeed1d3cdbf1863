#include "backends/vulkan/spirv/glsl.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <spirv-tools/libspirv.hpp>

#include "support/errors.hpp"
#include "support/float_modes.hpp"
#include "support/text.hpp"

namespace weft::detail::vulkan {

/// The linker puts this in place of glslang's optional steps. See src/CMakeLists.txt.
extern "C" [[noreturn]] void weft_unlinked_glslang_step() {
    fail<CompileError>("glslang asked for SPIR-V's optimiser, which Weft leaves out");
}

std::vector<std::uint32_t> compile_glsl(const std::string& name, const std::string& text,
                                        const std::string& preamble) {
    const FloatModes modes;
    [[maybe_unused]] static const bool started = glslang::InitializeProcess();
    constexpr auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
    // The device's own limits are checked at the launch.
    TBuiltInResource limits = *GetDefaultResources();
    limits.maxComputeWorkGroupSizeZ = limits.maxComputeWorkGroupSizeX;

    glslang::TShader shader(EShLangCompute);
    const char* const texts = text.c_str();
    shader.setStrings(&texts, 1);
    shader.setPreamble(preamble.c_str());
    shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
    shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
    shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
    if (!shader.parse(&limits, 460, false, rules)) {
        fail<CompileError>("glslang can't build {}:\n{}", name, trim(shader.getInfoLog()));
    }
    glslang::TProgram program;
    program.addShader(&shader);
    if (!program.link(rules)) {
        fail<CompileError>("glslang can't link {}:\n{}", name, trim(program.getInfoLog()));
    }
    std::vector<std::uint32_t> words;
    glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words);
    return words;
}

void validate_spirv(std::span<const std::uint32_t> words) {
    std::string log;
    spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
    tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                                 const char* message) { log += message; });
    spvtools::ValidatorOptions options;
    options.SetScalarBlockLayout(true);
    if (!tools.Validate(words.data(), words.size(), options)) {
        fail<CompileError>("the binary is not SPIR-V for Vulkan 1.2: {}", trim(log));
    }
}

std::string disassemble_spirv(std::span<const std::uint32_t> words) {
    std::string text;
    if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_2).Disassemble(words.data(), words.size(), &text)) {
        fail<CompileError>("the binary is not SPIR-V");
    }
    return text;
}

std::string glsl_compiler_version() {
    const glslang::Version version = glslang::GetVersion();
    return fmt::format("glslang {}.{}.{}", version.major, version.minor, version.patch);
}

}  // namespace weft::detail::vulkan
