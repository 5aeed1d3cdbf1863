#include "algorithms/matmul/route/route.hpp"

#include <utility>

#include <weft/checked_mode.hpp>

#include "algorithms/matmul/native/native.hpp"
#include "algorithms/matmul/portable/portable.hpp"
#include "support/errors.hpp"
#include "support/float_modes.hpp"
#include "support/switches.hpp"

namespace weft::detail::matmul {
namespace {

/// Checked mode can guard only portable kernels, so it keeps to them unless a library is forced.
bool may_leave_portable(Provider provider) {
    return provider == Provider::vendor || !checked_mode();
}

/// Rewrites a product into an equal one that runs faster. A batch of vectors that shares `a`
/// becomes the columns of one matrix. A product whose result is column-major is transposed. A batch
/// that shares `b` is stacked into one taller product.
void simplify(Product& product, Epilogue* epilogue) {
    if (product.patches) {
        return;
    }
    Sizes& sizes = product.sizes;
    const Matrix& written = epilogue != nullptr ? epilogue->result.matrix : product.out.matrix;
    const auto for_all_but_b = [&](const auto& visit) {
        for (Operand* const operand : {&product.a, &product.c, &product.out}) {
            visit(operand->matrix);
        }
        if (epilogue != nullptr) {
            visit(epilogue->result.matrix);
            for (Operand& input : epilogue->inputs) {
                visit(input.matrix);
            }
        }
    };
    if (sizes.n == 1 && sizes.batch[0] > 1 && product.a.matrix.batch[0] == 0) {
        for_all_but_b([&](Matrix& matrix) {
            if (&matrix != &product.a.matrix) {
                matrix.column = matrix.batch[0];
            }
        });
        product.b.matrix.column = product.b.matrix.batch[0];
        sizes.n = std::exchange(sizes.batch[0], 1);
    }
    if (sizes.m > 1 && sizes.n > 1 && magnitude(written.column) > magnitude(written.row)) {
        std::swap(sizes.m, sizes.n);
        std::swap(product.a, product.b);
        product.b.matrix = product.b.matrix.transposed();
        for_all_but_b([](Matrix& matrix) { matrix = matrix.transposed(); });
    }
    bool stacks = sizes.batch[0] > 1 && product.b.matrix.batch[0] == 0;
    for_all_but_b([&](const Matrix& matrix) {
        stacks &= sizes.m == 1 || matrix.batch[0] == sizes.m * matrix.row;
    });
    if (stacks) {
        for_all_but_b(
            [&](Matrix& matrix) { matrix.row = sizes.m == 1 ? matrix.batch[0] : matrix.row; });
        sizes.m *= std::exchange(sizes.batch[0], 1);
    }
}

}  // namespace

Provider chosen_provider() {
    const std::string choice = setting_of("WEFT_MATMUL");
    if (choice == "own" || choice == "mma_sync") {
        return Provider::own;
    }
    if (!choice.empty() && choice != "vendor") {
        fail<InvalidArgument>("WEFT_MATMUL: expected mma_sync, own or vendor, got '{}'", choice);
    }
    return choice.empty() ? Provider::fastest : Provider::vendor;
}

bool prefers_dense_inner(Device device, DType input, const Sizes& sizes) {
    return input == DType::i8 && std::min(sizes.m, sizes.n) >= 256 &&
           has_matrix_units(device, input);
}

bool prefers_gemm_library(Device device, DType input, const Sizes& sizes, Provider provider) {
    return provider != Provider::own && device.info().profile.gemm_library &&
           may_leave_portable(provider) &&
           (provider == Provider::vendor || library_is_faster(device, input, sizes));
}

void multiply(Product product) {
    const FloatModes modes;
    if (product.sizes.outputs() == 0) {
        return;
    }
    simplify(product, nullptr);
    if (may_leave_portable(product.provider)) {
        const Device device = device_of(product.out.range);
        const bool for_library =
            prefers_gemm_library(device, product.input, product.sizes, product.provider) ||
            (product.provider == Provider::fastest && library_beats_wgmma(product));
        if ((for_library && try_library(product)) || try_tensor_cores(product, nullptr)) {
            return;
        }
    }
    multiply_portably(product, nullptr);
}

bool try_multiply(Product product, Epilogue epilogue) {
    simplify(product, &epilogue);
    const Device device = device_of(epilogue.result.range);
    if (!may_leave_portable(product.provider) ||
        prefers_gemm_library(device, product.input, product.sizes, product.provider)) {
        return false;
    }
    if (try_tensor_cores(product, &epilogue)) {
        return true;
    }
    const bool fuses = fuses_portably(device, product);
    if (fuses) {
        multiply_portably(product, &epilogue);
    }
    return fuses;
}

}  // namespace weft::detail::matmul
