#include "backends/interface/gpu_backend.hpp"

#include "backends/interface/hardware.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/targets/print.hpp"
#include "support/errors.hpp"
#include "support/float_modes.hpp"

namespace weft::detail {
namespace {

/// The slots of tile matrices are local arrays that the launch could not count.
void check_slots(const ir::DeviceProgram& program, std::size_t max_tile_stack) {
    const std::size_t bytes = program.kernel.local_bytes() * program.tile_size;
    if (bytes > max_tile_stack) {
        fail<InvalidArgument>(
            "launch of {}: its tile matrices take {} bytes, and this driver allows a tile {}; use "
            "smaller ones",
            program.kernel.name, bytes, max_tile_stack);
    }
}

}  // namespace

Executable GpuBackend::build(const HostCode& /*code*/, const ir::Kernel& kernel,
                             const ir::Specialization& facts) {
    const FloatModes modes;
    if (const std::scoped_lock lock(probe_mutex_); !probed_) {
        probe(target_);
        target_.math_library = codegen::math_library;
        probed_ = true;
    }
    ir::DeviceProgram program = ir::specialize(kernel, facts, target_);
    if (program.tile_memory_bytes > tile_memory_) {
        fail<InvalidArgument>(
            "launch of {}: with its collectives it needs {} bytes of tile memory, and the device "
            "allows {}",
            kernel.name, program.tile_memory_bytes, tile_memory_);
    }
    if (has_matrices(kernel)) {
        check_slots(program, traits_.max_tile_stack);
    }
    const std::shared_ptr<Module> module = compile_cached(source_of(program, target_));
    std::unique_ptr<DeviceKernel> compiled =
        module->kernel(program.entry, {program.tile_size, 1, 1});
    finish_kernel(program, *compiled);
    return {std::move(program), std::move(compiled)};
}

Source source_of(const ir::DeviceProgram& program, const ir::Target& target) {
    Source source{.name = program.kernel.name,
                  .text = codegen::print(program, target),
                  .float_mode = program.kernel.float_mode};
    if (program.matrices.method == ir::MatrixMethod::wgmma) {
        source.options.emplace_back(target.wgmma_option);
    }
    return source;
}

void describe_target(DeviceInfo& info, const ir::Target& target) {
    info.subgroup_size = target.subgroup_size;
    info.profile.max_loop_iterations = target.workarounds.max_loop_iterations;
    set_feature(info, Feature::f64, target.f64);
    set_feature(info, Feature::small_integers, target.small_integers);
    set_feature(info, Feature::subgroups, target.subgroup_size > 1);
    set_feature(info, Feature::atomics_64, target.buffer_atomics.integers_64);
    set_feature(info, Feature::float_atomics, target.buffer_atomics.add_f32);
    // The algorithms' tile kernels are written for this much. Vulkan demands only half.
    info.profile.fast_tiles = info.max_tile_size >= 256 && info.tile_memory >= 32 << 10;
    // A software driver takes many seconds to compile ballots, and gains nothing by them.
    info.profile.fast_ballots = info.has(Feature::subgroups) && !info.software;
    // NVIDIA's GPUs keep scheduling every tile that has started, whichever API launched it.
    info.profile.forward_progress = info.vendor == Vendor::nvidia && !info.software;
}

}  // namespace weft::detail
