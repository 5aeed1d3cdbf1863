#include "compiler/targets/cpu/print_entry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include <weft/detail/arithmetic.hpp>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/formats/dump.hpp"
#include "compiler/targets/cpu/lower_for_cpu.hpp"
#include "compiler/targets/cpu/spelling.hpp"
#include "compiler/targets/cpu/split_functions.hpp"

namespace weft::detail::codegen {
namespace {

// In these, the kernel's pointers are parameters, since only there does g++ heed `__restrict`.

constexpr std::string_view rows_pattern = R"({functions}
WEFT_KERNEL_CODE {hints}void {name}_body(const CpuWork work, CpuFault& fault{parameters}) {{
{invariants}{locals}    for (Row row = first_row(work); row.first_x < row.end_x; row = next_row(work, row)) {{
{row_mask}        for (u64 x = row.first_x; x < row.end_x;) {{
{gang_mask}{declarations}{statements}            x += {lanes};
{run}        }}
    }}
}}
)";

// The first and the last gang of a row are left out, since they often hold a border. After a
// failure, some gangs pass before the next attempt.
constexpr std::string_view run_pattern = R"(            if (x < next_attempt || x >= row.end_x) {{
                continue;
            }}
            next_attempt = x + 16 * lanes;
            for (u64 length = lesser<u64>(row.end_x - x - 1, {longest}) / lanes * lanes; length > lanes;
                 length = length / (2 * lanes) * lanes) {{
                const i64 reach = length - 1;
{declarations}{statements}            }}
)";

constexpr std::string_view row_mask = R"(        u32 b0 = all_lanes;
        bools m0 = splat(true);
        u64 next_attempt = 0;
)";

constexpr std::string_view last_gang_mask =
    R"(            if (!WEFT_LIKELY(row.end_x - x >= lanes)) {
                b0 = (1u << (row.end_x - x)) - 1;
                m0 = mask_of(b0);
            }
)";

// Each gang runs from one barrier to the next in turn, and all must stop at the same one. The end
// of the kernel counts as barrier 0.
constexpr std::string_view tiles_pattern = R"(
struct alignas(64) {name}_state {{
{members}{locals}}};
{functions}
WEFT_KERNEL_CODE void {name}_body(const CpuWork work, CpuFault& fault, const CpuGang* __restrict gangs,
        {name}_state* __restrict states{parameters}) {{
    static constexpr u32 disagreements[] = {{0{barriers}}};
{invariants}    for (u64 tile = work.begin; tile < work.end; ++tile) {{
        const TilePosition place = locate_tile(work, tile);
        const u64 first_thread = tile * (work.tile[0] * work.tile[1] * work.tile[2]);
        u32 from = 0;
        do {{
            u32 to = 0;
            for (u32 number = 0; number < work.gang_count; ++number) {{
                const CpuGang& gang = gangs[number];
                {name}_state& state = states[number];
                u32 reached = 0;
{gang_mask}{declarations}                switch (from) {{
{resumptions}                default: break;
                }}
{statements}            pause:
                if (number == 0) {{
                    to = reached;
                }} else if (reached != to) {{
                    return stop(fault, messages[disagreements[to != 0 ? to : reached]],
                                first_thread + (to != 0 ? gang.local_index : 0));
                }}
            }}
            from = to;
        }} while (from != 0);
    }}
}}
)";

constexpr std::string_view tile_gang_mask = R"(                const u32 b0 = gang.lanes;
                const bools m0 = mask_of(b0);
)";

constexpr std::string_view entry_pattern = R"(
void {name}_run(const CpuWork& work, CpuFault& fault) {{
    {name}_body(work, fault{arguments});
}}

constexpr CpuEntry {name}{{{name}_run, {lanes}, {state_bytes}, {scratch_bytes}}};
)";

// A function is given the names that a gang's code uses. The locals of all of them lie in `state`.
constexpr std::string_view function_pattern = R"(
struct Results{number} {{
{results}}};

WEFT_KERNEL_CODE [[gnu::noinline]] void function{number}(const CpuWork& work, CpuFault& fault,
        {name}_state& state, {thread}, Results{number}& outputs{parameters}) {{
{pointers}{invariants}{declarations}{statements}}}
)";

/// Whether nothing else reaches the memory that a pointer writes, or writes what it reads.
bool is_restricted(const ir::Kernel& kernel, const Parameter* parameter) {
    const auto may_coincide = [&](const Parameter& other) {
        return &other != parameter && other.binding == Binding::element &&
               other.size == parameter->size && (other.written || parameter->written);
    };
    // A function finds its pointers anew.
    if (kernel.contains(ir::Op::function)) {
        return false;
    }
    if (parameter == nullptr || !parameter->is_buffer()) {
        return true;
    }
    // After a fence, what other threads wrote must be seen.
    return parameter->binding == Binding::span
               ? !kernel.contains(ir::Op::fence) && kernel.aliasing != ir::Aliasing::allowed
               : std::ranges::none_of(kernel.parameters, may_coincide);
}

/// The bytes of `CpuWork::scratch` that the roots before `end` take. The collectives' come after
/// all.
std::uint64_t scratch_before(const ir::Kernel& kernel, std::size_t end) {
    std::uint64_t bytes = 0;
    for (const ir::Root& root : std::span(kernel.roots).first(end)) {
        bytes += root.kind == ir::RootKind::scratch ? round_up(root.size, 64) : 0;
    }
    return bytes;
}

struct Pointers {
    std::string parameters;
    std::string arguments;
    /// The declarations of the local arrays.
    std::string locals;
    /// For a function: the declarations of the pointers, and of names for the locals in `state`.
    std::string variables;
    std::string local_aliases;
};

Pointers list_pointers(const ir::Kernel& kernel) {
    std::map<std::string, std::uint32_t> used;
    for (const ir::Instruction& in : kernel.code) {
        if (has_root(in.op) && in.op != ir::Op::count) {
            used.emplace(pointer_name(kernel, in.root), in.root);
        }
    }
    Pointers pointers;
    for (const auto& [name, number] : used) {
        const ir::Root& root = kernel.roots[number];
        if (root.kind == ir::RootKind::local) {
            pointers.locals += fmt::format("    alignas(64) u8 local{}[{}];\n", number,
                                           std::max<std::uint64_t>(root.size, 1));
            pointers.local_aliases +=
                kernel.cooperative ? "" : fmt::format("    u8* const {0} = state.{0};\n", name);
            continue;
        }
        const Parameter* parameter = kernel.parameter_of(number);
        const char* const type = root.kind == ir::RootKind::table ? "const u8*" : "u8*";
        std::string source =
            fmt::format("static_cast<u8*>(work.scratch) + {}",
                        scratch_before(kernel, root.size != 0 ? number : kernel.roots.size()));
        if (root.kind != ir::RootKind::scratch) {
            source = parameter != nullptr ? fmt::format("work.data[{}]", root.index)
                                          : fmt::format("work.tables[{}]", number);
        }
        pointers.parameters +=
            fmt::format(",\n        {} {}{}", type,
                        is_restricted(kernel, parameter) ? "__restrict " : "", name);
        pointers.arguments += fmt::format(",\n        static_cast<{}>({})", type, source);
        pointers.variables +=
            fmt::format("    {0} const {1} = static_cast<{0}>({2});\n", type, name, source);
    }
    return pointers;
}

std::string list_invariants(const GangCode& code) {
    std::string text;
    for (const std::string& invariant : code.invariants) {
        text += "    " + invariant + '\n';
    }
    return text;
}

/// `part` is from `split_functions`, for the entry called `name`.
std::string print_function(const ir::Kernel& part, ir::Value number, const std::string& name,
                           unsigned lanes, MessageTable& messages, RoutineSet& routines) {
    using fmt::arg;
    std::string parameters;
    std::string results;
    for (ir::Value i = 0; const ir::Instruction& in : part.code) {
        if (in.op == ir::Op::parameter) {
            parameters += fmt::format(", {} parameter{}", type_name(in.type, lanes > 1), i);
        } else if (in.op == ir::Op::output) {
            const ir::Type type = part.code[in.operands[0]].type;
            results += fmt::format("    {} output{};\n", type_name(type, lanes > 1), in.immediate);
        }
        ++i;
    }
    const GangCode code = print_gang(part, lanes, messages, &routines);
    const Listing::Text text = code.listing.print(1);
    const Pointers pointers = list_pointers(part);
    return fmt::format(
        function_pattern, arg("number", number), arg("name", name), arg("results", results),
        arg("thread", part.cooperative
                          ? "const CpuGang& gang, const TilePosition& place, u64 first_thread"
                          : "const Row& row, u64 x"),
        arg("parameters", parameters + (lanes > 1 ? ", bools m0, u32 b0" : "")),
        arg("pointers", pointers.variables + pointers.local_aliases),
        arg("invariants", list_invariants(code)), arg("declarations", text.declarations),
        arg("statements", text.statements));
}

}  // namespace

std::string print_entry(ir::Kernel kernel, const std::string& name, unsigned lanes,
                        MessageTable& messages, RoutineSet& routines) {
    using fmt::arg;
    place_in_gang(kernel, lanes);
    Pointers pointers = list_pointers(kernel);
    std::string functions;
    split_functions(kernel, [&](const ir::Kernel& part, ir::Value number) {
        functions += print_function(part, number, name, lanes, messages, routines);
    });
    const GangCode code = print_gang(kernel, lanes, messages, &routines);
    const Listing::Text text = code.listing.print(kernel.cooperative ? 4 : 3);
    std::string invariants = list_invariants(code);
    if (!functions.empty()) {
        functions = fmt::format(
            "\nnamespace {0}_functions {{\n{1}\n}}  // namespace {0}_functions\n", name, functions);
        invariants += fmt::format("    using namespace {}_functions;\n", name);
    }
    if (!functions.empty() && !kernel.cooperative) {
        functions.insert(0, fmt::format("\nstruct {}_state {{\n{}}};\n", name, pointers.locals));
        pointers.locals = fmt::format("    {}_state state;\n{}", name, pointers.local_aliases);
    }
    std::string barriers;
    std::string resumptions;
    for (std::size_t number = 1; const std::uint32_t message : code.barriers) {
        barriers += fmt::format(", {}", message);
        resumptions += fmt::format("                case {0}: goto resume{0};\n", number++);
    }
    if (kernel.cooperative) {
        pointers.arguments.insert(
            0, fmt::format(", work.gangs, static_cast<{}_state*>(work.states)", name));
    }
    std::string run;
    if (code.run) {
        const Listing::Text lean = code.run->print(4);
        run =
            fmt::format(run_pattern, arg("longest", max_run_length),
                        arg("declarations", lean.declarations), arg("statements", lean.statements));
    }
    const std::string_view gang_mask = kernel.cooperative ? tile_gang_mask : last_gang_mask;
    const std::string pattern =
        std::string(kernel.cooperative ? tiles_pattern : rows_pattern) + std::string(entry_pattern);
    return fmt::format("\n// {}", ir::string_literal(kernel.name)) +
           fmt::format(fmt::runtime(pattern), arg("name", name), arg("lanes", lanes),
                       arg("parameters", pointers.parameters), arg("arguments", pointers.arguments),
                       arg("locals", pointers.locals), arg("invariants", invariants),
                       arg("row_mask", lanes > 1 ? row_mask : ""),
                       arg("gang_mask", lanes > 1 ? gang_mask : ""), arg("members", text.members),
                       arg("declarations", text.declarations), arg("statements", text.statements),
                       arg("run", run), arg("hints", lanes == 1 ? "WEFT_VECTORIZE_LOOPS " : ""),
                       arg("functions", functions), arg("barriers", barriers),
                       arg("resumptions", resumptions),
                       arg("scratch_bytes", scratch_before(kernel, kernel.roots.size())),
                       arg("state_bytes", kernel.cooperative ? "sizeof(" + name + "_state)" : "0"));
}

std::string print_routine(ir::Kernel routine, unsigned lanes) {
    const auto first = [&](ir::Op op) {
        return *std::ranges::find(routine.code, op, &ir::Instruction::op);
    };
    const ir::Type input = first(ir::Op::input).type;
    const ir::Type output = routine.code[first(ir::Op::output).operands[0]].type;
    // Lanes may return at different places, so the result waits in a variable until the end.
    const std::vector<ir::Instruction> code = std::exchange(routine.code, {});
    ir::Builder builder(routine);
    const ir::Variable result = builder.variable(output);
    replay(builder, code, [&](ir::Builder& b, const ir::Instruction& in, ir::Value) {
        if (in.op != ir::Op::output) {
            return b.emit(in);
        }
        b.set(result, in.operands[0]);
        return ir::no_value;
    });
    builder.op(ir::Op::output, builder.get(result));
    MessageTable none;
    const Listing::Text text = print_gang(routine, lanes, none, nullptr).listing.print(1);
    const bool is_vector = lanes > 1;
    return fmt::format("\nWEFT_KERNEL_CODE inline {} {}({} input{}) {{\n{}{}}}\n",
                       type_name(output, is_vector), routine.name, type_name(input, is_vector),
                       is_vector ? ", bools m0, u32 b0" : "", text.declarations, text.statements);
}

}  // namespace weft::detail::codegen
