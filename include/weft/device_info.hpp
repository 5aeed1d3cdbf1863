#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <weft/detail/abi.hpp>

namespace weft {

/// A way to reach a processor.
enum class Api : std::uint8_t { cpu, cuda, opencl, vulkan, metal };

enum class Vendor : std::uint8_t { nvidia, amd, intel, apple, other };

/// Something that not every device has.
enum class Feature : std::uint8_t {
    /// Arithmetic on `double` in hardware. Elsewhere it is done in software, far more slowly.
    f64,
    /// Loads and stores of 8- and 16-bit integers in hardware. Elsewhere they go through words.
    small_integers,
    /// Subgroups of more than one thread.
    subgroups,
    /// Atomic operations on 64-bit values in buffers. Tile memory always has them.
    atomics_64,
    /// Atomic addition of `float` in buffers, in hardware. Elsewhere it is a compare-and-swap loop.
    float_atomics,
};

/// Whether a device's matrix units, such as tensor cores, are open to Weft.
struct MatrixUnits {
    bool active = false;
    /// Why not, where they are off.
    std::string reason;
};

/// The family of matrix instructions that Weft's own kernels use on a device: two of PTX's, and
/// Vulkan's cooperative matrices, which also stand for Metal's `simdgroup_matrix`.
enum class MatrixInstructions : std::uint8_t { none, mma_sync, wgmma, cooperative };

/// How a device runs kernels. An algorithm chooses its method by this, not by the API or the
/// vendor, so that it suits a device that it has never met.
struct DeviceProfile {
    /// Whether kernels run as loops on the host's own threads, and buffers are the host's memory.
    /// A thread is then best given a long run of neighbouring elements.
    bool host = false;
    /// The most loop iterations that one thread may make in all.
    std::size_t max_loop_iterations = SIZE_MAX;
    /// The fastest tile for a kernel whose threads take very different times.
    std::size_t divergent_tile_size = 64;
    /// Whether a tile's barriers and memory are cheap enough to build an algorithm on. A tile may
    /// then have at least 256 threads and 32 KiB.
    bool fast_tiles = true;
    /// Whether kernels that are built on `ballot` run faster, and compile in reasonable time.
    bool fast_ballots = false;
    /// Whether a tile that has started is sure to keep running while another tile waits for it.
    bool forward_progress = false;
    /// Whether it costs little to divide work between two launches, one of which reads the other's
    /// results.
    bool fast_dependent_launches = true;
    /// Whether matrix products can go to a library of the GPU's vendor, if that is installed.
    bool gemm_library = false;
    /// They are used only while `DeviceInfo::matrix_units` is active.
    MatrixInstructions matrix_instructions = MatrixInstructions::none;
};

/// What is fixed about a device. Sizes are in bytes.
struct DeviceInfo {
    std::string name;
    Vendor vendor = Vendor::other;
    Api api = Api::cpu;
    /// As `nvidia-smi` spells it, `GPU-` and 36 characters; empty where the driver has none.
    std::string uuid;
    /// As `lspci -D` spells it, like `0000:3b:00.0`; empty where the driver has none.
    std::string pci_id;
    /// The driver's name and version.
    std::string driver;
    /// Whether it is a driver of a GPU API that runs on the CPU.
    bool software = false;

    /// On Metal, the name of the GPU's architecture, and the number of its family: 7 for an M1.
    /// Elsewhere they are empty and 0.
    std::string architecture;
    unsigned generation = 0;

    /// On Metal it is the recommended working set: the part of the host's memory that the GPU
    /// should keep to.
    std::size_t memory = 0;
    std::size_t max_buffer = 0;
    /// Multiprocessors, or the CPU's threads; 0 where the driver doesn't say.
    std::size_t compute_units = 0;
    /// Shader cores, or the CPU's threads; absent where the architecture is unknown.
    std::optional<std::size_t> cores;
    /// The most threads in a tile, and the most memory that they can share.
    std::size_t max_tile_size = 0;
    std::size_t tile_memory = 0;
    std::size_t subgroup_size = 1;
    MatrixUnits matrix_units;
    DeviceProfile profile;
    /// A bit for each `Feature`.
    std::uint32_t features = 0;

    bool has(Feature feature) const {
        return ((features >> static_cast<unsigned>(feature)) & 1U) != 0;
    }
};

/// A device's use of memory, in bytes. Each block is rounded up by less than 1 MiB.
struct MemoryUse {
    /// Held by buffers, now and at most since `reset_peak()`.
    std::size_t active = 0;
    std::size_t peak = 0;
    /// Freed, and kept for reuse.
    std::size_t cache = 0;
    /// Host memory that is kept page-locked: staging for a GPU, buffers for the cpu device and
    /// Metal.
    std::size_t wired = 0;
    std::size_t memory_limit = 0;
    std::size_t cache_limit = 0;
    std::size_t wired_limit = 0;
};

/// The shader cores of the GPU with this name, from `WEFT_CUSTOM_GPU` or Weft's own table.
std::optional<std::size_t> core_count(std::string_view name);

std::string to_string(Api api);
std::string to_string(Vendor vendor);
std::string to_string(Feature feature);
/// `active`, or `off: ` and the reason.
std::string to_string(const MatrixUnits& units);

std::ostream& operator<<(std::ostream& stream, Api api);
std::ostream& operator<<(std::ostream& stream, Vendor vendor);
std::ostream& operator<<(std::ostream& stream, Feature feature);
std::ostream& operator<<(std::ostream& stream, const MatrixUnits& units);

}  // namespace weft
