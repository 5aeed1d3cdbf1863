
// The portable IR's operations for tensor cores, from compute capability 8.0 on.
#define MMA(element)                                                                              \
    template <int Half>                                                                           \
    inline __device__ u32x4 mma_##element(u32x4 a, u32x4 b, u32x4 c) {                            \
        f32 x = from_bits_f32(c.x), y = from_bits_f32(c.y);                                       \
        f32 z = from_bits_f32(c.z), w = from_bits_f32(c.w);                                       \
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." #element "." #element               \
                     ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
                     : "+f"(x), "+f"(y), "+f"(z), "+f"(w)                                         \
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(Half == 0 ? b.x : b.z),        \
                       "r"(Half == 0 ? b.y : b.w));                                               \
        return pack_u32x4(to_bits_u32(x), to_bits_u32(y), to_bits_u32(z), to_bits_u32(w));        \
    }
MMA(f16)
MMA(bf16)

#define SHARED_ADDRESS(root, offset) (u32(__cvta_generic_to_shared(root)) + offset)

#define LOAD_FRAGMENTS(form)                                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)                           \
                 : "r"(SHARED_ADDRESS(root, offset))                                    \
                 : "memory")

template <int Transposes>
inline __device__ u32x4 load_fragments(const u8* root, u32 offset) {
    u32x4 r;
    if (Transposes != 0) {
        LOAD_FRAGMENTS(".trans");
    } else {
        LOAD_FRAGMENTS("");
    }
    return r;
}

// The bytes that it doesn't read become zeros.
inline __device__ void copy_async(u8* root, u32 offset, u64 from, u32 bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(SHARED_ADDRESS(root, offset)),
                 "l"(from), "r"(bytes)
                 : "memory");
}

#define commit_copies(unused) asm volatile("cp.async.commit_group;" ::: "memory")
#define wait_copies(pending) asm volatile("cp.async.wait_group " #pending ";" ::: "memory")

// The rest need sm_90a.
#define fence_copies(unused) asm volatile("fence.proxy.async.shared::cta;" ::: "memory")

// Keeps the compiler from moving an access to the sums across this place.
template <int Words>
inline __device__ void pin_sums(u8* sums) {
    UNROLLED
    for (int word = 0; word < Words; ++word) {
        asm volatile("" : "+r"(AT(u32, sums, 4 * word))::"memory");
    }
}

template <int Words>
inline __device__ void begin_wgmma(u8* sums) {
    pin_sums<Words>(sums);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

template <int Words>
inline __device__ void commit_wgmma(u8*) {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int Words>
inline __device__ void finish_wgmma(u8* sums) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin_sums<Words>(sums);
}
