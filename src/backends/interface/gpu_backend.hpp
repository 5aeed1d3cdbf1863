// What the back ends that compile source have in common.
#pragma once

#include <mutex>

#include "backends/interface/backend.hpp"
#include "compiler/targets/languages.hpp"

namespace weft::detail {

class GpuBackend : public Backend {
public:
    /// Specialises the kernel, prints it, and compiles it unless the disk cache has it.
    Executable build(const HostCode& code, const ir::Kernel& kernel,
                     const ir::Specialization& facts) final;

protected:
    GpuBackend(const DeviceInfo& info, const ir::Target& target, ModuleCompiler compiler)
        : tile_memory_(info.tile_memory), target_(target), compiler_(compiler) {}

    /// Like `compile`, but the runtime may have the result already.
    std::shared_ptr<Module> compile_cached(const Source& source) {
        return compiler_(*this, source);
    }

    /// Adds what only running something can show. It is called once, before the first build.
    virtual void probe(ir::Target& /*target*/) {}

    /// Readies a kernel for its first launch. Throws `CompileError` if the driver has built it in a
    /// way that its source forbids.
    virtual void finish_kernel(const ir::DeviceProgram& /*program*/,
                               DeviceKernel& /*kernel*/) const {}

private:
    std::size_t tile_memory_;
    ir::Target target_;
    ModuleCompiler compiler_;
    std::mutex probe_mutex_;
    bool probed_ = false;
};

/// What a driver compiles for a program.
Source source_of(const ir::DeviceProgram& program, const ir::Target& target);

/// Sets the features, the subgroup size, and the parts of the profile that no API changes. `info`
/// has its limits already.
void describe_target(DeviceInfo& info, const ir::Target& target);

}  // namespace weft::detail
