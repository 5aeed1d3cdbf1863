#include "compiler/ir/kernel.hpp"

#include <fmt/core.h>

namespace weft::detail::ir {

std::span<const OpInfo> all_ops() {
    static constexpr OpInfo ops[] = {
#define WEFT_OP(name, result, operands, effect) {#name, result, operands, Effect::effect},
#include "compiler/ir/ops.def"
#undef WEFT_OP
    };
    return ops;
}

std::span<const MathInfo> all_math_functions() {
    static constexpr MathInfo functions[] = {
#define WEFT_MATH(name, operands) {#name, operands},
#include "compiler/ir/math.def"
#undef WEFT_MATH
    };
    return functions;
}

std::string_view name(Type type) {
    constexpr std::array names{"none",  "bool",  "u32",      "u64",     "f32",    "f64",
                               "u32x2", "u32x4", "function", "results", "matrix", "axis"};
    return names.at(static_cast<std::size_t>(type));
}

std::string_view name(Builtin builtin) {
    constexpr std::array names{"extent",        "position",      "index",      "tile_extent",
                               "tile_position", "subgroup_size", "on_cpu",     "local_index",
                               "hardware_tile", "opaque_zero",   "first_tile", "lane",
                               "local_column",  "local_row",     "print_tag"};
    return names.at(static_cast<std::size_t>(builtin));
}

std::string_view name(Atomic atomic) {
    constexpr std::array names{"exchange", "add",  "and",  "or",   "xor",
                               "umin",     "umax", "smin", "smax", "fadd"};
    return names.at(static_cast<std::size_t>(atomic));
}

std::optional<Type> fixed_type(char letter) {
    // In the order of `Type`. Vectors have no letter.
    const std::size_t found = std::string_view("-bwqsd  prmx").find(letter);
    return found == std::string_view::npos ? std::nullopt : std::optional(static_cast<Type>(found));
}

Type type_of(Builtin builtin) {
    switch (builtin) {
    case Builtin::extent:
    case Builtin::position:
    case Builtin::index:
    case Builtin::tile_position:
    case Builtin::first_tile: return Type::u64;
    default: return Type::u32;
    }
}

unsigned size_of(Type type) {
    constexpr std::array sizes{0U, 1U, 4U, 8U, 4U, 8U, 8U, 16U, 0U, 0U, 0U, 0U};
    return sizes.at(static_cast<std::size_t>(type));
}

std::size_t Kernel::local_bytes() const {
    std::size_t bytes = 0;
    for (const Root& root : roots) {
        bytes += root.kind == RootKind::local ? root.size : 0;
    }
    return bytes;
}

std::string Kernel::describe_parameter(std::size_t number) const {
    if (number >= own_parameters()) {
        return captured_names.at(number - own_parameters());
    }
    return number + 1 == own_parameters() ? "the function object"
                                          : fmt::format("argument {}", number + 1);
}

std::vector<std::size_t> match_blocks(std::span<const Instruction> code) {
    std::vector<std::size_t> ends(code.size());
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < code.size(); ++i) {
        if (closes_block(code[i].op)) {
            ends[open.back()] = i;
            open.pop_back();
        }
        if (opens_block(code[i].op)) {
            open.push_back(i);
        }
    }
    return ends;
}

std::string describe_location(const Kernel& kernel, std::uint32_t location) {
    const Location& place = kernel.locations.at(location);
    return place.line == 0 ? "" : fmt::format("{}:{}", kernel.files.at(place.file), place.line);
}

}  // namespace weft::detail::ir
