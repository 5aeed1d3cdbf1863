#include "compiler/passes/specialize.hpp"

#include <fmt/core.h>
#include <cctype>
#include <set>

#include <weft/detail/arithmetic.hpp>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/ir/verify.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/segments.hpp"
#include "support/switches.hpp"

namespace weft::detail::ir {
namespace {

/// An identifier that still shows the kernel's name in a profiler.
std::string entry_name(std::string_view name) {
    constexpr std::size_t longest = 100;
    std::string entry = "weft_";
    for (const char c : name) {
        const bool plain = static_cast<unsigned char>(c) < 0x80 && std::isalnum(c) != 0;
        if (entry.size() < longest && (plain || entry.back() != '_')) {
            entry += plain ? c : '_';
        }
    }
    return entry;
}

void require_features(const Kernel& kernel, const Target& target) {
    for (const Instruction& in : kernel.code) {
        if (is_atomic(in.op) && in.bytes == 8 && kernel.roots[in.root].kind == RootKind::buffer &&
            !target.buffer_atomics.integers_64) {
            const std::string where = describe_location(kernel, in.location);
            fail<CompileError>(
                "kernel '{}' uses 64-bit atomics in a buffer (Feature::atomics_64){}{}, which the "
                "device lacks",
                kernel.name, where.empty() ? "" : " at ", where);
        }
    }
}

std::size_t tile_memory_bytes(const Kernel& kernel) {
    std::set<std::uint32_t> counted;
    std::size_t bytes = 0;
    for (const Instruction& in : kernel.code) {
        if (uses_memory(in.op) && kernel.roots[in.root].kind == RootKind::tile &&
            counted.insert(in.root).second) {
            bytes += round_up(kernel.roots[in.root].size, wide_bytes);
        }
    }
    return bytes;
}

/// The passes after which `WEFT_DUMP_IR` asks for the IR, or `all`.
std::vector<std::string> passes_to_dump() {
    std::vector<std::string> names = split(setting_of("WEFT_DUMP_IR"), ',');
    for (const std::string& name : names) {
        if (name != "all" && std::ranges::count(pipeline(), name, &Pass::name) == 0) {
            fail<InvalidArgument>("WEFT_DUMP_IR: expected all or a pass's name, and got \"{}\"",
                                  name);
        }
    }
    return names;
}

}  // namespace

// A row of the table: the pass's name, and a call of the function of that name on `c`.
#define WEFT_PASS(name, ...) #name, [](Compilation& c) { name(__VA_ARGS__); }
#define WEFT_IF(condition) [](const Target& t) -> bool { return condition; }

std::span<const Pass> pipeline() {
    static constexpr Pass remove_dead{WEFT_PASS(remove_dead_code, c.program.kernel)};
    static constexpr Pass passes[] = {
        {"lower_matrices",
         [](Compilation& c) {
             if (has_matrices(c.portable)) {
                 lower_matrices(c.program, c.facts, c.target.subgroup_size);
                 c.lowered = c.program.kernel;
             }
         }},
        // On the kernel as the user wrote it. What is fused depends on no device and no launch.
        {WEFT_PASS(contract, c.program.kernel)},
        {WEFT_PASS(bind_facts, c.program.kernel, c.facts, c.target.subgroup_size)},
        remove_dead,
        {"guard_accesses",
         [](Compilation& c) {
             c.program.assumptions =
                 guard_accesses(c.program.kernel, c.lowered ? *c.lowered : c.portable, c.facts);
         }},
        {WEFT_PASS(bind_by_element, c.program.kernel, c.facts)},
        {WEFT_PASS(narrow_counters, c.program.kernel, c.facts)},
        {WEFT_PASS(unroll_loops, c.program.kernel, c.target.language),
         WEFT_IF(!t.language.addressable_block || !t.language.addressable_arrays)},
        {WEFT_PASS(guard_barriers, c.program.kernel, c.target.subgroup_size)},
        {WEFT_PASS(outline_long_code, c.program.kernel, c.target.workarounds.max_branches),
         WEFT_IF(t.language.keeps_calls)},
        {WEFT_PASS(detect_truncated_loops, c.program.kernel,
                   c.target.workarounds.max_loop_iterations),
         WEFT_IF(t.workarounds.max_loop_iterations != SIZE_MAX)},
        {WEFT_PASS(lower_reports, c.program)},
        remove_dead,
        {WEFT_PASS(place_threads, c.program, c.facts, c.target)},
        remove_dead,
        // On its arithmetic.
        {WEFT_PASS(lower_math, c.program.kernel, c.target)},
        remove_dead,
        // On its memory accesses.
        {WEFT_PASS(lay_out_arguments, c.program, c.target)},
        {WEFT_PASS(merge_accesses, c.program.kernel)},
        {WEFT_PASS(narrow_indices, c.program, c.facts)},
        {WEFT_PASS(lower_atomics, c.program.kernel, c.target)},
        // This comes late, since a compare-and-swap loop may add `double`s.
        {WEFT_PASS(emulate_doubles, c.program, c.target), WEFT_IF(!t.f64)},
        {WEFT_PASS(add_buffer_addresses, c.program, c.target),
         WEFT_IF(t.language.buffers != BufferPassing::pointer)},
        {WEFT_PASS(index_by_words, c.program.kernel, c.target)},
        // For the driver's faults. These come last, so that no other pass undoes them.
        {WEFT_PASS(hide_idioms, c.program.kernel, c.target.workarounds),
         WEFT_IF(t.workarounds.folds_float_zeros || t.workarounds.confuses_chosen_zeros ||
                 t.workarounds.misjudges_extended_signs ||
                 t.workarounds.miscompiles_integer_idioms || t.workarounds.miscompiles_bit_merges)},
        {WEFT_PASS(protect_control_flow, c.program, c.target.workarounds),
         WEFT_IF(t.workarounds.overwrites_loop_results || t.workarounds.runs_idle_lanes ||
                 t.workarounds.takes_fences_for_barriers || t.workarounds.loads_for_idle_lanes ||
                 t.workarounds.follows_first_thread)},
        remove_dead,
    };
    return passes;
}

bool depends_on_shape(const Kernel& kernel) {
    return std::ranges::any_of(kernel.code, [](const Instruction& in) {
        return in.op == Op::builtin && in.mode_as<Builtin>() != Builtin::index &&
               in.mode_as<Builtin>() != Builtin::on_cpu;
    });
}

bool uses_subgroups(const Kernel& kernel) {
    return kernel.contains(Op::shuffle) || kernel.contains(Op::ballot);
}

DeviceProgram specialize(const Kernel& kernel, const Specialization& facts, const Target& target) {
    const std::vector<std::string> dumped = passes_to_dump();
    Compilation compilation{kernel, facts, target};
    DeviceProgram& program = compilation.program;
    for (const Pass& pass : pipeline()) {
        if (pass.is_needed(target)) {
            pass.run(compilation);
        }
        if (std::ranges::count(dumped, "all") + std::ranges::count(dumped, pass.name) != 0) {
            fmt::print(stderr, "; after {}\n{}\n", pass.name, dump(program.kernel));
        }
    }
    verify(program.kernel);
    require_features(program.kernel, target);
    // Such a thread must load many neighbours together, before other threads evict their line.
    // Told that one tile at a time will do, NVIDIA's compiler spends registers on that.
    if (!kernel.cooperative && walks_segments(kernel)) {
        program.resident_tiles = 1;
    }
    const char* const fixed_entry = target.language.fixed_entry;
    program.entry = fixed_entry != nullptr ? fixed_entry : entry_name(kernel.name);
    program.tile_memory_bytes = tile_memory_bytes(program.kernel);
    // A compiler may pad the arrays that a source declares, by up to their alignment.
    std::size_t padded = program.tile_memory_bytes;
    for (const Root& root : program.kernel.roots) {
        padded += root.kind == RootKind::tile && root.alignment > wide_bytes ? root.alignment : 0;
    }
    program.dynamic_tile_memory =
        program.tile_memory_bytes != 0 && padded > target.max_static_tile_memory;
    return std::move(program);
}

}  // namespace weft::detail::ir
