// Metal's libraries, as modules.
#pragma once

#include "backends/interface/backend.hpp"
#include "backends/metal/frameworks.hpp"

namespace weft::detail::metal {

/// The most bytes that `setBytes` takes.
inline constexpr std::size_t max_inline_bytes = 4096;

struct MetalKernel final : DeviceKernel {
    Owned pipeline;
    /// For a raw program, the index that each of a dispatch's operands is bound to. Weft's own
    /// kernels have none: they take the whole block, which holds their buffers' addresses.
    std::optional<std::vector<UInt>> indices;
};

/// These throw `CompileError`.
std::shared_ptr<Module> compile_library(Id device, const Source& source);
/// `binary` is a `.metallib`, or what `Module::binary` gave. `raw` says that a user gave it.
std::shared_ptr<Module> load_library(Id device, std::string_view binary, bool raw);

}  // namespace weft::detail::metal
