#include <fmt/core.h>
#include <map>

#include <weft/detail/arithmetic.hpp>

#include "compiler/targets/languages.hpp"
#include "compiler/targets/print.hpp"
#include "compiler/targets/print_cooperative.hpp"
#include "embedded/glsl_preamble.hpp"

namespace weft::detail::codegen {
namespace {

using ir::RootKind;
using ir::Type;

unsigned alignment_of(std::string_view type) {
    const std::map<std::string_view, unsigned> others{
        {"u8", 1}, {"u16", 2}, {"u32x2", 8}, {"u32x4", 16}};
    const auto found = others.find(type);
    if (found != others.end()) {
        return found->second;
    }
    return type.ends_with("64") ? 8 : 4;
}

class GlslDialect final : public Dialect {
public:
    using Dialect::Dialect;

    std::string opening(const PrintedFunctions& functions) const override {
        std::string text(embedded::glsl_preamble());
        text += cooperative_.declarations(program().matrices);
        text += fmt::format("\n{}layout(local_size_x = {}) in;\n", float_controls(),
                            program().tile_size);
        text += fmt::format("layout(push_constant) uniform Block {{ u32 words[{}]; }} block;\n",
                            block_bytes() / 4);
        for (const auto& [name, declaration] : references_) {
            text += declaration;
        }
        std::vector<std::uint32_t> globals = used_roots(RootKind::local);
        std::erase_if(globals, [&](std::uint32_t root) { return !environment().roots[root]; });
        return text + arrays(used_roots(RootKind::tile), "shared ") + arrays(globals, "") +
               functions.members + functions.definitions + "\nvoid main() {\n" +
               arrays(declared_roots(RootKind::local), "    ") + cooperative_.registers();
    }

    bool passes_environment() const override { return false; }

    std::string place(std::uint32_t root, std::string_view /*name*/, std::string_view type,
                      std::string_view offset) override {
        std::string_view access = is_shared(root) ? "coherent" : "";
        access = usage(root).written ? access : "readonly";
        const std::string name = fmt::format("pointer_to_{}{}", access, type);
        references_[name] = fmt::format(
            "layout(buffer_reference, buffer_reference_align = {}) {} buffer {} {{ {} it; }};\n",
            alignment_of(type), access, name, type);
        return fmt::format("{}({}).it", name, offset);
    }

    std::string matrix_instruction(const ir::Instruction& in, std::string_view root,
                                   std::span<const std::string> operands) override {
        return is_cooperative(in.op) ? cooperative_.print(kernel(), in, root, operands)
                                     : Dialect::matrix_instruction(in, root, operands);
    }

    // Without it a driver may reassociate, which C++ allows only under -ffast-math.
    std::string_view qualifier(Type type) const override {
        return is_float(type) && kernel().float_mode != ir::FloatMode::fast ? "precise " : "";
    }

private:
    std::string arrays(const std::vector<std::uint32_t>& roots, std::string_view prefix) const {
        std::string text;
        for (const std::uint32_t root : roots) {
            const ir::Root& array = kernel().roots[root];
            std::uint64_t words = std::max<std::uint64_t>(divide_up(array.size, array.word), 1);
            const std::string_view type = array.word == ir::wide_bytes
                                              ? name(Type::u32x4)
                                              : memory_type(kernel(), *usage(root).access);
            // glslang 12 would give it the type of the block's array, whose stride it may not have.
            words += type == name(Type::u32) && words == block_bytes() / 4 ? 1 : 0;
            text += fmt::format("{}{} {}[{}];\n", prefix, type, root_name(root), words);
        }
        return text;
    }

    /// glslang takes each execution mode once, so for one width only.
    std::string float_controls() const {
        std::string text;
        const auto request = [&](std::string_view mode, bool ir::FloatSupport::* control) {
            const bool single = target().floats_32.*control && uses(Type::f32);
            if (single || (target().floats_64.*control && uses(Type::f64))) {
                text += fmt::format("{}({});\n", mode, single ? 32 : 64);
            }
        };
        if (kernel().float_mode != ir::FloatMode::fast) {
            request("PRESERVE_SPECIAL_VALUES", &ir::FloatSupport::preserves_special_values);
            request("PRESERVE_DENORMALS", &ir::FloatSupport::preserves_denormals);
        }
        return text;
    }

    /// The pointer types in use, by name.
    std::map<std::string, std::string> references_;
    CooperativePrinter cooperative_;
};

}  // namespace

constinit const ir::Language glsl{.print = print_in<GlslDialect>,
                                  .fixed_entry = "main",
                                  .buffers = ir::BufferPassing::address,
                                  .addressable_block = false,
                                  .addressable_arrays = false,
                                  .has_c_math = false,
                                  .converts_half = false,
                                  .shortcuts_division = false,
                                  .keeps_calls = false};

}  // namespace weft::detail::codegen
