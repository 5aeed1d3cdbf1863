#include "backends/cpu/printed_kernel.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>

#include "support/float_modes.hpp"
#include "support/threads/parallel.hpp"

namespace weft::detail::cpu {
namespace {

/// Waking the pool costs about this much.
constexpr double parallel_threshold_seconds = 20e-6;
constexpr double tiny_seconds = 2e-6;

void print_message(const void* portable, std::uint32_t number, const std::uint64_t* arguments) {
    const auto& kernel = *static_cast<const ir::Kernel*>(portable);
    const ir::Message& message = kernel.messages[number];
    const std::string text = format_print(kernel, message, {arguments, message.arguments});
    std::fwrite(text.data(), 1, text.size(), stdout);
}

std::vector<CpuGang> divide_into_gangs(const TileExtents& tile, std::uint32_t lanes) {
    std::vector<CpuGang> gangs;
    for (std::uint32_t row = 0; row < tile[1] * tile[2]; ++row) {
        for (std::uint32_t x = 0; x < tile[0]; x += lanes) {
            gangs.push_back({{x, row % tile[1], row / tile[1]},
                             row * tile[0] + x,
                             row,
                             (1U << std::min(lanes, tile[0] - x)) - 1});
        }
    }
    return gangs;
}

}  // namespace

PrintedKernel::PrintedKernel(const HostCode& code, const CpuEntry& entry, const ir::Kernel& kernel,
                             const ir::Specialization& facts)
    : HostKernel(code, kernel.parameters, facts), entry_(entry), kernel_(kernel) {
    for (const ir::Root& root : kernel.roots) {
        tables_.push_back(root.data.data());
    }
    if (kernel.cooperative) {
        gangs_ = divide_into_gangs(facts.tile, entry.lanes);
    }
}

void PrintedKernel::run_space(const ir::Invocation& launch) const {
    // Denormals are slow on some processors, so a kernel that may lose them follows its caller.
    const FloatModes modes(kernel_.float_mode == ir::FloatMode::fast ? FloatModes::denormals()
                                                                     : Denormals::kept);
    const Extents& space = launch.space;
    const CpuWork all{.extents = {space[0], space[1], space[2]},
                      .tile = {tile()[0], tile()[1], tile()[2]},
                      .data = launch.data,
                      .counts = launch.counts,
                      .tables = tables_.data(),
                      .print = print_message,
                      .kernel = &kernel_,
                      .gang_count = static_cast<std::uint32_t>(gangs_.size()),
                      .gangs = gangs_.data()};
    kernel_.cooperative ? run_tiles(all, space) : run_threads(all, space);
}

template <class Body>
void PrintedKernel::distribute(std::size_t count, std::size_t grain, Body body) const {
    const double estimate = seconds_per_item_.load(std::memory_order_relaxed);
    const bool brief =
        estimate >= 0 && estimate * static_cast<double>(count) < parallel_threshold_seconds;
    // Reading the clock would be a tenth of a tiny launch, and threads contend for the counters
    // below. So only some such launches are timed.
    if (estimate >= 0 && (!brief || estimate * static_cast<double>(count) < tiny_seconds)) {
        const unsigned untimed = untimed_.load(std::memory_order_relaxed);
        untimed_.store((untimed + 1) % 8, std::memory_order_relaxed);
        if (untimed != 0) {
            brief ? body(0, count) : parallel_for(count, grain, body);
            return;
        }
    }
    std::atomic<std::int64_t> nanoseconds = 0;
    std::atomic<std::size_t> timed = 0;
    parallel_for(count, brief ? count : grain, [&](std::size_t begin, std::size_t end) {
        // Timing stops once the work is known to be long.
        if (1e-9 * static_cast<double>(nanoseconds) > 2 * parallel_threshold_seconds) {
            body(begin, end);
            return;
        }
        const auto start = std::chrono::steady_clock::now();
        body(begin, end);
        nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
        timed += end - begin;
    });
    seconds_per_item_.store(1e-9 * static_cast<double>(nanoseconds) / static_cast<double>(timed),
                            std::memory_order_relaxed);
}

void PrintedKernel::run_threads(const CpuWork& all, const Extents& space) const {
    const std::size_t count = space[0] * space[1] * space[2];
    // Runs of whole gangs, unless that would leave cores idle. Longer ones must be enough to
    // balance the load.
    const std::size_t shortest = std::clamp<std::size_t>(count / host_threads(), 1, entry_.lanes);
    const std::size_t grain =
        std::bit_floor(std::clamp<std::size_t>(count / (16 * host_threads()), shortest, 1024));
    distribute(count, grain, [&](std::size_t begin, std::size_t end) {
        CpuWork work = all;
        work.begin = begin;
        work.end = end;
        run_share(work, space);
    });
}

void PrintedKernel::run_tiles(const CpuWork& all, const Extents& space) const {
    const Extents tiles = count_tiles(space, tile());
    const std::size_t count = tiles[0] * tiles[1] * tiles[2];
    distribute(
        count, (count - 1) / (16 * host_threads()) + 1, [&](std::size_t begin, std::size_t end) {
            constexpr std::size_t cache_line = 64;
            Scratch scratch;
            CpuWork work = all;
            work.begin = begin;
            work.end = end;
            work.data = with_tile_memory(all.data, all.counts, scratch);
            work.states = scratch.allocate(gangs_.size() * entry_.state_bytes, cache_line);
            work.scratch = scratch.allocate(
                entry_.scratch_bytes + layout().tile_size * sizeof(std::uint64_t), cache_line);
            run_share(work, space);
        });
}

void PrintedKernel::run_share(const CpuWork& work, const Extents& space) const {
    CpuFault fault{};
    entry_.run(work, fault);
    if (fault.message == nullptr) {
        return;
    }
    Extents position = ir::unflatten(fault.thread, space);
    if (kernel_.cooperative) {
        const std::size_t size = layout().tile_size;
        const Extents local = ir::unflatten(fault.thread % size, tile());
        position = ir::unflatten(fault.thread / size, count_tiles(space, tile()));
        for (std::size_t axis = 0; axis < 3; ++axis) {
            position[axis] = position[axis] * tile()[axis] + local[axis];
        }
    }
    const auto& [text, location, element_size] = *fault.message;
    throw ThreadFault{ir::describe_fault({.text = text, .element_size = element_size},
                                         fault.details[0], fault.details[1]),
                      location, position};
}

}  // namespace weft::detail::cpu
