#include "compiler/targets/print_mma.hpp"

#include <fmt/core.h>
#include <vector>

#include "compiler/ir/matrix.hpp"
#include "support/text.hpp"

namespace weft::detail::codegen {
namespace {

/// Such as `{%4, %5, %6, %7}`.
std::string register_list(std::size_t first, std::size_t count) {
    std::vector<std::string> names(count);
    std::ranges::generate(names, [&] { return fmt::format("%{}", first++); });
    return '{' + join(names, ", ") + '}';
}

/// The depth of a `wgmma`, and the types of its sums and factors.
std::string_view wgmma_types(MatrixElement element) {
    switch (element) {
    case MatrixElement::f16: return "k16.f32.f16.f16";
    case MatrixElement::bf16: return "k16.f32.bf16.bf16";
    case MatrixElement::f32: return "k8.f32.tf32.tf32";
    default: return "k32.s32.s8.s8";
    }
}

std::string print_wgmma(const ir::Kernel& kernel, const ir::Instruction& in, std::string_view sums,
                        std::span<const std::string> operands) {
    const auto form = std::bit_cast<ir::MmaForm>(in.immediate);
    const bool is_integer = form.element == MatrixElement::i8;
    // PTX takes the sums by blocks of 8 columns, with a pair from each of the thread's two rows.
    std::vector<std::string> outputs;
    for (unsigned n = 0; n < 2U * form.row_slots; ++n) {
        const unsigned slot = form.first_slot + n / 2 % 2 * form.row_slots + n / 4 * 2 + n % 2;
        outputs.push_back(fmt::format(R"("{}{}"(AT({}, {}, {})))", form.overwrites != 0 ? '=' : '+',
                                      is_integer ? 'r' : 'f', is_integer ? "u32" : "f32", sums,
                                      4 * slot));
    }
    const std::size_t count = outputs.size();
    const bool has_a_in_registers = is_vector(kernel.code[in.operands[0]].type);
    const std::string a =
        has_a_in_registers ? register_list(count + 1, 4) : fmt::format("%{}", count + 1);
    const std::string a_inputs =
        has_a_in_registers
            ? fmt::format(R"("r"({0}.x), "r"({0}.y), "r"({0}.z), "r"({0}.w))", operands[0])
            : fmt::format(R"("l"({}))", operands[0]);

    // Whether to add to the sums, the signs of the factors, and whether each is transposed.
    std::string flags = fmt::format("{}{}", 1 - form.overwrites, is_integer ? "" : ", 1, 1");
    for (unsigned axis = has_a_in_registers ? 1 : 0; ir::is_short_float(form.element) && axis < 2;
         ++axis) {
        flags += fmt::format(", {}", form.has_inner_rows.at(axis));
    }
    return fmt::format(
        R"(asm volatile("wgmma.mma_async.sync.aligned.m64n{}{} {}, {}, %{}, {};" : {} : "l"({}), {} : "memory"))",
        4 * form.row_slots, wgmma_types(form.element), register_list(0, count), a, count, flags,
        join(outputs, ", "), operands[1], a_inputs);
}

}  // namespace

std::string print_mma(const ir::Kernel& kernel, const ir::Instruction& in, std::string_view root,
                      std::span<const std::string> operands) {
    const std::string arguments = join({operands.begin(), operands.end()}, ", ");
    switch (in.op) {
    case ir::Op::wgmma: return print_wgmma(kernel, in, root, operands);
    case ir::Op::mma: {
        const auto form = std::bit_cast<ir::MmaForm>(in.immediate);
        return fmt::format("mma_{}<{}, {}>({}, {})", ir::name(form.element), form.first_slot,
                           form.first_slot + form.row_slots, root, arguments);
    }
    case ir::Op::pin_sums:
        return fmt::format("pin_sums<{}, {}>({})", in.immediate != 0 ? "u32" : "f32",
                           kernel.roots[in.root].size / 4, root);
    case ir::Op::copy_tensor:
        return fmt::format("copy_tensor(maps.maps[{}], {})", in.immediate, arguments);
    default:
        return fmt::format("{}<{}>({}{}{})", info(in.op).name, in.immediate, root,
                           root.empty() || arguments.empty() ? "" : ", ", arguments);
    }
}

}  // namespace weft::detail::codegen
