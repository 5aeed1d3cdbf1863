#include "backends/metal/performance_shaders.hpp"

#include <cstring>

#include "backends/metal/memory.hpp"

namespace weft::detail::metal {
namespace {

/// Each matrix of a batch is a call of its own.
constexpr std::uint32_t max_batches = 64;

struct Classes {
    SharedLibrary library{platform::Library::metal_performance_shaders};
    Id descriptor = mtl().find_class("MPSMatrixDescriptor");
    Id matrix = mtl().find_class("MPSMatrix");
    Id product = mtl().find_class("MPSMatrixMultiplication");
};

double factor_in(const std::array<std::byte, 8>& bytes) {
    float factor = 0;
    std::memcpy(&factor, bytes.data(), sizeof(factor));
    return factor;
}

/// The library counts bytes in 32 signed bits, and is known to write NaNs where this overflows.
bool fits_32_bits(const GemmProblem& problem) {
    const std::uint64_t depth = problem.a.is_transposed ? problem.a.count : problem.a.length;
    const auto fits = [&](const GemmMatrix& matrix) {
        return (matrix.count + 2 * depth) * matrix.pitch * sizeof(float) < 15U << 27;
    };
    return fits(problem.a) && fits(problem.b) && fits(problem.out);
}

class Product final : public GemmCommand {
public:
    Product(Id device, const Classes& classes, const GemmProblem& problem)
        : device_(device), classes_(classes), problem_(problem) {
        name = "mps";
        if (problem.out.batches <= max_batches && fits_32_bits(problem)) {
            workspace_bytes = 0;
        }
    }

    /// The dispatch's operands are the buffers of `a`, `b`, `c` and `out`.
    void enqueue(const Dispatch& dispatch, void* queue) const override {
        GemmArguments arguments{};
        std::memcpy(&arguments, dispatch.block.data(), sizeof(arguments));
        const GemmMatrix& a = problem_.a;
        const Owned product(mtl().init_product(
            mtl().alloc(classes_.product), device_, a.is_transposed, problem_.b.is_transposed,
            problem_.out.count, problem_.out.length, a.is_transposed ? a.count : a.length,
            factor_in(arguments.alpha), factor_in(arguments.beta)));
        for (std::uint32_t batch = 0; batch < problem_.out.batches; ++batch) {
            const auto wrap = [&](std::size_t operand, const GemmMatrix& matrix) {
                const Memory& memory = *dispatch.operands[operand].memory;
                const UInt offset = arguments.addresses.at(operand) - memory.address +
                                    memory.native.offset +
                                    batch * matrix.batch_stride * sizeof(float);
                return Owned(mtl().init_matrix(
                    mtl().alloc(classes_.matrix), buffer_of(memory), offset,
                    mtl().describe_matrix(classes_.descriptor, matrix.count, matrix.length,
                                          matrix.pitch * sizeof(float), mps_float)));
            };
            mtl().encode_product(product.get(), static_cast<Id>(queue), wrap(0, a).get(),
                                 wrap(1, problem_.b).get(), wrap(3, problem_.out).get());
        }
    }

private:
    Id device_;
    const Classes& classes_;
    GemmProblem problem_;
};

class PerformanceShaders final : public GemmLibrary {
public:
    explicit PerformanceShaders(Id device) : device_(device) {}

    const char* library_problem() override {
        std::call_once(opened_, [&] {
            try {
                classes_.emplace();
            } catch (const DeviceError& error) {
                problem_ = error.what();
            }
        });
        return classes_ ? nullptr : problem_.c_str();
    }

    /// Apple doesn't say how precisely it adds 16-bit floats.
    bool takes(DType input) const override { return input == DType::f32; }
    bool always_adds_in_place() const override { return true; }

    std::unique_ptr<GemmCommand> plan_gemm(const GemmProblem& problem) override {
        return std::make_unique<Product>(device_, classes_.value(), problem);
    }

private:
    Id device_;
    std::once_flag opened_;
    std::optional<Classes> classes_;
    std::string problem_;
};

}  // namespace

std::unique_ptr<GemmLibrary> make_performance_shaders(Id device) {
    return std::make_unique<PerformanceShaders>(device);
}

}  // namespace weft::detail::metal
