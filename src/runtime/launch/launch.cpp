// A launch of a C++ kernel: check the arguments, choose the tile, find or compile the variant that
// is specialised for them, and run it.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <weft/checked_mode.hpp>
#include <weft/detail/kernel_site.hpp>
#include <weft/detail/narrowing.hpp>
#include <weft/device.hpp>
#include <weft/tuning.hpp>

#include "compiler/passes/guards/assumptions.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/execution/compiled_kernel.hpp"
#include "runtime/execution/launch_checks.hpp"
#include "runtime/execution/operation.hpp"
#include "runtime/execution/recorder.hpp"
#include "runtime/launch/captures.hpp"
#include "runtime/launch/generated_kernel.hpp"
#include "runtime/launch/kernel_table.hpp"
#include "runtime/launch/tile_spaces.hpp"
#include "runtime/tuning/autotuner.hpp"
#include "runtime/tuning/tiling.hpp"
#include "support/errors.hpp"

namespace weft::detail {

class KernelState {
public:
    explicit KernelState(KernelCode found)
        : kernel(std::move(found.portable)),
          host_code(std::move(found.host)),
          flat(!kernel->cooperative && !ir::depends_on_shape(*kernel)),
          workload(analyze_workload(*kernel)),
          tile_spaces(*kernel),
          autotuner(*kernel) {
        for (std::size_t i = 0; i < kernel->parameters.size(); ++i) {
            argument_names.push_back(fmt::format("launch of {}: argument {}", kernel->name, i + 1));
        }
        const auto is_store = [](const ir::Instruction& in) {
            return writes_memory(in.op) && !is_atomic(in.op);
        };
        for (const ir::Instruction& in : kernel->code) {
            if (is_store(in) && kernel->parameter_of(in.root) != nullptr) {
                ir::intern(only_written, kernel->roots[in.root].index);
            }
        }
        for (const ir::Instruction& in : kernel->code) {
            if (is_access(in.op) && !is_store(in) && kernel->parameter_of(in.root) != nullptr) {
                std::erase(only_written, kernel->roots[in.root].index);
            }
        }
    }

    const std::shared_ptr<const ir::Kernel> kernel;
    const HostCode host_code;
    /// Whether it can run over one dimension, whatever its space.
    const bool flat;
    const Workload workload;
    const TileSpaces tile_spaces;
    const std::size_t local_bytes = kernel->local_bytes();
    std::vector<std::string> argument_names;
    /// The parameters that it stores to and never reads.
    std::vector<std::uint32_t> only_written;
    CompiledKernelCache variants;
    Autotuner autotuner;
    /// The kernel's second translation, for launches in which two spans are one buffer.
    std::unique_ptr<KernelState> for_aliases;
};

namespace {

KernelState& state_of(KernelSite& site) {
    KernelState* state = site.state.load(std::memory_order_acquire);
    if (state == nullptr) {
        auto fresh = std::make_unique<KernelState>(find_kernel(site));
        if (fresh->kernel->aliasing == ir::Aliasing::allowed_by_next) {
            fresh->for_aliases = std::make_unique<KernelState>(find_kernel(site, true));
        }
        if (site.state.compare_exchange_strong(state, fresh.get())) {
            state = fresh.release();
        }
    }
    return *state;
}

std::size_t tile_size_limit(const KernelState& state, const DeviceInfo& info,
                            const Backend::Traits& traits) {
    if (state.local_bytes <= traits.max_tile_stack / info.max_tile_size) {
        return info.max_tile_size;
    }
    if (state.local_bytes > traits.max_tile_stack) {
        fail<InvalidArgument>("launch of {}: its local arrays take {} bytes, and {} allows {}",
                              state.kernel->name, state.local_bytes, info.name,
                              traits.max_tile_stack);
    }
    return traits.max_tile_stack / state.local_bytes;
}

/// The extents and the tile that a space is dispatched with.
struct DispatchShape {
    Extents extents;
    Extents tile;
};

/// What the launch's variant is specialised for, except for the arguments. Those need an
/// allocation, so they are added only when the variant is built.
ir::Specialization facts_of(const LaunchCall& call, const DispatchShape& shape,
                            const Backend::Traits& traits) {
    constexpr std::size_t narrow_limit = std::size_t{1} << 31;
    const Extents max_grid = traits.grid_limit(shape.tile[0] * shape.tile[1] * shape.tile[2]);
    ir::Specialization facts{.rank = 1};
    std::size_t threads = 1;
    for (std::uint8_t axis = 0; axis < 3; ++axis) {
        const std::size_t side = shape.tile[axis];
        const std::size_t tiles = (shape.extents[axis] - 1) / side + 1;
        facts.tile[axis] = static_cast<std::uint32_t>(side);
        facts.rank = shape.extents[axis] > 1 || side > 1 ? axis + 1 : facts.rank;
        facts.split |= tiles > max_grid[axis];
        facts.large |= tiles > narrow_limit ||
                       __builtin_mul_overflow(threads, tiles * side, &threads) ||
                       threads > narrow_limit;
    }
    facts.even_rows = facts.rank > 1 && shape.extents[0] % ir::max_elements_per_thread == 0;
    for (std::size_t i = 0; i < call.parameters.size(); ++i) {
        facts.large |= call.arguments[i].buffer.bytes > narrow_limit * call.parameters[i].size;
    }
    return facts;
}

bool is_aligned(const BufferRange& range) { return address_of(range) % ir::wide_bytes == 0; }

bool covers_space(const LaunchCall& call, std::size_t number, std::size_t threads) {
    return call.is_captured(number) && __uint128_t{threads} * call.parameters[number].size <=
                                           call.arguments[number].buffer.bytes;
}

/// The first argument that is the same range as `argument`, if the kernel writes that range.
std::optional<std::uint32_t> first_alias(const LaunchCall& call, std::uint32_t argument) {
    std::uint32_t first = argument;
    bool written = false;
    for (std::uint32_t other = 0; other < call.parameters.size(); ++other) {
        if (same_elements(call, other, argument)) {
            first = std::min(first, other);
            written |= call.parameters[other].written;
        }
    }
    return written && first != argument ? std::optional(first) : std::nullopt;
}

void write_key(CacheKey& key, const LaunchCall& call, const ir::Specialization& facts, bool aliased,
               std::size_t threads) {
    key.add(facts.tile);
    key.add(std::array<std::uint8_t, 8>{facts.outlives_captures, facts.rank, facts.even_rows,
                                        facts.large, facts.split, facts.checked, facts.unchecked,
                                        aliased});
    for (std::uint32_t i = 0; i < call.parameters.size(); ++i) {
        const Parameter& parameter = call.parameters[i];
        const Argument& argument = call.arguments[i];
        if (parameter.is_buffer()) {
            key.add<std::uint8_t>((is_aligned(argument.buffer) ? 1 : 0) |
                                  (covers_space(call, i, threads) ? 2 : 0));
            if (aliased) {
                key.add(first_alias(call, i).value_or(i));
            }
        } else if (parameter.binding == Binding::constant) {
            key.add_bytes(argument.value, parameter.size);
        } else if (parameter.binding == Binding::tile_memory) {
            key.add(argument.tile_memory_count);
        }
    }
}

ir::ArgumentFacts argument_facts(const LaunchCall& call, std::uint32_t number,
                                 std::size_t threads) {
    const Parameter& parameter = call.parameters[number];
    const Argument& argument = call.arguments[number];
    ir::ArgumentFacts facts{.count = argument.tile_memory_count};
    if (parameter.is_buffer()) {
        facts.aligned = is_aligned(argument.buffer);
        facts.covers_space = covers_space(call, number, threads);
        facts.same_as = first_alias(call, number);
    } else if (parameter.binding == Binding::constant) {
        facts.constant.assign(static_cast<const char*>(argument.value), parameter.size);
    }
    return facts;
}

std::shared_ptr<const CompiledKernel> build(DeviceState& device, const KernelState& state,
                                            const LaunchCall& call, ir::Specialization facts,
                                            std::size_t threads) {
    const ir::Kernel& kernel = *state.kernel;
    for (std::uint32_t i = 0; i < call.parameters.size(); ++i) {
        facts.arguments.push_back(argument_facts(call, i, threads));
    }
    Executable executable = device.context().backend->build(state.host_code, kernel, facts);
    const TileExtents tile{executable.program.tile_size + executable.program.helper_threads, 1, 1};
    auto compiled = std::make_shared<CompiledKernel>(
        device, kernel.name, std::vector(call.parameters.begin(), call.parameters.end()),
        std::move(executable), tile);
    compiled->source = state.kernel;
    compiled->captured_names = kernel.captured_names;
    const ir::DeviceProgram& program = *compiled->program;
    // The JIT's own loops are short.
    if (!kernel.contains(ir::Op::loop) && !program.kernel.contains(ir::Op::call)) {
        compiled->max_instructions = static_cast<std::uint32_t>(program.kernel.code.size());
    }
    compiled->coverage = {std::size_t{facts.tile[0]} * program.elements_per_thread, facts.tile[1],
                          facts.tile[2]};
    for (std::size_t i = 0; i < program.buffers.size(); ++i) {
        compiled->operands.push_back({DriverArgument::Kind::memory, nullptr, i, 0});
    }
    compiled->operands.push_back({DriverArgument::Kind::value, nullptr, 0, program.direct_bytes});
    return compiled;
}

/// A variant lacks the guards that its first launch proved needless, and so serves only launches
/// that prove the same. After this many such variants, one is built that serves all.
constexpr std::uint8_t max_assuming_variants = 3;

/// A launch that has passed its checks, and whose space is not empty.
struct Request {
    /// How many elements a captured buffer needs to be bound per element. Only GPUs gain by that.
    std::size_t element_threads() const {
        return traits.host || site.cooperative ? SIZE_MAX : space.size();
    }

    DispatchShape choose_shape() const {
        // The interpreter names threads itself, so it needs their true positions.
        const bool flat = state.flat && !(checked && traits.host);
        const Extents extents = flat ? Extents{space.size(), 1, 1} : extents_of(space);
        const Tile given = space.tile();
        if (!given.is_auto()) {
            const Extents tile = shrink_tile({given.x(), given.y(), given.z()}, max_tile_size);
            return {extents, flat ? Extents{tile[0] * tile[1] * tile[2], 1, 1} : tile};
        }
        if (site.cooperative || traits.host) {
            return {extents, automatic_tile(extents, max_tile_size)};
        }
        const DispatchShape guess{extents, heuristic_tile(extents, max_tile_size, state.workload,
                                                          device.info().subgroup_size)};
        return {extents, tile_tuning() && !checked ? tuned_tile(guess) : guess.tile};
    }

    std::shared_ptr<const CompiledKernel> find_compiled(const DispatchShape& shape) const {
        ir::Specialization facts = facts_of(call, shape, traits);
        facts.checked = checked;
        facts.unchecked = !checked && !(space.is_guarded() && state.kernel->guarded);
        facts.outlives_captures =
            traits.host && !state.kernel->captures.empty() && Recorder::current() != nullptr;
        CacheKey key(scratch);
        key.add(&device);
        const ValuesOfLaunch values(call.parameters, call.arguments, shape.extents);
        if (site.cooperative) {
            state.tile_spaces.specialize(matrices, values, facts, key, scratch);
        }
        write_key(key, call, facts, aliased, element_threads());
        for (std::uint8_t tried = 0;; ++tried) {
            const bool assumes = tried < max_assuming_variants && !checked && !facts.unchecked;
            facts.launch = assumes ? &values : nullptr;
            key.add(tried);
            auto compiled = state.variants.find(
                key, [&] { return build(device, state, call, facts, element_threads()); });
            const auto& assumptions = compiled->program->assumptions;
            if (assumptions == nullptr || assumptions->hold(values, scratch)) {
                return compiled;
            }
        }
    }

    Extents tuned_tile(const DispatchShape& guess) const {
        CacheKey key(scratch);
        write_key(key, call, facts_of(call, guess, traits), aliased, element_threads());
        return state.autotuner.choose(
            {device, call, guess.extents, guess.tile, max_tile_size, action == Action::run}, key,
            [&](const Extents& tile) { return find_compiled({guess.extents, tile}); });
    }

    Action action;
    KernelSite& site;
    KernelState& state;
    DeviceState& device;
    const Backend::Traits& traits;
    const LaunchCall& call;
    const Space& space;
    Scratch& scratch;
    std::size_t max_tile_size;
    bool aliased;
    bool checked;
    const ir::MatrixTarget& matrices;
};

}  // namespace

GeneratedKernel::GeneratedKernel(ir::Kernel kernel, HostCallback callback,
                                 std::shared_ptr<const void> attachment) {
    struct OwnedSite {
        ir::Kernel kernel;
        std::shared_ptr<const void> attachment;
        KernelSite site{};
    };
    const auto parts = std::make_shared<OwnedSite>();
    parts->kernel = std::move(kernel);
    parts->attachment = std::move(attachment);
    state_ =
        std::make_unique<KernelState>(KernelCode{{parts, &parts->kernel}, {.callback = callback}});
    site_ = &parts->site;
    site_->parameters = parts->kernel.parameters;
    site_->cooperative = parts->kernel.cooperative;
    site_->state = state_.get();
}

GeneratedKernel::~GeneratedKernel() = default;

const char* ArgumentPlace::name() const { return state_of(site).argument_names[number].c_str(); }

void refuse_narrowing(const ArgumentPlace& place, long double value, const char* kind,
                      std::size_t bytes) {
    refuse_narrowing(place.name(), value, kind, bytes);
}

Device submit(Action action, KernelSite& site, const Space& space, const Argument* arguments) {
    KernelState& first = state_of(site);
    const ir::Kernel& kernel = *first.kernel;
    Scratch scratch;
    std::pmr::vector<Argument> fitted(&scratch);
    fitted.reserve(kernel.parameters.size());
    fitted.assign(arguments, arguments + site.parameters.size());
    if (!kernel.captures.empty()) {
        fitted.resize(kernel.parameters.size());
        gather_captures(kernel, fitted, scratch);
    }
    const LaunchCall call{kernel.name, kernel.parameters, fitted, kernel.captured_names};

    const bool only_locates = action == Action::locate;
    DeviceState* const owner = check_buffers(call, only_locates ? site.parameters.size() : 0);
    DeviceState& device = owner != nullptr ? *owner : Device::current().state();
    if (only_locates) {
        return Device(device);
    }
    fit_elements(call, space);
    const bool aliased = check_overlaps(call);
    KernelState& state = aliased && first.for_aliases != nullptr ? *first.for_aliases : first;
    const DeviceInfo& info = device.info();
    const Backend::Traits& traits = device.context().backend->traits();
    const std::size_t max_tile_size = tile_size_limit(state, info, traits);
    const bool checked = checked_mode();
    const ir::MatrixTarget matrices = state.tile_spaces.target_on(device, checked);
    const Space threads = state.tile_spaces.in_threads(space, matrices, max_tile_size);
    if (site.cooperative) {
        const Tile tile = threads.tile();
        check_tile(call, {tile.x(), tile.y(), tile.z()}, max_tile_size, device);
        check_tile_memory(call, info.tile_memory, device);
    }
    if (threads.size() == 0) {
        return Device(device);
    }

    // A generated kernel has no table. Its author knows better what it overwrites, and says so in
    // the arguments.
    if (site.table != nullptr) {
        for (const std::uint32_t number : state.only_written) {
            Argument& argument = fitted[number];
            argument.overwrite = Overwrite::presumed;
            if (argument.buffer.bytes != 0 && argument.buffer.storage->awaits_filling) {
                argument.buffer.storage->awaits_filling = false;
                argument.is_blank = true;
            }
        }
    }
    const Request request{action,  site,    state,         device,  traits,  call,
                          threads, scratch, max_tile_size, aliased, checked, matrices};
    const DispatchShape shape = request.choose_shape();
    const std::shared_ptr<const CompiledKernel> compiled = request.find_compiled(shape);
    if (action == Action::run) {
        perform(Launch{compiled, extents_of(threads), shape.extents, fitted});
    }
    return Device(device);
}

}  // namespace weft::detail
