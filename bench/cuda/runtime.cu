#include <array>
#include <vector>

#include "cuda/runtime_peers.hpp"
#include "cuda/support.cuh"

namespace bench::cuda {
namespace {

__global__ void add_kernel(const int* in, int amount, int* out) {
    out[threadIdx.x] = in[threadIdx.x] + amount;
}

__global__ void combine_kernel(int a, const int* first, int b, const int* second, int c,
                               const int* third, int d, int* out) {
    const unsigned i = threadIdx.x;
    out[i] = a * first[i] + b * second[i] + c * third[i] + d;
}

/// Launches cost less on one of these than on the default stream.
std::shared_ptr<CUstream_st> make_stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return {stream, cudaStreamDestroy};
}

Buffer<int> zeros() { return upload<int>(std::vector<int>(small_launch)); }

/// Like `side`, for work that the default stream doesn't wait for.
template <class T, class Start>
Side<T> stream_side(const char* name, Buffer<T> output, Start start) {
    check(cudaDeviceSynchronize());
    Side<T> made = side(output, start);
    made.name = name;
    made.read = [wait = made.wait, read = made.read](std::span<T> values) {
        wait();
        read(values);
    };
    return made;
}

}  // namespace

Side<int> single_launch() {
    const auto out = allocate<int>(small_launch);
    return stream_side("<<<>>>", out, [in = zeros(), out, stream = make_stream()] {
        add_kernel<<<1, small_launch, 0, stream.get()>>>(in.get(), 1, out.get());
    });
}

Side<int> launch_of_eight() {
    const auto out = allocate<int>(small_launch);
    const std::array in{zeros(), zeros(), zeros()};
    return stream_side("<<<>>>", out, [in, out, stream = make_stream()] {
        combine_kernel<<<1, small_launch, 0, stream.get()>>>(2, in[0].get(), 3, in[1].get(), 4,
                                                             in[2].get(), 1, out.get());
    });
}

Side<int> graph_chain(std::size_t links) {
    const auto first = zeros();
    const auto out = allocate<int>(links * small_launch);
    const auto stream = make_stream();
    check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
    for (std::size_t link = 0; link < links; ++link) {
        int* part = out.get() + link * small_launch;
        add_kernel<<<1, small_launch, 0, stream.get()>>>(
            link == 0 ? first.get() : part - small_launch, 1, part);
    }
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream.get(), &graph));
    const std::shared_ptr<CUgraph_st> captured(graph, cudaGraphDestroy);
    cudaGraphExec_t replay = nullptr;
    check(cudaGraphInstantiate(&replay, graph));
    const std::shared_ptr<CUgraphExec_st> chain(replay, cudaGraphExecDestroy);
    return stream_side("CUDA graph", out, [first, stream, chain] {
        check(cudaGraphLaunch(chain.get(), stream.get()));
    });
}

Side<int> allocate_and_free(std::size_t count) {
    const auto stream = make_stream();
    // By default the pool returns its memory at each synchronisation.
    cudaMemPool_t pool = nullptr;
    std::uint64_t keep = UINT64_MAX;
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
    const auto with_block = [stream, bytes = count * sizeof(int)](auto use) {
        void* block = nullptr;
        check(cudaMallocAsync(&block, bytes, stream.get()));
        use(block);
        check(cudaFreeAsync(block, stream.get()));
    };
    const auto wait = [stream] { check(cudaStreamSynchronize(stream.get())); };
    const auto read = [=](std::span<int> values) {
        with_block([&](void* block) {
            check(cudaMemsetAsync(block, 0xFF, values.size_bytes(), stream.get()));
            check(cudaMemcpyAsync(values.data(), block, values.size_bytes(), cudaMemcpyDeviceToHost,
                                  stream.get()));
        });
        wait();
    };
    return {{"cudaMallocAsync", [=] { with_block([](void*) {}); }, wait}, read};
}

Side<std::uint8_t> pageable_upload(Bytes bytes) {
    const auto out = allocate<std::uint8_t>(bytes.size());
    return stream_side("cudaMemcpy", out, [bytes, out] {
        check(cudaMemcpy(out.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
    });
}

}  // namespace bench::cuda
