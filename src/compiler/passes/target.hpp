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
    /// Each is a pointer parameter to its first byte. The pointers come ahead of the block. Metal
    /// takes
    /// them all as one argument buffer.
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
    /// Whether it converts to and from `half` with correct rounding, denormals included.
    Required<bool> converts_half;
    /// Whether its own compiler divides 64-bit operands in 32 bits where they fit. If not, the JIT
    /// adds that path.
    Required<bool> shortcuts_division;
    /// Whether a function can be kept from being inlined.
    Required<bool> keeps_calls;
};

/// How near to the true result a driver's `/` and `sqrt` come.
enum class Accuracy : std::uint8_t {
    /// What Vulkan and OpenCL demand: a few ULPs of `float`, and perhaps not for extreme operands.
    loose,
    /// Of a `float`, where the divisor's reciprocal is a normal number.
    within_3_ulps,
    rounded,
};

/// How a device computes in one of the two types of float.
struct FloatSupport {
    Accuracy division = Accuracy::loose;
    /// Whether `fma` rounds once. Vulkan allows it not to.
    bool fused_fma = true;
    /// Vulkan's float controls: each is set where the device supports it.
    bool preserves_special_values = false;
    bool preserves_denormals = false;
};

/// The atomic operations that one kind of memory has, beyond those on 32-bit integers.
struct AtomicSupport {
    bool integers_64 = true;
    bool add_f32 = false;
    bool add_f64 = false;
};

/// How OpenCL C reaches shuffles and ballots.
enum class SubgroupSpelling : std::uint8_t {
    none,
    /// Inline PTX, which also reaches float atomics.
    ptx,
    /// Clang's built-in functions for AMD's GPUs.
    amdgcn,
    /// Khronos' extensions. The hardware's subgroups may be a multiple of `subgroup_size`.
    khronos,
    /// The same, with Intel's attribute that fixes the size.
    khronos_sized,
};

struct Target {
    const FloatSupport& floats(Type type) const {
        return type == Type::f32 ? floats_32 : floats_64;
    }

    Language language;
    Workarounds workarounds;
    /// Whether an integer division by zero, or of the least integer by -1, would raise a signal.
    bool division_traps = false;
    /// The most bytes of `DeviceProgram::direct_bytes` that a dispatch can carry. Where buffers are
    /// passed as handles, it is the limit on all parameters, and the compiler leaves room for
    /// those.
    std::size_t max_direct_bytes = 128;
    /// The most tile memory that a source may declare, if a dispatch can ask for more.
    std::size_t max_static_tile_memory = SIZE_MAX;
    /// What tile matrices can run on, where no device is asked.
    MatrixMethod matrix_method = MatrixMethod::multiply_adds;
    /// What the compiler must be told for `MatrixMethod::wgmma`.
    const char* wgmma_option = "";
    /// The width of `shuffle` and `ballot`, a power of two; 1 where they are missing.
    std::uint32_t subgroup_size = 1;
    SubgroupSpelling subgroup_spelling = SubgroupSpelling::none;

    /// Without these two, the JIT emulates `double`, and accesses of 8 and 16 bits.
    bool f64 = true;
    bool small_integers = true;
    /// Whether it has an instruction for that.
    bool rounds_to_bfloat16 = false;
    FloatSupport floats_32;
    FloatSupport floats_64;
    AtomicSupport buffer_atomics;
    AtomicSupport tile_atomics;

    /// Gives the routines that replace a driver's inaccurate or slow ones: `codegen::math_library`.
    const Module& (*math_library)() = nullptr;
};

}  // namespace weft::detail::ir
