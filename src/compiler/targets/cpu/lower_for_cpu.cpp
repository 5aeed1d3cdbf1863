#include "compiler/targets/cpu/lower_for_cpu.hpp"

#include <vector>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/dead_code.hpp"

namespace weft::detail::codegen {
namespace {

bool is_builtin(const ir::Instruction& in, ir::Builtin which) {
    return in.op == ir::Op::builtin && in.mode_as<ir::Builtin>() == which && in.immediate == 0;
}

/// For each root, the width that all its accesses have, or 0 if they differ or may straddle.
std::vector<unsigned> common_widths(const ir::Kernel& kernel) {
    constexpr unsigned unseen = ~0U;
    std::vector<unsigned> widths(kernel.roots.size(), unseen);
    for (const ir::Instruction& in : kernel.code) {
        if (is_access(in.op)) {
            unsigned& width = widths[in.root];
            const bool agrees = (width == unseen || width == in.bytes) && in.alignment >= in.bytes;
            width = agrees ? in.bytes : 0;
        }
    }
    return widths;
}

}  // namespace

void bind_cpu_facts(ir::Kernel& kernel) {
    using ir::Op;
    rewrite(kernel, [&](ir::Builder& b, const ir::Instruction& in, ir::Value) {
        if (is_builtin(in, ir::Builtin::subgroup_size) || is_builtin(in, ir::Builtin::on_cpu)) {
            return b.u32(1);
        }
        if (in.op == Op::shuffle || in.op == Op::ballot) {
            return in.op == Op::shuffle ? in.operands[0] : b.resize(in.operands[0], ir::Type::u64);
        }
        if (in.op == Op::has_faulted) {
            // A fault ends the share at once.
            return b.boolean(false);
        }
        if (in.op == Op::fault) {
            // In portable IR, a fault's operands are an index and an extent.
            kernel.messages[in.immediate].element_size = in.inputs().empty() ? 0 : 1;
        }
        return b.emit(in);
    });
    remove_dead_code(kernel);
}

void drop_guards(ir::Kernel& kernel) {
    rewrite(kernel, [&](ir::Builder& b, const ir::Instruction& in, ir::Value) {
        const bool is_guard = in.op == ir::Op::fault &&
                              kernel.messages[in.immediate].kind == ir::MessageKind::mistake;
        return is_guard ? ir::no_value : b.emit(in);
    });
}

void place_in_gang(ir::Kernel& kernel, unsigned lanes) {
    using ir::Op;
    const std::vector<unsigned> widths = common_widths(kernel);
    const auto scaled = [](ir::Builder& b, ir::Builtin which, std::uint64_t size) {
        return b.op_with(Op::mul, b.resize(b.builtin(which), ir::Type::u64), size);
    };
    rewrite(kernel, [&](ir::Builder& b, ir::Instruction in, ir::Value) {
        // A gang never leaves its row of the tile, so it has these without dividing.
        if ((in.op == Op::udiv || in.op == Op::urem) &&
            is_builtin(b.at(in.operands[0]), ir::Builtin::local_index) &&
            is_builtin(b.at(in.operands[1]), ir::Builtin::tile_extent)) {
            return b.builtin(in.op == Op::udiv ? ir::Builtin::local_row
                                               : ir::Builtin::local_column);
        }
        if (!has_root(in.op) || in.op == Op::count) {
            return b.emit(in);
        }
        const ir::Root& root = kernel.roots[in.root];
        if (kernel.is_bound(in.root, Binding::element)) {
            const ir::Value start = scaled(b, ir::Builtin::index, root.size);
            if (in.op == Op::address) {
                return b.op(Op::add, b.emit(in), start);
            }
            in.operands[0] = b.op(Op::add, start, in.operands[0]);
        } else if (root.kind == ir::RootKind::local && lanes > 1) {
            // Interleaved by element, the lanes' arrays are read at a uniform index by one load.
            const unsigned width = widths[in.root];
            const ir::Value start = scaled(b, ir::Builtin::lane, width != 0 ? width : root.size);
            in.operands[0] =
                b.op(Op::add, start, b.op_with(Op::mul, in.operands[0], width != 0 ? lanes : 1));
        }
        return b.emit(in);
    });
    for (ir::Root& root : kernel.roots) {
        root.size *= root.kind == ir::RootKind::local ? lanes : 1;
    }
    remove_dead_code(kernel);
}

}  // namespace weft::detail::codegen
