// What the JIT is told about a launch, and the program that it gives back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/launches/launch_values.hpp"
#include "compiler/passes/matrix_target.hpp"

namespace weft::detail::ir {

class Assumptions;

/// The most elements that one thread is given.
inline constexpr unsigned max_elements_per_thread = 16;

inline constexpr std::size_t alarm_bytes = 16;

/// What a launch knows about one argument.
struct ArgumentFacts {
    /// A buffer that starts at a multiple of `wide_bytes`.
    bool aligned = false;
    /// A captured buffer that has an element for each thread.
    bool covers_space = false;
    /// For a written range that is bound more than once: its first argument.
    std::optional<std::uint32_t> same_as;
    /// The bytes of a `constant`.
    std::string constant;
    /// The number of elements of tile memory.
    std::size_t count = 0;
};

/// Everything about a launch that is compiled into the kernel.
struct Specialization {
    std::array<std::uint32_t, 3> tile{1, 1, 1};
    /// The space's extent and the tile's are 1 on this axis and beyond.
    std::uint8_t rank = 3;
    /// The rank is above 1, and the width is a multiple of `max_elements_per_thread`.
    bool even_rows = false;
    /// The space, rounded up to whole tiles, has more than 2^31 threads, or a span more than 2^31
    /// elements.
    bool large = false;
    /// The tiles may exceed the API's grid, and so take several dispatches.
    bool split = false;
    /// In checked mode.
    bool checked = false;
    /// The space is `unchecked()`.
    bool unchecked = false;
    /// The launch is recorded, and outlives the objects that its kernel captures.
    bool outlives_captures = false;
    /// If given, a guard is left out where this launch's sizes and values prove it needless. The
    /// program then serves only the launches that meet its `assumptions`.
    const LaunchValues* launch = nullptr;
    MatrixTarget matrices;
    /// For each `matrix_load`, in order.
    std::array<LoadFacts, max_known_loads> loads{};
    /// One for each parameter.
    std::vector<ArgumentFacts> arguments;
};

/// A buffer that a specialised kernel reaches.
struct ProgramBuffer {
    enum class Origin : std::uint8_t {
        argument,
        /// `DeviceProgram::tables`, uploaded once.
        tables,
        /// The fields that are not direct, uploaded for each launch.
        spill,
        /// A zeroed `FaultRecord` of this launch's own; see report.hpp.
        fault,
        /// The log that `printf` appends to; see report.hpp.
        print_log,
        /// `alarm_bytes` that many launches share. The thread that claims a fault record sets the
        /// first word to 1, so that the host need not read the records to learn that all are blank.
        alarm,
    };

    Origin source = Origin::argument;
    std::uint32_t argument = 0;
    bool written = false;
};

/// Something that the host writes into the argument block.
struct ArgumentField {
    enum class Content : std::uint8_t {
        /// 8 bytes: where entry `index` of `DeviceProgram::buffers` starts. That is a device
        /// address, or in OpenCL an offset into its `cl_mem`.
        address,
        /// 8 bytes: the number of elements in argument `index`.
        count,
        /// The bytes of argument `index`, from `start` on.
        value,
        /// 8 bytes: the space's extent along axis `index`.
        extent,
        /// 8 bytes: the position along axis `index` of a dispatch's first tile. Always direct.
        first_tile,
        /// 8 bytes: a 32-bit number by which the host knows this program's lines in the print log.
        print_tag,
    };

    Content content = Content::address;
    std::uint32_t index = 0;
    /// Whether it is in the spill buffer, not in the block that travels with the dispatch.
    bool spilled = false;
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    std::uint32_t start = 0;
};

inline constexpr std::size_t tensor_map_bytes = 128;

/// A view that the host describes to the copy engine at each launch. The map's axes are along a
/// line, from line to line, and over the buffer in steps of `wide_bytes`. By the last, a kernel can
/// put the view's origin anywhere.
struct TensorMapSource {
    std::uint32_t argument;
    unsigned element_bytes;
    /// What one copy fetches: how many elements of a line, and how many lines.
    std::array<unsigned, 2> box;
    /// They give the length of the view's lines, their number, and the elements from one to the
    /// next.
    LaunchFormulas sizes;
};

/// A kernel that is ready to print, and how to call it.
///
/// A hardware tile is one-dimensional, of `tile_size` threads. The grid has three dimensions:
/// `ceil(extent / tile)` tiles along each, where along x a tile covers `elements_per_thread` times
/// its width. The direct block is, in CUDA, the kernel's whole parameter buffer; in Vulkan, its
/// push constants; in OpenCL, one by-value parameter that follows a `cl_mem` for each buffer.
/// Buffers other than arguments must start at multiples of `wide_bytes`.
struct DeviceProgram {
    Kernel kernel;
    /// The name of the entry point.
    std::string entry;
    std::uint32_t tile_size = 1;
    /// Further threads in the hardware's tile, which only start its copies.
    std::uint32_t helper_threads = 0;
    std::uint32_t elements_per_thread = 1;
    std::size_t tile_memory_bytes = 0;
    /// Whether each dispatch must ask for that memory, since it is too much for the source to
    /// declare.
    bool dynamic_tile_memory = false;
    std::vector<ProgramBuffer> buffers;
    std::vector<ArgumentField> fields;
    /// A multiple of 8, and never 0.
    std::uint32_t direct_bytes = 0;
    std::uint32_t spilled_bytes = 0;
    std::string tables;
    /// Whether it computes with `double` in software.
    bool emulates_doubles = false;
    /// How many tiles a compute unit should have registers for; 0 leaves that to the driver.
    std::uint32_t resident_tiles = 0;
    MatrixTarget matrices;
    /// They follow the direct block, as one more parameter.
    std::vector<TensorMapSource> tensor_maps;
    /// What a launch must meet to run this program; null if any may.
    std::shared_ptr<const Assumptions> assumptions;
};

}  // namespace weft::detail::ir
