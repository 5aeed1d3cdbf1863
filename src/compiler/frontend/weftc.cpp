// weftc-llvm: finds the kernels that a source file launches, and writes a C++ file with their
// portable IR and their code for the cpu device. triage.cpp runs it, once the depfile lists the
// headers that the host compiler reads.

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/frontend/agreement/agreement.hpp"
#include "compiler/frontend/compile.hpp"
#include "compiler/frontend/driver/clang.hpp"
#include "compiler/frontend/driver/files.hpp"
#include "compiler/frontend/driver/options.hpp"
#include "compiler/frontend/table_source.hpp"
#include "compiler/ir/formats/dump.hpp"

namespace weft::detail::frontend {
namespace {

/// Returns `nullopt` once it has said why some kernel is refused.
std::optional<SourceKernels> find_kernels(const HostCompiler& host, Clang& clang,
                                          const std::vector<std::string>& headers) {
    const SourceFiles sources(clang.flags().system_folders);
    Agreement agreement(host, clang, sources);
    const std::optional<std::string> bitcode = agreement.compile(headers);
    if (!bitcode) {
        return SourceKernels{};
    }
    std::optional<SourceKernels> kernels = compile_kernels(
        {*bitcode, host.source()}, clang.flags().float_mode, sources, agreement.shared_types());
    if (kernels) {
        agreement.fit(kernels->module, kernels->origins);
    }
    for (const Disagreement& disagreement : agreement.disagreements()) {
        report(disagreement);
        kernels.reset();
    }
    if (kernels && !kernels->module.empty() && !clang.flags().refused.empty()) {
        throw ToolError(fmt::format(
            "{} is built with {}, which clang lacks, and which may change what its kernels mean. "
            "Build it without that. If it changes nothing in them, add -DWEFT_IGNORED_FLAGS={}",
            host.source(), llvm::join(clang.flags().refused, " "),
            llvm::join(clang.flags().refused, ",")));
    }
    return kernels;
}

int write_table(Options& options) {
    const HostCompiler host(options.host_compiler, options.flags, options.source);
    Clang clang(options.clang, host, options.output, options.depfile);
    std::optional<SourceKernels> kernels = find_kernels(host, clang, read_depfile(options.depfile));
    if (!kernels) {
        return 1;
    }
    for (const ir::Kernel& kernel : options.dump ? kernels->module : ir::Module{}) {
        llvm::outs() << dump(kernel) << '\n';
    }
    kernels->cpu.forces_gangs = options.force_gangs;
    kernels->cpu.only_section = options.only_cpu_code;
    write_file(options.output, table_source(options.symbol, *kernels));
    return 0;
}

}  // namespace
}  // namespace weft::detail::frontend

int main(int argc, char** argv) {
    return weft::detail::frontend::run_tool(argc, argv, weft::detail::frontend::write_table);
}
