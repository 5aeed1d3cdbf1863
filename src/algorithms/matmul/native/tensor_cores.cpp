// Launches Weft's kernel for products of 16-bit floats on Hopper.
#include <cstring>
#include <vector>

#include <weft/detail/arithmetic.hpp>

#include "algorithms/matmul/native/im2col.hpp"
#include "algorithms/matmul/native/native.hpp"
#include "algorithms/matmul/native/operand.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/device/matrix_settings.hpp"
#include "runtime/execution/compiled_kernel.hpp"

namespace weft::detail::matmul {
namespace {

/// The kernels count in 32 bits, with room to overshoot.
constexpr std::size_t max_extent = std::size_t{1} << 30;

/// Points the tensor maps at the operands again, after a flow has moved those.
void update_maps(Device device, std::span<std::byte> block) {
    GemmParams params;
    std::memcpy(&params, block.data(), sizeof(params));
    matrix_backend(device).replace_map_address(&params.a_map, params.a.address);
    matrix_backend(device).replace_map_address(&params.b_map, params.b.address);
    std::memcpy(block.data(), &params, sizeof(params));
}

std::shared_ptr<const CompiledKernel> find_compiled(Device device, const Variant& variant,
                                                    const Epilogue* epilogue,
                                                    const NativeLaunch& call) {
    Scratch scratch;
    CacheKey key(scratch);
    key.add(&device.state());
    key.add(variant);
    if (epilogue != nullptr) {
        key.add_bytes(epilogue->key.data(), epilogue->key.size());
    }
    // Never destroyed, since the destructor of a global may still multiply.
    static auto* const cache = new CompiledKernelCache;
    return cache->find(key, [&] {
        const Source source = source_of(variant, epilogue);
        const Resources resources(variant);
        const auto module = compile_cached(*device.state().context().backend, source);
        auto command = matrix_backend(device).native_kernel(*module, entry_of(variant),
                                                            resources.shared_bytes);
        auto built = call.compile(source.name, std::move(command), resources.threads);
        built->tile_memory_bytes = resources.shared_bytes;
        if (variant.family == Family::hopper) {
            built->relocate = [device, shift = built->relocate](auto block, auto shifts) {
                shift(block, shifts);
                update_maps(device, block);
            };
        }
        return built;
    });
}

GemmParams params_of(const Sizes& sizes, const BlockSchedule& schedule) {
    const auto narrow = [](std::size_t count) { return static_cast<unsigned>(count); };
    return {.split_stride = sizes.outputs(),
            .splits = narrow(schedule.splits),
            .split_length = narrow(schedule.k_tiles * k_tile_depth),
            .m = narrow(sizes.m),
            .n = narrow(sizes.n),
            .k = narrow(sizes.k),
            .batch = {narrow(sizes.batch[0]), narrow(sizes.batch[1]), narrow(sizes.batch[2])},
            .rows = narrow(schedule.rows),
            .columns = narrow(schedule.columns),
            .count = narrow(schedule.clusters)};
}

/// Puts together the launch of a kernel that ends in an epilogue: a product, or split-K's
/// reduction.
class Launcher {
    using enum AccessPattern;

public:
    Launcher(Device device, Family family, const Sizes& sizes, const BlockSchedule& schedule)
        : device_(device),
          sizes_(sizes),
          schedule_(schedule),
          variant_{schedule.block, family},
          params_(params_of(sizes, schedule)) {}

    void multiply(DType input, const MmaOperand& a, const MmaOperand& b,
                  const std::optional<Patches>& patches) {
        variant_.input = format_of(input);
        variant_.a_k_major = a.k_major;
        variant_.b_k_major = b.k_major;
        variant_.implicit_gemm = patches.has_value();
        params_.patches = patches.value_or(Patches{});
        params_.a = a.ref();
        params_.b = b.ref();
        read_ = {a.operand.range, b.operand.range};
        const auto [height, width, cluster_height] = schedule_.block;
        MatrixBackend& backend = matrix_backend(device_);
        params_.k_tile_bytes =
            b.encode_map(backend, params_.b_map, width, cluster_height) +
            (patches ? encode_im2col_map(backend, params_.a_map, *patches, a, height)
                     : a.encode_map(backend, params_.a_map, height, 1));
    }

    void reduce_splits(const Operand& sums, std::size_t splits) {
        params_.a = ref_of(sums, sizeof(float), sizes_);
        params_.splits = static_cast<unsigned>(splits);
        read_[0] = sums.range;
    }

    /// Chooses the variant's epilogue, which scales the sums and stores the results, and launches.
    void finish(const Product& product, const Epilogue* epilogue) {
        const std::size_t size = size_of(product.output);
        params_.alpha = as_sum<float>(product.alpha);
        params_.beta = as_sum<float>(product.beta);
        params_.c = ref_of(product.c, size, sizes_);
        params_.product = ref_of(product.out, size, sizes_);
        const bool adds = params_.beta != 0;
        const bool writes = product.out.range.bytes != 0;
        const bool only_rounds = params_.alpha == 1 && !adds && size == 2;
        variant_.format = format_of(product.output);
        variant_.staged_size = only_rounds && variant_.family != Family::split_k ? 2 : 4;
        variant_.is_deep =
            schedule_.block.width == 256 && schedule_.k_tiles >= 32 && !adds && epilogue == nullptr;
        variant_.result.size = epilogue != nullptr ? epilogue->result.size : 2;
        variant_.is_packed =
            sizes_.n % variant_.vector_length() == 0 && (!writes || packs(params_.product, size));
        if (epilogue != nullptr) {
            params_.result = ref_of(epilogue->result, epilogue->result.size, sizes_);
            variant_.is_packed &= packs(params_.result, epilogue->result.size);
        }
        const AccessPattern written = variant_.is_packed ? packed : strided;
        variant_.c = adds ? pattern_of(params_.c, size) : absent;
        variant_.product = writes ? written : absent;
        variant_.result.pattern = epilogue != nullptr ? written : absent;
        run(epilogue, adds ? product.c.range : BufferRange{}, product.out.range);
    }

private:
    bool packs(const TensorRef& ref, std::size_t size) const {
        const std::size_t strides =
            (sizes_.m > 1 ? ref.row : 0) | ref.batch[0] | ref.batch[1] | ref.batch[2];
        const std::size_t alignment = std::min<std::size_t>(16, variant_.vector_length() * size);
        return ref.column == 1 && (ref.address | strides * size) % alignment == 0;
    }

    AccessPattern pattern_of(const TensorRef& ref, std::size_t size) const {
        if (ref.column == 0) {
            return repeated;
        }
        return variant_.is_packed && packs(ref, size) ? packed : strided;
    }

    void run(const Epilogue* epilogue, const BufferRange& c, const BufferRange& product) {
        const auto inputs =
            epilogue != nullptr ? std::span(epilogue->inputs) : std::span<const Epilogue::Tensor>();
        const auto numbers =
            epilogue != nullptr ? epilogue->numbers : std::span<const std::uint64_t>();
        // This is the `KernelArguments` of blocks.cuh, whose arrays each have a spare element.
        const std::size_t numbers_at = sizeof(params_) + (inputs.size() + 1) * sizeof(TensorRef);
        const std::size_t end = numbers_at + (numbers.size() + 1) * sizeof(std::uint64_t);
        Scratch scratch;
        std::pmr::vector<std::byte> block(round_up(end, alignof(GemmParams)), &scratch);
        std::memcpy(block.data(), &params_, sizeof(params_));
        std::ranges::copy(std::as_bytes(numbers), &block[numbers_at]);

        NativeLaunch call(device_, block);
        call.add(read_[0], false, offsetof(GemmParams, a));
        call.add(read_[1], false, offsetof(GemmParams, b));
        call.add(c, false, offsetof(GemmParams, c));
        call.add(product, true, offsetof(GemmParams, product));
        call.add(epilogue != nullptr ? epilogue->result.range : BufferRange{}, true,
                 offsetof(GemmParams, result));
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const Epilogue::Tensor& input = inputs[i];
            const TensorRef ref = ref_of(input, input.size, sizes_);
            const std::size_t offset = sizeof(params_) + i * sizeof(ref);
            std::memcpy(&block[offset], &ref, sizeof(ref));
            const bool has_no_storage = input.range.storage == nullptr;
            variant_.inputs.at(i) = {has_no_storage ? position : pattern_of(ref, input.size),
                                     input.size};
            call.add(input.range, false, offset);
        }

        // Hopper's kernel is persistent: it has one block for each multiprocessor, which loops over
        // the work.
        const std::size_t cluster = schedule_.block.cluster_height;
        const std::size_t resident =
            std::max<std::size_t>(device_.info().compute_units / cluster, 1);
        const std::size_t most = variant_.family == Family::hopper ? resident : SIZE_MAX;
        call.run(find_compiled(device_, variant_, epilogue, call), sizes_,
                 cluster * std::min(most, schedule_.clusters));
    }

    Device device_;
    Sizes sizes_;
    BlockSchedule schedule_;
    Variant variant_;
    std::array<BufferRange, 2> read_{};
    GemmParams params_;
};

/// Repacks each operand that is not aligned, and points it at the copy. One launch makes both
/// copies.
std::vector<Buffer> repack_unaligned(Device device, const std::array<MmaOperand*, 2>& inputs) {
    if (std::ranges::all_of(inputs, &MmaOperand::is_aligned)) {
        return {};
    }
    const Variant variant{{64, 128}, Family::repack};
    std::array<GemmParams, 2> all_params{};
    std::vector<Buffer> copies;
    NativeLaunch call(device, std::as_bytes(std::span(all_params)));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        MmaOperand& input = *inputs.at(i);
        const auto add = [&](const BufferRange& from, const BufferRange& to) {
            call.add(from, false, i * sizeof(GemmParams) + offsetof(GemmParams, a));
            call.add(to, true, i * sizeof(GemmParams) + offsetof(GemmParams, product));
        };
        if (input.is_aligned()) {
            add({}, {});
            continue;
        }
        const Sizes sizes{input.line_count(), input.line_length(), 1, input.own_batch()};
        // Long lines are padded to whole cache lines.
        const std::size_t unit = sizes.n < 1024 ? 8 : 64;
        const ScratchMatrices copy(device, sizes, round_up(sizes.n, unit),
                                   MmaOperand::element_size);
        GemmParams& params = all_params.at(i) = params_of(sizes, {sizes, variant.block, 1});
        params.a = ref_of({input.operand.range, input.lines()}, MmaOperand::element_size, sizes);
        params.product = ref_of(copy.operand, MmaOperand::element_size, sizes);
        add(input.operand.range, copy.operand.range);
        copies.push_back(copy.buffer);
        const Matrix& lines = copy.operand.matrix;
        input.operand = {copy.operand.range, input.k_major ? lines : lines.transposed()};
    }
    call.run(find_compiled(device, variant, nullptr, call), inputs[0]->sizes,
             std::size_t{all_params[0].count} + all_params[1].count);
    return copies;
}

bool suits_tensor_cores(Device device, const Product& product) {
    const auto& [m, n, k, batch] = product.sizes;
    return k >= 16 && std::max(m, n) >= 32 && std::max({m, n, k}) <= max_extent &&
           has_tensor_cores(device, product.input);
}

}  // namespace

bool has_tensor_cores(Device device, DType input) {
    return size_of(input) == 2 && device.info().matrix_units.active && has_wgmma(device) &&
           !forces_mma_sync();
}

bool try_tensor_cores(const Product& product, const Epilogue* epilogue) {
    const Device device =
        device_of(epilogue != nullptr ? epilogue->result.range : product.out.range);
    if (!suits_tensor_cores(device, product)) {
        return false;
    }
    Sizes sizes = product.sizes;
    std::optional<Patches> patches = product.patches;
    MmaOperand a = patches ? pixels_of(product) : left_of(product);
    MmaOperand b = patches ? taps_of(product) : right_of(product);
    if (patches) {
        if (!suits_tma(*patches, a)) {
            return false;
        }
        // One fetch can't span two taps, so each tap is padded to a whole number of fetches.
        patches->tap_length = static_cast<unsigned>(round_up(patches->channels, k_tile_depth));
        sizes.k = sizes.k / patches->channels * patches->tap_length;
    }
    const std::size_t units = device.info().compute_units;
    const BlockSchedule schedule =
        patches ? choose_schedule(sizes, hopper_im2col_shapes, units, repeats_in(*patches))
                : choose_schedule(sizes, hopper_shapes, units);
    // Repacking a matrix takes longer than the portable kernel takes to multiply it with a vector.
    const bool would_copy_matrix = !(sizes.m >= sizes.n ? a : b).is_aligned();
    if (std::max(schedule.blocks(), sizes.k) > max_extent ||
        (std::min(sizes.m, sizes.n) <= 2 && would_copy_matrix)) {
        return false;
    }
    const std::vector<Buffer> copies = repack_unaligned(device, {&a, &b});
    Launcher summing(device, Family::hopper, sizes, schedule);
    summing.multiply(product.input, a, b, patches);
    if (schedule.splits == 1) {
        summing.finish(product, epilogue);
        return true;
    }
    const ScratchMatrices sums(device, sizes, sizes.n, schedule.splits * sizeof(float));
    summing.finish({.sizes = sizes, .output = DType::f32, .out = sums.operand}, nullptr);
    Launcher reducing(device, Family::split_k, sizes, {sizes, {16, 64}, 1});
    reducing.reduce_splits(sums.operand, schedule.splits);
    reducing.finish(product, epilogue);
    return true;
}

}  // namespace weft::detail::matmul
