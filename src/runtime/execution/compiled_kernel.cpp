#include "runtime/execution/compiled_kernel.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include <weft/detail/arithmetic.hpp>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/storage.hpp"

namespace weft::detail {
namespace {

using Origin = ir::ProgramBuffer::Origin;
using Content = ir::ArgumentField::Content;

/// Where one of the program's buffers lies. An empty one has no memory.
DriverArgument locate_buffer(const Launch& launch, const ImplicitBuffers& implicit,
                             std::size_t buffer) {
    const auto at = [](const BufferRange& range) -> DriverArgument {
        return {.memory = range.bytes == 0 ? nullptr : range.storage->memory(),
                .offset = range.offset,
                .bytes = range.bytes};
    };
    const ir::ProgramBuffer& entry = launch.compiled->program->buffers[buffer];
    switch (entry.source) {
    case Origin::argument: return at(launch.arguments[entry.argument].buffer);
    case Origin::tables:
        return at(launch.compiled->tables ? launch.compiled->tables->range() : BufferRange{});
    case Origin::spill: return at(implicit.spill);
    case Origin::fault: return at(implicit.fault);
    case Origin::print_log: return at(implicit.print_log);
    case Origin::alarm: break;
    }
    return {.memory = implicit.alarm, .bytes = ir::alarm_bytes};
}

void write_fields(const Launch& launch, const ImplicitBuffers& implicit, bool spilled,
                  const Extents& first_tile, std::byte* block) {
    const CompiledKernel& compiled = *launch.compiled;
    for (const ir::ArgumentField& field : compiled.program->fields) {
        if (field.spilled != spilled) {
            continue;
        }
        std::uint64_t word = 0;
        switch (field.content) {
        case Content::value:
            std::memcpy(
                block + field.offset,
                static_cast<const std::byte*>(launch.arguments[field.index].value) + field.start,
                field.size);
            continue;
        case Content::address: {
            const DriverArgument buffer = locate_buffer(launch, implicit, field.index);
            word = buffer.memory == nullptr ? 0 : buffer.memory->address + buffer.offset;
            break;
        }
        case Content::count: {
            const Argument& argument = launch.arguments[field.index];
            const Parameter& parameter = compiled.parameters[field.index];
            word = parameter.is_buffer() ? argument.buffer.bytes / parameter.size
                                         : argument.tile_memory_count;
            break;
        }
        case Content::extent: word = launch.extents[field.index]; break;
        case Content::first_tile: word = first_tile[field.index]; break;
        case Content::print_tag: word = compiled.print_tag; break;
        }
        std::memcpy(block + field.offset, &word, sizeof(word));
    }
}

void write_tensor_maps(const Launch& launch, Scratch& scratch, std::byte* maps) {
    const CompiledKernel& compiled = *launch.compiled;
    const ValuesOfLaunch values(compiled.parameters, launch.arguments, launch.extents, true);
    for (const ir::TensorMapSource& source : compiled.program->tensor_maps) {
        const BufferRange& buffer = launch.arguments[source.argument].buffer;
        const auto sizes = source.sizes.evaluate(values, scratch);
        // A map can't be empty, so the kernel itself passes an empty view by.
        const auto size = [&](std::size_t i) {
            return std::max<std::uint64_t>(sizes[i].value_or(0), 1);
        };
        const std::array<std::uint64_t, 3> extents{size(0), size(1),
                                                   divide_up(buffer.bytes, ir::wide_bytes)};
        const std::array<std::uint64_t, 2> strides{size(2) * source.element_bytes, ir::wide_bytes};
        alignas(64) std::array<std::byte, ir::tensor_map_bytes> map{};
        compiled.device.context().backend->matrix_backend()->encode_tiled_map(
            map.data(), {address_of(buffer), extents, strides, source.element_bytes},
            std::array{source.box[0], source.box[1], 1U});
        maps = std::ranges::copy(map, maps).out;
    }
}

/// Floats differ little in these, and addresses are left out, so most kernels have few kinds.
std::uint64_t kind_of_work(const Launch& launch) {
    std::uint64_t kind = 0;
    const auto mix = [&](std::uint64_t magnitude) {
        kind = kind * 0x9E3779B97F4A7C15 + magnitude + 1;
    };
    for (const std::size_t extent : launch.extents) {
        mix(std::bit_width(extent));
    }
    if (launch.compiled->max_instructions != 0) {
        return kind;
    }
    for (const Argument& argument : launch.arguments) {
        mix(std::bit_width(argument.buffer.bytes));
    }
    for (const ir::ArgumentField& field : launch.compiled->program->fields) {
        for (std::size_t at = 0; field.content == Content::value && at < field.size; at += 4) {
            const auto* value = static_cast<const std::byte*>(launch.arguments[field.index].value);
            std::uint32_t word = 0;
            std::memcpy(&word, value + field.start + at, std::min<std::size_t>(field.size - at, 4));
            mix(std::bit_width(std::min(word, 1U << 27)));
        }
    }
    return kind;
}

}  // namespace

CompiledKernel::CompiledKernel(DeviceState& owner, std::string kernel_name,
                               std::vector<Parameter> kernel_parameters, Executable executable,
                               const TileExtents& hardware_tile)
    : KernelInfo{std::move(kernel_name),
                 std::make_shared<ir::DeviceProgram>(std::move(executable.program))},
      device(owner),
      parameters(std::move(kernel_parameters)),
      kernel(std::move(executable.kernel)),
      tile(hardware_tile),
      max_grid(owner.context().backend->traits().grid_limit(tile[0])),
      profile_name(name + (program->emulates_doubles ? " [software double]" : "")),
      is_paced(owner.context().backend->traits().has_watchdog),
      tile_memory_bytes(program->dynamic_tile_memory ? program->tile_memory_bytes : 0) {
    for (const ir::ProgramBuffer& buffer : program->buffers) {
        can_fault |= buffer.source == Origin::fault;
        prints |= buffer.source == Origin::print_log;
    }
    if (prints) {
        static constinit std::atomic<std::uint32_t> last_tag = 0;
        print_tag = ++last_tag;
    }
    if (!program->tables.empty()) {
        Context& context = device.context();
        tables = context.internal.allocate(program->tables.size());
        context.staging.upload(context.scheduler.current_stream(), tables->range(),
                               program->tables.data());
    }
}

CompiledKernel::~CompiledKernel() { device.retire(std::move(kernel)); }

void for_each_access(const Launch& launch, const ImplicitBuffers& implicit,
                     FunctionRef<void(const Access&)> visit) {
    const CompiledKernel& compiled = *launch.compiled;
    const auto visit_unless_empty = [&](const BufferRange& range, bool written,
                                        Overwrite overwrite = Overwrite::no) {
        if (range.bytes != 0) {
            visit(access_to(range, written, overwrite));
        }
    };
    for (std::size_t i = 0; i < compiled.parameters.size(); ++i) {
        const Argument& argument = launch.arguments[i];
        visit_unless_empty(argument.buffer, compiled.parameters[i].written, argument.overwrite);
    }
    if (compiled.tables) {
        visit(access_to(compiled.tables->range(), false));
    }
    visit_unless_empty(implicit.spill, false);
    visit_unless_empty(implicit.fault, true);
    visit_unless_empty(implicit.print_log, true);
}

void upload_spill(const Launch& launch, const ImplicitBuffers& implicit) {
    if (implicit.spill.bytes == 0) {
        return;
    }
    Scratch scratch;
    std::pmr::vector<std::byte> spill(launch.compiled->program->spilled_bytes, &scratch);
    write_fields(launch, implicit, true, {}, spill.data());
    Context& context = launch.compiled->device.context();
    context.staging.upload(context.scheduler.current_stream(), implicit.spill, spill.data());
}

void encode(const Launch& launch, const ImplicitBuffers& implicit, Scratch& scratch,
            FunctionRef<void(const Dispatch&)> emit) {
    const CompiledKernel& compiled = *launch.compiled;
    std::pmr::polymorphic_allocator<> allocator(&scratch);
    const std::span operands(allocator.allocate_object<DriverArgument>(compiled.operands.size()),
                             compiled.operands.size());
    std::ranges::uninitialized_copy(compiled.operands, operands);
    for (DriverArgument& operand : operands) {
        if (operand.kind == DriverArgument::Kind::memory ||
            operand.kind == DriverArgument::Kind::range) {
            const DriverArgument buffer = locate_buffer(launch, implicit, operand.offset);
            operand = {operand.kind, buffer.memory, buffer.offset, buffer.bytes};
        }
    }
    const Extents tiles = count_tiles(launch.extents, compiled.coverage);
    Dispatch dispatch{compiled.kernel.get(),      {}, compiled.tile,
                      compiled.tile_memory_bytes, {}, operands};
    if (compiled.is_paced) {
        dispatch.work = {kind_of_work(launch), compiled.max_instructions};
    }
    Extents first{};
    for (first[2] = 0; first[2] < tiles[2]; first[2] += dispatch.grid[2]) {
        for (first[1] = 0; first[1] < tiles[1]; first[1] += dispatch.grid[1]) {
            for (first[0] = 0; first[0] < tiles[0]; first[0] += dispatch.grid[0]) {
                for (std::size_t axis = 0; axis < 3; ++axis) {
                    dispatch.grid[axis] =
                        std::min(compiled.max_grid[axis], tiles[axis] - first[axis]);
                }
                const std::size_t direct = compiled.program->direct_bytes;
                const std::size_t bytes =
                    direct + compiled.program->tensor_maps.size() * ir::tensor_map_bytes;
                auto* block = static_cast<std::byte*>(scratch.allocate(bytes));
                std::memset(block, 0, bytes);
                write_fields(launch, implicit, false, first, block);
                if (bytes != direct) {
                    write_tensor_maps(launch, scratch, block + direct);
                }
                dispatch.block = {block, bytes};
                emit(dispatch);
            }
        }
    }
}

}  // namespace weft::detail
