#include <fmt/core.h>
#include <utility>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/targets/languages.hpp"
#include "compiler/targets/print.hpp"
#include "embedded/cuda_preamble.hpp"

namespace weft::detail::codegen {
namespace {

using ir::RootKind;

class CudaDialect final : public Dialect {
public:
    using Dialect::Dialect;

    std::string opening() const override {
        std::string text(embedded::cuda_preamble());
        std::string parameters;
        for (const std::uint32_t root : used_roots(RootKind::buffer)) {
            parameters += fmt::format("{}u8* {}{}, ", usage(root).written ? "" : "const ",
                                      is_restricted(root) ? "__restrict__ " : "", root_name(root));
        }
        if (block_bytes() == 0) {
            parameters.resize(parameters.size() - 2);
        } else {
            text += fmt::format("\nstruct Block {{ u64 words[{}]; }};\n", block_bytes() / 8);
            parameters += "const __grid_constant__ Block block";
        }
        text += fmt::format("\nextern \"C\" __global__ void __launch_bounds__({}) {}({}) {{\n",
                            program().tile_size, program().entry, parameters);
        return text + arrays(RootKind::tile, "__shared__ ") + arrays(RootKind::local, "");
    }

    std::string place(std::uint32_t root, std::string_view type, std::string_view offset) override {
        const bool is_block = kernel().roots[root].kind == RootKind::block;
        return fmt::format("AT({}{}, {}, {})", usage(root).written ? "" : "const ", type,
                           is_block ? "(const u8*)&block" : root_name(root), offset);
    }

    std::string source_line(std::uint32_t location) override {
        const auto [file, line, trusted] = kernel().locations[location];
        if (line == 0) {
            // Or the lines would count on from the last one given.
            return line_ == 0 ? "" : fmt::format("#line {}\n", line_);
        }
        line_ = line;
        const bool same_file = std::exchange(file_, file) == file;
        return fmt::format("#line {}{}\n", line,
                           same_file ? "" : ' ' + ir::string_literal(kernel().files[file]));
    }

private:
    std::string arrays(RootKind kind, std::string_view space) const {
        std::string text;
        for (const std::uint32_t root : used_roots(kind)) {
            const ir::Root& array = kernel().roots[root];
            text += fmt::format("    {}__align__({}) u8 {}[{}];\n", space, array.alignment,
                                root_name(root), std::max<std::uint64_t>(array.size, 1));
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
                                      .rounds_division = true,
                                      .converts_half = true,
                                      .shortcuts_division = true};

}  // namespace weft::detail::codegen
