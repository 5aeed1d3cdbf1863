// What a back end provides. It wraps one driver and holds no policy: what to order, reuse, cache
// or report is decided above it. Failures are thrown as Weft's errors.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <weft/detail/kernel_site.hpp>
#include <weft/detail/number_kind.hpp>
#include <weft/device_info.hpp>
#include <weft/error.hpp>
#include <weft/native.hpp>

#include "backends/interface/matrix_descriptors.hpp"
#include "compiler/ir/report.hpp"
#include "compiler/passes/specialize.hpp"
#include "support/noncopyable.hpp"

namespace weft::detail {

/// The base of what a back end hands out: it stays in one place, and is freed by its destructor.
class Resource : NonCopyable {
public:
    virtual ~Resource() = default;
};

enum class Placement : std::uint8_t {
    device,
    /// Page-locked host memory that a `Copy` can reach.
    staging,
    /// Host memory that kernels can store to. The host sees what they stored once a later event of
    /// their queue is done. It takes no atomic operations, and not every driver has it.
    mapped,
};

struct Memory : Resource {
    /// What names some of its bytes to another library. Throws `InvalidArgument` if nothing can.
    virtual NativeBuffer native_part(std::size_t offset, std::size_t /*bytes*/) const {
        NativeBuffer part = native;
        part.pointer =
            part.pointer != nullptr ? static_cast<std::byte*>(part.pointer) + offset : nullptr;
        part.offset += part.handle != nullptr ? offset : 0;
        return part;
    }

    NativeBuffer native;
    /// What a kernel's address field holds for the first byte.
    std::uint64_t address = 0;
    /// These serve an API whose addresses are offsets into a handle, as OpenCL's are. They are the
    /// handle that owns the memory, and the offset within it of this memory's own handle.
    const void* address_space = nullptr;
    std::uint64_t parent_offset = 0;
    /// Where the host reaches it, if it does.
    std::byte* host = nullptr;
};

using TileExtents = std::array<std::uint32_t, 3>;

/// What a driver reveals about a kernel of a raw program.
struct KernelSignature {
    struct ParameterInfo {
        /// `bytes` is a value or an address: the driver knows only its size. `value_or_buffer` is
        /// read through a pointer, to `size` bytes or to an array of those.
        enum class Kind : std::uint8_t {
            unknown,
            bytes,
            value,
            buffer,
            tile_memory,
            value_or_buffer
        };

        Kind kind = Kind::bytes;
        NumberKind number = NumberKind::other;
        /// Where it is in the argument block, if the API has one.
        std::optional<std::uint32_t> offset;
        /// 0 where unknown.
        std::uint32_t size = 0;
    };

    std::vector<ParameterInfo> parameters;
    /// If not 0, buffers go to this many descriptors, in order, and take no parameter.
    std::size_t descriptors = 0;
    /// The sides that the source fixes; 0 for the others.
    Extents tile{};
    std::size_t max_tile_size = 0;
    /// What a dispatch may ask for beyond what the source declares.
    std::size_t max_tile_memory = 0;
    /// Whether tile memory is a parameter, or a size given with the dispatch.
    bool tile_memory_parameters = false;
    /// What the start of a buffer must be a multiple of.
    std::size_t buffer_alignment = 1;
    std::size_t max_buffer_bytes = SIZE_MAX;
    /// What the size of the argument block must be a multiple of.
    std::uint32_t block_multiple = 1;
};

class NativeCommand;

/// A compiled kernel. It keeps its module alive.
class DeviceKernel : public Resource {
public:
    /// Null for a plain kernel, which a queue launches by itself.
    virtual const NativeCommand* native_command() const { return nullptr; }
};

class Module : public Resource, public std::enable_shared_from_this<Module> {
public:
    virtual std::vector<std::string> kernel_names() const = 0;
    virtual KernelSignature signature(const std::string& name) const = 0;
    virtual std::unique_ptr<DeviceKernel> kernel(const std::string& name,
                                                 const TileExtents& tile) const = 0;
    /// What `Backend::load` accepts.
    virtual std::string binary() const = 0;
};

struct Source {
    /// What logs and profilers call it.
    std::string name;
    /// Macros that come first; in GLSL, right after `#version`.
    std::string preamble;
    std::string text;
    ir::FloatMode float_mode = ir::FloatMode::contract;
    /// In the compiler's own spelling.
    std::vector<std::string> options;
    /// Whether a user wrote it, so that its signatures are wanted.
    bool raw = false;
};

/// Runs a whole launch of one of the library's own kernels, given each parameter's buffer or value.
using HostCallback = void (*)(void* const* data);

/// What a kernel has beside its IR, for a device that has no compiler.
struct HostCode {
    /// For each `InstructionSet`.
    std::array<CpuEntries, instruction_sets> printed{};
    /// Null in an optimised source.
    void (*call_directly)(const DirectThread&) = nullptr;
    /// Set once the library that holds those two has been unloaded.
    std::shared_ptr<const std::atomic<bool>> is_unloaded;
    /// If it is set, the kernel has no code but this.
    HostCallback callback = nullptr;
};

/// A kernel built for one kind of launch, and how to call it.
struct Executable {
    ir::DeviceProgram program;
    std::unique_ptr<DeviceKernel> kernel;
};

/// An argument for the APIs that take them one by one.
struct DriverArgument {
    /// `memory` is a whole allocation, for a kernel that finds the offset in its argument block.
    enum class Kind : std::uint8_t { memory, range, value, tile_memory };

    Kind kind = Kind::memory;
    /// Null for an empty buffer.
    const Memory* memory = nullptr;
    /// Within `memory`, or for a value within the argument block.
    std::size_t offset = 0;
    std::size_t bytes = 0;
};

/// What tells how long a dispatch may take. It is filled in only for `Traits::has_watchdog`.
struct WorkHint {
    /// Dispatches of one kernel that agree in this have sizes and values of the same magnitudes.
    std::uint64_t kind = 0;
    /// The most that one thread runs; 0 if that has no known bound.
    std::uint32_t max_instructions = 0;
};

struct Dispatch {
    const DeviceKernel* kernel = nullptr;
    Extents grid{};
    TileExtents tile{};
    std::size_t tile_memory_bytes = 0;
    std::span<const std::byte> block;
    std::span<const DriverArgument> operands;
    WorkHint work;
};

/// Work that puts itself on a queue, such as a call of a vendor's library. It travels as the kernel
/// of a `Dispatch`, so hazards, flows and the profiler treat it like any launch. A graph captures
/// what it enqueues, and can't update it.
class NativeCommand : public DeviceKernel {
public:
    const NativeCommand* native_command() const final { return this; }
    /// `queue` is a handle of the kind that `Queue::native` gives, or in Metal a command buffer.
    virtual void enqueue(const Dispatch& dispatch, void* queue) const = 0;
};

/// A library's algorithm for one `GemmProblem`. Its argument block is `GemmArguments`.
struct GemmCommand : NativeCommand {
    /// What the profiler calls the library.
    const char* name = "";
    /// Absent if the library has no algorithm, and then the command must not be dispatched.
    std::optional<std::size_t> workspace_bytes;
};

/// Between ranges that don't overlap, at most one of them staging memory.
struct Copy {
    const Memory* to = nullptr;
    std::size_t to_offset = 0;
    const Memory* from = nullptr;
    std::size_t from_offset = 0;
    std::size_t bytes = 0;
};

/// Of whole, aligned words.
struct Fill {
    const Memory* to = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::uint32_t word = 0;
};

using Command = std::variant<Dispatch, Copy, Fill>;

/// Thrown by a queue that runs kernels on the calling thread.
using ir::ThreadFault;

/// A point in a queue. Unlike the rest, its functions may be called from several threads at once.
class Event : public Resource {
public:
    virtual bool done() const = 0;
    virtual void wait() const = 0;
    /// Both are timed, and done.
    virtual double seconds_since(const Event& earlier) const = 0;
};

/// The timed events on either side of some work.
struct Interval {
    std::shared_ptr<const Event> start;
    std::shared_ptr<const Event> end;
};

class Queue;

struct GraphNode {
    Command command;
    /// Earlier nodes.
    std::vector<std::size_t> dependencies;
};

/// Commands that a queue replays as one. It holds copies of their arguments.
class Graph : public Resource {
public:
    /// Returns each node's interval if the graph is timed, and else none.
    virtual std::vector<Interval> run(Queue& queue) = 0;
    /// Changes a node's argument block, for later runs only.
    virtual void update(std::size_t node, const Dispatch& dispatch) = 0;
};

/// A line of commands, which may overlap unless a barrier parts them. A device's queues are called
/// by one thread at a time.
class Queue : public Resource {
public:
    virtual void execute(const Command& command) = 0;
    virtual void barrier() {}
    /// Marks the end of one operation, whose commands and timed events go to the driver together,
    /// now or later. If it throws, `flush` still sends them, or throws too.
    virtual void commit() {}
    /// If `commit` has just sent all the work so far, and an event for its end costs nothing: that.
    virtual std::unique_ptr<Event> take_sent() { return nullptr; }
    /// The event can be asked or waited for after the next `flush`.
    virtual std::unique_ptr<Event> record(bool timed) = 0;
    /// An untimed event that need not follow what another library has put on the native queue.
    virtual std::unique_ptr<Event> record_own() { return record(false); }
    virtual void wait(const Event& event) = 0;
    /// Hands the driver whatever was held back.
    virtual void flush() {}
    virtual void* native() const = 0;
};

/// A vendor's library of matrix products.
class GemmLibrary : public Resource {
public:
    /// Loads it at first use. Returns why that failed, or null if it worked.
    virtual const char* library_problem() = 0;
    virtual bool takes(DType input) const = 0;
    /// Whether `c` must be `out`, and may be read even where `beta` is 0.
    virtual bool always_adds_in_place() const { return false; }
    virtual std::unique_ptr<GemmCommand> plan_gemm(const GemmProblem& problem) = 0;
};

/// What else products need on NVIDIA's GPUs. `DeviceProfile` tells what a device has: the first
/// function needs `matrix_instructions`, and the rest `wgmma`.
class MatrixBackend : public GemmLibrary {
public:
    /// A hand-written kernel with one parameter, which may take more tile memory than the device's
    /// usual limit, and may declare clusters. It may start before the work ahead of it has ended,
    /// and must wait for that work before it touches memory.
    virtual std::unique_ptr<NativeCommand> native_kernel(const Module& module,
                                                         const std::string& name,
                                                         std::size_t tile_memory_bytes) = 0;

    /// These write a tensor map: 128 bytes, aligned to 64, by which hardware copies a box of the
    /// tensor, or a convolution's windows, into tile memory. The swizzle is as wide as a box's
    /// line.
    virtual void encode_tiled_map(void* map, const TensorLayout& tensor,
                                  std::span<const unsigned> box) = 0;
    virtual void encode_im2col_map(void* map, const TensorLayout& tensor,
                                   const Im2colWindows& windows) = 0;
    virtual void replace_map_address(void* map, std::uint64_t address) = 0;
};

class Backend : public Resource {
public:
    struct Traits {
        /// The most tiles in one dispatch, given a tile's width.
        Extents grid_limit(std::size_t tile_width) const {
            return {std::min(max_grid[0], max_row_threads / tile_width), max_grid[1], max_grid[2]};
        }

        Extents max_grid{};
        std::size_t max_row_threads = SIZE_MAX;
        /// The most threads along each axis of a raw program's tile.
        Extents max_tile{};
        /// What the local arrays of all a tile's threads may take together.
        std::size_t max_tile_stack = SIZE_MAX;
        /// The largest argument block of a raw program.
        std::size_t max_block_bytes = 0;
        /// Whether its memory is the host's, and commands end before `execute` returns. Such a
        /// queue is called by several threads at once.
        bool host = false;
        /// Whether the host can reach the memory that `allocate` gives, though commands run later.
        bool unified = false;
        bool can_wire = true;
        /// Whether `link` gives something faster than running the commands one by one.
        bool graphs = false;
        /// Whether a kernel copies and fills words faster than `Copy` and `Fill` do.
        bool slow_transfers = false;
        /// Whether the queue sizes its submissions, so that no watchdog resets the device.
        bool has_watchdog = false;
        /// The driver's name for the limit that sets `DeviceInfo::max_buffer`, if one does.
        std::string_view buffer_limit;
        /// Macros that go before a raw program's source, if its language has any.
        std::string_view raw_prelude;
        /// All that a compiled binary depends on, beside its source.
        std::string compiler;
        NativeDevice native;
    };

    const Traits& traits() const { return traits_; }

    /// Null if there is no room, or no memory of that kind.
    virtual std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) = 0;
    virtual std::unique_ptr<Memory> wrap(const NativeBuffer& native, std::size_t bytes) = 0;
    /// Locks host memory into RAM or releases it, and says whether that worked.
    virtual bool wire(Memory& /*memory*/, bool /*wired*/) { return false; }

    /// A new queue if `native` is null.
    virtual std::unique_ptr<Queue> open_queue(void* native) = 0;
    /// Null without `Traits::graphs`.
    virtual std::unique_ptr<Graph> link(std::span<const GraphNode> /*nodes*/, bool /*timed*/) {
        return nullptr;
    }

    virtual Executable build(const HostCode& code, const ir::Kernel& kernel,
                             const ir::Specialization& facts) = 0;
    virtual std::shared_ptr<Module> compile(const Source& source) = 0;
    /// `raw` says that a user gave it, so that it must be checked.
    virtual std::shared_ptr<Module> load(std::string_view binary, bool raw) = 0;
    /// Null unless the device's profile has `gemm_library`.
    virtual GemmLibrary* gemm_library() { return matrix_backend(); }
    /// Null unless it has PTX's `matrix_instructions`.
    virtual MatrixBackend* matrix_backend() { return nullptr; }
    /// For `MatrixInstructions::cooperative`. The first call may run a probe.
    virtual std::span<const ir::CooperativeShape> cooperative_shapes() { return {}; }

    /// Has the driver record the device's work, for its own tools.
    virtual void start_gpu_trace(const std::string& path) {
        throw InvalidArgument("start_capture: only Metal writes a GPU trace, such as " + path);
    }
    virtual void stop_gpu_trace() {}

protected:
    Traits traits_;
};

/// How a back end turns generated source into a module. The runtime supplies it, so that it can
/// answer from its cache, and calls `Backend::compile` otherwise.
using ModuleCompiler = std::shared_ptr<Module> (*)(Backend&, const Source&);

/// A device that a driver has listed. It has no context until it is opened.
struct Adapter {
    DeviceInfo info;
    bool integrated = false;
    std::function<std::unique_ptr<Backend>(ModuleCompiler)> open;
};

struct Listing {
    /// Lists one driver or device, whose failure must not hide the others.
    template <class Body>
    void attempt(Body body) {
        try {
            body();
        } catch (const Error& error) {
            problems.emplace_back(error.what());
        }
    }

    std::vector<Adapter> adapters;
    /// Why a driver or a device was skipped.
    std::vector<std::string> problems;
};

}  // namespace weft::detail
