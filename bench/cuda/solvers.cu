#include <cublas_v2.h>
#include <cusparse.h>

#include <cub/block/block_reduce.cuh>
#include <numeric>
#include <string>
#include <vector>

#include "cuda/solver_peers.hpp"
#include "cuda/support.cuh"
#include "peer_library.hpp"

namespace bench::cuda {
namespace {

__global__ void jacobi_kernel(int side, const double* __restrict__ u, double* __restrict__ v,
                              double* residual) {
    using Reduce = cub::BlockReduce<double, 32, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 8>;
    __shared__ Reduce::TempStorage storage;
    const int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    const int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    double change = 0;
    if (x < side - 1 && y < side - 1) {
        const int i = y * side + x;
        v[i] = 0.25 * (u[i - side] + u[i + side] + u[i - 1] + u[i + 1]);
        change = fabs(v[i] - u[i]);
    }
    change = Reduce(storage).Sum(change);
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        atomicAdd(residual, change);
    }
}

struct Scalars {
    double squares;
    double new_squares = 0;
    double curvature = 0;
    double step = 0;
    double minus_step = 0;
    double turn = 0;
    double one = 1;
};

__global__ void find_step(Scalars* s) {
    s->step = s->squares / s->curvature;
    s->minus_step = -s->step;
}

__global__ void find_turn(Scalars* s) {
    s->turn = s->new_squares / s->squares;
    s->squares = s->new_squares;
}

/// Both libraries give 0 for success.
template <class Function, class... Arguments>
void call_in(const PeerLibrary& library, const char* name, Arguments... arguments) {
    if (const int status = library.require<Function>(name)(arguments...); status != 0) {
        throw std::runtime_error(name + (" failed with status " + std::to_string(status)));
    }
}

#define WEFT_BENCH_CALL(library, name, ...) call_in<decltype(name)>(library, #name, __VA_ARGS__)

}  // namespace

Side<double> jacobi(Doubles field, std::size_t extent) {
    const auto v = upload<double>(std::vector<double>(field.size()));
    return side(v, [extent, u = upload(field), v] {
        const dim3 block(32, 8);
        const dim3 grid(blocks(extent, block.x), blocks(extent, block.y));
        check(cudaMemsetAsync(v.get(), 0, sizeof(double)));
        jacobi_kernel<<<grid, block>>>(extent, u.get(), v.get(), v.get());
        double residual = 0;
        check(cudaMemcpy(&residual, v.get(), sizeof(residual), cudaMemcpyDeviceToHost));
    });
}

Side<double> conjugate_gradients(std::span<const int> starts, std::span<const int> columns,
                                 Doubles values, Doubles right_side) {
    const PeerLibrary blas(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str());
    const PeerLibrary sparse(("libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR)).c_str());
    const int n = right_side.size();
    const Scalars start{
        std::inner_product(right_side.begin(), right_side.end(), right_side.begin(), 0.0)};
    const auto scalars = upload<Scalars>({&start, 1});
    const auto x = upload<double>(std::vector<double>(n));
    const auto r = upload(right_side);
    const auto p = upload(right_side);
    const auto q = allocate<double>(n);
    const auto device_starts = upload(starts);
    const auto device_columns = upload(columns);
    const auto device_values = upload(values);

    // The handles and descriptors are small, and are left to the end of the program.
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    cublasHandle_t dense = nullptr;
    WEFT_BENCH_CALL(blas, cublasCreate_v2, &dense);
    WEFT_BENCH_CALL(blas, cublasSetStream_v2, dense, stream);
    WEFT_BENCH_CALL(blas, cublasSetPointerMode_v2, dense, CUBLAS_POINTER_MODE_DEVICE);
    // Or a capture would allocate inside the graph.
    constexpr std::size_t dense_bytes = 32 << 20;
    const auto dense_workspace = allocate<char>(dense_bytes);
    WEFT_BENCH_CALL(blas, cublasSetWorkspace_v2, dense, dense_workspace.get(), dense_bytes);
    cusparseHandle_t handle = nullptr;
    WEFT_BENCH_CALL(sparse, cusparseCreate, &handle);
    WEFT_BENCH_CALL(sparse, cusparseSetStream, handle, stream);
    cusparseSpMatDescr_t matrix = nullptr;
    WEFT_BENCH_CALL(sparse, cusparseCreateCsr, &matrix, n, n, values.size(), device_starts.get(),
                    device_columns.get(), device_values.get(), CUSPARSE_INDEX_32I,
                    CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F);
    cusparseDnVecDescr_t in = nullptr;
    cusparseDnVecDescr_t out = nullptr;
    WEFT_BENCH_CALL(sparse, cusparseCreateDnVec, &in, n, p.get(), CUDA_R_64F);
    WEFT_BENCH_CALL(sparse, cusparseCreateDnVec, &out, n, q.get(), CUDA_R_64F);
    const double one = 1;
    const double zero = 0;
#define WEFT_BENCH_PRODUCT(name, last)                                                        \
    WEFT_BENCH_CALL(sparse, name, handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, \
                    &zero, out, CUDA_R_64F, CUSPARSE_SPMV_CSR_ALG1, last)
    std::size_t bytes = 0;
    WEFT_BENCH_PRODUCT(cusparseSpMV_bufferSize, &bytes);
    const auto workspace = allocate<char>(bytes + 1);
    WEFT_BENCH_PRODUCT(cusparseSpMV_preprocess, workspace.get());

    Scalars* const s = scalars.get();
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    WEFT_BENCH_PRODUCT(cusparseSpMV, workspace.get());
    WEFT_BENCH_CALL(blas, cublasDdot_v2, dense, n, p.get(), 1, q.get(), 1, &s->curvature);
    find_step<<<1, 1, 0, stream>>>(s);
    WEFT_BENCH_CALL(blas, cublasDaxpy_v2, dense, n, &s->step, p.get(), 1, x.get(), 1);
    WEFT_BENCH_CALL(blas, cublasDaxpy_v2, dense, n, &s->minus_step, q.get(), 1, r.get(), 1);
    WEFT_BENCH_CALL(blas, cublasDdot_v2, dense, n, r.get(), 1, r.get(), 1, &s->new_squares);
    find_turn<<<1, 1, 0, stream>>>(s);
    WEFT_BENCH_CALL(blas, cublasDscal_v2, dense, n, &s->turn, p.get(), 1);
    WEFT_BENCH_CALL(blas, cublasDaxpy_v2, dense, n, &s->one, r.get(), 1, p.get(), 1);
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream, &graph));
    const std::shared_ptr<CUgraph_st> captured(graph, cudaGraphDestroy);
    cudaGraphExec_t replay = nullptr;
    check(cudaGraphInstantiate(&replay, graph));

    const std::vector<std::shared_ptr<void>> memory{
        scalars, r, p, q, device_starts, device_columns, device_values, workspace, dense_workspace};
    const std::shared_ptr<CUgraphExec_st> iteration(replay, cudaGraphExecDestroy);
    Side<double> result =
        side(x, [memory, stream, iteration] { check(cudaGraphLaunch(iteration.get(), stream)); });
    result.name = "cuSPARSE";
    return result;
}

}  // namespace bench::cuda
