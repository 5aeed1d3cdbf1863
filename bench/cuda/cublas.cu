#include <cublas_v2.h>
#include <dlfcn.h>

#include <string>

#include "cuda/cublas.hpp"
#include "cuda/support.cuh"

namespace bench::cuda {
namespace {

using weft::DType;

/// It is opened at run time, so that the program starts without it.
template <class Function>
Function* cublas_function(const char* name) {
    static void* const library =
        dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_LAZY);
    void* const function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) {
        throw std::runtime_error(std::string("cuBLAS can't be loaded, or lacks ") + name);
    }
    return reinterpret_cast<Function*>(function);
}

void check_cublas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        throw std::runtime_error("cuBLAS failed with status " + std::to_string(status));
    }
}

// The header overloads these two, so `decltype` can't name them.
using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                            const void*, const void*, cudaDataType, int, const void*, cudaDataType,
                            int, const void*, void*, cudaDataType, int, cublasComputeType_t,
                            cublasGemmAlgo_t);
using BatchedGemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                   int, const void*, const void*, cudaDataType, int, long long,
                                   const void*, cudaDataType, int, long long, const void*, void*,
                                   cudaDataType, int, long long, int, cublasComputeType_t,
                                   cublasGemmAlgo_t);

struct Types {
    cudaDataType input;
    cudaDataType output;
    std::size_t output_size;
    cublasComputeType_t compute;
    const void* one;
};

Types types_of(const Product& product) {
    static constexpr float real = 1;
    static constexpr double wide = 1;
    static constexpr int whole = 1;
    switch (product.dtype) {
    case DType::f16: return {CUDA_R_16F, CUDA_R_16F, 2, CUBLAS_COMPUTE_32F, &real};
    case DType::bf16: return {CUDA_R_16BF, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, &real};
    case DType::f64: return {CUDA_R_64F, CUDA_R_64F, 8, CUBLAS_COMPUTE_64F, &wide};
    case DType::i8: return {CUDA_R_8I, CUDA_R_32I, 4, CUBLAS_COMPUTE_32I, &whole};
    default:
        return {CUDA_R_32F, CUDA_R_32F, 4,
                product.in_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, &real};
    }
}

}  // namespace

Side<std::uint8_t> cublas_matmul(const Product& product, Bytes a, Bytes b) {
    static const cublasHandle_t handle = [] {
        cublasHandle_t created = nullptr;
        check_cublas(cublas_function<decltype(cublasCreate_v2)>("cublasCreate_v2")(&created));
        // Or it may round partial sums to 16 bits, and then fails the check.
        check_cublas(cublas_function<decltype(cublasSetMathMode)>("cublasSetMathMode")(
            created, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
        return created;
    }();
    const auto one_product = cublas_function<Gemm>("cublasGemmEx");
    const auto several = cublas_function<BatchedGemm>("cublasGemmStridedBatchedEx");
    const Types types = types_of(product);
    const auto out =
        allocate<std::uint8_t>(product.batch * product.m * product.n * types.output_size);
    Side<std::uint8_t> result = side(out, [=, left = upload(a), right = upload(b)] {
        const auto [dtype, m, n, k, batch, transposes_a, transposes_b, in_tf32] = product;
        const auto [input, output, output_size, compute, one] = types;
        const double zero = 0;
        const auto form = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
        const std::size_t a_pitch = transposes_a ? m : k;
        const std::size_t b_pitch = transposes_b ? k : n;
        // cuBLAS is column-major, so it gets the transposed product.
        check_cublas(batch == 1
                         ? one_product(handle, form(transposes_b), form(transposes_a), n, m, k, one,
                                       right.get(), input, b_pitch, left.get(), input, a_pitch,
                                       &zero, out.get(), output, n, compute, CUBLAS_GEMM_DEFAULT)
                         : several(handle, form(transposes_b), form(transposes_a), n, m, k, one,
                                   right.get(), input, b_pitch, k * n, left.get(), input, a_pitch,
                                   m * k, &zero, out.get(), output, n, m * n, batch, compute,
                                   CUBLAS_GEMM_DEFAULT));
    });
    result.name = "cuBLAS";
    return result;
}

}  // namespace bench::cuda
