// The portable IR's types and operations on one number. A table includes this once for each
// instruction set, in a namespace that has defined `has_fma`.

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

template <class T>
concept Scalar = !__is_class(T) && sizeof(T) <= sizeof(u64);

// ---- Arithmetic ----

template <class To, Scalar From>
WEFT_INLINE To convert(From x) {
    return static_cast<To>(x);
}

template <class To, Scalar From>
WEFT_INLINE To reinterpret(From x) {
    return __builtin_bit_cast(To, x);
}

WEFT_INLINE i32 as_signed(u32 x) { return static_cast<i32>(x); }
WEFT_INLINE i64 as_signed(u64 x) { return static_cast<i64>(x); }
WEFT_INLINE u32 as_unsigned(i32 x) { return static_cast<u32>(x); }
WEFT_INLINE u64 as_unsigned(i64 x) { return static_cast<u64>(x); }

WEFT_INLINE bool invert(bool x) { return !x; }

template <Scalar T>
WEFT_INLINE T select(bool condition, T a, T b) {
    return condition ? a : b;
}

// g++ turns a few of those on one condition into a branch, which data would mispredict.
WEFT_INLINE u32 select(bool condition, u32 a, u32 b) { return b ^ ((a ^ b) & -u32{condition}); }
WEFT_INLINE u64 select(bool condition, u64 a, u64 b) { return b ^ ((a ^ b) & -u64{condition}); }

template <class T>
WEFT_INLINE T lesser(T a, T b) {
    return a < b ? a : b;
}

template <class T>
WEFT_INLINE T greater(T a, T b) {
    return b < a ? a : b;
}

// The processor traps on a division by 0, and on that of the least integer by -1.

template <class T>
WEFT_INLINE T udiv(T a, T b) {
    return b == 0 ? 0 : a / b;
}

template <class T>
WEFT_INLINE T urem(T a, T b) {
    return b == 0 ? 0 : a % b;
}

template <class T>
WEFT_INLINE T sdiv(T a, T b) {
    return b + 1 <= 1 ? a * b : as_unsigned(as_signed(a) / as_signed(b));
}

template <class T>
WEFT_INLINE T srem(T a, T b) {
    return b + 1 <= 1 ? 0 : as_unsigned(as_signed(a) % as_signed(b));
}

WEFT_INLINE u32 mul_high(u32 a, u32 b) { return u64{a} * b >> 32; }
WEFT_INLINE u64 mul_high(u64 a, u64 b) { return __uint128_t{a} * b >> 64; }
WEFT_INLINE u32 popcount(u32 x) { return __builtin_popcount(x); }
WEFT_INLINE u32 leading_zeros(u32 x) { return x == 0 ? 32 : __builtin_clz(x); }

#define WEFT_REAL(name)                                            \
    WEFT_INLINE f32 name(f32 x) { return __builtin_##name##f(x); } \
    WEFT_INLINE f64 name(f64 x) { return __builtin_##name(x); }
WEFT_REAL(ceil)
WEFT_REAL(fabs)
WEFT_REAL(floor)
WEFT_REAL(rint)
WEFT_REAL(sqrt)
WEFT_REAL(trunc)
#undef WEFT_REAL

WEFT_INLINE f32 fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
WEFT_INLINE f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

template <Scalar T>
WEFT_INLINE T mad(T a, T b, T c) {
    return has_fma ? fma(a, b, c) : a * b + c;
}

// ---- Memory ----

/// A kernel may write bytes as one type and read them as another, at any alignment.
template <class T>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
    T value;
};

/// One or two bytes travel in a `u32`.
template <class T>
using Promoted = decltype(T{} + u32{});

template <class T>
WEFT_INLINE Promoted<T> load(const u8* place) {
    return reinterpret_cast<const Unaligned<T>*>(place)->value;
}

template <class T>
WEFT_INLINE void store(u8* place, Promoted<T> value) {
    reinterpret_cast<Unaligned<T>*>(place)->value = static_cast<T>(value);
}

/// In the order of `ir::Atomic`.
enum class Update : u8 { exchange, add, bit_and, bit_or, bit_xor, umin, umax, smin, smax, fadd };

template <Update how, class T>
WEFT_INLINE T updated(T old, T x) {
    if constexpr (how == Update::exchange) {
        return x;
    } else if constexpr (how == Update::add || how == Update::fadd) {
        return old + x;
    } else if constexpr (how <= Update::bit_xor) {
        return how == Update::bit_and ? old & x : how == Update::bit_or ? old | x : old ^ x;
    } else {
        const bool is_less = how >= Update::smin ? as_signed(x) < as_signed(old) : x < old;
        return is_less == (how == Update::umin || how == Update::smin) ? x : old;
    }
}

// One of the host's threads runs a whole tile, so tile memory needs no atomic instructions.

template <Update how, class T>
WEFT_INLINE T update(u8* place, T x) {
    const T old = load<T>(place);
    store<T>(place, updated<how>(old, x));
    return old;
}

template <class T>
WEFT_INLINE T compare_exchange(u8* place, T expected, T desired) {
    const T old = load<T>(place);
    store<T>(place, old == expected ? desired : old);
    return old;
}

// Those on buffers are all sequentially consistent. That costs nothing more on x86-64, and makes
// fences needless, which ThreadSanitizer can't follow.

template <class T>
WEFT_INLINE T atomic_load(const u8* place) {
    T value;
    __atomic_load(reinterpret_cast<const T*>(place), &value, __ATOMIC_SEQ_CST);
    return value;
}

template <class T>
WEFT_INLINE T atomic_compare_exchange(u8* place, T expected, T desired) {
    __atomic_compare_exchange_n(reinterpret_cast<T*>(place), &expected, desired, false,
                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return expected;
}

template <Update how, class T>
WEFT_INLINE T atomic_update(u8* place, T x) {
    T* const word = reinterpret_cast<T*>(place);
    if constexpr (how == Update::exchange) {
        return __atomic_exchange_n(word, x, __ATOMIC_SEQ_CST);
    } else if constexpr (how == Update::add) {
        return __atomic_fetch_add(word, x, __ATOMIC_SEQ_CST);
    } else {
        T old = atomic_load<T>(place);
        for (T next = updated<how>(old, x); !__atomic_compare_exchange(
                 word, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);) {
            next = updated<how>(old, x);
        }
        return old;
    }
}

// ---- Walking the space ----

/// The part of one row that lies in a share of the space.
struct Row {
    u64 y;
    u64 z;
    /// The index of the row's first thread.
    u64 start;
    u64 first_x;
    u64 end_x;
};

WEFT_INLINE Row first_row(const CpuWork& work) {
    const u64 number = work.begin / work.extents[0];
    const u64 start = number * work.extents[0];
    return {number % work.extents[1], number / work.extents[1], start, work.begin - start,
            lesser<u64>(work.end - start, work.extents[0])};
}

/// It is empty past the share's end.
WEFT_INLINE Row next_row(const CpuWork& work, const Row& row) {
    const bool wraps = row.y + 1 == work.extents[1];
    const u64 start = row.start + row.end_x;
    return {wraps ? 0 : row.y + 1, row.z + (wraps ? 1 : 0), start, 0,
            lesser<u64>(work.end - start, work.extents[0])};
}

struct TilePosition {
    u64 along[3];
};

WEFT_INLINE TilePosition locate_tile(const CpuWork& work, u64 tile) {
    const u64 columns = (work.extents[0] - 1) / work.tile[0] + 1;
    const u64 rows = (work.extents[1] - 1) / work.tile[1] + 1;
    return {{tile % columns, tile / columns % rows, tile / columns / rows}};
}

[[gnu::cold, gnu::noinline]] void stop(CpuFault& fault, const CpuMessage& message, u64 thread,
                                       u64 first = 0, u64 second = 0) {
    fault = {&message, thread, {first, second}};
}
