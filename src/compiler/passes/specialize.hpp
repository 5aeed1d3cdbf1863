// The JIT's middle end: fits a portable kernel to one device and to the facts of a launch.
#pragma once

#include "compiler/passes/target.hpp"

namespace weft::detail::ir {

/// Whether a kernel can tell its space from the one-dimensional space of the same size.
bool depends_on_shape(const Kernel& kernel);

bool uses_subgroups(const Kernel& kernel);

/// What the passes work on: a program that starts as a copy of the portable kernel.
struct Compilation {
    const Kernel& portable;
    const Specialization& facts;
    const Target& target;
    DeviceProgram program{.kernel = portable,
                          .tile_size = facts.tile[0] * facts.tile[1] * facts.tile[2]};
    /// If the portable kernel has tile matrices, what stands for it once they are lowered.
    std::optional<Kernel> lowered;
};

/// One step of the pipeline.
struct Pass {
    std::string_view name;
    void (*run)(Compilation&);
    /// Whether a target needs the pass at all.
    bool (*is_needed)(const Target&) = [](const Target&) { return true; };
};

/// The passes that `specialize` runs, in order. One may be listed several times.
std::span<const Pass> pipeline();

/// Runs the pipeline, and prints the IR after the passes that `WEFT_DUMP_IR` names. Throws
/// `CompileError` if the kernel needs a feature that the target lacks.
DeviceProgram specialize(const Kernel& kernel, const Specialization& facts, const Target& target);

}  // namespace weft::detail::ir
