#include "compiler/targets/print_wgmma.hpp"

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

std::string print_product(const ir::Kernel& kernel, const ir::Instruction& in,
                          std::string_view sums, std::span<const std::string> operands) {
    const auto form = std::bit_cast<ir::WgmmaForm>(in.immediate);
    // PTX takes the sums by blocks of 8 columns, with a pair from each of the thread's two rows.
    const unsigned per_row = form.columns / 4;
    std::vector<std::string> outputs;
    for (unsigned n = 0; n < 2 * per_row; ++n) {
        const unsigned word = form.first_word + n / 2 % 2 * per_row + n / 4 * 2 + n % 2;
        outputs.push_back(fmt::format(R"("+r"(AT(u32, {}, {})))", sums, 4 * word));
    }
    const std::size_t count = outputs.size();
    std::string a = fmt::format("%{}", count + 1);
    std::string a_inputs = fmt::format(R"("l"({}))", operands[0]);
    std::string transposes = fmt::format("{}, {}", form.has_inner_rows[0], form.has_inner_rows[1]);
    if (is_vector(kernel.code[in.operands[0]].type)) {
        a = register_list(count + 1, 4);
        a_inputs = fmt::format(R"("r"({0}.x), "r"({0}.y), "r"({0}.z), "r"({0}.w))", operands[0]);
        transposes = fmt::format("{}", form.has_inner_rows[1]);
    }
    return fmt::format(
        R"(asm volatile("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, {3}, %{4}, 1, 1, 1, {5};" : {6} : "l"({7}), {8} : "memory");)",
        form.columns, ir::name(form.element), register_list(0, count), a, count, transposes,
        join(outputs, ", "), operands[1], a_inputs);
}

}  // namespace

std::string print_wgmma(const ir::Kernel& kernel, const ir::Instruction& in, std::string_view sums,
                        std::span<const std::string> operands) {
    if (in.op == ir::Op::wgmma) {
        return print_product(kernel, in, sums, operands);
    }
    return fmt::format("{}<{}>({});", info(in.op).name, kernel.roots[in.root].size / 4, sums);
}

}  // namespace weft::detail::codegen
