#include "compiler/passes/matrices/plan.hpp"

#include <numeric>

#include "compiler/passes/matrices/lookahead.hpp"

namespace weft::detail::ir {
namespace {

/// Enough for a line of each factor of any product, and for a slot of each thread.
constexpr std::size_t least_exchange_bytes = 4608;
/// More would keep other tiles off the compute unit, and save few barriers.
constexpr std::size_t ample_exchange_bytes = 32 << 10;

std::set<Value> find_tensor_products(const Kernel& kernel, const MatrixTypes& types) {
    std::set<Value> products;
    for (Value i = 0; const Instruction& in : kernel.code) {
        if (in.op == Op::matrix_multiply) {
            const MatrixAttributes a = types.values[in.operands[0]].value();
            if (is_short_float(a.element) &&
                std::min({a.rows, a.columns, attributes_of(in).columns}) > 1) {
                products.insert(i);
            }
        }
        ++i;
    }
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

/// For each axis, the greatest common divisor of the sides that are dealt out to threads.
std::array<unsigned, 2> common_sides(const MatrixPlan& plan) {
    std::array<unsigned, 2> common{};
    for (Value i = 0; const std::optional<MatrixAttributes>& type : plan.types.values) {
        for (unsigned axis = 0; type && !plan.staged.contains(i) && axis < 2; ++axis) {
            common[axis] = std::gcd(common[axis], type->side(axis) == 1 ? 0 : type->side(axis));
        }
        ++i;
    }
    std::ranges::replace(common, 0, 16);
    return common;
}

/// A subgroup reads the least from tile memory if its share of the sums is a large square. But it
/// must hold whole rows if a product's first factor is to stay in its slots.
std::array<unsigned, 2> choose_subgroups(const Kernel& kernel, const MatrixPlan& plan) {
    std::array<unsigned, 2> share{};
    bool wants_rows = false;
    for (const Value product : plan.on_tensor_cores) {
        const MatrixAttributes sums = attributes_of(kernel.code[product]);
        share = {std::max(share[0], sums.side(0)), std::max(share[1], sums.side(1))};
        wants_rows |= !plan.staged.contains(kernel.code[product].operands[0]);
    }
    const std::array<unsigned, 2> common = common_sides(plan);
    std::array<unsigned, 2> subgroups{1, 1};
    const auto can_halve = [&](unsigned axis) {
        return common[axis] % (32 * subgroups[axis]) == 0;
    };
    for (unsigned count = 1; count < 8; count *= 2) {
        const unsigned axis =
            can_halve(0) && (wants_rows || share[0] >= share[1] || !can_halve(1)) ? 0 : 1;
        const bool is_small = share[0] * share[1] <= 64 * 64 && !(wants_rows && axis == 0);
        if (!can_halve(axis) || (count == 4 && is_small)) {
            break;
        }
        subgroups[axis] *= 2;
        share[axis] /= 2;
    }
    return subgroups;
}

unsigned words_of(const MatrixPlan& plan, const MatrixAttributes& type) {
    const unsigned slots =
        plan.layout.axes[0].slots(type.rows) * plan.layout.axes[1].slots(type.columns);
    return slots * size_of(word_for(type.element)) / 4;
}

/// Whether each matrix by itself leaves a thread some of its registers.
bool fits_registers(const MatrixPlan& plan) {
    for (Value i = 0; const std::optional<MatrixAttributes>& type : plan.types.values) {
        if (type && !plan.staged.contains(i) && words_of(plan, *type) > 192) {
            return false;
        }
        ++i;
    }
    return true;
}

/// The tile memory that the tensor cores' factors take.
std::size_t factor_memory(const Kernel& kernel, const MatrixPlan& plan) {
    const auto bytes = [&](Value matrix) {
        return factor_bytes(plan.types.values[matrix].value());
    };
    std::size_t total = 0;
    for (const Value matrix : plan.staged) {
        total += kernel.code[matrix].op == Op::matrix_load ? bytes(matrix) : 0;
    }
    for (const auto& [loop, loads] : plan.prefetched) {
        for (const Value load : loads) {
            total += std::size_t{plan.stages - 1} * bytes(load);
        }
    }
    std::size_t from_slots = 0;
    for (const Value product : plan.on_tensor_cores) {
        const auto [a, b, c, unused] = kernel.code[product].operands;
        const bool passes_a = !plan.staged.contains(a) && !plan.feeds_from_slots(a);
        from_slots = std::max<std::size_t>(
            from_slots, (passes_a ? bytes(a) : 0) + (plan.staged.contains(b) ? 0 : bytes(b)));
    }
    return total + from_slots;
}

/// While one tile waits at a barrier, another can keep the tensor cores busy. Two tiles of 256
/// threads leave each thread 128 registers, of which the sums may take half.
bool suits_two_tiles(const Kernel& kernel, const MatrixPlan& plan, std::size_t memory) {
    unsigned sums = 0;
    for (const Value product : plan.on_tensor_cores) {
        sums += words_of(plan, attributes_of(kernel.code[product]));
    }
    return plan.layout.threads() == 256 && sums <= 64 && 2 * factor_memory(kernel, plan) <= memory;
}

/// Takes as many stages as fit, and returns whether even one does.
bool fit_factors(const Kernel& kernel, MatrixPlan& plan, std::size_t memory) {
    for (const Value load : plan.staged) {
        if (const std::optional<Value> loop = loop_that_can_prefetch(kernel, load)) {
            plan.prefetched[*loop].push_back(load);
        }
    }
    plan.stages = 3;
    while (plan.stages > 1 && factor_memory(kernel, plan) > memory) {
        --plan.stages;
    }
    if (plan.stages == 1) {
        plan.prefetched.clear();
    }
    return factor_memory(kernel, plan) <= memory;
}

}  // namespace

MatrixPlan::MatrixPlan(const Kernel& kernel, MatrixMethod method, unsigned max_threads,
                       std::size_t memory)
    : types(kernel) {
    // Words of 4 and of 8 bytes have an array each, since GLSL's have one type.
    const bool has_doubles = std::ranges::any_of(
        types.values, [](const auto& type) { return type && type->element == MatrixElement::f64; });
    const std::size_t arrays = has_doubles ? 2 : 1;

    unsigned threads =
        method == MatrixMethod::gangs ? 16 : std::min(std::bit_floor(max_threads), 256U);
    if (method == MatrixMethod::mma || method == MatrixMethod::wgmma) {
        on_tensor_cores = find_tensor_products(kernel, types);
    }
    if (!on_tensor_cores.empty()) {
        staged = find_staged(kernel, on_tensor_cores);
        if (method == MatrixMethod::wgmma && common_sides(*this)[0] % 64 == 0) {
            layout =
                MatrixLayout::for_tensor_cores({common_sides(*this)[0] % 128 == 0 ? 8U : 4U, 1});
            uses_wgmma = fits_registers(*this);
        }
        if (!uses_wgmma) {
            layout = MatrixLayout::for_tensor_cores(choose_subgroups(kernel, *this));
        }
        threads = layout.threads();
        if (fit_factors(kernel, *this, memory - std::min(memory, arrays * least_exchange_bytes))) {
            wants_two_tiles = suits_two_tiles(kernel, *this, memory);
            memory -= factor_memory(kernel, *this);
        } else {
            on_tensor_cores.clear();
            staged.clear();
            uses_wgmma = false;
        }
    }
    if (on_tensor_cores.empty()) {
        layout = MatrixLayout::for_threads(threads, common_sides(*this),
                                           method == MatrixMethod::gangs ? 1 : 4);
    }
    exchange_bytes = std::clamp(memory / arrays, least_exchange_bytes, ample_exchange_bytes);

    in_registers = method != MatrixMethod::gangs && fits_registers(*this);
}

}  // namespace weft::detail::ir
