#pragma once

#include <array>
#include <memory>
#include <string>

#include "backends/cuda/driver.hpp"
#include "backends/interface/backend.hpp"

namespace weft::detail::cuda {

struct CudaKernel final : DeviceKernel {
    CudaKernel(std::shared_ptr<const Module> owner, FunctionHandle handle)
        : module(std::move(owner)), function(handle) {}

    std::shared_ptr<const Module> module;
    FunctionHandle function;
    /// Only for a kernel with tensor maps: where each parameter starts in the argument block. The
    /// driver alone knows how it pads such parameters, so it is given them one by one.
    std::vector<std::size_t> parameter_offsets;
};

/// A plain kernel's dispatch in the driver's terms. The argument block travels whole, as the
/// "extra" options.
struct KernelCall : NonCopyable {
    explicit KernelCall(const Dispatch& dispatch)
        : bytes(dispatch.block.size()),
          extra{reinterpret_cast<void*>(1), const_cast<std::byte*>(dispatch.block.data()),
                reinterpret_cast<void*>(2), &bytes, nullptr} {
        const auto& kernel = *static_cast<const CudaKernel*>(dispatch.kernel);
        node.function = kernel.function;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            node.grid[axis] = static_cast<unsigned>(dispatch.grid[axis]);
            node.block[axis] = dispatch.tile[axis];
        }
        node.shared_bytes = static_cast<unsigned>(dispatch.tile_memory_bytes);
        for (const std::size_t offset : kernel.parameter_offsets) {
            parameters.push_back(const_cast<std::byte*>(&dispatch.block[offset]));
        }
        node.parameters = parameters.empty() ? nullptr : parameters.data();
        node.extra = bytes == 0 || !parameters.empty() ? nullptr : extra.data();
    }

    std::size_t bytes;
    std::array<void*, 5> extra;
    std::vector<void*> parameters;
    KernelNode node;
};

/// Lets a kernel's launches ask for this much. Its context is current.
void allow_shared_memory(FunctionHandle function, std::size_t bytes);

/// From PTX, a cubin or a fatbin. Throws `CompileError`. With the `ptx` that NVRTC made it from,
/// signatures say which parameters are floats.
std::shared_ptr<Module> load_module(ContextHandle context, std::string binary,
                                    std::size_t most_shared_memory, std::string ptx = "");

}  // namespace weft::detail::cuda
