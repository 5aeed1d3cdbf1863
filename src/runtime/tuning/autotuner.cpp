#include "runtime/tuning/autotuner.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <vector>

#include <fmt/core.h>

#include <weft/tuning.hpp>

#include "compiler/ir/formats/serialize.hpp"
#include "compiler/ir/report.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/diagnostics/profiler.hpp"
#include "runtime/execution/operation.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/tuning/tiling.hpp"
#include "support/switches.hpp"

namespace weft {
namespace {

std::atomic<bool>& tuning_switch() {
    static std::atomic<bool> on = detail::is_switched_on("WEFT_TUNE");
    return on;
}

std::string tile_entry(const detail::Extents& tile) {
    return fmt::format("{} {} {}", tile[0], tile[1], tile[2]);
}

}  // namespace

bool tile_tuning() { return tuning_switch().load(std::memory_order_relaxed); }

bool set_tile_tuning(bool on) { return tuning_switch().exchange(on); }

namespace detail {
namespace {

/// Times a launch in such a way that the program can't tell that it ran. It writes to copies of the
/// outputs, and its faults and printed text go to buffers that are thrown away.
class AutotuningRun {
public:
    /// Throws `OutOfMemory` if there is no room for the copies.
    AutotuningRun(DeviceState& device, const LaunchCall& call)
        : context_(device.context()), arguments_(call.arguments.begin(), call.arguments.end()) {
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            const BufferRange original = arguments_[i].buffer;
            check_has_values("launch", original);
            if (!call.parameters[i].written || original.bytes == 0 ||
                original.storage != call.arguments[i].buffer.storage) {
                continue;
            }
            // The kernel's variants are specialised for the original's alignment, so the copy has
            // it too.
            const std::size_t skew = address_of(original) % buffer_alignment;
            const Buffer room(device_of(original), skew + original.bytes);
            const BufferRange copy = part(room.range(), skew, original.bytes);
            shadows_.push_back({original, Buffer(copy)});
            for (std::size_t other = 0; other < arguments_.size(); ++other) {
                if (other == i || same_elements(call, i, other)) {
                    arguments_[other].buffer = copy;
                }
            }
        }
    }

    /// Runs on the data that the real launch will find, and waits. Nothing if a thread faulted.
    std::optional<double> seconds(const std::shared_ptr<const CompiledKernel>& compiled,
                                  const Extents& extents) {
        Scheduler& scheduler = context_.scheduler;
        StreamState& stream = scheduler.current_stream();
        for (const ShadowCopy& shadow : shadows_) {
            const RangeCopy reset{shadow.copy.range(), shadow.original};
            scheduler.submit(stream, accesses_of(reset),
                             [&](Queue& queue) { queue.execute(lower(reset)); });
        }

        std::vector<Buffer> held;
        const auto zeroed = [&](std::size_t bytes) {
            if (bytes == 0) {
                return BufferRange{};
            }
            context_.internal.zero(stream,
                                   held.emplace_back(context_.internal.allocate(bytes)).range());
            return held.back().range();
        };
        const BufferRange alarm = zeroed(compiled->can_fault ? ir::alarm_bytes : 0);
        const ImplicitBuffers implicit{zeroed(compiled->program->spilled_bytes),
                                       zeroed(compiled->can_fault ? sizeof(ir::FaultRecord) : 0),
                                       zeroed(compiled->prints ? ir::print_log_bytes : 0),
                                       alarm.bytes != 0 ? alarm.storage->memory() : nullptr};
        const Launch launch{compiled, extents, extents, arguments_};
        upload_spill(launch, implicit);
        Scratch scratch;

        std::vector<Access> accesses;
        for_each_access(launch, implicit,
                        [&](const Access& access) { accesses.push_back(access); });
        std::unique_ptr<Event> start;
        std::unique_ptr<Event> end;
        scheduler.wait(scheduler.submit(stream, accesses, [&](Queue& queue) {
            start = queue.record(true);
            encode(launch, implicit, scratch,
                   [&](const Dispatch& dispatch) { queue.execute(dispatch); });
            end = queue.record(true);
        }));

        ir::FaultRecord fault;
        if (compiled->can_fault) {
            context_.staging.download(stream, &fault, implicit.fault);
        }
        return fault.message == 0 ? std::optional(end->seconds_since(*start)) : std::nullopt;
    }

private:
    struct ShadowCopy {
        BufferRange original;
        Buffer copy;
    };

    Context& context_;
    std::vector<ShadowCopy> shadows_;
    std::vector<Argument> arguments_;
};

}  // namespace

std::optional<Extents> fastest_tile(std::span<const Extents> candidates, TileTimer time) {
    constexpr int rounds = 5;
    // A first run may pay for loading the kernel, so it rules nothing out.
    constexpr int full_rounds = 2;
    constexpr double hopeless = 1.25;
    constexpr double noise = 1.02;

    std::vector<double> best(candidates.size(), std::numeric_limits<double>::infinity());
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t i = 0; i < candidates.size(); ++i) {
            if (round >= full_rounds && best[i] > hopeless * std::ranges::min(best)) {
                continue;
            }
            const std::optional<double> seconds = time(candidates[i]);
            if (!seconds) {
                return std::nullopt;
            }
            best[i] = std::min(best[i], *seconds);
        }
    }
    best[0] /= noise;
    return candidates[std::ranges::min_element(best) - best.begin()];
}

Extents Autotuner::choose(const TuningRequest& request, CacheKey& key, TileCompiler compile) {
    for (const std::size_t extent : request.extents) {
        key.add(static_cast<std::uint8_t>(std::bit_width(extent - 1)));
    }
    if (const std::optional<Extents> known = recall(request.device, key.bytes())) {
        return *known;
    }
    const std::vector<Extents> candidates =
        candidate_tiles(request.extents, request.max_tile_size, request.default_tile);
    std::optional<Extents> tile = load(request.device, key.bytes(), candidates);
    // The inputs of a launch that doesn't run yet may hold anything, so it can't be timed.
    if (!tile && request.will_run && Recorder::current() == nullptr) {
        tile = measure(request, key.bytes(), candidates, compile);
    }
    return tile.value_or(request.default_tile);
}

std::optional<Extents> Autotuner::measure(const TuningRequest& request, std::string_view facts,
                                          std::span<const Extents> candidates,
                                          TileCompiler compile) {
    const std::string label = "tune " + request.call.name;
    const HostSpan span(label, 0);
    try {
        AutotuningRun run(request.device, request.call);
        const std::optional<Extents> fastest = fastest_tile(candidates, [&](const Extents& tile) {
            return run.seconds(compile(tile), request.extents);
        });
        if (fastest) {
            save(request.device, facts, *fastest);
        }
        return fastest;
    } catch (const OutOfMemory&) {
        // The launch itself needs no copies, and a later process may have room for them.
        remember(request.device, facts, request.default_tile);
        return std::nullopt;
    }
}

std::optional<Extents> Autotuner::recall(const DeviceState& device, std::string_view facts) {
    const std::scoped_lock lock(mutex_);
    const auto& tiles = tiles_[&device];
    const auto found = tiles.find(facts);
    return found != tiles.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Extents> Autotuner::load(DeviceState& device, std::string_view facts,
                                       std::span<const Extents> candidates) {
    const std::optional<std::string> entry = DiskCache::standard().read(disk_key(device, facts));
    const auto found = std::ranges::find(candidates, entry.value_or(""), tile_entry);
    if (found == candidates.end()) {
        return std::nullopt;
    }
    remember(device, facts, *found);
    return *found;
}

void Autotuner::remember(const DeviceState& device, std::string_view facts, const Extents& tile) {
    // Ever new constants must not fill memory. What is forgotten is read from the disk again.
    constexpr std::size_t capacity = 1024;
    const std::scoped_lock lock(mutex_);
    auto& tiles = tiles_[&device];
    if (tiles.size() == capacity) {
        tiles.clear();
    }
    tiles.emplace(facts, tile);
}

void Autotuner::save(DeviceState& device, std::string_view facts, const Extents& tile) {
    remember(device, facts, tile);
    DiskCache::standard().write(disk_key(device, facts), tile_entry(tile));
}

std::string Autotuner::disk_key(DeviceState& device, std::string_view facts) const {
    return cache_key(device.context().backend->traits(), {.name = "a tile",
                                                          .preamble = std::string(facts),
                                                          .text = ir::serialize({*kernel_}),
                                                          .options = {device.info().name}});
}

}  // namespace detail
}  // namespace weft
