// A kernel that is ready to run on one device, whether it came from C++ or from a raw program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/detail/buffer.hpp>
#include <weft/detail/function_ref.hpp>
#include <weft/detail/kernel_site.hpp>

#include "backends/interface/backend.hpp"
#include "runtime/diagnostics/kernel_info.hpp"
#include "runtime/execution/launch_checks.hpp"
#include "runtime/schedule/access.hpp"
#include "support/lru_cache.hpp"
#include "support/scratch.hpp"

namespace weft::detail {

class CompiledKernel : public KernelInfo, NonCopyable {
public:
    CompiledKernel(DeviceState& owner, std::string kernel_name,
                   std::vector<Parameter> kernel_parameters, Executable executable,
                   const TileExtents& hardware_tile);
    /// Its launches may still be in flight, so the driver's kernel is freed only after them.
    ~CompiledKernel();

    /// Such as `argument 2`, or `'x'` for a capture.
    std::string describe(std::size_t parameter) const {
        return LaunchCall{name, parameters, {}, captured_names}.describe(parameter);
    }

    DeviceState& device;
    /// Keeps what it was built from, since a flow may outlive a generated kernel.
    std::shared_ptr<const void> source;
    std::vector<Parameter> parameters;
    /// They belong to `source`.
    std::span<const std::string> captured_names;
    std::shared_ptr<const DeviceKernel> kernel;
    /// The threads of the space that one tile covers, and the tile that the driver is given.
    Extents coverage{1, 1, 1};
    TileExtents tile;
    Extents max_grid;
    std::string profile_name;
    /// Whether its dispatches carry a `WorkHint`, and the bound that goes into that.
    bool is_paced;
    std::uint32_t max_instructions = 0;
    /// What each dispatch asks for, beyond the tile memory that the source declares.
    std::size_t tile_memory_bytes;
    /// The arguments for APIs that take them one by one. Each launch fills in a copy; here, a
    /// buffer's `offset` is its index among the program's buffers.
    std::vector<DriverArgument> operands;
    std::optional<Buffer> tables;
    /// A flow may move a buffer argument only by a multiple of this.
    std::size_t alignment = ir::wide_bytes;
    /// Set if the first argument is a value that holds addresses. When a flow moves the buffers,
    /// this adds to each address the shift of the buffer argument that it points into.
    std::function<void(std::span<std::byte> value, std::span<const std::uint64_t> shifts)> relocate;
    bool can_fault = false;
    bool prints = false;
};

/// The variants of one kernel, found by what each was specialised for.
using CompiledKernelCache = LruCache<CompiledKernel, 64>;

/// A launch that has passed its checks.
struct Launch {
    const std::shared_ptr<const CompiledKernel>& compiled;
    /// The space that the user gave, and the extents that are dispatched, which may be flattened.
    Extents space;
    Extents extents;
    /// Buffers that are bound per element are cut to the space.
    std::span<const Argument> arguments;

    LaunchInfo info() const { return {compiled, space, extents}; }
};

/// The buffers that the runtime passes to a launch beside the user's: the arguments that don't fit
/// in the argument block, the fault record, the printf buffer and the alarm. Each is empty if
/// unused.
struct ImplicitBuffers {
    BufferRange spill;
    BufferRange fault;
    BufferRange print_log;
    const Memory* alarm = nullptr;
};

/// Calls `visit` for each range that a launch touches.
void for_each_access(const Launch& launch, const ImplicitBuffers& implicit,
                     FunctionRef<void(const Access&)> visit);

/// Fills the spill buffer, if there is one, on the current stream.
void upload_spill(const Launch& launch, const ImplicitBuffers& implicit);

/// Calls `emit` for each dispatch: one, unless the tiles exceed the API's grid. Its arguments
/// last as long as `scratch`.
void encode(const Launch& launch, const ImplicitBuffers& implicit, Scratch& scratch,
            FunctionRef<void(const Dispatch&)> emit);

class ValuesOfLaunch final : public ir::LaunchValues {
public:
    /// Unless `is_final`, a flow may yet give its `Param`s other values.
    ValuesOfLaunch(std::span<const Parameter> parameters, std::span<const Argument> arguments,
                   const Extents& extents, bool is_final = false)
        : parameters_(parameters), arguments_(arguments), extents_(&extents), is_final_(is_final) {}

    std::uint64_t extent(std::size_t axis) const override { return extents_->at(axis); }

    std::uint64_t count(std::uint32_t argument) const override {
        return arguments_[argument].buffer.bytes / parameters_[argument].size;
    }

    const void* value(std::uint32_t argument) const override {
        const Argument& given = arguments_[argument];
        return given.cell == nullptr || is_final_ ? given.value : nullptr;
    }

private:
    std::span<const Parameter> parameters_;
    std::span<const Argument> arguments_;
    const Extents* extents_;
    bool is_final_;
};

}  // namespace weft::detail
