// A kernel has one argument buffer: a pointer to each of its buffers, and then the block. So
// Metal's limit of 31 bindings doesn't touch it.
#include <fmt/core.h>

#include "compiler/targets/languages.hpp"
#include "compiler/targets/print.hpp"
#include "compiler/targets/print_cooperative.hpp"
#include "embedded/msl_matrices_preamble.hpp"
#include "embedded/msl_preamble.hpp"

namespace weft::detail::codegen {
namespace {

using ir::RootKind;

class MslDialect final : public Dialect {
public:
    using Dialect::Dialect;

    std::string opening(const PrintedFunctions& functions) const override {
        const bool has_matrices = kernel().contains(ir::Op::cooperative_multiply);
        std::string text = fmt::format(
            "{}#define WEFT_MATRICES {:d}\n#define POSITION {}position\n{}{}\n",
            kernel().float_mode == ir::FloatMode::fast ? "" : "#pragma METAL fp contract(off)\n",
            has_matrices, environment().has_functions ? "environment->" : "",
            embedded::msl_preamble(), has_matrices ? embedded::msl_matrices_preamble() : "");
        text += arguments();
        text += define_functions(
            {functions.members + "    Position position;\n", functions.definitions},
            [&](std::uint32_t root) {
                return kernel().roots[root].kind == RootKind::local ? array(root) : pointer(root);
            });
        text += fmt::format(
            "\n[[max_total_threads_per_threadgroup({})]]\n"
            "kernel void {}(constant Arguments& arguments [[buffer(0)]],\n"
            "        uint3 tile [[threadgroup_position_in_grid]], uint3 tiles "
            "[[threadgroups_per_grid]],\n        uint local [[thread_index_in_threadgroup]]) {{\n",
            program().tile_size, program().entry);
        for (const std::uint32_t root : used_roots(RootKind::buffer)) {
            text += fmt::format("    {} = arguments.{};\n", pointer(root), declared_name(root));
        }
        text += block_bytes() == 0 ? "" : "    constant Block& block = arguments.block;\n";
        for (const RootKind kind : {RootKind::tile, RootKind::local}) {
            for (const std::uint32_t root : declared_roots(kind)) {
                text += fmt::format("    {} {};\n", space(root), array(root));
            }
        }
        text += make_environment();
        text += fmt::format("    {}POSITION = {{tile, tiles, local}};\n",
                            environment().has_functions ? "" : "const Position ");
        return text + cooperative_.registers();
    }

    std::string_view function_attributes() const override {
        return "static __attribute__((noinline)) ";
    }
    std::string_view environment_space() const override { return "thread "; }
    std::string_view block_space() const override { return "constant "; }

    std::string place(std::uint32_t root, std::string_view name, std::string_view type,
                      std::string_view offset) override {
        const RootKind kind = kernel().roots[root].kind;
        // Without this, a fence shows a write only to the threads of its own tile.
        const bool is_coherent = kind == RootKind::buffer && usage(root).written && is_fenced_;
        return fmt::format("AT({}{} any_{}, {}{}, {})", is_coherent ? "coherent(device) " : "",
                           space(root), type, kind == RootKind::block ? "(constant u8*)&" : "",
                           name, offset);
    }

    std::string atomic_place(std::uint32_t root, std::string_view name, std::string_view type,
                             std::string_view offset) override {
        return fmt::format("AT({} atomic_{}, {}, {})", space(root), type, name, offset);
    }

    std::string matrix_instruction(const ir::Instruction& in, std::string_view root,
                                   std::span<const std::string> operands) override {
        return is_cooperative(in.op)
                   ? cooperative_.print(kernel(), in, fmt::format("((threadgroup u32x4*){})", root),
                                        operands)
                   : Dialect::matrix_instruction(in, root, operands);
    }

private:
    std::string arguments() const {
        std::string members;
        for (const std::uint32_t root : used_roots(RootKind::buffer)) {
            members += fmt::format("    {};\n", pointer(root));
        }
        if (block_bytes() == 0) {
            return fmt::format("struct Arguments {{\n{}}};\n", members);
        }
        return fmt::format(
            "struct Block {{ u64 words[{}]; }};\nstruct Arguments {{\n{}    Block block;\n}};\n",
            block_bytes() / 8, members);
    }

    std::string pointer(std::uint32_t root) const {
        return fmt::format("{} u8* {}", space(root), declared_name(root));
    }

    std::string array(std::uint32_t root) const {
        const ir::Root& array = kernel().roots[root];
        return fmt::format("u8 {}[{}] __attribute__((aligned({})))", declared_name(root),
                           std::max<std::uint64_t>(array.size, 1), array.alignment);
    }

    std::string_view space(std::uint32_t root) const {
        switch (kernel().roots[root].kind) {
        case RootKind::tile: return "threadgroup";
        case RootKind::local: return "thread";
        case RootKind::block: return "constant";
        default: return usage(root).written ? "device" : "const device";
        }
    }

    bool is_fenced_ = kernel().contains(ir::Op::fence);
    CooperativePrinter cooperative_;
};

}  // namespace

constinit const ir::Language msl{.print = print_in<MslDialect>,
                                 .fixed_entry = nullptr,
                                 .buffers = ir::BufferPassing::pointer,
                                 .addressable_block = true,
                                 .addressable_arrays = true,
                                 .has_c_math = false,
                                 .converts_half = true,
                                 .shortcuts_division = false,
                                 .keeps_calls = true};

// See the "Metal Feature Set Tables", and "Numerical Compliance" in the language's specification.
ir::Target apple_target() {
    return {.language = msl,
            .max_direct_bytes = 4096,
            .matrix_method = ir::MatrixMethod::cooperative,
            .subgroup_size = 32,
            .f64 = false,
            .floats_32 = {.division = ir::Accuracy::rounded},
            .buffer_atomics = {.integers_64 = false, .add_f32 = true},
            .tile_atomics = {.integers_64 = false}};
}

std::span<const ir::CooperativeShape> apple_shapes() {
    static const auto* const shapes = [] {
        auto* const all = new std::vector<ir::CooperativeShape>;
        for (const MatrixElement element :
             {MatrixElement::f16, MatrixElement::bf16, MatrixElement::f32}) {
            const std::vector<ir::CooperativeShape::Slot> pair{{0, 0}, {0, 1}};
            all->push_back({element, 8, 8, 8, {{{1, 8, 2}, {2, 4, 0}}}, pair, pair});
        }
        return all;
    }();
    return *shapes;
}

}  // namespace weft::detail::codegen
