#include "compiler/targets/cpu/cpu_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/gang_cost.hpp"
#include "compiler/targets/cpu/lower_for_cpu.hpp"
#include "compiler/targets/cpu/print_entry.hpp"

namespace weft::detail::codegen {
namespace {

struct CodeSection {
    /// That of its `InstructionSet`.
    const char* space;
    const char* name;
    /// What it needs beyond the baseline, as the compilers name it.
    /// backends/cpu/instruction_set.cpp asks for the same.
    const char* features;
    unsigned lanes;
};

constexpr CodeSection baseline_section{"baseline", "baseline", nullptr, 1};

constexpr std::array x86_sections{
    baseline_section,
    CodeSection{"narrow", "avx2", "avx2,fma,bmi,bmi2,popcnt", 8},
    CodeSection{"wide", "avx512", "avx2,fma,bmi,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq",
                16},
};

constexpr std::array aarch64_sections{baseline_section, CodeSection{"narrow", "neon", nullptr, 4}};

struct PreparedKernel {
    /// With its guards, and without them. The second is left out where no launch needs it, and both
    /// are for a kernel that is meant for GPUs.
    std::vector<ir::Kernel> versions;
    bool in_gangs = false;
};

PreparedKernel prepare(ir::Kernel kernel, const CpuCodeOptions& options) {
    const bool needs_gangs = has_matrices(kernel);
    if (needs_gangs) {
        ir::Specialization facts{
            .matrices = {.method = ir::MatrixMethod::gangs, .tile_memory = 256 << 10}};
        facts.tile[0] = threads_for_matrices(kernel, facts.matrices, ~0U);
        ir::DeviceProgram program{.kernel = std::move(kernel)};
        lower_matrices(program, facts, 1);
        kernel = std::move(program.kernel);
    }
    contract(kernel);
    bind_cpu_facts(kernel);
    ir::Kernel unchecked = kernel;
    drop_guards(unchecked);
    PreparedKernel prepared{.in_gangs = options.forces_gangs || needs_gangs
                                            ? !needs_own_pace(unchecked)
                                            : suits_gangs(unchecked)};
    const auto faults = [](const ir::Kernel& version) {
        return std::ranges::count(version.code, ir::Op::fault, &ir::Instruction::op);
    };
    if (kernel.guarded) {
        // In a gang, a guard is one scalar comparison for all the lanes, and needs no hoisting.
        guard_until_fault(kernel, !prepared.in_gangs);
        prepared.versions.push_back(kernel);
    }
    if (prepared.versions.empty() ||
        (options.has_unchecked_launches && faults(kernel) != faults(unchecked))) {
        prepared.versions.push_back(std::move(unchecked));
    }
    for (ir::Kernel& version : prepared.versions) {
        outline_long_code(version, ir::Workarounds{}.max_branches);
    }
    return prepared;
}

std::string print_section(const CodeSection& section, const std::vector<PreparedKernel>& kernels,
                          const ir::Module& math_library, MessageTable& messages) {
    RoutineSet routines;
    std::string code;
    std::string entries;
    bool has_gangs = false;
    for (std::size_t number = 0; const PreparedKernel& prepared : kernels) {
        const bool in_gangs = prepared.in_gangs && section.lanes > 1;
        // Only with AVX2 does scalar code gain enough to be built again.
        const bool is_wanted = in_gangs || section.lanes == 1 || section.lanes == 8;
        std::array<std::string, 2> names{"{}", "{}"};
        for (std::size_t i = 0; is_wanted && i < prepared.versions.size(); ++i) {
            const ir::Kernel& kernel = prepared.versions[i];
            names[i] = fmt::format("kernel{}{}", number, i == 0 ? "" : "_unchecked");
            std::string entry =
                print_entry(kernel, names[i], in_gangs ? section.lanes : 1, messages, routines);
            // A guard keeps a loop from being vectorised, and unrolling wins back most of the loss.
            if (!prepared.in_gangs && kernel.guarded && kernel.contains(ir::Op::fault)) {
                entry = fmt::format("\nWEFT_BEGIN_UNROLLING{}WEFT_END_UNROLLING\n", entry);
            }
            code += kernel.float_mode == ir::FloatMode::fast && !in_gangs
                        ? "\nWEFT_BEGIN_FAST_MATH" + entry + "WEFT_END_FAST_MATH\n"
                        : entry;
            has_gangs |= in_gangs;
        }
        entries += fmt::format("    {{{}, {}}},\n", names[0], names[1]);
        ++number;
    }
    std::string text = fmt::format("namespace {} {{\n", section.space);
    if (!code.empty()) {
        text +=
            fmt::format("constexpr bool has_fma = {};\n#include <weft/detail/cpu/scalars.inc>\n",
                        section.features != nullptr ? "true" : "WEFT_BASELINE_HAS_FMA");
    }
    if (has_gangs) {
        text += fmt::format(
            "#define WEFT_LANES {}\n#include <weft/detail/cpu/vectors.inc>\n"
            "#include <weft/detail/cpu/accesses.inc>\n#undef WEFT_LANES\n",
            section.lanes);
    }
    for (const auto& [name, is_vector] : routines) {
        text += print_routine(*std::ranges::find(math_library, name, &ir::Kernel::name),
                              is_vector ? section.lanes : 1);
    }
    text += fmt::format("{}\nconstexpr CpuEntries entries[] = {{\n{}}};\n}}  // namespace {}\n",
                        code, entries, section.space);
    if (section.lanes == 1) {
        return text;
    }
    if (section.features != nullptr) {
        text =
            fmt::format("WEFT_BEGIN_TARGET(\"{}\")\n{}WEFT_END_TARGET\n", section.features, text);
    }
    return fmt::format("\n#ifdef WEFT_HAS_VECTORS\n{}#else\nnamespace {} = baseline;\n#endif\n",
                       text, section.space);
}

}  // namespace

std::string print_cpu_code(const ir::Module& kernels, const CpuCodeOptions& options,
                           const ir::Module& math_library) {
    std::vector<PreparedKernel> prepared;
    for (const ir::Kernel& kernel : kernels) {
        prepared.push_back(options.is_for_gpus.at(prepared.size()) ? PreparedKernel{}
                                                                   : prepare(kernel, options));
    }
    // A tile that has no barrier still names the first message.
    MessageTable messages{"{}"};
    const std::vector<PreparedKernel> left_out(prepared.size());
    std::string sections;
    using Sections = std::span<const CodeSection>;
    for (const CodeSection& section :
         options.is_aarch64 ? Sections(aarch64_sections) : Sections(x86_sections)) {
        const bool is_wanted = options.only_section.empty() || options.only_section == section.name;
        sections += print_section(section, is_wanted ? prepared : left_out, math_library, messages);
    }
    sections += options.is_aarch64 ? "namespace wide = narrow;\n" : "";
    std::string table;
    for (const std::string& message : messages) {
        table += "    " + message + ",\n";
    }
    return fmt::format(
        "#include <weft/detail/cpu/prologue.hpp>\n\nnamespace weft::detail {{\nnamespace {{\n\n"
        "constexpr CpuMessage messages[] = {{\n{}}};\n\n{}\n"
        "}}  // namespace\n}}  // namespace weft::detail\n",
        table, sections);
}

}  // namespace weft::detail::codegen
