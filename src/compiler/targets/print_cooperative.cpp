#include "compiler/targets/print_cooperative.hpp"

#include <fmt/core.h>
#include <vector>

#include "compiler/ir/matrix.hpp"
#include "embedded/glsl_matrices_preamble.hpp"

namespace weft::detail::codegen {
namespace {

constexpr std::array use_names{"first", "second", "sums"};

MatrixElement element_of(MatrixElement factor, ir::MatrixUse use) {
    return use == ir::MatrixUse::sums ? ir::sum_element(factor) : factor;
}

std::string matrix_name(MatrixElement factor, ir::MatrixUse use) {
    return fmt::format("{}_{}", use_names.at(static_cast<std::size_t>(use)), ir::name(factor));
}

}  // namespace

std::string declare_cooperative_matrices(std::span<const ir::CooperativeShape> shapes,
                                         unsigned word_bytes) {
    using enum ir::MatrixUse;
    std::string text(embedded::glsl_matrices_preamble());
    for (const ir::CooperativeShape& shape : shapes) {
        for (const ir::MatrixUse use : {first, second, sums}) {
            text += fmt::format(
                "\n#define {0}_t MATRIX_{1}(side_{2}, side_{3}, {4}_use)\n"
                "DECLARE_MATRIX({0}, SCALAR_{1}, BITS_{1}, {5})\n",
                matrix_name(shape.element, use), ir::name(element_of(shape.element, use)),
                use == second ? shape.depth : shape.rows,
                use == first ? shape.depth : shape.columns,
                use_names.at(static_cast<std::size_t>(use)), word_bytes == 4 ? "u32" : "u32x4");
        }
        // The capabilities BFloat16CooperativeMatrixKHR and CooperativeMatrixKHR.
        text += fmt::format("DECLARE_PRODUCT({}, {})\n", ir::name(shape.element),
                            shape.element == MatrixElement::bf16 ? 5118 : 6022);
    }
    return text;
}

std::string CooperativePrinter::print(const ir::Kernel& kernel, const ir::Instruction& in,
                                      std::string_view root,
                                      std::span<const std::string> operands) {
    const auto form = std::bit_cast<ir::CooperativeForm>(in.immediate);
    const auto register_name = [&](ir::MatrixUse use, std::uint64_t number) {
        const std::string type = matrix_name(form.element, use);
        registers_.insert(fmt::format("    {0}_t {0}_{1};\n", type, number));
        return fmt::format("{}_{}", type, number);
    };
    elements_.insert(form.element);
    const std::string type = matrix_name(form.element, form.use);
    const std::string own = register_name(form.use, form.number);
    switch (in.op) {
    case ir::Op::cooperative_load:
        return fmt::format("{} = cooperative_load({}, {}[{}], {}, {})", own, type, root,
                           operands[0], form.is_column_major, operands[1]);
    case ir::Op::cooperative_set:
        if (form.rounds != 0) {
            return fmt::format("{0} = cooperative_round({1}, {0}, {2}, {3})", own, type, form.index,
                               operands[0]);
        }
        return fmt::format("{0} = cooperative_set({1}, {0}, {2}, BITS_{3}({4}))", own, type,
                           form.index, ir::name(element_of(form.element, form.use)), operands[0]);
    case ir::Op::cooperative_get:
        return fmt::format("cooperative_get({}, {}, {})", type, own, form.index);
    default:
        return fmt::format(
            "{0} = multiply_{1}({2}, {3}, {0}, {4})", own, ir::name(form.element),
            register_name(ir::MatrixUse::first, kernel.code[in.operands[0]].immediate),
            register_name(ir::MatrixUse::second, 0), form.element == MatrixElement::i8 ? 15 : 0);
    }
}

std::string CooperativePrinter::declarations(const ir::MatrixTarget& target) const {
    std::vector<ir::CooperativeShape> shapes;
    shapes.reserve(elements_.size());
    for (const MatrixElement element : elements_) {
        shapes.push_back(*target.shape_for(element));
    }
    return shapes.empty() ? "" : declare_cooperative_matrices(shapes, target.cooperative_word());
}

std::string CooperativePrinter::registers() const {
    std::string text;
    for (const std::string& declaration : registers_) {
        text += declaration;
    }
    return text;
}

}  // namespace weft::detail::codegen
