// The portable IR's instructions for tensor cores, from compute capability 8.0 on. Most take their
// immediate as a template argument.
#define INSTRUCTION              \
    template <int Immediate = 0> \
    inline __device__
#define PTX asm volatile

INSTRUCTION u32 shared_address(const u8* root) { return u32(__cvta_generic_to_shared(root)); }

INSTRUCTION u32 round_pair(f32 low, f32 high) {
    u32 bits;
    if (Immediate != 0) {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    }
    return bits;
}

// The bytes that it doesn't read become zeros.
INSTRUCTION void copy_async(u8* root, u32 offset, u64 from, u32 bytes) {
    PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(root) + offset),
        "l"(from), "r"(bytes) : "memory");
}

INSTRUCTION void commit_copies() { PTX("cp.async.commit_group;" :: : "memory"); }
INSTRUCTION void wait_copies() { PTX("cp.async.wait_group %0;" ::"n"(Immediate) : "memory"); }

#define LOAD_FRAGMENTS(form)                                                                    \
    PTX("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(r.x), \
        "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(shared_address(root) + offset) : "memory")

INSTRUCTION u32x4 load_fragments(const u8* root, u32 offset) {
    u32x4 r;
    if (Immediate != 0) {
        LOAD_FRAGMENTS(".trans");
    } else {
        LOAD_FRAGMENTS("");
    }
    return r;
}

// `Upper` and `Lower` are the first of two slots in each of the thread's rows.
#define MMA(element, form, Sum, kind)                                                \
    template <int Upper, int Lower>                                                  \
    inline __device__ void mma_##element(u8* sums, u32x4 a, u32x2 b) {               \
        Sum* const s = (Sum*)sums;                                                   \
        asm("mma.sync.aligned." form                                                 \
            " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "                        \
            "{%0, %1, %2, %3};"                                                      \
            : kind(s[Upper]), kind(s[Upper + 1]), kind(s[Lower]), kind(s[Lower + 1]) \
            : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));           \
    }
MMA(f16, "m16n8k16.row.col.f32.f16.f16.f32", f32, "+f")
MMA(bf16, "m16n8k16.row.col.f32.bf16.bf16.f32", f32, "+f")
MMA(f32, "m16n8k8.row.col.f32.tf32.tf32.f32", f32, "+f")
MMA(i8, "m16n8k32.row.col.s32.s8.s8.s32", u32, "+r")

template <int Upper, int Lower>
inline __device__ void mma_f64(u8* sums, u32x4 a, u32x2 b) {
    f64* const s = (f64*)sums;
    const f64 upper = __hiloint2double(a.y, a.x), lower = __hiloint2double(a.w, a.z);
    const f64 right = __hiloint2double(b.y, b.x);
#if __CUDA_ARCH__ >= 900
    PTX("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};" : "+d"(s[Upper]),
        "+d"(s[Upper + 1]), "+d"(s[Lower]), "+d"(s[Lower + 1]) : "d"(upper), "d"(lower),
        "d"(right));
#else
#define EIGHT_ROWS(first, left)                                                                   \
    PTX("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};" : "+d"( \
            s[first]),                                                                            \
        "+d"(s[first + 1]) : "d"(left), "d"(right))
    EIGHT_ROWS(Upper, upper);
    EIGHT_ROWS(Lower, lower);
#endif
}

// ---- The rest need sm_90a. ----

#ifdef OWN_THREADS
#undef tile_barrier
#undef full_barrier
#define tile_barrier() PTX("bar.sync 1, %0;" ::"n"(OWN_THREADS) : "memory")
#define full_barrier tile_barrier
#endif

INSTRUCTION void fence_copies() { PTX("fence.proxy.async.shared::cta;" :: : "memory"); }

inline __device__ void pin(f32& sum) { PTX("" : "+f"(sum)::"memory"); }
inline __device__ void pin(u32& sum) { PTX("" : "+r"(sum)::"memory"); }

template <class Sum, int Slots>
inline __device__ void pin_sums(u8* sums) {
    UNROLLED
    for (int slot = 0; slot < Slots; ++slot) {
        pin(AT(Sum, sums, 4 * slot));
    }
}

INSTRUCTION void begin_wgmma() { PTX("wgmma.fence.sync.aligned;" :: : "memory"); }
INSTRUCTION void commit_wgmma() { PTX("wgmma.commit_group.sync.aligned;" :: : "memory"); }
INSTRUCTION void wait_wgmma() {
    PTX("wgmma.wait_group.sync.aligned %0;" ::"n"(Immediate) : "memory");
}

// The shuffle tells the compiler that a subgroup's threads agree, so that it can keep what follows
// from the number in their common registers.
INSTRUCTION u32 subgroup_number() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }
INSTRUCTION void meet_helpers() { __syncthreads(); }
INSTRUCTION void release_registers() {
    PTX("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Immediate));
}
INSTRUCTION void claim_registers() { PTX("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Immediate)); }

// Unlike a test of the lane, this tells the compiler that just one thread runs what follows.
INSTRUCTION bool elect() {
    u32 elected;
    PTX("{ .reg .pred p; elect.sync _|p, ~0; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected != 0;
}

INSTRUCTION void init_barrier(u32 barrier, u32 arrivals) {
    PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

INSTRUCTION void arrive(u32 barrier) {
    PTX("{ .reg .pred p; elect.sync _|p, ~0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
        barrier) : "memory");
}

INSTRUCTION void expect_bytes(u32 barrier, u32 bytes) {
    PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
        "r"(bytes) : "memory");
}

INSTRUCTION void wait_barrier(u32 barrier, u32 parity) {
    PTX("{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(barrier),
        "r"(parity) : "memory");
}

struct __align__(64) TensorMap {
    u64 words[16];
};

template <int Count>
struct TensorMaps {
    TensorMap maps[Count];
};

inline __device__ void copy_tensor(const TensorMap& map, u32 barrier, u32 to, u32x4 from) {
    PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
        "l"(&map), "r"(from.x), "r"(from.y), "r"(from.z), "r"(barrier) : "memory");
}
