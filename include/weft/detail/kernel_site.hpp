// The type-erased form in which the `launch` templates hand a kernel to the runtime.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/detail/buffer_range.hpp>
#include <weft/detail/kernel_table.hpp>
#include <weft/detail/parameter.hpp>
#include <weft/device.hpp>
#include <weft/space.hpp>

namespace weft::detail {

/// One thread of a kernel that is called directly. An independent thread is a tile of its own.
struct DirectThread {
    Extents extents;
    Extents tile;
    Extents tile_position;
    std::size_t local_index;
    /// For each parameter, its buffer, tile memory or value, and its number of elements.
    void* const* data;
    const std::size_t* counts;
    /// For each parameter, whether it stays where the host has it. `data` then holds its address.
    const bool* in_place;
};

/// What the runtime has learnt about a site: its IR and its compiled variants.
class KernelState;

/// One kernel with one signature, as one source file launches it. It is trivially destructible,
/// so that the destructors of globals may launch.
struct KernelSite {
    /// Null where the target lacks `weft_add_kernels`.
    KernelTable* table;
    /// The mangled types of the callable and of its signature.
    const char* (*callable_type)();
    const char* (*signature_type)();
    /// The launch's arguments, then the callable itself as a value.
    std::span<const Parameter> parameters;
    /// Whether the kernel takes a `TileThread`.
    bool cooperative;
    /// For a debugger. It is null in an optimised source.
    void (*call_directly)(const DirectThread&);
    std::atomic<KernelState*> state{nullptr};
    KernelSite* next = nullptr;
};

class ParamCell;

/// Whether a write replaces all of a buffer's old values. A buffer that a faulted launch wrote is
/// unreliable, and the runtime uses this to tell when it has become reliable again.
enum class Overwrite : std::uint8_t {
    /// The old values may be read, or remain.
    no,
    /// The kernel reads none of the old values, though it may leave some in place.
    presumed,
    /// Every old value is replaced.
    certain,
};

/// One argument of a launch. The binding of its `Parameter` says which member is in use.
struct Argument {
    BufferRange buffer;
    /// Valid until the launch call returns.
    const void* value = nullptr;
    std::size_t tile_memory_count = 0;
    /// Where a flow finds later values, if the argument is a `Param`.
    const ParamCell* cell = nullptr;
    Overwrite overwrite = Overwrite::no;
    /// Whether the buffer is to be zeroed if a fault stops threads from running at all.
    bool is_blank = false;
    /// If the kernel reaches only some of the buffer's elements, their extents and then their
    /// strides. Valid until the launch call returns.
    std::span<const std::ptrdiff_t> axes = {};
};

enum class Action : std::uint8_t {
    run,
    compile,
    /// Only finds the device of the buffers that the kernel captures, and ignores all others.
    locate,
};

/// Identifies an argument of a launch, for error messages.
struct ArgumentPlace {
    /// The words with which an error about the argument begins.
    const char* name() const;

    KernelSite& site;
    /// The argument's position, counted from 0.
    std::size_t number;
    const Space& space;
};

/// Returns the device of the launch.
Device submit(Action action, KernelSite& site, const Space& space, const Argument* arguments);

}  // namespace weft::detail
