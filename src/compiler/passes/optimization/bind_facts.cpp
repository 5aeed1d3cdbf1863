// Partial evaluation: what a launch knows becomes constants, which the builder then propagates.
// Arguments that are the same range of memory get one root, so that later passes may assume that
// a written root aliases no other.

#include "compiler/passes/common/bytes.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

constexpr std::size_t scratch_bytes_per_subgroup = 8;

void bind_root(Root& root, const Parameter& parameter, const ArgumentFacts& facts) {
    if (parameter.binding == Binding::constant) {
        root = {.kind = RootKind::table,
                .size = facts.constant.size(),
                .alignment = wide_bytes,
                .data = facts.constant};
    } else if (parameter.binding == Binding::tile_memory) {
        root = {.kind = RootKind::tile,
                .size = facts.count * parameter.size,
                .alignment = std::max(parameter.alignment, wide_bytes)};
    }
}

}  // namespace

void bind_facts(Kernel& kernel, const Specialization& facts, std::uint32_t subgroup_size) {
    const std::uint32_t tile_size = facts.tile[0] * facts.tile[1] * facts.tile[2];
    const std::uint32_t lanes = tile_size % subgroup_size == 0 ? subgroup_size : 1;

    const std::vector<Root> portable = kernel.roots;
    // Arguments that coincide share the first root of any of them.
    std::vector<std::uint32_t> shared(portable.size());
    std::map<std::uint32_t, std::uint32_t> root_of_argument;
    for (std::uint32_t i = 0; i < portable.size(); ++i) {
        Root& root = kernel.roots[i];
        shared[i] = i;
        if (root.kind == RootKind::argument) {
            const Parameter parameter = kernel.parameters[root.index];
            const ArgumentFacts& argument = facts.arguments.at(root.index);
            root.index = argument.same_as.value_or(root.index);
            kernel.parameters[root.index].written |= parameter.written;
            shared[i] = root_of_argument.emplace(root.index, i).first->second;
            bind_root(root, parameter, argument);
        } else if (root.kind == RootKind::scratch) {
            root = {.kind = RootKind::tile,
                    .size = root.size != 0 ? root.size
                                           : scratch_bytes_per_subgroup * (tile_size / lanes),
                    .alignment = std::max(root.alignment, wide_bytes)};
        }
    }

    rewrite(kernel, [&](Builder& b, Instruction in, Value) {
        in.root = has_root(in.op) ? shared[in.root] : 0;
        switch (in.op) {
        case Op::count:
            if (kernel.roots[in.root].kind == RootKind::tile) {
                return b.u64(facts.arguments[portable[in.root].index].count);
            }
            return b.emit(in);
        case Op::builtin:
            if (in.mode_as<Builtin>() == Builtin::tile_extent) {
                return b.u32(facts.tile.at(in.immediate));
            }
            if (in.mode_as<Builtin>() == Builtin::on_cpu) {
                return b.u32(0);
            }
            return in.mode_as<Builtin>() == Builtin::subgroup_size ? b.u32(lanes) : b.emit(in);
        case Op::fault: {
            Message& message = kernel.messages[in.immediate];
            // In portable IR, a fault's operands are an index and an extent.
            message.element_size = in.inputs().empty() ? 0 : 1;
            const bool is_ignored = has_guards(kernel, facts)
                                        ? is_wefts_mistake(kernel, in) && !facts.checked
                                        : message.kind == MessageKind::mistake;
            return is_ignored ? no_value : b.emit(in);
        }
        case Op::shuffle:
        case Op::ballot:
            if (lanes == 1) {
                return in.op == Op::shuffle ? in.operands[0] : b.resize(in.operands[0], Type::u64);
            }
            in.mode = has_guards(kernel, facts) ? in.mode : 0;
            return b.emit(in);
        case Op::load: {
            const Root& root = kernel.roots[in.root];
            const std::optional<Value> known =
                root.kind == RootKind::table ? read_constant(b, in, root.data) : std::nullopt;
            return known ? *known : b.emit(in);
        }
        default: return b.emit(in);
        }
    });
}

}  // namespace weft::detail::ir
