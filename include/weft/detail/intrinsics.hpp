// What `weftc` recognises by name, and turns into operations of the portable IR.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/abi.hpp>

extern "C" {

// Ends the thread with a fault. `weftc` translates it, and libweft defines it for a kernel that is
// called as an ordinary function.
[[noreturn]] void weft_intrinsic_fail(const char* message, const char* file, unsigned line);
/// Records a fault in one of Weft's own kernels, with no source line. `message` must be a literal,
/// in which `{0}` and `{1}` stand for the two numbers. On a GPU the call returns.
void weft_intrinsic_library_fault(const char* message, std::int64_t index, std::size_t extent);

#ifdef WEFT_DEVICE_PASS

/// Marks its caller as a kernel's entry point. `function` is null for a function object.
/// `types` is that of `LaunchTypes`, and `all_types` spells the callable's type and the arguments'.
void weft_intrinsic_kernel(const void* callable_type, const void* signature_type,
                           const char* description, void (*function)(), bool cooperative,
                           bool guarded, void (*types)(), const char* all_types);
/// Notes that the kernel returns a value.
void weft_intrinsic_result_ignored();
/// Declares a `Parameter` of the kernel, and returns the address of its element, range or value.
void* weft_intrinsic_argument(std::size_t number, std::uint8_t binding, bool written,
                              std::size_t size, std::size_t alignment, bool is_object);
[[gnu::const]] std::size_t weft_intrinsic_count(std::size_t number);
/// Where there are guards, raises a fault unless an index into a `View` is below its extent.
void weft_intrinsic_view_index(const void* origin, std::size_t axis, std::size_t index,
                               std::size_t extent);

[[gnu::const]] std::size_t weft_intrinsic_extent(unsigned axis);
[[gnu::const]] std::size_t weft_intrinsic_position(unsigned axis);
[[gnu::const]] std::size_t weft_intrinsic_index();
[[gnu::const]] std::uint32_t weft_intrinsic_tile_extent(unsigned axis);
[[gnu::const]] std::size_t weft_intrinsic_tile_position(unsigned axis);
[[gnu::const]] std::uint32_t weft_intrinsic_local_index();

/// 1 in the code for the cpu device, and 0 elsewhere. It may choose a method, but never a result.
[[gnu::const]] std::uint32_t weft_intrinsic_on_cpu();

/// A number that differs for each place in the source that calls this.
std::size_t weft_intrinsic_place();
/// The tile memory of such a place, for `count` elements of the given size and alignment.
void* weft_intrinsic_tile_memory(std::size_t place, std::size_t count, std::size_t size,
                                 std::size_t alignment);

/// Waits for the other threads of the running tile.
void weft_intrinsic_sync();
/// The number of threads in a subgroup. It is 1 on a device without subgroup instructions.
[[gnu::const]] std::uint32_t weft_intrinsic_subgroup_size();
std::uint32_t weft_intrinsic_shuffle(std::uint32_t value, std::uint32_t lane);
std::uint64_t weft_intrinsic_ballot(bool condition);
/// Tile memory for the collectives: 8 bytes for each subgroup of the tile.
extern std::uint64_t weft_intrinsic_scratch[];

// Tile matrices. Each of these is the operation of that name in the portable IR, and its first
// argument is the bits of its `MatrixAttributes`. A matrix is a 64-bit handle.
std::uint64_t weft_intrinsic_matrix_new(std::uint64_t attributes);
std::uint64_t weft_intrinsic_matrix_fill(std::uint64_t attributes, std::uint64_t bits);
[[gnu::const]] std::uint32_t weft_intrinsic_matrix_slots(std::uint64_t attributes);
[[gnu::const]] std::uint32_t weft_intrinsic_matrix_index(std::uint64_t attributes,
                                                         std::uint32_t slot);
[[gnu::const]] std::uint32_t weft_intrinsic_matrix_steps(std::uint64_t attributes);
[[gnu::const]] std::uint64_t weft_intrinsic_matrix_get(std::uint64_t attributes,
                                                       std::uint64_t matrix, std::uint32_t row_slot,
                                                       std::uint32_t column_slot);
[[gnu::const]] std::uint64_t weft_intrinsic_matrix_set(std::uint64_t attributes,
                                                       std::uint64_t matrix, std::uint32_t row_slot,
                                                       std::uint32_t column_slot,
                                                       std::uint64_t bits);
std::uint64_t weft_intrinsic_matrix_exchange(std::uint64_t attributes, std::uint64_t matrix);
std::uint64_t weft_intrinsic_matrix_transpose(std::uint64_t attributes, std::uint64_t matrix);
std::uint64_t weft_intrinsic_matrix_multiply(std::uint64_t attributes, std::uint64_t a,
                                             std::uint64_t b, std::uint64_t c);
void weft_intrinsic_matrix_agree(std::uint64_t attributes, std::uint64_t bits);
/// After the origin come the stride, the extent and the corner of each axis, and for a store the
/// matrix.
std::uint64_t weft_intrinsic_matrix_load(std::uint64_t attributes, bool vetted, const void* origin,
                                         ...);
void weft_intrinsic_matrix_store(std::uint64_t attributes, bool vetted, void* origin, ...);

[[gnu::const]] float weft_intrinsic_half_to_float(std::uint32_t bits);
[[gnu::const]] std::uint32_t weft_intrinsic_float_to_half(float value);
[[gnu::const]] std::uint32_t weft_intrinsic_float_to_bfloat16(float value);
[[gnu::const]] float weft_intrinsic_fast_exp2(float value);

/// A place that the library fills with code at run time, before it launches the kernel.
[[gnu::const]] std::uint64_t weft_intrinsic_hole(std::uint64_t, std::uint64_t, std::uint64_t,
                                                 std::uint64_t);

#endif
}

namespace weft::detail {

inline bool is_on_cpu() {
#ifdef WEFT_DEVICE_PASS
    return weft_intrinsic_on_cpu() != 0;
#else
    return true;
#endif
}

}  // namespace weft::detail
