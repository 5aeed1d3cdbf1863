#include <weft/program.hpp>

#include <algorithm>
#include <map>

#include "runtime/device/device_state.hpp"
#include "runtime/execution/compiled_kernel.hpp"
#include "runtime/execution/launch_checks.hpp"
#include "runtime/execution/operation.hpp"
#include "runtime/memory/write_observer.hpp"
#include "runtime/raw/raw_layout.hpp"
#include "runtime/raw/raw_module.hpp"
#include "runtime/tuning/tiling.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace weft {
namespace detail {

class ProgramState : NonCopyable {
public:
    struct RawKernel {
        KernelSignature signature;
        CompiledKernelCache variants;
    };

    ProgramState(DeviceState& owner, RawModule raw) : device(owner), module(std::move(raw.module)) {
        for (auto& [name, signature] : raw.signatures) {
            kernels[name].signature = std::move(signature);
        }
    }
    ~ProgramState() { device.retire(std::move(module)); }

    DeviceState& device;
    std::shared_ptr<Module> module;
    std::map<std::string, RawKernel, std::less<>> kernels;
};

namespace {

std::string preamble_for(std::string_view prelude, const ProgramOptions& options) {
    std::string text(prelude);
    for (const auto& [name, value] : options.defines) {
        constexpr std::string_view letters =
            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
        if (name.empty() || name.find_first_not_of(letters) != std::string::npos ||
            value.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos ||
            trim(value).ends_with('\\')) {
            fail<InvalidArgument>(
                "Program: a define is an identifier and one line of text, and got {:?} as {:?}",
                name, value);
        }
        text += fmt::format("#define {} {}\n", name, value);
    }
    // A language with a prelude reads the preamble as part of the file, and would count its lines.
    return prelude.empty() ? text : text + "#line 1\n";
}

std::shared_ptr<ProgramState> compile(Device device, const std::string& name, std::string_view text,
                                      const ProgramOptions& options) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        fail<CompileError>("{} is UTF-16 or UTF-32 text; save it as UTF-8", name);
    }
    // A compiler would stop reading at a zero. Those at the end, as of a C array, hide nothing.
    if (const std::size_t zero = text.find('\0');
        zero != std::string_view::npos && !trim(text.substr(zero)).empty()) {
        fail<CompileError>("{} is not source text: it holds a zero byte", name);
    }
    Backend& backend = *device.state().context().backend;
    const Source source{.name = name,
                        .preamble = preamble_for(backend.traits().raw_prelude, options),
                        .text = std::string(without_byte_order_mark(text)),
                        .options = options.options,
                        .raw = true};
    return std::make_shared<ProgramState>(device.state(), compile_raw(backend, source));
}

TileExtents choose_tile(const LaunchCall& call, const Space& space,
                        const KernelSignature& signature, DeviceState& device) {
    const Tile given = space.tile();
    const Extents extents = extents_of(space);
    const Backend::Traits& traits = device.context().backend->traits();
    Extents tile{given.x(), given.y(), given.z()};
    if (given.is_auto()) {
        const Extents automatic = automatic_tile(extents, signature.max_tile_size);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            tile[axis] = signature.tile[axis] != 0
                             ? signature.tile[axis]
                             : std::min(automatic[axis], traits.max_tile[axis]);
        }
    }
    check_tile(call, tile, signature.max_tile_size, device);
    const Extents max_grid = traits.grid_limit(tile[0]);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const char letter = "xyz"[axis];
        if (signature.tile[axis] != 0 && signature.tile[axis] != tile[axis]) {
            fail<InvalidArgument>("launch of {}: the source fixes the tile's {} at {}, and got {}",
                                  call.name, letter, signature.tile[axis], tile[axis]);
        }
        if (tile[axis] > traits.max_tile[axis] ||
            (space.size() != 0 && (extents[axis] - 1) / tile[axis] >= max_grid[axis])) {
            fail<InvalidArgument>(
                "launch of {}: along {}, {} allows {} tiles of {} threads, and got {} threads in "
                "tiles of {}",
                call.name, letter, device.id, max_grid[axis], traits.max_tile[axis], extents[axis],
                tile[axis]);
        }
    }
    return {static_cast<std::uint32_t>(tile[0]), static_cast<std::uint32_t>(tile[1]),
            static_cast<std::uint32_t>(tile[2])};
}

std::shared_ptr<const CompiledKernel> find_compiled(ProgramState& program,
                                                    ProgramState::RawKernel& kernel,
                                                    const LaunchCall& call,
                                                    const TileExtents& tile) {
    const std::size_t tile_memory =
        check_tile_memory(call, kernel.signature.max_tile_memory, program.device);
    Scratch scratch;
    CacheKey key(scratch);
    key.add(tile);
    for (std::size_t i = 0; i < call.parameters.size(); ++i) {
        const Parameter& parameter = call.parameters[i];
        key.add(std::array<std::size_t, 4>{static_cast<std::size_t>(parameter.binding),
                                           parameter.written, parameter.size,
                                           call.arguments[i].tile_memory_count});
    }
    return kernel.variants.find(key, [&] {
        const Backend::Traits& traits = program.device.context().backend->traits();
        RawLayout layout = lay_out_raw(call, kernel.signature, traits.max_block_bytes);
        auto compiled = std::make_shared<CompiledKernel>(
            program.device, call.name, std::vector(call.parameters.begin(), call.parameters.end()),
            Executable{std::move(layout.program), program.module->kernel(call.name, tile)}, tile);
        compiled->coverage = {tile[0], tile[1], tile[2]};
        compiled->tile_memory_bytes = tile_memory;
        compiled->alignment = std::max(compiled->alignment, kernel.signature.buffer_alignment);
        compiled->operands = std::move(layout.operands);
        return compiled;
    });
}

/// A buffer that the API can't bind where it is, and the aligned copy that stands in for it.
struct AlignedCopy {
    BufferRange original;
    Buffer copy;
    bool written = false;
};

std::vector<AlignedCopy> replace_unbindable(const LaunchCall& call,
                                            const KernelSignature& signature, Device device) {
    std::vector<AlignedCopy> copies;
    for (std::size_t i = 0; i < call.parameters.size(); ++i) {
        BufferRange& range = call.arguments[i].buffer;
        if (range.bytes > signature.max_buffer_bytes) {
            fail<InvalidArgument>("launch of {}: argument {} has {} bytes, and {} binds at most {}",
                                  call.name, i + 1, range.bytes, device.id(),
                                  signature.max_buffer_bytes);
        }
        // A descriptor can't be empty.
        const bool empty = signature.descriptors != 0 && range.bytes == 0;
        if (call.parameters[i].is_buffer() &&
            (empty || address_of(range) % signature.buffer_alignment != 0)) {
            const Buffer aligned(device, std::max<std::size_t>(range.bytes, 1));
            copy("launch", part(aligned.range(), 0, range.bytes), range);
            copies.push_back(
                {std::exchange(range, aligned.range()), aligned, call.parameters[i].written});
        }
    }
    return copies;
}

}  // namespace
}  // namespace detail

Program Program::from_source(Device device, std::string_view text, const ProgramOptions& options) {
    return Program(detail::compile(device, "source", text, options));
}

Program Program::from_file(Device device, const std::string& path, const ProgramOptions& options) {
    const std::string bytes = detail::read_file(path);
    constexpr std::array binaries{".ptx", ".cubin", ".fatbin", ".spv", ".metallib", ".bin"};
    const std::string name = detail::lower_case(path);
    if (std::ranges::none_of(binaries,
                             [&](const char* ending) { return name.ends_with(ending); })) {
        return Program(detail::compile(device, path, bytes, options));
    }
    if (!options.defines.empty() || !options.options.empty()) {
        detail::fail<InvalidArgument>("Program: {} is a binary, so it takes no options", path);
    }
    return from_binary(device, bytes);
}

Program Program::from_binary(Device device, std::string_view bytes) {
    bytes = detail::without_byte_order_mark(bytes);  // PTX is text.
    return Program(std::make_shared<detail::ProgramState>(
        device.state(), detail::RawModule(device.state().context().backend->load(bytes, true))));
}

std::string Program::binary() const {
    state_->device.context();
    return state_->module->binary();
}

std::vector<std::string> Program::kernel_names() const {
    std::vector<std::string> names;
    names.reserve(state_->kernels.size());
    for (const auto& [name, kernel] : state_->kernels) {
        names.push_back(name);
    }
    return names;
}

Device Program::device() const { return Device(state_->device); }

void Program::submit(std::string_view kernel, const Space& space,
                     std::span<const detail::Parameter> parameters,
                     std::span<const detail::NumberKind> numbers,
                     std::span<detail::Argument> arguments) const {
    using namespace detail;
    const auto found = state_->kernels.find(kernel);
    if (found == state_->kernels.end()) {
        fail<InvalidArgument>("launch of {}: the program has no such kernel; it has: {}", kernel,
                              join(kernel_names(), ", "));
    }
    const LaunchCall call{found->first, parameters, arguments};
    const KernelSignature& signature = found->second.signature;
    if (const DeviceState* owner = check_buffers(call); owner && owner != &state_->device) {
        fail<InvalidArgument>("launch of {}: the program is on {}, but its buffers are on {}",
                              kernel, state_->device.id, owner->id);
    }
    check_overlaps(call);
    const std::shared_ptr<const CompiledKernel> compiled = find_compiled(
        *state_, found->second, call, choose_tile(call, space, signature, state_->device));
    check_raw_numbers(call, numbers, signature);
    if (space.size() == 0) {
        return;
    }
    const std::vector<AlignedCopy> copies = replace_unbindable(call, signature, device());
    // Evaluating deferred readers allocates, so it comes before the kernel changes anything.
    for (const AlignedCopy& aligned : copies) {
        if (aligned.written) {
            before_write(aligned.original);
        }
    }
    const Extents extents = extents_of(space);
    perform(Launch{compiled, extents, extents, arguments});
    for (const AlignedCopy& aligned : copies) {
        if (aligned.written) {
            copy("launch", aligned.original, part(aligned.copy.range(), 0, aligned.original.bytes));
        }
    }
}

}  // namespace weft
