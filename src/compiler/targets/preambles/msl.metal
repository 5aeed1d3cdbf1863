// The portable IR's types and operations in Metal Shading Language 3.2.
#include <metal_stdlib>
using namespace metal;

// A kernel may write bytes as one type and read them as another.
#define TYPE(name, builtin) \
    typedef builtin name;   \
    typedef builtin __attribute__((may_alias)) any_##name;
TYPE(u8, uchar)
TYPE(u16, ushort)
TYPE(u32, uint)
TYPE(u64, ulong)
TYPE(i32, int)
TYPE(i64, long)
TYPE(f32, float)
TYPE(u32x2, uint2)
TYPE(u32x4, uint4)
typedef atomic_uint atomic_u32;
typedef atomic_int atomic_i32;
typedef atomic_float atomic_f32;

#define AT(type, root, offset) (*(type*)(root + offset))
#define UNROLLED _Pragma("clang loop unroll(full)")
#define NOT_UNROLLED _Pragma("clang loop unroll(disable)")

// Only a kernel is told these, so it hands them on to its functions.
struct Position {
    uint3 tile;
    uint3 tiles;
    uint local;
};

#if WEFT_MATRICES
// A simdgroup_matrix has its columns in bits 0 and 3 of a lane's number, and its rows in the others.
// The threads are numbered anew, so that each of those is one run of bits.
#define own_number(lane) ((lane & ~14u) | (lane >> 2 & 2u) | (lane << 1 & 12u))
#define hardware_lane(lane) ((lane & ~14u) | (lane << 2 & 8u) | (lane >> 1 & 6u))
#else
#define own_number(lane) lane
#define hardware_lane(lane) lane
#endif

#define local_index(axis) own_number(POSITION.local)
#define hardware_tile(axis) POSITION.tile[axis]
#define opaque_zero(axis) u32(POSITION.tile.x >= POSITION.tiles.x)
#define tile_barrier() threadgroup_barrier(mem_flags::mem_threadgroup)
#define full_barrier() threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)
#define device_fence()                                                                        \
    atomic_thread_fence(mem_flags::mem_threadgroup | mem_flags::mem_device, memory_order_seq_cst, \
                        thread_scope_device)

#define shuffle_u32(value, lane) simd_shuffle(u32(value), ushort(hardware_lane(lane)))
#define hardware_ballot(condition) u64(simd_vote::vote_t(simd_ballot(condition)) & 0xfffffffful)
#if WEFT_MATRICES
#define ballot_u64(condition) hardware_ballot(shuffle_u32(condition, (POSITION.local & 31u)) != 0u)
#else
#define ballot_u64 hardware_ballot
#endif

#define mul_high_u32 mulhi
#define popcount_u32 popcount
#define leading_zeros_u32 clz
#define pack_u32x2 uint2
#define pack_u32x4 uint4

#define to_bits_u32 as_type<uint>
#define from_bits_f32 as_type<float>
#define half_to_float_f32(bits) float(as_type<half>(ushort(bits)))
#define float_to_half_u32(value) u32(as_type<ushort>(half(value)))
#define fabs_f32 fabs
#define fma_f32 fma
#define mad_f32 fma
#define math_f32(name) name
#define fast_exp2 fast::exp2

static inline u64 mul_high_u64(u64 a, u64 b) {
    const u64 mask = 0xfffffffful;
    const u64 lower = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32);
    const u64 upper = (a & mask) * (b >> 32) + (lower & mask);
    return (a >> 32) * (b >> 32) + (lower >> 32) + (upper >> 32);
}

#define RELAXED(name, place, value) atomic_##name##_explicit(&place, value, memory_order_relaxed)
#define atomic_read(type, place) atomic_load_explicit(&place, memory_order_relaxed)
#define atomic_fetch_exchange(type, place, value) RELAXED(exchange, place, value)
#define atomic_fetch_add(type, place, value) RELAXED(fetch_add, place, value)
#define atomic_fetch_fadd atomic_fetch_add
#define atomic_fetch_and(type, place, value) RELAXED(fetch_and, place, value)
#define atomic_fetch_or(type, place, value) RELAXED(fetch_or, place, value)
#define atomic_fetch_xor(type, place, value) RELAXED(fetch_xor, place, value)
#define atomic_fetch_min(type, place, value) RELAXED(fetch_min, place, value)
#define atomic_fetch_max(type, place, value) RELAXED(fetch_max, place, value)
#define atomic_compare_exchange(type, place, expected, desired) \
    compare_exchange(&place, expected, desired)

// Metal has only the weak form, which may fail though the values are equal.
template <typename Pointer>
static inline u32 compare_exchange(Pointer place, u32 expected, u32 desired) {
    u32 found = expected;
    while (!atomic_compare_exchange_weak_explicit(place, &found, desired, memory_order_relaxed,
                                                  memory_order_relaxed) &&
           found == expected) {
    }
    return found;
}
