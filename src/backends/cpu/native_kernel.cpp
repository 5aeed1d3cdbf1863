#include "backends/cpu/native_kernel.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <memory_resource>

#include "backends/cpu/kernel_scope.hpp"
#include "backends/cpu/tile_runner.hpp"
#include "runtime/parallel.hpp"
#include "runtime/routine.hpp"

namespace weft::detail::cpu {
namespace {

using Content = ir::Field::Content;

/// Waking the pool costs about this much.
constexpr double parallel_threshold_seconds = 20e-6;

/// Each fiber takes two of the process's memory mappings, of which Linux allows 65,530.
constexpr std::size_t max_fibers = 16384;

Extents unflatten(std::size_t index, const Extents& extents) {
    return {index % extents[0], index / extents[0] % extents[1], index / extents[0] / extents[1]};
}

}  // namespace

InstructionSet best_instruction_set() {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
        const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
        return wide ? InstructionSet::avx512 : InstructionSet::avx2;
    }
#endif
    return InstructionSet::baseline;
}

NativeKernel::NativeKernel(const KernelSite& site, const ir::Specialization& facts,
                           ir::Program layout)
    : site_(site), layout_(std::move(layout)), tile_{facts.tile[0], facts.tile[1], facts.tile[2]} {
    const bool aliased = std::ranges::any_of(
        facts.arguments,
        [](const ir::ArgumentFacts& argument) { return argument.same_as.has_value(); });
    instruction_set_ = aliased ? InstructionSet::baseline : best_instruction_set();
}

void NativeKernel::run(std::span<const std::byte> block) const {
    Scratch scratch;
    std::pmr::vector<void*> data(site_.parameters.size(), &scratch);
    std::pmr::vector<std::size_t> counts(site_.parameters.size(), &scratch);
    CpuWork all{.tile = tile_,
                .data = data.data(),
                .counts = counts.data(),
                .instruction_set = instruction_set_};
    for (const ir::Field& field : layout_.fields) {
        void* place = nullptr;
        if (field.content == Content::address) {
            place = &data[layout_.buffers[field.index].argument];
        } else if (field.content == Content::count) {
            place = &counts[field.index];
        } else if (field.content == Content::extent) {
            place = &all.extents[field.index];
        } else {
            place = scratch.allocate(field.size, site_.parameters[field.index].alignment);
            data[field.index] = place;
        }
        std::memcpy(place, &block[field.offset], field.size);
    }
    if (site_.cooperative) {
        run_tiles(all);
    } else {
        run_threads(all);
    }
}

template <class Body>
void NativeKernel::distribute(std::size_t count, std::size_t grain, Body body) const {
    const double estimate = seconds_per_item_.load(std::memory_order_relaxed);
    const bool brief =
        estimate >= 0 && estimate * static_cast<double>(count) < parallel_threshold_seconds;
    std::atomic<std::int64_t> nanoseconds = 0;
    parallel_for(count, brief ? count : grain, [&](std::size_t begin, std::size_t end) {
        const auto start = std::chrono::steady_clock::now();
        body(begin, end);
        nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    });
    seconds_per_item_.store(1e-9 * static_cast<double>(nanoseconds) / static_cast<double>(count),
                            std::memory_order_relaxed);
}

void NativeKernel::run_threads(const CpuWork& all) const {
    const std::size_t count = all.extents[0] * all.extents[1] * all.extents[2];
    // Runs of whole vectors, where that leaves enough of them to balance the load.
    const std::size_t grain =
        std::bit_floor(std::clamp<std::size_t>(count / (16 * host_threads()), 1, 1024));
    distribute(count, grain, [&](std::size_t begin, std::size_t end) {
        std::size_t progress = begin;
        CpuWork work = all;
        work.begin = begin;
        work.end = end;
        work.progress = &progress;
        KernelScope scope;
        if (!scope.run(site_, work)) {
            throw scope.fault(unflatten(progress, all.extents));
        }
    });
}

void NativeKernel::run_tiles(const CpuWork& all) const {
    Extents tiles;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        tiles[axis] = (all.extents[axis] - 1) / tile_[axis] + 1;
    }
    const std::size_t count = tiles[0] * tiles[1] * tiles[2];
    const std::size_t most_runners = max_fibers / layout_.tile_size;
    const std::size_t runs = host_threads() <= most_runners ? 4 * host_threads() : most_runners;
    distribute(count, (count - 1) / runs + 1, [&](std::size_t begin, std::size_t end) {
        Scratch scratch;
        std::pmr::vector<void*> data(all.data, all.data + site_.parameters.size(), &scratch);
        for (std::size_t i = 0; i < data.size(); ++i) {
            const Parameter& parameter = site_.parameters[i];
            if (parameter.binding == Binding::tile_memory) {
                data[i] = scratch.allocate(std::max<std::size_t>(all.counts[i] * parameter.size, 1),
                                           std::max<std::size_t>(parameter.alignment, 64));
            }
        }
        CpuWork work = all;
        work.data = data.data();
        TileRunner runner(site_, work);
        for (std::size_t tile = begin; tile < end; ++tile) {
            runner.run(unflatten(tile, tiles));
        }
    });
}

Executable build_native(const KernelSite& site, const ir::Specialization& facts) {
    ir::Program layout{.tile_size = facts.tile[0] * facts.tile[1] * facts.tile[2]};
    const auto add = [&](Content content, std::size_t index, std::uint32_t size) {
        layout.fields.push_back(
            {content, static_cast<std::uint32_t>(index), false, layout.direct_bytes, size});
        layout.direct_bytes += size;
    };
    for (std::size_t axis = 0; axis < 3; ++axis) {
        add(Content::extent, axis, sizeof(std::uint64_t));
    }
    for (std::uint32_t i = 0; i < site.parameters.size(); ++i) {
        const Parameter& parameter = site.parameters[i];
        if (parameter.is_buffer()) {
            add(Content::address, layout.buffers.size(), sizeof(std::uint64_t));
            layout.buffers.push_back({.argument = i, .written = parameter.written});
        }
        if (parameter.is_buffer() || parameter.binding == Binding::tile_memory) {
            add(Content::count, i, sizeof(std::uint64_t));
        } else {
            add(Content::value, i, parameter.size);
        }
    }
    auto kernel = std::make_unique<NativeKernel>(site, facts, layout);
    return {std::move(layout), std::move(kernel)};
}

}  // namespace weft::detail::cpu
