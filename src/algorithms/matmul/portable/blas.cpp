// The cpu device's products of floats, through a CBLAS that is opened at run time.
#include "algorithms/matmul/portable/blas.hpp"

#include <algorithm>
#include <climits>
#include <tuple>

#include "runtime/launch/generated_kernel.hpp"
#include "support/libraries/optional_library.hpp"
#include "support/libraries/shared_library.hpp"
#include "support/threads/parallel.hpp"

namespace weft::detail::matmul {
namespace {

// The values of CBLAS_ORDER and CBLAS_TRANSPOSE.
constexpr int row_major = 101;
constexpr int plain = 111;
constexpr int transposed = 112;

template <class T>
struct BlasFunctions {
    using Gemm = void(int order, int a_form, int b_form, int m, int n, int k, T alpha, const T* a,
                      int a_pitch, const T* b, int b_pitch, T beta, T* c, int c_pitch);
    using Gemv = void(int order, int a_form, int m, int n, T alpha, const T* a, int a_pitch,
                      const T* x, int x_stride, T beta, T* y, int y_stride);

    BlasFunctions(const SharedLibrary& library, const char* gemm_name, const char* gemv_name)
        : gemm(library.require<Gemm>(gemm_name)), gemv(library.require<Gemv>(gemv_name)) {}

    Gemm* gemm;
    Gemv* gemv;
};

/// Limits OpenBLAS to the cpu device's threads, since it heeds the affinity mask but not a
/// container's quota. A build on OpenMP is left alone, since its number of threads is the program's
/// own setting.
void limit_threads(const SharedLibrary& library) {
    constexpr int own_threads = 1;
    auto* const threading = library.find<int()>("openblas_get_parallel");
    if (threading != nullptr && threading() == own_threads) {
        const int found = library.require<int()>("openblas_get_num_threads")();
        library.require<void(int)>("openblas_set_num_threads")(
            std::min(found, static_cast<int>(host_threads())));
    }
}

SharedLibrary open_cblas() {
    const bool is_programs = SharedLibrary::is_loaded(platform::Library::cblas);
    const SharedLibrary library{platform::Library::cblas};
    if (!is_programs) {
        limit_threads(library);
    }
    return library;
}

struct Cblas {
    SharedLibrary library = open_cblas();
    std::tuple<BlasFunctions<float>, BlasFunctions<double>> by_type{
        {library, "cblas_sgemm", "cblas_sgemv"}, {library, "cblas_dgemm", "cblas_dgemv"}};
};

const OptionalLibrary<Cblas>& blas() { return OptionalLibrary<Cblas>::get(); }

/// A matrix as CBLAS takes it.
struct BlasMatrix {
    BlasMatrix(const Matrix& matrix, std::size_t rows, std::size_t columns)
        : is_plain(is_row_major(matrix, rows, columns)),
          pitch(static_cast<int>(is_plain ? (rows == 1 ? columns : matrix.row)
                                          : (columns == 1 ? rows : matrix.column))) {}

    int code() const { return is_plain ? plain : transposed; }

    bool is_plain;
    int pitch;
};

/// `y = alpha * a * x + beta * y`, which CBLAS does several times faster than as a matrix product.
template <class T>
void multiply_vector(const GemmPlan<T>& plan, const Matrix& matrix, std::size_t rows, const T* a,
                     const T* x, std::size_t x_stride, T* y, std::size_t y_stride) {
    const BlasMatrix form(matrix, rows, plan.sizes.k);
    const auto m = static_cast<int>(rows);
    const auto k = static_cast<int>(plan.sizes.k);
    std::get<BlasFunctions<T>>(blas().functions->by_type)
        .gemv(row_major, form.code(), form.is_plain ? m : k, form.is_plain ? k : m, plan.alpha, a,
              form.pitch, x, k == 1 ? 1 : static_cast<int>(x_stride), plan.beta, y,
              m == 1 ? 1 : static_cast<int>(y_stride));
}

template <class T>
void multiply_matrices(const GemmPlan<T>& plan, const T* a, const T* b, T* out) {
    const auto [m, n, k, batch] = plan.sizes;
    if (n == 1) {
        multiply_vector(plan, plan.a, m, a, b, plan.b.row, out, plan.out.row);
    } else if (m == 1) {
        multiply_vector(plan, plan.b.transposed(), n, b, a, plan.a.column, out, plan.out.column);
    } else {
        const BlasMatrix left(plan.a, m, k);
        const BlasMatrix right(plan.b, k, n);
        std::get<BlasFunctions<T>>(blas().functions->by_type)
            .gemm(row_major, left.code(), right.code(), static_cast<int>(m), static_cast<int>(n),
                  static_cast<int>(k), plan.alpha, a, left.pitch, b, right.pitch, plan.beta, out,
                  static_cast<int>(plan.out.row));
    }
}

/// The parameters are the plan, the two operands and the output. Each task is one split of one
/// product of the batch.
template <class T>
void multiply_by_blas(void* const* data) {
    // Fewer multiplications are not worth waking another thread for.
    constexpr std::size_t work_per_task = std::size_t{1} << 18;
    const auto& plan = *static_cast<const GemmPlan<T>*>(data[0]);
    const auto multiply = [&](std::size_t batch, std::size_t split) {
        const std::size_t first = split * plan.split_length;
        GemmPlan<T> own = plan;
        own.sizes.k = lesser(plan.sizes.k - first, plan.split_length);
        multiply_matrices(
            own, static_cast<T*>(data[1]) + plan.a.start(plan.sizes, batch) + first * plan.a.column,
            static_cast<T*>(data[2]) + plan.b.start(plan.sizes, batch) + first * plan.b.row,
            static_cast<T*>(data[3]) + plan.out.start(plan.sizes, batch) +
                split * plan.sizes.outputs());
    };
    const std::size_t work = plan.sizes.outputs() / plan.sizes.batches() * plan.split_length;
    parallel_for(plan.sizes.batches() * plan.splits, divide_up(work_per_task, work + 1),
                 [&](std::size_t begin, std::size_t end) {
                     for (std::size_t task = begin; task < end; ++task) {
                         multiply(task / plan.splits, task % plan.splits);
                     }
                 });
}

}  // namespace

bool prefers_blas(Device device, DType input, const Sizes& sizes, Provider provider) {
    if (provider == Provider::own || device.info().profile.gemm_library) {
        return false;
    }
    const auto fits = [](std::size_t extent) { return extent != 0 && extent <= INT_MAX; };
    const bool possible = device.info().profile.host && !prefers_tiles(device) && is_real(input);
    const bool in_range = fits(sizes.m) && fits(sizes.n) && fits(sizes.k);
    if (provider == Provider::fastest) {
        return possible && in_range && blas().functions;
    }
    if (!possible || !blas().functions) {
        fail<DeviceError>("WEFT_MATMUL is vendor, but no library multiplies these on {}: {}",
                          device.id(),
                          possible ? blas().problem : "CBLAS takes floats on the cpu device");
    }
    return in_range;
}

template <class T>
void launch_blas(Items<const T> a, Items<const T> b, Items<T> out, const GemmPlan<T>& plan) {
    constexpr Parameter value{Binding::value, false, sizeof(plan), alignof(GemmPlan<T>)};
    constexpr Parameter read{Binding::span, false, sizeof(T), alignof(T)};
    constexpr Parameter written{Binding::span, true, sizeof(T), alignof(T)};
    // As a kernel, the call keeps its place in streams and flows. It is never destroyed, since the
    // destructor of a global may still multiply.
    static const auto* const kernel =
        new GeneratedKernel({.name = "weft::detail::matmul::multiply_by_blas",
                             .parameters = {value, read, read, written}},
                            multiply_by_blas<T>);
    const std::array<Argument, 4> arguments{{{.value = &plan}, {a.range}, {b.range}, {out.range}}};
    kernel->launch(Space(1), arguments.data());
}

template void launch_blas(Items<const float>, Items<const float>, Items<float>,
                          const GemmPlan<float>&);
template void launch_blas(Items<const double>, Items<const double>, Items<double>,
                          const GemmPlan<double>&);

}  // namespace weft::detail::matmul
