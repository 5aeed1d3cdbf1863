#include "compiler/passes/matrices/planning/products.hpp"

#include <numeric>

namespace weft::detail::ir {
namespace {

constexpr unsigned most_threads = 256;
/// For the products' matrices. It is half of the registers that a thread can have.
constexpr unsigned ample_words = 128;

bool suits_units(const MatrixTarget& target, const MatrixAttributes& a) {
    const unsigned depth = target.depth_for(a.element);
    return depth != 0 && a.columns % depth == 0;
}

/// For each axis, the greatest common divisor of the sides that are dealt out to threads.
std::array<unsigned, 2> common_sides(const MatrixTypes& types, const std::set<Value>& staged) {
    std::array<unsigned, 2> common{};
    for (Value i = 0; const std::optional<MatrixAttributes>& type : types.values) {
        for (unsigned axis = 0; type && !staged.contains(i) && axis < 2; ++axis) {
            common[axis] = std::gcd(common[axis], type->side(axis) == 1 ? 0 : type->side(axis));
        }
        ++i;
    }
    return common;
}

/// How many words a thread has of the sums of these products.
unsigned words_of(const Kernel& kernel, const std::set<Value>& products,
                  const MatrixLayout& layout) {
    unsigned words = 0;
    for (const Value product : products) {
        words += layout.words(attributes_of(kernel.code[product]));
    }
    return words;
}

MatrixLayout layout_for(const MatrixTarget& target, const std::array<unsigned, 2>& subgroups) {
    if (target.method != MatrixMethod::cooperative) {
        return MatrixLayout::for_tensor_cores(subgroups);
    }
    const CooperativeShape& shape = target.shapes.front();
    return MatrixLayout::for_matrix_units(shape.lanes, {shape.rows, shape.columns}, subgroups);
}

/// A subgroup reads the least from tile memory if its share of the sums is a large square. But it
/// must hold whole rows if a product's first factor is to stay in its slots.
MatrixLayout share_among_subgroups(const Kernel& kernel, const MatrixTarget& target,
                                   const std::set<Value>& products, const std::set<Value>& staged,
                                   const std::array<unsigned, 2>& common, unsigned max_threads) {
    MatrixAttributes sums;
    bool wants_rows = false;
    for (const Value product : products) {
        const MatrixAttributes own = attributes_of(kernel.code[product]);
        sums = {std::max(sums.rows, own.rows), std::max(sums.columns, own.columns), own.element};
        wants_rows |= !staged.contains(kernel.code[product].operands[0]);
    }
    std::array<unsigned, 2> subgroups{1, 1};
    while (true) {
        const MatrixLayout layout = layout_for(target, subgroups);
        const auto can_halve = [&](unsigned axis) {
            const AxisLayout& along = layout.axes.at(axis);
            return common.at(axis) % (2 * along.period()) == 0 && along.steps() < max_exchanges;
        };
        const bool is_tall = sums.rows / subgroups[0] >= sums.columns / subgroups[1];
        const unsigned axis = can_halve(0) && (wants_rows || is_tall || !can_halve(1)) ? 0 : 1;
        const bool is_enough =
            layout.threads() >= 128 && words_of(kernel, products, layout) <= ample_words;
        if (!can_halve(axis) || is_enough || layout.threads() >= max_threads) {
            return layout;
        }
        subgroups.at(axis) *= 2;
    }
}

}  // namespace

std::set<Value> find_full_products(const Kernel& kernel, const MatrixTypes& types) {
    std::set<Value> products;
    for (Value i = 0; const Instruction& in : kernel.code) {
        if (in.op == Op::matrix_multiply) {
            const MatrixAttributes a = types.values[in.operands[0]].value();
            if (std::min({a.rows, a.columns, attributes_of(in).columns}) > 1) {
                products.insert(i);
            }
        }
        ++i;
    }
    return products;
}

std::set<Value> find_unit_products(const Kernel& kernel, const MatrixTypes& types,
                                   const MatrixTarget& target) {
    std::set<Value> products = find_full_products(kernel, types);
    std::erase_if(products, [&](Value product) {
        return !suits_units(target, types.values[kernel.code[product].operands[0]].value());
    });
    return products;
}

std::set<Value> find_staged(const Kernel& kernel, const std::set<Value>& products) {
    const auto count = static_cast<Value>(kernel.code.size());
    std::vector<bool> is_factor(count);
    std::vector<bool> needs_slots(count);
    for (Value i = count; i-- > 0;) {
        const Instruction& in = kernel.code[i];
        const bool passes_on = in.op == Op::matrix_transpose && is_factor[i] && !needs_slots[i];
        for (std::size_t n = 0; const Value operand : in.inputs()) {
            (passes_on || (products.contains(i) && n < 2) ? is_factor : needs_slots)[operand] =
                true;
            ++n;
        }
    }
    std::set<Value> staged;
    for (Value i = 0; i < count; ++i) {
        const Instruction& in = kernel.code[i];
        const bool is_source = in.op == Op::matrix_load && attributes_of(in).vetted != 0 &&
                               kernel.is_bound(in.root, Binding::span);
        if (is_factor[i] && !needs_slots[i] &&
            (is_source || (in.op == Op::matrix_transpose && staged.contains(in.operands[0])))) {
            staged.insert(i);
        }
    }
    return staged;
}

bool starts_from_zero(const Kernel& kernel, Value product) {
    const Instruction& addend = kernel.code[kernel.code[product].operands[2]];
    return addend.op == Op::matrix_fill && kernel.code[addend.operands[0]].op == Op::constant &&
           kernel.code[addend.operands[0]].immediate == 0;
}

bool fits_registers(const MatrixTypes& types, const std::set<Value>& staged,
                    const MatrixLayout& layout) {
    for (Value i = 0; const std::optional<MatrixAttributes>& type : types.values) {
        if (type && !staged.contains(i) && layout.words(*type) > 192) {
            return false;
        }
        ++i;
    }
    return true;
}

TileLayout choose_layout(const Kernel& kernel, const MatrixTarget& target, unsigned max_threads) {
    if (target.method == MatrixMethod::gangs) {
        return {MatrixLayout::for_threads(16, 1)};
    }
    const unsigned threads = std::min(std::bit_floor(max_threads), most_threads);
    const MatrixTypes types(kernel);
    const std::set<Value> products = find_unit_products(kernel, types, target);
    if (products.empty()) {
        // The more sums a thread has, the less it reads for each.
        const auto half = MatrixLayout::for_threads(std::min(threads, most_threads / 2), 4);
        const std::set<Value> all = find_full_products(kernel, types);
        const bool suffices = !all.empty() && words_of(kernel, all, half) <= ample_words &&
                              fits_registers(types, find_staged(kernel, all), half);
        return {suffices ? half : MatrixLayout::for_threads(threads, 4)};
    }
    const std::set<Value> staged = find_staged(kernel, products);
    const std::array<unsigned, 2> common = common_sides(types, staged);
    const auto has_doubles = [&](Value product) {
        return attributes_of(kernel.code[product]).element == MatrixElement::f64;
    };
    if (target.method == MatrixMethod::wgmma && common[0] % 64 == 0 &&
        std::ranges::none_of(products, has_doubles)) {
        const auto layout = MatrixLayout::for_tensor_cores({common[0] % 128 == 0 ? 8U : 4U, 1});
        if (fits_registers(types, staged, layout)) {
            return {layout, true, true};
        }
    }
    return {share_among_subgroups(kernel, target, products, staged, common, threads), true};
}

}  // namespace weft::detail::ir
