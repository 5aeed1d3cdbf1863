#include "compiler/passes/matrices/planning/load_facts.hpp"

#include <set>

#include "compiler/passes/common/offsets.hpp"

namespace weft::detail::ir {
namespace {

using Multiple = LoadInspector::Multiple;

/// Traces the claim that a value is a multiple of a power of two back to the launch's own values.
class Divisibility {
public:
    explicit Divisibility(const Kernel& kernel)
        : kernel_(&kernel),
          zeros_(known_trailing_zeros(kernel)),
          known_(find_launch_values(kernel)) {}

    LoadInspector::Multiples conditions(std::initializer_list<std::pair<Value, unsigned>> claims) {
        conditions_.clear();
        assumed_.clear();
        for (const auto& [value, divisor] : claims) {
            if (!require(value, divisor)) {
                return std::nullopt;
            }
        }
        return conditions_;
    }

    std::optional<std::size_t> formula_for(Value value) {
        return known_[value] ? std::optional(intern(formulas, value)) : std::nullopt;
    }

    std::vector<Value> formulas;

private:
    unsigned without_zeros(unsigned divisor, Value factor) const {
        return divisor >> std::min<unsigned>(zeros_[factor], std::countr_zero(divisor));
    }

    bool require(Value value, unsigned divisor) {
        // In a loop, the claim may rest on itself.
        if (without_zeros(divisor, value) == 1 || !assumed_.emplace(value, divisor).second) {
            return true;
        }
        if (const std::optional<std::size_t> formula = formula_for(value)) {
            conditions_.push_back({*formula, divisor});
            return true;
        }
        const Instruction& in = kernel_->code[value];
        const auto [x, y, z, unused] = in.operands;
        switch (in.op) {
        case Op::add:
        case Op::sub:
        case Op::bit_or:
        case Op::umin:
        case Op::umax:
        case Op::smin:
        case Op::smax: return require(x, divisor) && require(y, divisor);
        case Op::select: return require(y, divisor) && require(z, divisor);
        case Op::zext:
        case Op::sext:
        case Op::trunc: return require(x, divisor);
        case Op::mul: {
            const auto is_better = [&](Value a, Value b) {
                return kernel_->code[b].op == Op::constant ||
                       (known_[a] && kernel_->code[a].op != Op::constant);
            };
            return is_better(x, y) ? require(x, without_zeros(divisor, y))
                                   : require(y, without_zeros(divisor, x));
        }
        case Op::shl:
            return kernel_->code[y].op == Op::constant && kernel_->code[y].immediate < 32 &&
                   require(x, std::max(divisor >> kernel_->code[y].immediate, 1U));
        case Op::get:
            return std::ranges::all_of(kernel_->code, [&](const Instruction& set) {
                return set.op != Op::set || set.immediate != in.immediate ||
                       require(set.operands[0], divisor);
            });
        default: return false;
        }
    }

    const Kernel* kernel_;
    std::vector<unsigned> zeros_;
    std::vector<bool> known_;
    std::vector<Multiple> conditions_;
    std::set<std::pair<Value, unsigned>> assumed_;
};

}  // namespace

LoadInspector::LoadInspector(const Kernel& kernel) {
    Divisibility claims(kernel);
    for (const Instruction& in : kernel.code) {
        if (in.op != Op::matrix_load || loads_.size() == max_known_loads) {
            continue;
        }
        Load& load = loads_.emplace_back(Load{.argument = kernel.roots[in.root].index});
        const unsigned chunk = wide_bytes / size_of(attributes_of(in).element);
        for (unsigned axis = 0; kernel.is_bound(in.root, Binding::span) && axis < 2; ++axis) {
            const auto [stride, extent, corner, unused] =
                kernel.code[in.operands[1 + axis]].operands;
            const Value pitch = kernel.code[in.operands[2 - axis]].operands[0];
            load.axes.at(axis) = {
                claims.formula_for(stride),
                claims.conditions({{in.operands[0], wide_bytes}, {corner, chunk}, {pitch, chunk}}),
                claims.conditions({{extent, chunk}})};
        }
    }
    formulas_.emplace(kernel, claims.formulas);
}

std::span<const LoadFacts> LoadInspector::inspect(const LaunchValues& launch,
                                                  std::span<LoadFacts> facts,
                                                  std::pmr::memory_resource& scratch) const {
    const auto values = formulas_.value().evaluate(launch, scratch);
    const auto hold = [&](const Multiples& conditions) {
        return conditions && std::ranges::all_of(*conditions, [&](const Multiple& condition) {
                   return values[condition.formula].value_or(1) % condition.divisor == 0;
               });
    };
    const auto stride_of = [&](const Axis& axis) {
        return axis.stride ? values[*axis.stride].value_or(0) : 0;
    };
    // The copy engine's coordinates are signed and have 32 bits, and a matrix may pass an edge.
    const auto is_in_reach = [](std::uint64_t count) {
        return count != 0 && count < (1U << 31) - max_matrix_side;
    };
    for (std::size_t i = 0; const Load& load : loads_) {
        const bool is_column_major = stride_of(load.axes[0]) == 1 && stride_of(load.axes[1]) != 1;
        const Axis& along = load.axes.at(is_column_major ? 0 : 1);
        const bool is_aligned = stride_of(along) == 1 && hold(along.is_aligned);
        facts[i++] = {
            .is_column_major = is_column_major,
            .is_aligned = is_aligned,
            .has_whole_chunks = is_aligned && hold(along.has_whole_chunks),
            .fits_tensor_map = is_aligned && is_in_reach(launch.count(load.argument)) &&
                               is_in_reach(stride_of(load.axes.at(is_column_major ? 1 : 0)))};
    }
    return facts.first(loads_.size());
}

}  // namespace weft::detail::ir
