#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include <weft/detail/arithmetic.hpp>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/targets/languages.hpp"
#include "compiler/targets/print.hpp"
#include "compiler/targets/print_mma.hpp"
#include "embedded/cuda_mma_preamble.hpp"
#include "embedded/cuda_preamble.hpp"

namespace weft::detail::codegen {
namespace {

using ir::RootKind;

class CudaDialect final : public Dialect {
public:
    using Dialect::Dialect;

    std::string opening(const PrintedFunctions& functions) const override {
        std::string text(embedded::cuda_preamble());
        if (program().helper_threads != 0) {
            text += fmt::format("\n#define OWN_THREADS {}\n", program().tile_size);
        }
        if (std::ranges::any_of(kernel().code, ir::is_matrix_instruction, &ir::Instruction::op)) {
            text += embedded::cuda_mma_preamble();
        }
        std::string parameters;
        for (const std::uint32_t root : used_roots(RootKind::buffer)) {
            parameters += pointer(root, is_restricted(root) ? "__restrict__ " : "") + ", ";
        }
        if (block_bytes() == 0) {
            parameters.resize(parameters.size() - 2);
        } else {
            text += fmt::format("\nstruct Block {{ u64 words[{}]; }};\n", block_bytes() / 8);
            parameters += "const GRID_CONSTANT Block block";
        }
        if (const std::size_t maps = program().tensor_maps.size(); maps != 0) {
            parameters += fmt::format(", const GRID_CONSTANT TensorMaps<{}> maps", maps);
        }
        text += define_functions(functions, [&](std::uint32_t root) {
            return kernel().roots[root].kind == RootKind::local ? array(root) : pointer(root, "");
        });
        const std::uint32_t tiles = program().resident_tiles;
        text +=
            fmt::format("\nextern \"C\" __global__ void __launch_bounds__({}{}) {}({}) {{\n",
                        program().tile_size + program().helper_threads,
                        tiles == 0 ? "" : fmt::format(", {}", tiles), program().entry, parameters);
        text += program().dynamic_tile_memory ? dynamic_tile_arrays()
                                              : arrays(RootKind::tile, "__shared__ ");
        return text + arrays(RootKind::local, "") + make_environment();
    }

    std::string_view function_attributes() const override {
        return "static __device__ __noinline__ ";
    }

    std::string place(std::uint32_t root, std::string_view name, std::string_view type,
                      std::string_view offset) override {
        const bool is_block = kernel().roots[root].kind == RootKind::block;
        return fmt::format("AT({}{}, {}, {})", usage(root).written ? "" : "const ", type,
                           fmt::format("{}{}", is_block ? "(const u8*)&" : "", name), offset);
    }

    std::string matrix_instruction(const ir::Instruction& in, std::string_view root,
                                   std::span<const std::string> operands) override {
        return is_cooperative(in.op) ? Dialect::matrix_instruction(in, root, operands)
                                     : print_mma(kernel(), in, root, operands);
    }

    std::string source_line(std::uint32_t location) override {
        const auto [file, line, trusted, caller] = kernel().locations[location];
        if (line == 0) {
            // Or the lines would count on from the last one given.
            return line_ == 0 ? "" : fmt::format("#line {}\n", line_);
        }
        line_ = line;
        // Functions stand ahead of the kernel, and so break the order in which lines were given.
        const bool same_file = std::exchange(file_, file) == file && !environment().has_functions;
        return fmt::format("#line {}{}\n", line,
                           same_file ? "" : ' ' + ir::string_literal(kernel().files[file]));
    }

private:
    std::string pointer(std::uint32_t root, std::string_view qualifier) const {
        return fmt::format("{}u8* {}{}", usage(root).written ? "" : "const ", qualifier,
                           declared_name(root));
    }

    std::string array(std::uint32_t root) const {
        const ir::Root& array = kernel().roots[root];
        return fmt::format("__align__({}) u8 {}[{}]", array.alignment, declared_name(root),
                           std::max<std::uint64_t>(array.size, 1));
    }

    std::string arrays(RootKind kind, std::string_view space) const {
        std::string text;
        for (const std::uint32_t root : declared_roots(kind)) {
            text += fmt::format("    {}{};\n", space, array(root));
        }
        return text;
    }

    /// The most aligned come first, so that none needs padding.
    std::string dynamic_tile_arrays() const {
        std::vector<std::uint32_t> roots = declared_roots(RootKind::tile);
        const auto alignment = [&](std::uint32_t root) { return kernel().roots[root].alignment; };
        std::ranges::stable_sort(roots, std::greater{}, alignment);
        std::string text = fmt::format("    extern __shared__ __align__({}) u8 tile_memory[];\n",
                                       std::max(alignment(roots.front()), ir::wide_bytes));
        for (std::uint64_t offset = 0; const std::uint32_t root : roots) {
            text +=
                fmt::format("    u8* const {} = tile_memory + {};\n", declared_name(root), offset);
            offset += round_up(kernel().roots[root].size, ir::wide_bytes);
        }
        return text;
    }

    std::uint32_t file_ = 0;
    std::uint32_t line_ = 0;
};

}  // namespace

constinit const ir::Language cuda_cpp{.print = print_in<CudaDialect>,
                                      .fixed_entry = nullptr,
                                      .buffers = ir::BufferPassing::pointer,
                                      .addressable_block = true,
                                      .addressable_arrays = true,
                                      .has_c_math = true,
                                      .converts_half = true,
                                      .shortcuts_division = true,
                                      .keeps_calls = true};

ir::Target cuda_target(int capability) {
    const ir::AtomicSupport atomics{.add_f32 = true, .add_f64 = capability >= 60};
    using enum ir::MatrixMethod;
    return {.language = cuda_cpp,
            .workarounds = {ir::DriverId::nvidia_cuda},
            // Every GPU takes this much, and the newest take more.
            .max_direct_bytes = 4096,
            .max_static_tile_memory = 48 << 10,
            .matrix_method = capability == 90   ? wgmma
                             : capability >= 80 ? mma
                                                : multiply_adds,
            .wgmma_option = "-arch=sm_90a",
            .subgroup_size = 32,
            .rounds_to_bfloat16 = capability >= 80,
            .floats_32 = {.division = ir::Accuracy::rounded},
            .floats_64 = {.division = ir::Accuracy::rounded},
            .buffer_atomics = atomics,
            .tile_atomics = atomics};
}

}  // namespace weft::detail::codegen
