#version 460
// The portable IR's types and operations in GLSL for Vulkan. An extension costs a device nothing
// until a kernel uses it.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

#define u8 uint8_t
#define u16 uint16_t
#define u32 uint
#define u64 uint64_t
#define i32 int
#define i64 int64_t
#define f32 float
#define f64 double
#define u32x2 uvec2
#define u32x4 uvec4

// The numbers are SPIR-V's capabilities and execution modes.
#define PRESERVE_DENORMALS(bits) spirv_execution_mode(capabilities = [4464], 4459, bits)
#define PRESERVE_SPECIAL_VALUES(bits) spirv_execution_mode(capabilities = [4466], 4461, bits)
#define UNROLLED [[unroll]]
#define NOT_UNROLLED [[dont_unroll]]

#define local_index(axis) gl_LocalInvocationID.x
#define hardware_tile(axis) gl_WorkGroupID[axis]
#define opaque_zero(axis) (gl_NumWorkGroups.x == 0u ? gl_NumWorkGroups.y : 0u)
#define tile_barrier barrier
// NVIDIA's groupMemoryBarrier() reaches further than the tile, and takes longer.
#define full_barrier()                                   \
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, \
                   gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)
#define device_fence memoryBarrier
#define shuffle_u32 subgroupShuffle
#define ballot_u64(condition) packUint2x32(subgroupBallot(condition).xy)

#define popcount_u32(x) u32(bitCount(x))
#define leading_zeros_u32(x) u32(31 - findMSB(x))
#define pack_u32x2 uvec2
#define pack_u32x4 uvec4

#define to_bits_u32 floatBitsToUint
#define to_bits_u64 doubleBitsToUint64
#define from_bits_f32 uintBitsToFloat
#define from_bits_f64 uint64BitsToDouble
#define fabs_f32 abs
#define fabs_f64 abs
#define fma_f32 fma
#define fma_f64 fma
#define mad_f32 fma
#define mad_f64 fma
#define math_f32(name) name
#define math_f64(name) name
#define rint roundEven
#define fast_exp2 exp2

// GLSL's min and max are undefined on NaN. These are NMin and NMax, which pass over it.
spirv_instruction(set = "GLSL.std.450", id = 79) f32 fmin(f32 a, f32 b);
spirv_instruction(set = "GLSL.std.450", id = 79) f64 fmin(f64 a, f64 b);
spirv_instruction(set = "GLSL.std.450", id = 80) f32 fmax(f32 a, f32 b);
spirv_instruction(set = "GLSL.std.450", id = 80) f64 fmax(f64 a, f64 b);

#define atomic_read(type, place) atomicLoad(place, gl_ScopeDevice, 0, gl_SemanticsRelaxed)
#define atomic_fetch_exchange(type, place, value) atomicExchange(place, value)
#define atomic_fetch_add(type, place, value) atomicAdd(place, value)
#define atomic_fetch_fadd(type, place, value) atomicAdd(place, value)
#define atomic_fetch_and(type, place, value) atomicAnd(place, value)
#define atomic_fetch_or(type, place, value) atomicOr(place, value)
#define atomic_fetch_xor(type, place, value) atomicXor(place, value)
#define atomic_fetch_min(type, place, value) atomicMin(place, value)
#define atomic_fetch_max(type, place, value) atomicMax(place, value)
#define atomic_compare_exchange(type, place, expected, desired) \
    atomicCompSwap(place, expected, desired)

u32 mul_high_u32(u32 a, u32 b) {
    u32 high;
    u32 low;
    umulExtended(a, b, high, low);
    return high;
}

u64 mul_high_u64(u64 a, u64 b) {
    const u64 mask = 0xfffffffful;
    const u64 lower = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32);
    const u64 upper = (a & mask) * (b >> 32) + (lower & mask);
    return (a >> 32) * (b >> 32) + (lower >> 32) + (upper >> 32);
}
