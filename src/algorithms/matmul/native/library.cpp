// Decides which products a GPU vendor's library gets, and describes them to the back end. The
// limits and thresholds were found with cuBLASLt.
#include <climits>
#include <cstddef>
#include <cstring>

#include "algorithms/matmul/native/launch.hpp"
#include "algorithms/matmul/native/native.hpp"
#include "algorithms/matmul/native/operand.hpp"
#include "algorithms/matmul/portable/portable.hpp"
#include "runtime/execution/compiled_kernel.hpp"
#include "support/errors.hpp"

namespace weft::detail::matmul {
namespace {

/// What cuBLASLt's manual recommends for Hopper.
constexpr std::size_t max_workspace = 32 << 20;

/// In multiplications, the smallest product that repays loading the library.
constexpr double least_work = 0x1p27;

GemmLibrary& library_of(Device device) { return *device.state().context().backend->gemm_library(); }

bool has_library(Device device, DType input) {
    return device.info().profile.gemm_library && library_of(device).takes(input) &&
           library_of(device).library_problem() == nullptr;
}

GemmMatrix gemm_matrix(const Operand& operand, DType dtype, std::size_t rows, std::size_t columns,
                       const Sizes& sizes) {
    const bool is_transposed = !is_row_major(operand.matrix, rows, columns);
    const Matrix lines = is_transposed ? operand.matrix.transposed() : operand.matrix;
    const std::size_t length = is_transposed ? rows : columns;
    const std::size_t count = is_transposed ? columns : rows;
    const std::size_t pitch = count == 1 ? length : lines.row;
    std::uint64_t bits = 256 | address_of(operand, size_of(dtype)) | pitch * size_of(dtype);
    for (std::size_t axis = 0; axis < batch_rank; ++axis) {
        bits |= sizes.batch.at(axis) > 1 ? lines.batch.at(axis) * size_of(dtype) : 0;
    }
    const auto batches = static_cast<std::uint32_t>(sizes.batch[0]);
    const std::size_t batch_stride = batches > 1 ? lines.batch[0] : 0;
    const auto alignment = static_cast<std::uint16_t>(bits & -bits);
    return {length, count, pitch, batch_stride, batches, alignment, dtype, is_transposed};
}

std::array<std::byte, 8> bytes_of(Scalar factor, DType sum) {
    std::array<std::byte, 8> bytes{};
    const auto put = [&](auto value) { std::memcpy(bytes.data(), &value, sizeof(value)); };
    if (sum == DType::f64) {
        put(as_sum<double>(factor));
    } else if (sum == DType::f32) {
        put(as_sum<float>(factor));
    } else {
        put(as_sum<std::uint32_t>(factor));
    }
    return bytes;
}

/// Copies matrices of the product's sizes, as a product with no inner dimension. With a factor of 0
/// it only writes zeros.
void copy_matrices(Product product, const Operand& to, const Operand& from, int factor = 1) {
    product.sizes.k = 0;
    product.c = from;
    product.out = to;
    product.alpha = 0;
    product.beta = factor;
    multiply_portably(product, nullptr);
}

/// Launches a product whose `out` is row-major. Returns false if the library has no algorithm.
bool run(Device device, const Product& product) {
    const Sizes& sizes = product.sizes;
    const auto [m, n, k, batch] = sizes;
    const DType sum = sum_type(product.input);
    const bool adds = as_sum<double>(product.beta) != 0;
    const bool needs_start = library_of(device).always_adds_in_place();
    const bool reads_c = adds && !needs_start && is_row_major(product.c.matrix, m, n);
    const std::array operands{&product.a, &product.b, reads_c ? &product.c : &product.out,
                              &product.out};
    const bool has_units = device.info().matrix_units.active;
    const GemmProblem problem{
        .a = gemm_matrix(product.a, product.input, m, k, sizes),
        .b = gemm_matrix(product.b, product.input, k, n, sizes),
        .c = gemm_matrix(*operands[2], product.output, m, n, sizes),
        .out = gemm_matrix(product.out, product.output, m, n, sizes),
        .max_workspace_bytes = static_cast<std::uint32_t>(
            std::min(max_workspace, product.a.range.bytes + product.b.range.bytes)),
        .sum = sum,
        .uses_tf32 = product.input == DType::f32 && product.allows_tf32 && has_units,
        .uses_matrix_units = has_units,
        .in_place = !reads_c};

    GemmArguments arguments{{}, 0, bytes_of(product.alpha, sum), bytes_of(product.beta, sum)};
    const auto with_call = [&](const BufferRange& workspace, const auto& use) {
        NativeLaunch call(device, std::as_bytes(std::span(&arguments, 1)));
        for (std::size_t i = 0; const Operand* const operand : operands) {
            call.add(operand->range, operand == &product.out,
                     offsetof(GemmArguments, addresses) + 8 * i++);
        }
        call.add(workspace, true, offsetof(GemmArguments, workspace));
        return use(call);
    };
    Scratch scratch;
    CacheKey key(scratch);
    key.add(&device.state());
    key.add(problem);
    static auto* const cache = new CompiledKernelCache;
    const auto compiled = cache->find(key, [&] {
        std::unique_ptr<GemmCommand> command = library_of(device).plan_gemm(problem);
        const std::string name = std::string("weft::matmul::") + command->name;
        const auto built = with_call({}, [&](const NativeLaunch& call) {
            return call.compile(name, std::move(command), 1);
        });
        // The algorithm was chosen for the operands' alignments, up to this.
        built->alignment = 256;
        return built;
    });
    const auto workspace_bytes = static_cast<const GemmCommand&>(*compiled->kernel).workspace_bytes;
    if (!workspace_bytes) {
        return false;
    }

    if (adds && !reads_c) {
        copy_matrices(product, product.out, product.c);
    } else if (needs_start) {
        copy_matrices(product, product.out, product.c, 0);
    }
    // The workspace must start at a multiple of 256.
    const Buffer workspace(device, *workspace_bytes + 256);
    arguments.workspace = round_up(detail::address_of(workspace.range()), 256);
    for (std::size_t first = 0; first < sizes.batches(); first += batch[0]) {
        for (std::size_t i = 0; i < operands.size(); ++i) {
            arguments.addresses.at(i) = detail::address_of(operands.at(i)->range) +
                                        operands.at(i)->matrix.start(sizes, first) *
                                            size_of(i < 2 ? product.input : product.output);
        }
        with_call(workspace.range(),
                  [&](const NativeLaunch& call) { call.run(compiled, sizes, 1); });
    }
    return true;
}

/// Why the library can't be given a product; null if it can.
const char* obstacle(Device device, const Product& product) {
    const auto [m, n, k, batch] = product.sizes;
    if (const char* const problem = library_of(device).library_problem()) {
        return problem;
    }
    if (!library_of(device).takes(product.input)) {
        return "the library doesn't take that dtype";
    }
    if (product.output != product.input && product.output != sum_type(product.input)) {
        return "the library doesn't write that dtype from these operands";
    }
    // The library may saturate where Weft wraps. A product of two `i8` is at most 2^14, so fewer
    // than 2^17 of them can't overflow.
    if (product.input == DType::i8 &&
        (k >= 1 << 17 || as_sum<double>(product.alpha) != 1 || as_sum<double>(product.beta) != 0)) {
        return "the library is given only sums of i8 that can't overflow";
    }
    const auto goes_forwards = [](const Operand& operand) {
        return operand.matrix.batch[0] == magnitude(operand.matrix.batch[0]);
    };
    const bool fits = std::max({m, n, k, batch[0]}) <= INT_MAX && goes_forwards(product.a) &&
                      goes_forwards(product.b) && goes_forwards(product.c) &&
                      goes_forwards(product.out) && suits_blas(product.a.matrix, m, k) &&
                      suits_blas(product.b.matrix, k, n);
    return fits ? nullptr : "the library doesn't take these sizes and strides";
}

}  // namespace

bool library_is_faster(Device device, DType input, const Sizes& sizes) {
    const bool is_narrow = input == DType::f16 || input == DType::bf16;
    const double work = static_cast<double>(sizes.outputs()) * static_cast<double>(sizes.k);
    // Each outer batch takes a call of its own.
    return std::min({sizes.m, sizes.n, sizes.k}) >= 32 &&
           work >= least_work * static_cast<double>(sizes.batch[1] * sizes.batch[2]) &&
           device.info().matrix_units.active && !(is_narrow && has_wgmma(device)) &&
           has_library(device, input);
}

bool library_beats_wgmma(const Product& product) {
    const Device device = device_of(product.out.range);
    const Sizes& sizes = product.sizes;
    // The library takes longer to call, which in a smaller product would cost all that it gains.
    if (static_cast<double>(sizes.outputs()) * static_cast<double>(sizes.k) < 16 * least_work ||
        product.patches || sizes.batches() != 1 || !has_tensor_cores(device, product.input)) {
        return false;
    }
    // The library has no fast kernel for misaligned lines.
    const MmaOperand out(product.out, sizes.m, {sizes.m, sizes.n, sizes.n, sizes.batch});
    if (!left_of(product).is_aligned() || !right_of(product).is_aligned() || !out.is_aligned()) {
        return false;
    }
    const std::size_t units = device.info().compute_units;
    const BlockSchedule schedule = choose_schedule(sizes, hopper_shapes, units);
    const bool idles = 4 * schedule.blocks() < 3 * round_up(schedule.blocks(), units);
    return (idles || schedule.splits >= 8) && has_library(device, product.input);
}

bool try_library(const Product& product) {
    const Sizes& sizes = product.sizes;
    // With an alpha of 0 the library skips the product, and would lose a NaN in it.
    if (sizes.k == 0 || as_sum<double>(product.alpha) == 0) {
        return false;
    }
    const Device device = device_of(product.out.range);
    const bool insists = product.provider == Provider::vendor;
    const char* const reason = obstacle(device, product);
    if (reason == nullptr && is_row_major(product.out.matrix, sizes.m, sizes.n)) {
        if (run(device, product)) {
            return true;
        }
    } else if (reason == nullptr && insists) {
        const ScratchMatrices dense(device, sizes, sizes.n, size_of(product.output));
        Product indirect = product;
        indirect.out = dense.operand;
        if (run(device, indirect)) {
            copy_matrices(product, product.out, dense.operand);
            return true;
        }
    }
    if (insists) {
        fail<DeviceError>("WEFT_MATMUL is vendor, but no library multiplies these on {}: {}",
                          device.id(), reason != nullptr ? reason : "the library has no algorithm");
    }
    return false;
}

}  // namespace weft::detail::matmul
