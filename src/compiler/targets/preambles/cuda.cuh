// The portable IR's types and operations in CUDA C++. It includes nothing, as headers cost NVRTC
// far more time than a kernel does.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
typedef uint2 u32x2;
typedef uint4 u32x4;

#define AT(type, root, offset) (*(type*)(root + offset))
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")

// It saves copying a parameter whose address is taken. Older GPUs lack it.
#if __CUDA_ARCH__ >= 700
#define GRID_CONSTANT __grid_constant__
#else
#define GRID_CONSTANT
#endif

#define local_index(axis) threadIdx.x
#define hardware_tile(axis) (axis == 0 ? blockIdx.x : axis == 1 ? blockIdx.y : blockIdx.z)
#define opaque_zero(axis) threadIdx.y
#define tile_barrier __syncthreads
#define full_barrier __syncthreads
#define device_fence __threadfence
#define shuffle_u32(value, lane) __shfl_sync(~0u, value, lane)
#define ballot_u64(condition) __ballot_sync(~0u, condition)

#define mul_high_u32 __umulhi
#define mul_high_u64 __umul64hi
#define popcount_u32 __popc
#define leading_zeros_u32 __clz
#define pack_u32x2 make_uint2
#define pack_u32x4 make_uint4

#define to_bits_u32 __float_as_uint
#define to_bits_u64 __double_as_longlong
#define from_bits_f32 __uint_as_float
#define from_bits_f64 __longlong_as_double
#define fabs_f32 fabsf
#define fabs_f64 fabs
#define fma_f32 fmaf
#define fma_f64 fma
#define mad_f32 fmaf
#define mad_f64 fma
#define math_f32(name) name##f
#define math_f64(name) name
// CUDA's own overflows when one side is the largest double.
#define hypot(a, b) fmin(hypot(a, b), fabs(a) + fabs(b))

// PTX gives a volatile load the meaning of a relaxed one.
#define atomic_read(type, place) (*(volatile type*)&place)
#define atomic_fetch_exchange(type, place, value) atomicExch(&place, value)
#define atomic_fetch_add(type, place, value) atomicAdd(&place, value)
#define atomic_fetch_fadd(type, place, value) atomicAdd(&place, value)
#define atomic_fetch_and(type, place, value) atomicAnd(&place, value)
#define atomic_fetch_or(type, place, value) atomicOr(&place, value)
#define atomic_fetch_xor(type, place, value) atomicXor(&place, value)
#define atomic_fetch_min(type, place, value) atomicMin(&place, value)
#define atomic_fetch_max(type, place, value) atomicMax(&place, value)
#define atomic_compare_exchange(type, place, expected, desired) atomicCAS(&place, expected, desired)

inline __device__ f32 half_to_float_f32(u32 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(u16(bits)));
    return value;
}

inline __device__ f32 fast_exp2(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// From compute capability 8.0 on. The form for a pair runs four times as often as that for one.
inline __device__ u32 float_to_bfloat16_u32(f32 value) {
    u32 bits;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(0.0F), "f"(value));
    return bits;
}

inline __device__ u32 float_to_half_u32(f32 value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
