#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>

#include "cuda/peers.hpp"

namespace bench::cuda {

inline void check(cudaError_t status) {
    if (status != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(status));
    }
}

/// Device memory that lives as long as any closure that holds it.
template <class T>
using Buffer = std::shared_ptr<T>;

/// Memory full of set bits, which is NaN as floats, so that an element left unwritten shows.
template <class T>
Buffer<T> allocate(std::size_t count) {
    T* data = nullptr;
    check(cudaMalloc(&data, count * sizeof(T)));
    Buffer<T> buffer(data, cudaFree);
    check(cudaMemset(data, 0xFF, count * sizeof(T)));
    return buffer;
}

template <class T>
Buffer<T> upload(std::span<const T> values) {
    Buffer<T> buffer = allocate<T>(values.size());
    check(cudaMemcpy(buffer.get(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
    return buffer;
}

inline unsigned blocks(std::size_t threads, unsigned block) {
    return static_cast<unsigned>((threads + block - 1) / block);
}

/// The side whose `launch` fills `output`.
template <class T, class Launch>
Side<T> side(Buffer<T> output, Launch launch) {
    const auto start = [launch] {
        launch();
        check(cudaGetLastError());
    };
    const auto read = [output](std::span<T> values) {
        check(cudaMemcpy(values.data(), output.get(), values.size_bytes(), cudaMemcpyDeviceToHost));
    };
    return {{"nvcc", start, [] { check(cudaDeviceSynchronize()); }}, read};
}

}  // namespace bench::cuda
