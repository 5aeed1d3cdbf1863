#include "compiler/frontend/compile.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/frontend/analysis/divergence.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/captures/misuse.hpp"
#include "compiler/frontend/captures/packing.hpp"
#include "compiler/frontend/transforms/calls/inlining_plan.hpp"
#include "compiler/frontend/transforms/extract_kernels.hpp"
#include "compiler/frontend/transforms/outliner.hpp"
#include "compiler/frontend/transforms/run_passes.hpp"
#include "compiler/frontend/translation/translate.hpp"
#include "compiler/ir/formats/dump.hpp"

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
                               ConstantGlobals& globals, const SourceFiles& sources,
                               CaptureTable* captures, bool keeps_calls = true) {
    const llvm::PrettyStackTraceFormat context("compiling '%s'", kernel.name.c_str());
    llvm::ValueToValueMapTy values;
    llvm::Function* const spare = keeps_calls && llvm::any_of(*function.getParent(), is_kept)
                                      ? llvm::CloneFunction(&function, values)
                                      : nullptr;
    const ir::Kernel blank = kernel;
    Outliner outliner(function, kernel.cooperative, sources, keeps_calls);
    try {
        outliner.prepare(function, captures);
        if (captures != nullptr) {
            refuse_misused_captures(function, *captures);
            captures->declare(kernel);
        }
        const llvm::Instruction* divergent =
            kernel.cooperative ? mark_divergent_calls(function) : nullptr;
        translate(function, kernel, globals, sources);
        return divergent;
    } catch (const Refusal&) {
        if (!outliner.has_outlined()) {
            throw;
        }
    }
    // A function's one copy must serve all its callers, so less is known in it. Inlined, the kernel
    // either translates, or is refused with the whole chain of calls.
    kernel = blank;
    return lower(*spare, kernel, globals, sources, captures, false);
}

/// Whether anyone could tell that the kernel has run.
bool has_effects(const ir::Kernel& kernel) {
    return llvm::any_of(kernel.code, [&](const ir::Instruction& in) {
        const Parameter* target = writes_memory(in.op) ? kernel.parameter_of(in.root) : nullptr;
        return (target != nullptr && target->is_buffer()) || in.op == ir::Op::print ||
               (in.op == ir::Op::fault &&
                kernel.messages[in.immediate].kind == ir::MessageKind::fault);
    });
}

/// Keeps one of a kernel's two translations if the first gains nothing by assuming that its spans
/// are apart. With a loop it always may, once the host compiler builds it for the cpu device.
void settle_aliasing(ir::Module& versions) {
    ir::Kernel& bold = versions.front();
    ir::Kernel& cautious = versions.back();
    cautious.aliasing = ir::Aliasing::allowed;
    if (!bold.contains(ir::Op::loop) && dump(bold) == dump(cautious)) {
        versions.erase(versions.begin());
    } else {
        bold.aliasing = ir::Aliasing::allowed_by_next;
        cautious.identity = {};
    }
}

/// Translates a kernel, and again if two of its spans may be one buffer. Throws `Refusal`.
ir::Module compile_kernel(llvm::Function& entry, const EntryPoint& point, const CallFrame& launch,
                          const SharedTypes& types, ConstantGlobals& globals,
                          const SourceFiles& sources) {
    CaptureTable captures(point.kernel, types.launches.at(point.symbol), point.objects);
    llvm::ValueToValueMapTy values;
    llvm::Function* const spare =
        captures.has_objects() ? llvm::CloneFunction(&entry, values) : nullptr;
    ir::Module versions{point.kernel};
    bind_arguments(entry, point, false);
    if (const auto* barrier = lower(entry, versions.front(), globals, sources, &captures)) {
        const Refusal warning(ErrorCode::divergent_sync, *barrier,
                              "synchronises under a condition that depends on the thread");
        sources.report(warning, point.kernel.name, launch);
    }
    if (point.returns_value && !has_effects(versions.front())) {
        throw Refusal(ErrorCode::ignored_result,
                      "returns a value, which a launch drops, and writes nothing");
    }
    if (may_alias(versions.front())) {
        captures.allow_aliases();
        bind_arguments(*spare, point, true);
        lower(*spare, versions.emplace_back(point.kernel), globals, sources, &captures);
    }
    pack_captures(versions, captures);
    if (versions.size() > 1) {
        settle_aliasing(versions);
    }
    return versions;
}

}  // namespace

std::optional<SourceKernels> compile_kernels(llvm::MemoryBufferRef bitcode,
                                             ir::FloatMode float_mode, const SourceFiles& sources,
                                             const SharedTypes& types) {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module = parse(bitcode, context);
    const std::vector<llvm::Function*> entries = find_entries(*module);
    SourceKernels compiled;
    compiled.cpu.has_unchecked_launches = llvm::any_of(*module, [](const llvm::Function& function) {
        return function.getName() == "_ZNK4weft5Space9uncheckedEv" ||
               (function.getName().starts_with("_ZNK4weft5RangeI") &&
                function.getName().ends_with("9uncheckedEv"));
    });
    compiled.cpu.is_aarch64 = llvm::Triple(module->getTargetTriple()).isAArch64();
    std::vector<bool> is_for_gpus;
    std::vector<CallFrame> launches;
    for (const llvm::Function* entry : entries) {
        is_for_gpus.push_back(is_marked_for_gpus(*entry));
        launches.push_back(find_launch(*entry, sources));
    }
    extract_kernels(*module, entries, &sources);
    ConstantGlobals globals(bitcode);
    bool refused = false;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        EntryPoint point = read_entry(*entries[i]);
        point.kernel.float_mode = float_mode;
        try {
            for (ir::Kernel& kernel :
                 compile_kernel(*entries[i], point, launches[i], types, globals, sources)) {
                compiled.module.push_back(std::move(kernel));
                compiled.cpu.is_for_gpus.push_back(is_for_gpus[i]);
                compiled.origins.push_back({std::exchange(point.symbol, ""), launches[i]});
            }
        } catch (const Refusal& refusal) {
            sources.report(refusal, point.kernel.name, launches[i]);
            refused = true;
        }
    }
    return refused ? std::nullopt : std::optional(std::move(compiled));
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
    extract_kernels(*module, exported, nullptr);
    ConstantGlobals globals(bitcode);
    ir::Module functions;
    for (llvm::Function* function : exported) {
        const std::string name = function->getName().drop_front(prefix.size()).str();
        lower(*function, functions.emplace_back(ir::Kernel{.name = name}), globals, SourceFiles({}),
              nullptr);
    }
    return functions;
}

}  // namespace weft::detail::frontend
