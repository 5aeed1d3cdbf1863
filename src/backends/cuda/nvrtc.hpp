// CUDA's run-time compiler. It needs no driver, and no GPU.
#pragma once

#include <array>
#include <span>
#include <string>

#include "backends/cuda/toolkit.hpp"
#include "backends/interface/backend.hpp"

namespace weft::detail::cuda {

struct NvrtcFunctions;

/// What NVRTC is asked to build for.
struct Architecture {
    /// The compute capability: 90 for 9.0.
    int number = 0;
    /// Whether the result is a cubin, rather than PTX that the driver compiles.
    bool native = true;

    friend bool operator==(const Architecture&, const Architecture&) = default;
};

/// The GPU's own if it is among `known`, else PTX for the newest before it. Throws `DeviceError`
/// if the GPU is older than all.
Architecture choose_architecture(int capability, std::span<const int> known);

/// One release of it.
class Nvrtc {
public:
    /// Loads the newest that serves. Throws `DeviceError` if none does.
    explicit Nvrtc(GpuNeeds needs = {});

    /// The major and the minor number.
    std::array<int, 2> version() const;
    Architecture architecture_for(int capability) const;

    /// A cubin or PTX. A `CompileError` carries the log. `ptx`, if given, gets the PTX either way,
    /// and `log` the warnings.
    std::string compile(const Source& source, Architecture architecture, std::string* ptx = nullptr,
                        std::string* log = nullptr) const;

private:
    const NvrtcFunctions* api_;
};

}  // namespace weft::detail::cuda
