// Chooses the portable kernel for a product, and whether to use split-K: to divide the inner
// dimension into splits, sum each by itself, and add those partial sums in a second kernel. That
// fills a GPU when the result is small, and bounds the rounding error of a long sum.
#include "algorithms/matmul/portable/portable.hpp"

#include <algorithm>
#include <bit>

#include <weft/checked_mode.hpp>
#include <weft/detail/algorithms/sums.hpp>

#include "algorithms/matmul/portable/blas.hpp"
#include "algorithms/matmul/portable/blocks.hpp"
#include "algorithms/matmul/portable/dots.hpp"
#include "algorithms/matmul/portable/fused_epilogue.hpp"
#include "algorithms/table.hpp"
#include "runtime/device/matrix_settings.hpp"

namespace weft::detail::matmul {
namespace {

/// The most terms that a thread adds in turn, which bounds its rounding errors. For a dot product
/// it also gives a long vector enough threads.
constexpr std::size_t max_dot_length = 4096;
constexpr std::size_t max_splits_to_reduce = 64;
/// A shorter split would spend more time writing its results than computing them.
constexpr std::size_t min_tile_length = 256;
/// A longer sum of `float` would drift, so it is split even where that gains no speed.
constexpr std::size_t max_float_run = 8192;

/// What the largest blocks on matrix units take, without a second stage.
constexpr std::size_t large_block_memory = 48 << 10;

template <class Sum>
class Multiplier {
public:
    Multiplier(const Product& product, const Epilogue* epilogue)
        : nothing_{part(epilogue != nullptr ? epilogue->result.range : product.out.range, 0, 0)},
          device_(device_of(nothing_.range)),
          sizes_(product.sizes),
          provider_(product.provider),
          implicit_gemm_(product.patches.has_value()),
          on_matrix_units_(fuses_portably(device_, product)),
          a_{product.a.range},
          b_{product.b.range},
          direct_{{nothing_.range},
                  {product.out.range.bytes != 0 ? product.out.range : nothing_.range},
                  nothing_,
                  {sizes_, product.a.matrix, product.b.matrix, product.c.matrix, product.out.matrix,
                   as_sum<Sum>(product.alpha), as_sum<Sum>(product.beta), 1, sizes_.k,
                   product.patches.value_or(Patches{})},
                  {product.input, product.output, Addend::none}} {
        if (direct_.plan.beta != 0 && is_same_range(product.c.range, product.out.range)) {
            direct_.formats.addend = Addend::in_place;
        } else if (direct_.plan.beta != 0) {
            direct_.formats.addend = Addend::separate;
            direct_.c = {product.c.range};
        }
        if (epilogue != nullptr) {
            epilogue_.emplace(*epilogue, sizes_);
            direct_.result = {epilogue->result.range};
            direct_.plan.result = epilogue->result.matrix;
            direct_.formats.result_bytes = epilogue->result.size;
            direct_.formats.writes_product = product.out.range.bytes != 0;
        }
    }

    void run() const {
        if constexpr (std::is_same_v<Sum, float>) {
            if (implicit_gemm_ || on_matrix_units_) {
                return by_blocks();
            }
        }
        if constexpr (std::is_floating_point_v<Sum>) {
            const auto& [m, n, k, batch] = sizes_;
            if (direct_.formats.input == dtype_of<Sum> && suits_blas(direct_.plan.a, m, k) &&
                suits_blas(direct_.plan.b, k, n) &&
                prefers_blas(device_, dtype_of<Sum>, sizes_, provider_)) {
                return by_blas();
            }
        }
        if constexpr (!std::is_same_v<Sum, std::uint64_t>) {
            if (std::min(sizes_.m, sizes_.n) > 2 && sizes_.m * sizes_.n > 256 && sizes_.k != 0) {
                return by_blocks();
            }
        }
        by_dots();
    }

private:
    /// Where a kernel's results go.
    struct Destination {
        Items<const std::byte> c;
        Items<std::byte> out;
        Items<std::byte> result;
        GemmPlan<Sum> plan;
        Formats formats;
    };

    const DeviceProfile& profile() const { return device_.info().profile; }

    /// The device's compute units, or a guess where the driver doesn't say.
    std::size_t units() const {
        const std::size_t known = device_.info().compute_units;
        return known != 0 ? known : 64;
    }

    std::size_t count_blocks(std::size_t height, std::size_t width) const {
        return divide_up(sizes_.m, height) * divide_up(sizes_.n, width) * sizes_.batches();
    }

    /// Partial sums may take as much memory as the operands, and no more.
    std::size_t affordable(std::size_t splits) const {
        const std::size_t most = (a_.range.bytes + b_.range.bytes) / sizeof(Sum) / sizes_.outputs();
        return std::max<std::size_t>(std::min(splits, most), 1);
    }

    /// The longest split of the inner dimension that keeps the sums from drifting. It grows with
    /// the product's shorter side, so that the partial sums cost little beside the operands.
    std::size_t accurate_length(std::size_t least, std::size_t most = max_float_run) const {
        if (!std::is_same_v<Sum, float> || sizes_.k <= max_float_run) {
            return sizes_.k;
        }
        return std::clamp(32 * std::bit_floor(std::min(sizes_.m, sizes_.n)), least, most);
    }

    /// Launches a kernel that takes an epilogue's result, the operands, and the rest of `target`.
    template <auto Kernel>
    void launch_for(const Destination& target, const Space& space, const auto&... operands) const {
        const auto formats = constant(target.formats);
        const auto start = [&](const auto& action) {
            launch_function<this_table, Kernel>(action, space, target.result, operands..., target.c,
                                                target.out, target.plan, formats);
        };
        target.formats.result_bytes != 0 ? start(epilogue_.value().filling()) : start(Action::run);
    }

    /// Calls `launch(target)` to write each split's unscaled sums to scratch memory, and then adds
    /// them up and applies `alpha` and `beta`.
    template <class Launch>
    void through_scratch(std::size_t splits, std::size_t split_length, const Launch& launch) const {
        Temporary<Sum> sums(device_, splits * sizes_.outputs());
        const std::size_t area = sizes_.m * sizes_.n;
        const auto& batch = sizes_.batch;
        Destination partial{{nothing_.range},
                            {sums.range},
                            nothing_,
                            direct_.plan,
                            {direct_.formats.input, sum_type(direct_.formats.input), Addend::none}};
        partial.plan.out = {0, sizes_.n, 1, {area, area * batch[0], area * batch[0] * batch[1]}};
        partial.plan.alpha = 1;
        partial.plan.beta = 0;
        partial.plan.splits = splits;
        partial.plan.split_length = split_length;
        launch(partial);
        for (; splits > max_splits_to_reduce; splits = sums.size() / sizes_.outputs()) {
            sums = Sums<Sum>::shorten(sums.read_only(), splits, sizes_.outputs());
        }
        if constexpr (std::is_same_v<Sum, float>) {
            if (epilogue_) {
                return launch_for<finish_splits>(direct_, Space(sizes_.outputs()),
                                                 sums.read_only());
            }
        }
        launch_threads<this_table, reduce_splits<Sum>>(sizes_.outputs(), sums.read_only(),
                                                       direct_.c, direct_.out, direct_.plan,
                                                       constant(direct_.formats));
    }

    template <class Launch>
    void with_split_k(std::size_t split_length, const Launch& launch) const {
        if (split_length >= sizes_.k) {
            launch(direct_);
        } else {
            through_scratch(divide_up(sizes_.k, split_length), split_length, launch);
        }
    }

    void by_blas() const {
        const auto launch = [&](const Destination& target) {
            launch_blas<Sum>({a_.range}, {b_.range}, {target.out.range}, target.plan);
        };
        // Splits may be longer where CBLAS splits sums too: into blocks for large matrices, and
        // among the lanes of its vectors where it multiplies dense lines with a vector.
        const bool of_lines = (sizes_.n == 1 && direct_.plan.a.column == 1) ||
                              (sizes_.m == 1 && direct_.plan.b.row == 1);
        const std::size_t length =
            accurate_length(of_lines ? max_float_run : 512, 8 * max_float_run);
        // With an alpha of 0, CBLAS would not let a NaN in the product through.
        if (direct_.formats.output == dtype_of<Sum> && direct_.formats.addend != Addend::separate &&
            direct_.plan.alpha != 0 && is_row_major(direct_.plan.out, sizes_.m, sizes_.n)) {
            with_split_k(length, launch);
        } else {
            through_scratch(divide_up(sizes_.k, length), length, launch);
        }
    }

    void by_dots() const {
        const bool on_host = profile().host;
        const Matrix larger = sizes_.m >= sizes_.n ? direct_.plan.a : direct_.plan.b.transposed();
        const bool interleaved = !on_host && magnitude(larger.column) == 1;
        const std::size_t enough = on_host ? 1 : divide_up(2048 * units(), sizes_.outputs());
        const std::size_t splits = affordable(std::max<std::size_t>(enough, interleaved ? 32 : 1));
        const std::size_t length =
            std::clamp<std::size_t>(divide_up(sizes_.k, splits), 32, max_dot_length);
        with_split_k(std::min(length, accurate_length(512)), [&](const Destination& target) {
            launch_threads<this_table, multiply_dots<Sum>>(
                sizes_.outputs() * target.plan.splits, a_, b_, target.c, target.out, target.plan,
                constant(target.formats), interleaved);
        });
    }

    void by_blocks() const {
        if (prefers_tiles(device_)) {
            bool has_run = false;
            with_elements<Sum>(Bytes{}, direct_.formats.input, [&]<class T>(const T* /*type*/) {
                has_run = try_typed_blocks<InMatrix<T>>();
            });
            if (has_run) {
                return;
            }
        }
        if constexpr (std::is_same_v<Sum, float>) {
            if (implicit_gemm_) {
                return launch_blocks<convolve_any_blocks>(any_sides);
            }
        }
        launch_blocks<multiply_any_blocks<Sum>>(any_sides);
    }

    /// Returns false if there is no kernel for just this element and size.
    template <class T>
    bool try_typed_blocks() const {
        // With split-K, fewer blocks fill the device. That pays only where the launch that adds the
        // splits costs less than large blocks gain.
        const std::size_t splits =
            sizes_.k >= 2 * min_tile_length && profile().fast_dependent_launches ? 2 : 1;
        const bool is_large =
            std::min(sizes_.m, sizes_.n) > 64 && 2 * splits * count_blocks(128, 128) >= units();
        if constexpr (std::is_same_v<Sum, float>) {
            if (implicit_gemm_) {
                constexpr std::size_t depth = 64 / sizeof(T);
                is_large ? convolve<T, BlockSides{128, 128, depth}>()
                         : convolve<T, BlockSides{128, 64, depth}>();
                return true;
            }
        }
        if constexpr (sizeof(T) <= 2) {
            if (has_matrix_units(device_, dtype_of<T>)) {
                constexpr std::size_t depth = 128 / sizeof(T);
                // Hopper's cache can't feed smaller blocks as fast as it multiplies bytes.
                if constexpr (sizeof(T) == 1) {
                    if (profile().matrix_instructions == MatrixInstructions::wgmma &&
                        !forces_mma_sync() && sizes_.n > 128 && count_blocks(128, 256) >= units()) {
                        multiply<T, BlockSides{128, 256, depth}>();
                        return true;
                    }
                }
                (is_large && device_.info().tile_memory >= large_block_memory)
                    ? multiply<T, BlockSides{128, 128, depth}>()
                    : multiply<T, BlockSides{64, 64, depth}>();
                return true;
            }
        }
        // A compute unit needs two such tiles to keep busy.
        if constexpr (std::is_same_v<T, float>) {
            if (is_large && 2 * splits * count_blocks(128, 128) < 3 * units()) {
                multiply<T, BlockSides{64, 128, 16}>();
                return true;
            }
        }
        if (is_large) {
            multiply<T, BlockSides{128, sizeof(T) == 8 ? 64 : 128, 16}>();
        } else if constexpr (std::is_floating_point_v<T>) {
            multiply<T, BlockSides{64, 64, 16}>();
        }
        return is_large || std::is_floating_point_v<T>;
    }

    template <class T, BlockSides Sides>
    void multiply() const {
        launch_blocks<multiply_blocks<T, Sides>>(Sides);
    }

    template <class T, BlockSides Sides>
    void convolve() const {
        launch_blocks<convolve_blocks<T, Sides>>(Sides);
    }

    template <auto Kernel>
    void launch_blocks(const BlockSides& sides) const {
        const std::size_t blocks = count_blocks(sides.rows, sides.columns);
        const std::size_t splits = profile().host ? 1 : affordable(2 * units() / blocks);
        // A term takes a few of a thread's loop iterations, and this leaves half of a limit on
        // them.
        const std::size_t most =
            std::bit_floor(std::max(profile().max_loop_iterations / 8, min_tile_length));
        const std::size_t length =
            std::min(std::clamp(divide_up(sizes_.k, splits), min_tile_length, most),
                     accurate_length(profile().host ? 512 : max_dot_length));
        with_split_k(round_up(length, sides.depth), [&](Destination target) {
            target.formats.has_whole_taps =
                implicit_gemm_ && target.plan.patches.channels % sides.depth == 0;
            launch_for<Kernel>(target, tiles(blocks, target.plan.splits), a_, b_);
        });
    }

    /// An empty range on the device.
    Items<std::byte> nothing_;
    Device device_;
    Sizes sizes_;
    Provider provider_;
    bool implicit_gemm_;
    /// Whether it multiplies 16-bit floats on them.
    bool on_matrix_units_;
    Items<const std::byte> a_;
    Items<const std::byte> b_;
    Destination direct_;
    std::optional<FusedEpilogue> epilogue_;
};

}  // namespace

bool has_matrix_units(Device device, DType input) {
    using enum MatrixElement;
    constexpr std::array<std::pair<DType, MatrixElement>, 3> elements{
        {{DType::f16, f16}, {DType::bf16, bf16}, {DType::i8, i8}}};
    return std::ranges::any_of(elements, [&](const auto& one) {
        return one.first == input &&
               matrix_target(device.state(), checked_mode()).depth_for(one.second) != 0;
    });
}

bool fuses_portably(Device device, const Product& product) {
    const auto& [m, n, k, batch] = product.sizes;
    return size_of(product.input) == 2 && k >= 16 && std::max(m, n) >= 32 &&
           prefers_tiles(device) && has_matrix_units(device, product.input);
}

void multiply_portably(const Product& product, const Epilogue* epilogue) {
    switch (sum_type(product.input)) {
    case DType::f32: return Multiplier<float>(product, epilogue).run();
    case DType::f64: return Multiplier<double>(product, epilogue).run();
    case DType::i32: return Multiplier<std::uint32_t>(product, epilogue).run();
    default: return Multiplier<std::uint64_t>(product, epilogue).run();
    }
}

}  // namespace weft::detail::matmul
