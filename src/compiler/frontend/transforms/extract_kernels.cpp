#include "compiler/frontend/transforms/extract_kernels.hpp"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/transforms/calls/devirtualize.hpp"
#include "compiler/frontend/transforms/calls/inlining_plan.hpp"
#include "compiler/frontend/transforms/faults.hpp"
#include "compiler/frontend/transforms/library_calls.hpp"
#include "compiler/frontend/transforms/long_double.hpp"
#include "compiler/frontend/transforms/run_passes.hpp"
#include "compiler/frontend/transforms/tail_recursion.hpp"
#include "compiler/frontend/transforms/undefined_behavior.hpp"

namespace weft::detail::frontend {
namespace {

void make_inlinable(llvm::Function& function) {
    for (const char* attribute : {"target-cpu", "target-features", "tune-cpu", "denormal-fp-math",
                                  "denormal-fp-math-f32"}) {
        function.removeFnAttr(attribute);
    }
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    if (!function.isDeclaration()) {
        function.setComdat(nullptr);
        function.setLinkage(llvm::GlobalValue::InternalLinkage);
        inline_by_default(function);
    }
}

/// Removes the `dereferenceable` attributes. They let LLVM load through a reference on paths where
/// the source doesn't, which would be reported as a race or an access out of bounds.
void forbid_speculative_loads(llvm::Function& function) {
    llvm::AttributeMask promises;
    promises.addAttribute(llvm::Attribute::Dereferenceable);
    promises.addAttribute(llvm::Attribute::DereferenceableOrNull);
    const auto strip = [&](auto& call_or_function) {
        call_or_function.removeRetAttrs(promises);
        for (unsigned i = 0; i < call_or_function.arg_size(); ++i) {
            call_or_function.removeParamAttrs(i, promises);
        }
    };
    strip(function);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
            strip(*call);
        }
    }
}

/// Only the lines of the debug information are needed from here on.
void forget_variables(llvm::Function& function) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        instruction.dropDbgRecords();
    }
}

/// Replaces libstdc++'s atomic addition of floats with `atomicrmw fadd`. The library uses a
/// compare-and-swap loop, which is a hundred times slower under contention.
void use_native_float_add(llvm::Function& function) {
    const llvm::StringRef name = function.getName();
    const bool adds = name.starts_with("_ZNSt13__atomic_impl15__fetch_add_flt");
    if (function.isDeclaration() || is_wide_float(*function.getReturnType()) ||
        (!adds && !name.starts_with("_ZNSt13__atomic_impl15__fetch_sub_flt"))) {
        return;
    }
    function.deleteBody();
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
    llvm::Value* is_ordered = builder.CreateIsNotNull(function.getArg(2));
    const auto fence_if_ordered = [&] {
        auto* fence = llvm::BasicBlock::Create(function.getContext(), "", &function);
        auto* after = llvm::BasicBlock::Create(function.getContext(), "", &function);
        builder.CreateCondBr(is_ordered, fence, after);
        builder.SetInsertPoint(fence);
        builder.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
        builder.CreateBr(after);
        builder.SetInsertPoint(after);
    };
    fence_if_ordered();
    llvm::Value* addend = adds ? function.getArg(1) : builder.CreateFNeg(function.getArg(1));
    llvm::Value* old = builder.CreateAtomicRMW(llvm::AtomicRMWInst::FAdd, function.getArg(0),
                                               addend, {}, llvm::AtomicOrdering::Monotonic);
    fence_if_ordered();
    builder.CreateRet(old);
}

/// Makes the guard variable of a local static read as set, so that a kernel never runs its
/// initialiser. `ConstantGlobals` works out the value instead.
void skip_static_guards(llvm::GlobalVariable& global) {
    if (!global.getName().starts_with("_ZGV")) {
        return;
    }
    for (llvm::User* user : llvm::make_early_inc_range(global.users())) {
        if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) {
            load->replaceAllUsesWith(llvm::ConstantInt::get(load->getType(), 1));
            load->eraseFromParent();
        }
    }
}

}  // namespace

void extract_kernels(llvm::Module& module, const std::vector<llvm::Function*>& entries,
                     const SourceFiles* sources) {
    number_places(module);
    for (llvm::GlobalVariable& global : llvm::make_early_inc_range(module.globals())) {
        if (global.hasAppendingLinkage()) {
            global.eraseFromParent();
        } else if (global.hasInitializer()) {
            global.setComdat(nullptr);
            global.setLinkage(llvm::GlobalValue::InternalLinkage);
            skip_static_guards(global);
        }
    }
    for (llvm::GlobalAlias& alias : llvm::make_early_inc_range(module.aliases())) {
        alias.replaceAllUsesWith(alias.getAliasee());
        alias.eraseFromParent();
    }
    for (llvm::Function& function : module) {
        use_native_float_add(function);
        // These two must stay calls. The C library's inline `putchar` would write to `stdout`
        // itself, and another file may replace a weak function's body.
        if (function.getName() == "putchar" || function.hasWeakAnyLinkage()) {
            function.deleteBody();
        }
        make_inlinable(function);
    }
    for (llvm::Function* entry : entries) {
        entry->setLinkage(llvm::GlobalValue::ExternalLinkage);
    }
    // Declaring only 32 and 64 bits as native keeps LLVM from changing integers to other widths.
    module.setDataLayout(module.getDataLayoutStr() + "-n32:64");
    note_target(module);
    module.setTargetTriple({});

    run_passes(module, "globaldce");
    for (llvm::Function& function : module) {
        forbid_speculative_loads(function);
        forget_variables(function);
        if (sources != nullptr) {
            instrument_divisions(function);
        }
    }
    mark_calls_in_try(module);
    run_passes(module,
               "function(lower-invoke,lower-expect,simplifycfg,find-overruns,sroa,instrument-table-"
               "reads)");
    unify_failures(module);
    run_passes(module, "function(simplifycfg),globaldce");
    const bool keeps_functions = sources != nullptr && plan_inlining(module, entries, *sources);
    run_passes(module, "always-inline,globaldce,inferattrs");
    if (keeps_functions) {
        // Callers then know which of their locals a function leaves alone.
        for (llvm::Function& function : llvm::make_filter_range(module, is_kept)) {
            run_passes(function, "find-overruns,sroa,instsimplify");
        }
        run_passes(module, "cgscc(function-attrs)");
    }
    eliminate_tail_recursion(module);
    for (llvm::Function* entry : entries) {
        run_passes(*entry, "find-overruns,sroa,instsimplify");
    }
}

}  // namespace weft::detail::frontend
