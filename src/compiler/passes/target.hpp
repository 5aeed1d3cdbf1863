// What the compiler needs to know about a GPU: what its language can express, what the device has,
// and what its driver gets wrong. Passes read these properties, and never ask for a name.
#pragma once

#include <cstddef>
#include <cstdint>

#include "compiler/passes/device_program.hpp"
#include "compiler/passes/driver_workarounds.hpp"

namespace weft::detail::ir {

struct Target;

/// A member with no default value, so that an initialiser which leaves it out doesn't compile.
template <class T>
struct Required {
    constexpr Required(T given) : value(given) {}
    constexpr operator T() const { return value; }
    T value;
};

/// How a kernel is given its buffers.
enum class BufferPassing : std::uint8_t {
    /// Each is a pointer parameter to its first byte. The pointers come ahead of the block.
    pointer,
    /// Each is a parameter that names a whole allocation, with an offset in the block.
    handle_and_offset,
    /// Each is a 64-bit address in the block, and the kernel has no parameter for it.
    address,
};

/// The capabilities of a source language. Each dialect in targets/ states all of its own.
struct Language {
    /// Gives the source of a specialised kernel.
    Required<std::string (*)(const DeviceProgram&, const Target&)> print;
    /// The name that every entry point must have; null if a kernel may choose its own.
    Required<const char*> fixed_entry;
    Required<BufferPassing> buffers;
    /// Whether the argument block can be read as any type, at an offset that differs between
    /// threads. If not, it is an array of 32-bit words that only constants may index.
    Required<bool> addressable_block;
    /// Whether local and tile memory can be accessed as any type. If not, each is an array of one
    /// type.
    Required<bool> addressable_arrays;
    /// Whether it has all the functions of math.def, within OpenCL's bounds on their error.
    Required<bool> has_c_math;
    /// Whether it can divide `float`s and take their square roots with correct rounding.
    Required<bool> rounds_division;
    /// Whether it converts to and from `half` with correct rounding, denormals included.
    Required<bool> converts_half;
    /// Whether its own compiler divides 64-bit operands in 32 bits where they fit. If not, the JIT
    /// adds that path.
    Required<bool> shortcuts_division;
    /// Whether a function can be kept from being inlined.
    Required<bool> keeps_calls;
};

struct Target {
    Language language;
    Workarounds workarounds;
    /// Whether an integer division by zero, or of the least integer by -1, would raise a signal.
    bool division_traps = false;
    /// The most bytes of `DeviceProgram::direct_bytes` that a dispatch can carry. Where buffers are
    /// passed as handles, it is the limit on all parameters, and the compiler leaves room for
    /// those.
    std::size_t max_direct_bytes = 128;
    /// The width of `shuffle` and `ballot`, a power of two; 1 where they are missing.
    std::uint32_t subgroup_size = 1;

    bool f64 = true;
    /// Whether 8- and 16-bit integers can be loaded and stored.
    bool small_integers = true;
    bool atomics_64 = true;
    /// Whether floats are added atomically in hardware, in buffers and in tile memory alike.
    bool atomic_add_f32 = false;
    bool atomic_add_f64 = false;

    /// Whether OpenCL C may hold inline PTX, which reaches shuffles and float atomics.
    bool inline_ptx = false;
    /// Whether `fma` rounds once. Vulkan allows it not to.
    bool fused_fma = true;
    /// Vulkan's float controls: each is set where the device supports it for that width.
    bool preserves_special_values_f32 = false;
    bool preserves_special_values_f64 = false;
    bool preserves_denormals_f32 = false;
    bool preserves_denormals_f64 = false;

    /// Gives the routines that replace a driver's inaccurate or slow ones: `codegen::math_library`.
    const Module& (*math_library)() = nullptr;
};

}  // namespace weft::detail::ir
