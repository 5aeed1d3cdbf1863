// The front end's pipeline, from a source file's LLVM bitcode to the portable IR of its kernels.
//
// driver/ runs clang to get that bitcode, and agreement/ sees that it means what the host compiler
// makes of the source. analysis/ finds the kernels' entry points and answers questions about their
// code. types/ reads the compilers' layouts, by which captures/ follows references and handles.
// transforms/ inlines and optimises each kernel into one function, still in LLVM's IR.
// translation/ turns that function into the portable IR. libc/ is the part of the C library that is
// linked into kernels.
#pragma once

#include <llvm/Support/MemoryBufferRef.h>
#include <optional>

#include "compiler/frontend/agreement/captures.hpp"
#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/targets/cpu/cpu_code.hpp"

namespace weft::detail::frontend {

struct SourceKernels {
    ir::Module module;
    /// One for each kernel.
    std::vector<KernelOrigin> origins;
    codegen::CpuCodeOptions cpu;
};

/// Compiles every kernel that `bitcode` launches. If any is refused, it prints a diagnostic for
/// each such kernel and returns `nullopt`.
std::optional<SourceKernels> compile_kernels(llvm::MemoryBufferRef bitcode,
                                             ir::FloatMode float_mode, const SourceFiles& sources,
                                             const SharedTypes& types);

/// Compiles each function of `bitcode` whose name starts with `weft_library_`, and names it without
/// that prefix. Those functions may call the ones in `dependency`.
ir::Module compile_library(llvm::MemoryBufferRef bitcode, llvm::MemoryBufferRef dependency);

}  // namespace weft::detail::frontend
