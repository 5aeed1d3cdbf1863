// Matrix products beside cuBLAS, and a fused one beside PyTorch.
#include <cmath>
#include <cstdlib>
#include <string>

#include <weft/elementwise.hpp>
#include <weft/launch.hpp>
#include <weft/matmul.hpp>
#include <weft/tile_matrix.hpp>

#include "cuda/cublas.hpp"
#include "data.hpp"
#include "torch.hpp"
#include "trial.hpp"

namespace bench::products {
namespace {

using cuda::Product;
using weft::Array;
using weft::DType;
using enum weft::DType;
using Floats = std::vector<float>;
using Bytes = weft::Vec<std::uint8_t>;

/// An array, and the bytes that a peer is given.
struct Stored {
    Stored(DType dtype, const weft::Shape& shape)
        : bytes(shape.elements() * size_of(dtype), 0xFF),
          array(Array::view(bytes, 0, {dtype, shape})) {}

    void read(std::span<float> values) const {
        (array.dtype() == f32 ? array : array.astype(f32)).as_slice<float>().copy_to(values);
    }

    Bytes bytes;
    Array array;
};

/// Random matrices whose elements are, times `scale`, exactly those of the product's dtype.
struct Operand {
    Operand(const Product& product, std::size_t rows, std::size_t columns, bool transposed)
        : scale(product.dtype == i8 ? 64 : 1),
          stored(product.dtype,
                 {product.batch, transposed ? columns : rows, transposed ? rows : columns}),
          array(transposed ? stored.array.transpose(1, 2) : stored.array) {
        values = tabulate(array.size(), [&, random = Random()](std::size_t i) {
            const float value = random.between(i, -1, 1);
            switch (product.in_tf32 ? f16 : product.dtype) {
            case bf16: return float{weft::bfloat16(value)};
            case f16: return float{weft::half(value)};
            case i8: return std::round(value * scale) / scale;
            default: return value;
            }
        });
        floats = Array::from(values, array.shape());
        array.assign(scale == 1 ? floats : floats * scale);
    }

    float scale;
    Stored stored;
    Array array;
    Floats values;
    Array floats;
};

void check_batch(const Operand& a, const Operand& b, std::span<const float> c) {
    const std::size_t batch = a.array.shape()[0];
    for_ranges(batch, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            const auto one = [&](std::span<const float> all) {
                return all.subspan(i * all.size() / batch, all.size() / batch);
            };
            check_product(one(a.values), one(b.values), one(c), b.array.shape()[2]);
        }
    });
}

/// Rounded results are too coarse for Freivalds' test. So that checks a product in `f32`, with
/// which each of their elements is then compared.
Floats checked_sums(const Operand& a, const Operand& b) {
    const bool before = weft::allow_tf32(false);
    Floats sums = matmul(a.floats, b.floats).to_vector<float>();
    weft::allow_tf32(before);
    check_batch(a, b, sums);
    return sums;
}

double rounding_of(DType dtype) { return dtype == bf16 ? 0x1p-8 : dtype == f16 ? 0x1p-11 : 0; }

Work work_of(const Product& product) {
    const auto [dtype, m, n, k, batch, transposes_a, transposes_b, in_tf32] = product;
    if (n == 1) {
        return {std::to_string(m) + "^2", 1.0 * m * k * size_of(dtype), "GB/s"};
    }
    const std::string size =
        m == n && n == k ? std::to_string(m) + "^3"
                         : std::to_string(m) + "x" + std::to_string(k) + "x" + std::to_string(n);
    return {batch == 1 ? size : std::to_string(batch) + " of " + size, 2.0 * batch * m * n * k,
            "GFLOP/s"};
}

Product scaled(const Trial& trial, Product product) {
    // cuBLAS takes no other sizes of `i8`.
    const std::size_t unit = product.dtype == i8 ? 4 : 1;
    for (std::size_t* const extent : {&product.m, &product.n, &product.k}) {
        *extent = *extent == 1 ? 1 : (trial.scaled(*extent, 2) + unit - 1) / unit * unit;
    }
    return product;
}

using Multiply = void (*)(const Array& a, const Array& b, const Array& c);

void by_library(const Array& a, const Array& b, const Array& c) { gemm_into(c, 1, a, b, 0, c); }

using Batch = weft::View<const weft::bfloat16, 3>;

/// The manual's kernel. It rounds its sums, as the peer does.
template <std::size_t Columns>
WEFT_GPU_KERNEL void tile_product(const weft::TileThread& t, Batch a, Batch b,
                                  weft::View<weft::bfloat16, 3> c) {
    const std::size_t row = t.tile_y() * 128;
    const std::size_t column = t.tile_x() * Columns;
    weft::TileMatrix<float, 128, Columns> sum(t, 0.0F);
    for (std::size_t k = 0; k < a.extent(2); k += 64) {
        sum =
            multiply_add(t.load<128, 64>(a[0], row, k), t.load<64, Columns>(b[0], k, column), sum);
    }
    t.store(c[0], row, column, sum.template astype<weft::bfloat16>());
}

template <std::size_t Columns>
void by_tile_matrices(const Array& a, const Array& b, const Array& c) {
    const weft::Space space =
        weft::tiles((c.shape()[2] + Columns - 1) / Columns, (c.shape()[1] + 127) / 128);
    weft::launch<tile_product<Columns>>(space, a, b, c);
}

void compare(Trial& trial, const Product& full, Multiply method = by_library) {
    const Product product = scaled(trial, full);
    const Operand a(product, product.m, product.k, product.transposes_a);
    const Operand b(product, product.k, product.n, product.transposes_b);
    Stored c(product.dtype == i8 ? i32 : product.dtype, {product.batch, product.m, product.n});

    const bool is_fine = product.dtype == f32 && !product.in_tf32;
    const Floats sums = is_fine ? Floats() : checked_sums(a, b);
    const double rounding = rounding_of(product.dtype);
    const double adding = product.dtype == i8 ? 0 : 2e-6 * static_cast<double>(product.k);
    const auto check = [&](std::span<const float> actual) {
        if (is_fine) {
            return check_batch(a, b, actual);
        }
        check_each(actual, [&](std::size_t i) {
            return Expected{sums[i] * a.scale * b.scale, rounding * std::abs(sums[i]) + adding};
        });
    };
    const auto multiply = [&] {
        const bool before = weft::allow_tf32(product.in_tf32);
        method(a.array, b.array, c.array);
        weft::allow_tf32(before);
    };
    const Side<float> ours{{"Weft", multiply, [&] { c.array.device().wait(); }},
                           [&](std::span<float> values) { c.read(values); }};
    trial.compare(work_of(product), c.array.size(), check, ours, cuda::if_present([&] {
                      const auto peer = cuda::cublas_matmul(product, a.stored.bytes.to_vector(),
                                                            b.stored.bytes.to_vector());
                      return Side<float>{peer, [peer, &c](std::span<float> values) {
                                             std::vector<std::uint8_t> bytes(c.bytes.size());
                                             peer.read(bytes);
                                             c.bytes.copy_from(bytes);
                                             c.read(values);
                                         }};
                  }));
}

template <Product Full, Multiply Method = by_library>
void run(Trial& trial) {
    compare(trial, Full, Method);
}

/// Sets `WEFT_MATMUL` while it lives. An empty variable counts as unset.
class ForcedRoute {
public:
    explicit ForcedRoute(const char* route) {
        const char* const original = std::getenv(variable);
        original_ = original != nullptr ? original : "";
        setenv(variable, route, 1);
    }
    ForcedRoute(const ForcedRoute&) = delete;
    ForcedRoute& operator=(const ForcedRoute&) = delete;
    ~ForcedRoute() { setenv(variable, original_.c_str(), 1); }

private:
    static constexpr const char* variable = "WEFT_MATMUL";
    std::string original_;
};

template <Product Full>
void run_mma_sync(Trial& trial) {
    const ForcedRoute route("mma_sync");
    compare(trial, Full);
}

void compare_fused(Trial& trial, DType dtype) {
    const Product product = scaled(trial, {dtype, 16384, 4096, 1024});
    const Operand a(product, product.m, product.k, false);
    const Operand b(product, product.k, product.n, false);
    const Operand c(product, product.m, product.n, false);
    const Floats sums = checked_sums(a, b);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) {
            const double x = sums[i];
            // Three roundings, of which the first is passed on with a slope of at most 1.1.
            const double error =
                3.2 * rounding_of(dtype) * std::abs(x) + 2e-6 * static_cast<double>(product.k);
            return Expected{x / (1 + std::exp(-x)) * c.values[i],
                            error * std::abs(c.values[i]) + 0x1p-24};
        });
    };
    Array result;
    const Side<float> ours{
        {"Weft", [&] { result = (silu(matmul(a.array, b.array)) * c.array).eval(); },
         [&] { result.device().wait(); }},
        [&](std::span<float> values) { result.astype(f32).as_slice<float>().copy_to(values); }};
    const auto input = [&](const char* name, const Operand& operand) {
        return TorchInput{name, operand.array.squeeze(0).shape(), operand.values,
                          dtype == bf16 ? "bfloat16" : "float16"};
    };
    trial.compare(work_of(product), sums.size(), check, ours,
                  torch_side("torch.nn.functional.silu(a @ b) * c",
                             {input("a", a), input("b", b), input("c", c)}));
}

constexpr Product cube(DType dtype, std::size_t side, bool transposes_a = false,
                       bool transposes_b = false) {
    return {dtype, side, side, side, 1, transposes_a, transposes_b};
}

constexpr weft::Api on_cuda = weft::Api::cuda;

const std::array rows{
    Row("gemm-f32", run<cube(f32, 4096)>),
    Row("gemm-f32-odd", run<cube(f32, 4097)>),
    Row("gemm-f32-small", run<cube(f32, 1024)>),
    Row("gemv-f32", run<Product{f32, 8192, 1, 8192}>),
    Row("gemm-tf32", run<Product{.dtype = f32, .m = 4096, .n = 4096, .k = 4096, .in_tf32 = true}>,
        on_cuda),
    Row("gemm-f64", run<cube(f64, 4096)>, on_cuda),
    Row("gemm-i8", run<cube(i8, 4096, false, true)>, on_cuda),
    Row("gemm-bf16", run<cube(bf16, 4096)>),
    Row("gemm-bf16-large", run<cube(bf16, 8192)>, on_cuda),
    Row("gemm-f16", run<cube(f16, 4096)>, on_cuda),
    Row("gemm-f16-large", run<cube(f16, 8192)>, on_cuda),
    Row("gemm-user", run<cube(bf16, 4096), by_tile_matrices<128>>, on_cuda),
    Row("gemm-user-wide", run<cube(bf16, 4096), by_tile_matrices<256>>, on_cuda),
    Row("gemm-mma-sync", run_mma_sync<cube(bf16, 4096)>, on_cuda),
    Row(
        "gemm-fused-bf16", [](Trial& trial) { compare_fused(trial, bf16); }, on_cuda),
    Row(
        "gemm-fused-f16", [](Trial& trial) { compare_fused(trial, f16); }, on_cuda),
    Row("sweep-1024", run<cube(bf16, 1024)>, on_cuda),
    Row("sweep-1536", run<cube(f16, 1536)>, on_cuda),
    Row("sweep-2048", run<cube(bf16, 2048)>, on_cuda),
    Row("sweep-3072", run<cube(f16, 3072)>, on_cuda),
    Row("sweep-4000", run<cube(bf16, 4000)>, on_cuda),
    Row("sweep-4097", run<cube(bf16, 4097)>, on_cuda),
    Row("sweep-6144", run<cube(bf16, 6144)>, on_cuda),
    Row("sweep-nt", run<cube(bf16, 4096, false, true)>, on_cuda),
    Row("sweep-tn", run<cube(bf16, 4096, true, false)>, on_cuda),
    Row("sweep-tt", run<cube(bf16, 4096, true, true)>, on_cuda),
    Row("sweep-batch", run<Product{bf16, 512, 512, 512, 64}>, on_cuda),
    Row("sweep-batch-small", run<Product{f16, 128, 128, 128, 1024}>, on_cuda),
    Row("sweep-batch-shallow", run<Product{bf16, 1024, 1024, 64, 32, false, true}>, on_cuda),
    Row("sweep-flat", run<Product{bf16, 16, 8192, 8192, 1, false, true}>, on_cuda),
    Row("sweep-low", run<Product{bf16, 128, 4096, 4096}>, on_cuda),
    Row("sweep-narrow", run<Product{bf16, 8192, 128, 8192}>, on_cuda),
    Row("sweep-shallow", run<Product{bf16, 8192, 8192, 256}>, on_cuda),
    Row("sweep-deep", run<Product{bf16, 256, 256, 65536}>, on_cuda),
};

}  // namespace
}  // namespace bench::products
