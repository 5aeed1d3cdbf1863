#include "compiler/frontend/compile.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/PrettyStackTrace.h>

#include "compiler/frontend/analysis/divergence.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/transforms/extract_kernels.hpp"
#include "compiler/frontend/transforms/faults.hpp"
#include "compiler/frontend/transforms/optimize.hpp"
#include "compiler/frontend/transforms/run_passes.hpp"
#include "compiler/frontend/translation/translate.hpp"

namespace weft::detail::frontend {
namespace {

std::unique_ptr<llvm::Module> parse(llvm::MemoryBufferRef bitcode, llvm::LLVMContext& context) {
    auto module = llvm::parseBitcodeFile(bitcode, context);
    if (!module) {
        throw std::runtime_error(llvm::toString(module.takeError()));
    }
    return std::move(*module);
}

/// Returns the first barrier that only some threads of a tile may reach, or null.
const llvm::Instruction* lower(llvm::Function& function, ir::Kernel& kernel,
                               ConstantGlobals& globals, const SourceFiles& sources) {
    const llvm::PrettyStackTraceFormat context("compiling '%s'", kernel.name.c_str());
    optimize(function, kernel.cooperative);
    if (llvm::verifyFunction(function, &llvm::errs())) {
        throw std::logic_error("the optimised code of '" + kernel.name + "' is malformed");
    }
    refuse_caught_throws(function, sources);
    const llvm::Instruction* divergent =
        kernel.cooperative ? mark_divergent_calls(function) : nullptr;
    translate(function, kernel, globals, sources);
    return divergent;
}

}  // namespace

std::optional<SourceKernels> compile_kernels(llvm::MemoryBufferRef bitcode,
                                             ir::FloatMode float_mode, const SourceFiles& sources) {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module = parse(bitcode, context);
    const std::vector<llvm::Function*> entries = find_entries(*module);
    codegen::CpuCodeOptions cpu{.has_unchecked_launches =
                                    module->getFunction("_ZNK4weft5Space9uncheckedEv") != nullptr};
    for (const llvm::Function* entry : entries) {
        cpu.is_for_gpus.push_back(is_marked_for_gpus(*entry));
    }
    extract_kernels(*module, entries, true);
    ConstantGlobals globals(bitcode);
    ir::Module kernels;
    bool refused = false;
    for (llvm::Function* entry : entries) {
        ir::Kernel& kernel = kernels.emplace_back(read_entry(*entry));
        kernel.float_mode = float_mode;
        const llvm::Instruction* barrier = nullptr;
        try {
            barrier = lower(*entry, kernel, globals, sources);
        } catch (const Refusal& refusal) {
            sources.report(refusal, kernel.name);
            refused = true;
            continue;
        }
        if (barrier != nullptr) {
            const Refusal warning(ErrorCode::divergent_sync, *barrier,
                                  "synchronises under a condition that depends on the thread");
            sources.report(warning, kernel.name);
        }
    }
    return refused ? std::nullopt
                   : std::optional(SourceKernels{std::move(kernels), std::move(cpu)});
}

ir::Module compile_library(llvm::MemoryBufferRef bitcode, llvm::MemoryBufferRef dependency) {
    constexpr llvm::StringLiteral prefix = "weft_library_";
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module = parse(bitcode, context);
    link_needed(*module, dependency);
    std::vector<llvm::Function*> exported;
    for (llvm::Function& function : *module) {
        if (function.getName().starts_with(prefix)) {
            exported.push_back(&function);
        }
    }
    extract_kernels(*module, exported, false);
    ConstantGlobals globals(bitcode);
    ir::Module functions;
    for (llvm::Function* function : exported) {
        const std::string name = function->getName().drop_front(prefix.size()).str();
        lower(*function, functions.emplace_back(ir::Kernel{.name = name}), globals,
              SourceFiles({}));
    }
    return functions;
}

}  // namespace weft::detail::frontend
