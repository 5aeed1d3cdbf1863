#include "ir/kernel.hpp"

#include <fmt/core.h>

namespace weft::detail::ir {

std::span<const OpInfo> all_ops() {
    static constexpr OpInfo ops[] = {
#define WEFT_OP(name, result, operands, effect) {#name, result, operands, Effect::effect},
#include "ir/ops.def"
#undef WEFT_OP
    };
    return ops;
}

std::span<const MathInfo> all_math_functions() {
    static constexpr MathInfo functions[] = {
#define WEFT_MATH(name, operands) {#name, operands},
#include "ir/math.def"
#undef WEFT_MATH
    };
    return functions;
}

std::string_view name(Type type) {
    constexpr std::array names{"none", "bool", "u32", "u64", "f32", "f64", "u32x2", "u32x4"};
    return names.at(static_cast<std::size_t>(type));
}

std::string_view name(Builtin builtin) {
    constexpr std::array names{"extent",        "position",      "index",       "tile_extent",
                               "tile_position", "subgroup_size", "local_index", "hardware_tile"};
    return names.at(static_cast<std::size_t>(builtin));
}

std::string_view name(Atomic atomic) {
    constexpr std::array names{"exchange", "add",  "and",  "or",   "xor",
                               "umin",     "umax", "smin", "smax", "fadd"};
    return names.at(static_cast<std::size_t>(atomic));
}

unsigned size_of(Type type) {
    constexpr std::array sizes{0U, 1U, 4U, 8U, 4U, 8U, 8U, 16U};
    return sizes.at(static_cast<std::size_t>(type));
}

std::string describe_location(const Kernel& kernel, std::uint32_t location) {
    const auto [file, line] = kernel.locations.at(location);
    return line == 0 ? "" : fmt::format("{}:{}", kernel.files.at(file), line);
}

}  // namespace weft::detail::ir
