// As much of Metal's standard library as Weft and its tests use, for clang on the host.
#pragma clang system_header
#include "invocation.hpp"

#define device __attribute__((address_space(1)))
#define constant const __attribute__((address_space(2)))
#define threadgroup __attribute__((address_space(3)))
#define thread
#define kernel static
#define INLINE static inline __attribute__((always_inline))

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef unsigned long size_t;
typedef _Float16 half;
typedef __bf16 bfloat;

// Debian 12's libgcc lacks it. The tests round no NaN.
extern "C" __attribute__((visibility("hidden"))) bfloat __truncsfbf2(float value) {
    const uint bits = __builtin_bit_cast(uint, value);
    return __builtin_bit_cast(bfloat, ushort((bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}

// language.cpp turns a call of a vector's type into one of its `make_` function.
#define VECTOR(type, lanes)                                                               \
    typedef type type##lanes __attribute__((ext_vector_type(lanes)));                     \
    template <class... Parts>                                                             \
    INLINE type##lanes make_##type##lanes(Parts... parts) {                               \
        static_assert(sizeof...(parts) == 1 || sizeof...(parts) == lanes, "wrong lanes"); \
        if constexpr (sizeof...(parts) == 1) {                                            \
            return (type##lanes)(type(parts), ...);                                       \
        } else {                                                                          \
            return type##lanes{type(parts)...};                                           \
        }                                                                                 \
    }
#define VECTORS(type) VECTOR(type, 2) VECTOR(type, 3) VECTOR(type, 4)
VECTORS(int) VECTORS(uint) VECTORS(ulong) VECTORS(float)

template <class To, class From>
INLINE To as_type(From value) {
    return __builtin_bit_cast(To, value);
}

static const stand_in::Services* services;

namespace metal {

// ---- Arithmetic ----

#define UNARY(name) INLINE float name(float x) { return __builtin_##name##f(x); }
#define BINARY(name) INLINE float name(float x, float y) { return __builtin_##name##f(x, y); }
UNARY(ceil) UNARY(cos) UNARY(exp) UNARY(exp2) UNARY(fabs) UNARY(floor) UNARY(log) UNARY(log2)
UNARY(rint) UNARY(sin) UNARY(sqrt) UNARY(trunc) BINARY(fmax) BINARY(fmin)
namespace fast { UNARY(exp2) }
INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
INLINE bool isnan(float x) { return __builtin_isnan(x); }
INLINE uint min(uint a, uint b) { return a < b ? a : b; }
INLINE uint mulhi(uint a, uint b) { return uint(ulong(a) * b >> 32); }
INLINE uint popcount(uint x) { return __builtin_popcount(x); }
INLINE uint clz(uint x) { return x == 0 ? 32 : __builtin_clz(x); }

// ---- Barriers and atomics. One thread runs at a time, so plain accesses serve. ----

enum class mem_flags { mem_none, mem_device, mem_threadgroup };
INLINE mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
INLINE void threadgroup_barrier(mem_flags) { services->barrier(); }

// Only a fence takes another order than the relaxed one.
static constexpr struct Relaxed {} memory_order_relaxed{};
static constexpr struct Sequential {} memory_order_seq_cst{};
enum thread_scope { thread_scope_threadgroup, thread_scope_device };
INLINE void atomic_thread_fence(mem_flags, Sequential, thread_scope) { asm("" ::: "memory"); }

struct atomic_uint { uint value; };
struct atomic_int { int value; };
struct atomic_float { float value; };

#define UPDATE(space, type, name, result)                                                   \
    INLINE type atomic_##name##_explicit(space atomic_##type* at, type operand, Relaxed) {  \
        const type old = at->value;                                                         \
        at->value = result;                                                                 \
        return old;                                                                         \
    }
#define LOAD(space, type)                                                      \
    INLINE type atomic_load_explicit(const space atomic_##type* at, Relaxed) { \
        services->yield();                                                     \
        return at->value;                                                      \
    }
#define ATOMICS(space, type)                                                                     \
    LOAD(space, type)                                                                            \
    UPDATE(space, type, exchange, operand)                                                       \
    UPDATE(space, type, fetch_add, uint(old) + uint(operand))                                    \
    UPDATE(space, type, fetch_and, old & operand)                                                \
    UPDATE(space, type, fetch_or, old | operand)                                                 \
    UPDATE(space, type, fetch_xor, old ^ operand)                                                \
    UPDATE(space, type, fetch_min, old < operand ? old : operand)                                \
    UPDATE(space, type, fetch_max, old < operand ? operand : old)                                \
    INLINE bool atomic_compare_exchange_weak_explicit(space atomic_##type* at, type* expected,   \
                                                      type desired, Relaxed, Relaxed) {          \
        static uint attempts = 0;                                                                \
        services->yield();                                                                       \
        const bool succeeds = at->value == *expected && ++attempts % 3 != 0;                     \
        *expected = at->value;                                                                   \
        at->value = succeeds ? desired : at->value;                                              \
        return succeeds;                                                                         \
    }
ATOMICS(device, uint) ATOMICS(device, int) ATOMICS(threadgroup, uint) ATOMICS(threadgroup, int)
LOAD(device, float) UPDATE(device, float, fetch_add, old + operand)

// ---- SIMD groups ----

INLINE uint simd_shuffle(uint value, ushort lane) {
    const stand_in::Exchange* all = services->exchange(&value, 4);
    return lane < 32 && (all->active >> lane & 1) != 0 ? all->words[lane][0] : 0xdeadbeef;
}

struct simd_vote {
    typedef ulong vote_t;
    explicit operator vote_t() const { return bits; }
    vote_t bits;
};

INLINE simd_vote simd_ballot(bool condition) {
    const uint own = condition;
    const stand_in::Exchange* all = services->exchange(&own, 4);
    // The bits past the group's width are undefined.
    ulong bits = ~0ul << 32;
    for (uint lane = 0; lane < 32; ++lane) {
        bits |= (all->active >> lane & all->words[lane][0] & 1) << lane;
    }
    return {bits};
}

template <class T, int Columns, int Rows>
struct simdgroup_matrix {
    static_assert(Columns == 8 && Rows == 8, "a simdgroup_matrix is 8 x 8");
    typedef T Pair[2];
    Pair& thread_elements() { return pair; }
    Pair pair;
};

#ifdef OTHER_LAYOUT
INLINE uint row_of(uint lane) { return lane / 4; }
INLINE uint column_of(uint lane) { return lane % 4 * 2; }
#else
INLINE uint row_of(uint lane) { return lane / 16 * 4 + lane / 2 % 4; }
INLINE uint column_of(uint lane) { return lane / 8 % 2 * 4 + lane % 2 * 2; }
#endif

template <class T>
INLINE void simdgroup_load(simdgroup_matrix<T, 8, 8>& matrix, const threadgroup T* first,
                           ulong pitch = 8, ulong2 origin = 0, bool transposes = false) {
    const uint lane = services->lane();
    for (uint i = 0; i < 2; ++i) {
        const uint row = transposes ? column_of(lane) + i : row_of(lane);
        const uint column = transposes ? row_of(lane) : column_of(lane) + i;
        matrix.pair[i] = first[(origin.y + row) * pitch + origin.x + column];
    }
}

template <class A, class B>
static __attribute__((noinline)) void simdgroup_multiply_accumulate(
    simdgroup_matrix<float, 8, 8>& sums, simdgroup_matrix<A, 8, 8> a, simdgroup_matrix<B, 8, 8> b,
    simdgroup_matrix<float, 8, 8> c) {
    const float own[] = {float(a.pair[0]), float(a.pair[1]), float(b.pair[0]), float(b.pair[1])};
    const stand_in::Exchange* all = services->exchange(own, sizeof(own));
    if (all->active != ~0u) {
        __builtin_trap();
    }
    const uint self = services->lane();
    float left[8];
    float right[8][2];
    for (uint lane = 0; lane < 32; ++lane) {
        for (uint i = 0; i < 2; ++i) {
            if (row_of(lane) == row_of(self)) {
                left[column_of(lane) + i] = as_type<float>(all->words[lane][i]);
            }
            if (column_of(lane) == column_of(self)) {
                right[row_of(lane)][i] = as_type<float>(all->words[lane][2 + i]);
            }
        }
    }
    sums = c;
    for (uint k = 0; k < 16; ++k) {
        sums.pair[k % 2] = fma(left[k / 2], right[k / 2][k % 2], sums.pair[k % 2]);
    }
}

}  // namespace metal

// ---- For the code that language.cpp adds after a source ----

template <class T>
INLINE T builtin_as(uint3 value) {
    if constexpr (__is_same(T, uint3)) {
        return value;
    } else if constexpr (__is_same(T, uint2)) {
        return value.xy;
    } else {
        return value.x;
    }
}

template <class T>
constexpr stand_in::TypeFacts facts_of() {
    return {sizeof(T), alignof(T),
            __is_same(T, float)   ? 3u
            : __is_same(T, half)  ? 16u
            : __is_same(T, int)   ? 29u
            : __is_same(T, uint)  ? 33u
            : __is_same(T, long)  ? 81u
            : __is_same(T, ulong) ? 85u
                                  : 1u};
}

#undef UNARY
#undef BINARY
#undef UPDATE
#undef LOAD
#undef INLINE
