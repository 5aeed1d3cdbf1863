#include "compiler/ir/report.hpp"

#include <fmt/core.h>

namespace weft::detail::ir {

RootDescription describe_region(const Kernel& portable, std::uint32_t root) {
    const Root& own = portable.roots[root];
    const Parameter* parameter = portable.parameter_of(root);
    if (own.kind == RootKind::scratch) {
        return {own.size == 0 ? "the collectives' memory" : "the tile matrices' memory"};
    }
    if (parameter == nullptr) {
        return describe_array(own.kind, own.index);
    }
    const std::string argument = portable.describe_parameter(own.index);
    switch (parameter->binding) {
    case Binding::span: return {argument, "index", parameter->size};
    case Binding::tile_memory: return {"the tile memory of " + argument, "index", parameter->size};
    case Binding::element: return {"this thread's element of " + argument};
    default: return {argument};
    }
}

RootDescription describe_array(RootKind kind, std::uint32_t element_size) {
    const bool local = kind == RootKind::local;
    if (element_size == 0) {
        return {local ? "a local variable" : "a constant"};
    }
    return {local ? "a local array" : "a constant array", "index", element_size};
}

std::string_view describe_access(Op op) {
    if (is_atomic(op)) {
        return "an atomic operation";
    }
    return op == Op::load ? "a read" : "a write";
}

std::string describe_overrun(std::string_view access, const RootDescription& region,
                             std::string_view index, std::string_view length) {
    return fmt::format("{} is out of bounds: {} {} of {}, whose length is {}", access, region.unit,
                       index, region.name, length);
}

std::int64_t element_at(std::uint64_t offset, std::uint32_t element_size) {
    const auto bytes = static_cast<std::int64_t>(offset);
    return bytes / element_size - (bytes % element_size < 0 ? 1 : 0);
}

std::string describe_fault(const Message& message, std::uint64_t offset, std::uint64_t length) {
    return message.element_size == 0
               ? message.text
               : fmt::format(fmt::runtime(message.text), element_at(offset, message.element_size),
                             length);
}

std::string describe_thread(const Extents& position, const Extents& space) {
    const auto [x, y, z] = position;
    if (space[2] > 1 || z > 0) {
        return fmt::format("thread ({}, {}, {})", x, y, z);
    }
    return space[1] > 1 || y > 0 ? fmt::format("thread ({}, {})", x, y)
                                 : fmt::format("thread {}", x);
}

}  // namespace weft::detail::ir
