// The portable IR's types and operations in OpenCL C 1.2.
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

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
#if WEFT_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
TYPE(f64, double)
#endif

#define u8(x) ((u8)(x))
#define u16(x) ((u16)(x))
#define u32(x) ((u32)(x))
#define u64(x) ((u64)(x))
#define i32(x) ((i32)(x))
#define i64(x) ((i64)(x))
#define f32(x) ((f32)(x))
#define f64(x) ((f64)(x))

#define AT(type, root, offset) (*(type*)(root + offset))
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")

#define local_index(axis) u32(get_local_id(0))
#define hardware_tile(axis) u32(get_group_id(axis))
// PoCL compiles a kernel for its global offset, so that would be no secret.
#define opaque_zero(axis) u32(get_group_id(0) >= get_num_groups(0))
#define tile_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define full_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define mul_high_u32 mul_hi
#define mul_high_u64 mul_hi
#define popcount_u32 popcount
#define leading_zeros_u32 clz
#define pack_u32x2 (u32x2)
#define pack_u32x4 (u32x4)

#define to_bits_u32 as_uint
#define to_bits_u64 as_ulong
#define from_bits_f32 as_float
#define from_bits_f64 as_double
#define fabs_f32 fabs
#define fabs_f64 fabs
#define fma_f32 fma
#define fma_f64 fma
// OpenCL's own mad may round as coarsely as it likes.
#define mad_f32(a, b, c) (a * b + c)
#define mad_f64(a, b, c) (a * b + c)
#define math_f32(name) name
#define fast_exp2 exp2
#define math_f64(name) name

#if WEFT_F64 && WEFT_WIDE_TGAMMA
static inline double wide_tgamma(double x) { return tgamma(x); }
#undef tgamma
#define tgamma wide_tgamma
#endif

#define ATOMIC_u32(name) atomic_##name
#define ATOMIC_i32(name) atomic_##name
#define ATOMIC_u64(name) atom_##name
#define ATOMIC_i64(name) atom_##name
#undef atomic_fetch_add
#undef atomic_fetch_and
#undef atomic_fetch_or
#undef atomic_fetch_xor
#undef atomic_fetch_min
#undef atomic_fetch_max
#define atomic_read(type, place) ATOMIC_##type(add)(&place, type(0))
#define atomic_fetch_exchange(type, place, value) ATOMIC_##type(xchg)(&place, value)
#define atomic_fetch_add(type, place, value) ATOMIC_##type(add)(&place, value)
#define atomic_fetch_and(type, place, value) ATOMIC_##type(and)(&place, value)
#define atomic_fetch_or(type, place, value) ATOMIC_##type(or)(&place, value)
#define atomic_fetch_xor(type, place, value) ATOMIC_##type(xor)(&place, value)
#define atomic_fetch_min(type, place, value) ATOMIC_##type(min)(&place, value)
#define atomic_fetch_max(type, place, value) ATOMIC_##type(max)(&place, value)
#define atomic_compare_exchange(type, place, expected, desired) \
    ATOMIC_##type(cmpxchg)(&place, expected, desired)

static inline f32 half_to_float_f32(u32 bits) {
    const u16 stored = u16(bits);
    return vload_half(0, (const __private half*)&stored);
}

static inline u32 float_to_half_u32(f32 value) {
    any_u16 stored;
    vstore_half_rte(value, 0, (__private half*)&stored);
    return stored;
}

#if WEFT_INLINE_PTX
#define device_fence() asm volatile("membar.gl;" ::: "memory")

#define FLOAT_ADD(type, constraint, space, ptx_space)                                      \
    static inline __attribute__((overloadable)) type float_add(volatile space type* place, \
                                                               type value) {               \
        type old;                                                                          \
        asm volatile("atom." ptx_space ".add." #type " %0, [%1], %2;"                      \
                     : "=" constraint(old)                                                 \
                     : "l"((u64)place), constraint(value)                                  \
                     : "memory");                                                          \
        return old;                                                                        \
    }
FLOAT_ADD(f32, "f", __global, "global")
FLOAT_ADD(f32, "f", __local, "shared")
FLOAT_ADD(f64, "d", __global, "global")
FLOAT_ADD(f64, "d", __local, "shared")
#define atomic_fetch_fadd(type, place, value) float_add(&place, value)

// PTX gives a volatile load the meaning of a relaxed one, and it is far faster than adding zero.
#define RELAXED_LOAD(type, space)                                                             \
    static inline __attribute__((overloadable)) type relaxed_load(volatile space type* place) { \
        return *place;                                                                        \
    }
RELAXED_LOAD(u32, __global)
RELAXED_LOAD(u32, __local)
RELAXED_LOAD(u64, __global)
RELAXED_LOAD(u64, __local)
#undef atomic_read
#define atomic_read(type, place) relaxed_load(&place)

static inline u32 shuffle_u32(u32 value, u32 lane) {
    u32 result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(lane));
    return result;
}

static inline u64 ballot_u64(u32 condition) {
    u32 result;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                 : "=r"(result)
                 : "r"(condition));
    return result;
}
#else
#define device_fence() mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#if WEFT_AMDGCN
#define shuffle_u32(value, lane) u32(__builtin_amdgcn_ds_bpermute(i32(lane << 2), i32(value)))
// 33 is LLVM's number for "not equal".
#define ballot_u64(condition) __builtin_amdgcn_uicmp(u32(condition), 0, 33)
#elif WEFT_LANES > 1
// The hardware's subgroup may hold several of Weft's.
#define first_lane() (get_sub_group_local_id() & ~(WEFT_LANES - 1))
#define shuffle_u32(value, lane) sub_group_shuffle(u32(value), first_lane() + lane)

static inline u64 ballot_u64(i32 condition) {
    const ulong2 bits = as_ulong2(sub_group_ballot(condition));
    return (first_lane() < 64 ? bits.x : bits.y) >> first_lane() % 64 & ~0ul >> (64 - WEFT_LANES);
}
#endif
#endif
