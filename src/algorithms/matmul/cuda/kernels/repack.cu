// Copies `a`, which has any strides, to `product`, whose rows are aligned and padded.

extern "C" __global__ void __launch_bounds__(threads) ENTRY(const __grid_constant__ Job job) {
    constexpr u32 across = width / lanes;
    constexpr u32 step = threads / across;
    const Block block = locate(job.head, blockIdx.x);
    const u32 row = block.row + threadIdx.x / across;
    const u32 column = block.column + threadIdx.x % across * lanes;
    const Spot spot{block, row, column, 1, job.head.n - column, step};
    Walker<2, Reach::strided> from{job.head.a, spot};
    Walker<2, Reach::packed> to{job.head.product, spot};
    const auto exists = [&](u32 i) { return column < job.head.n && row + i * step < job.head.m; };
    follow_earlier_kernels();

    Group<2, Reach::strided> rows[height / step] = {};
    UNROLLED for (u32 i = 0; i < height / step; ++i) {
        if (exists(i)) {
            rows[i] = from.load();
        }
    }
    UNROLLED for (u32 i = 0; i < height / step; ++i) {
        Group<2, Reach::packed> packed;
        UNROLLED for (int lane = 0; lane < lanes; ++lane) { packed.set(lane, rows[i][lane]); }
        if (exists(i)) {
            to.store(packed);
        }
    }
}
