// cuBLASLt, and the parts of the driver that only the tensor-core kernels need.
#pragma once

#include <bit>
#include <mutex>

#include "backends/cuda/cublas/cublas.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/toolkit.hpp"

namespace weft::detail::cuda {

/// Programmatic dependent launch lets it start before the kernel ahead of it has ended. That hides
/// a launch's latency, which is a third of a small product's time.
struct TensorCoreKernel final : NativeCommand {
    FunctionHandle function() const { return static_cast<const CudaKernel&>(*kernel).function; }

    void enqueue(const Dispatch& dispatch, void* queue) const override {
        const EarlyStart attribute;
        const LaunchConfiguration configuration{{static_cast<unsigned>(dispatch.grid[0]), 1, 1},
                                                {dispatch.tile[0], 1, 1},
                                                static_cast<unsigned>(dispatch.tile_memory_bytes),
                                                static_cast<StreamHandle>(queue),
                                                &attribute,
                                                starts_early ? 1U : 0U};
        void* parameter = const_cast<std::byte*>(dispatch.block.data());
        check(driver().cuLaunchKernelEx(&configuration, function(), &parameter, nullptr),
              "launching a kernel");
    }

    std::unique_ptr<DeviceKernel> kernel;
    bool starts_early = false;
};

class CudaMatrixBackend final : public MatrixBackend {
public:
    /// `starts_early` says that kernels are built for programmatic dependent launch.
    CudaMatrixBackend(ContextHandle context, GpuNeeds needs, bool starts_early)
        : context_(context), needs_(needs), starts_early_(starts_early) {}

    const char* library_problem() override {
        std::call_once(looked_for_library_, [&] {
            try {
                library_ = &load_newest<cublas::CublasLt>(platform::Library::cublas_lt, needs_);
            } catch (const DeviceError& error) {
                library_problem_ = error.what();
            }
        });
        return library_ != nullptr ? nullptr : library_problem_.c_str();
    }

    bool takes(DType input) const override {
        using enum DType;
        return input == f16 || input == bf16 || input == f32 || input == f64 || input == i8;
    }

    std::unique_ptr<GemmCommand> plan_gemm(const GemmProblem& problem) override {
        const CurrentContext current(context_);
        const std::scoped_lock lock(cublas_mutex_);
        return cublas::plan_gemm(*library_, cublas_, problem);
    }

    std::unique_ptr<NativeCommand> native_kernel(const Module& module, const std::string& name,
                                                 std::size_t tile_memory_bytes) override {
        auto command = std::make_unique<TensorCoreKernel>();
        command->kernel = module.kernel(name, {});
        command->starts_early = starts_early_;
        const CurrentContext current(context_);
        allow_shared_memory(command->function(), tile_memory_bytes);
        return command;
    }

    void encode_tiled_map(void* map, const TensorLayout& tensor,
                          std::span<const unsigned> box) override {
        const std::array<unsigned, 5> steps{1, 1, 1, 1, 1};
        const int swizzle = std::countr_zero(box[0] * tensor.element_bytes / 16);
        const CurrentContext current(context_);
        check(driver().cuTensorMapEncodeTiled(map, unsigned_type(tensor), tensor.extents.size(),
                                              tensor.address, tensor.extents.data(),
                                              tensor.strides.data(), box.data(), steps.data(), 0,
                                              swizzle, fetch_256_bytes, 0),
              "describing a matrix");
    }

    void encode_im2col_map(void* map, const TensorLayout& tensor,
                           const Im2colWindows& windows) override {
        const CurrentContext current(context_);
        check(driver().cuTensorMapEncodeIm2col(
                  map, unsigned_type(tensor), tensor.extents.size(), tensor.address,
                  tensor.extents.data(), tensor.strides.data(), windows.lower.data(),
                  windows.upper.data(), windows.channels, windows.count, windows.steps.data(), 0,
                  swizzle_128_bytes, fetch_128_bytes, 0),
              "describing images");
    }

    void replace_map_address(void* map, std::uint64_t address) override {
        const CurrentContext current(context_);
        check(driver().cuTensorMapReplaceAddress(map, address), "moving a matrix");
    }

private:
    // The driver's numbers for a tensor map's element type, swizzle and L2 promotion.
    static int unsigned_type(const TensorLayout& tensor) {
        return static_cast<int>(tensor.element_bytes / 2);
    }
    static constexpr int swizzle_128_bytes = 3;
    static constexpr int fetch_128_bytes = 2;
    static constexpr int fetch_256_bytes = 3;

    ContextHandle context_;
    GpuNeeds needs_;
    bool starts_early_;
    std::once_flag looked_for_library_;
    const cublas::CublasLt* library_ = nullptr;
    std::string library_problem_;
    std::mutex cublas_mutex_;
    cublas::Handle cublas_ = nullptr;
};

}  // namespace weft::detail::cuda
