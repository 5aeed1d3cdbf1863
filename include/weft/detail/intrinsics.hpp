// What `weftc` recognises by name, and turns into operations of the portable IR.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

// The library defines this for the cpu device, and for kernels that are called directly.
[[noreturn]] void weft_intrinsic_fail(const char* message, const char* file, unsigned line);
/// A fault in one of the library's kernels. It names no line, and `{0}` and `{1}` in the literal
/// stand for the two numbers. On a GPU it returns.
void weft_intrinsic_library_fault(const char* message, std::int64_t index, std::size_t extent);

#ifdef WEFT_DEVICE_PASS

/// Marks its caller as a kernel's entry point. `function` is null for a function object.
void weft_intrinsic_kernel(const void* callable_type, const void* signature_type,
                           const char* description, void (*function)(), bool cooperative);
/// Declares a `Parameter`, and returns where its element, range or value is.
void* weft_intrinsic_argument(std::size_t number, std::uint8_t binding, bool written,
                              std::size_t size, std::size_t alignment);
[[gnu::const]] std::size_t weft_intrinsic_count(std::size_t number);
/// Tells checked mode of an index into a `View`.
void weft_intrinsic_view_index(const void* origin, std::size_t axis, std::size_t index,
                               std::size_t extent);

[[gnu::const]] std::size_t weft_intrinsic_extent(unsigned axis);
[[gnu::const]] std::size_t weft_intrinsic_position(unsigned axis);
[[gnu::const]] std::size_t weft_intrinsic_index();
[[gnu::const]] std::uint32_t weft_intrinsic_tile_extent(unsigned axis);
[[gnu::const]] std::size_t weft_intrinsic_tile_position(unsigned axis);
[[gnu::const]] std::uint32_t weft_intrinsic_local_index();

/// Waits for the other threads of the running tile.
void weft_intrinsic_sync();
/// 1 on a device without subgroup instructions.
[[gnu::const]] std::uint32_t weft_intrinsic_subgroup_size();
std::uint32_t weft_intrinsic_shuffle(std::uint32_t value, std::uint32_t lane);
std::uint64_t weft_intrinsic_ballot(bool condition);
/// Tile memory for the collectives: 8 bytes for each subgroup of the tile.
extern std::uint64_t weft_intrinsic_scratch[];

[[gnu::const]] float weft_intrinsic_half_to_float(std::uint32_t bits);
[[gnu::const]] std::uint32_t weft_intrinsic_float_to_half(float value);

#endif
}
