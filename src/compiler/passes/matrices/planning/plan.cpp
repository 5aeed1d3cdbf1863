#include "compiler/passes/matrices/planning/plan.hpp"

#include "compiler/ir/launches/launch_values.hpp"
#include "compiler/passes/matrices/planning/helpers.hpp"
#include "compiler/passes/matrices/planning/lookahead.hpp"

namespace weft::detail::ir {
namespace {

/// Enough for a line of each factor of any product, and for a slot of each thread.
constexpr std::size_t least_exchange_bytes = 4608;
/// More would keep other tiles off the compute unit, and save few barriers.
constexpr std::size_t ample_exchange_bytes = 32 << 10;
/// For each `CopyMethod`, the stages past which nothing is gained.
constexpr std::array most_stages{2U, 3U, 4U};
/// Tensor maps travel with a launch's arguments.
constexpr std::size_t most_tensor_maps = 8;
/// Room for the barriers of one of the copy engine's loads.
constexpr std::size_t barrier_memory = 80;

class Planner {
public:
    Planner(const Kernel& kernel, MatrixPlan& plan, std::span<const LoadFacts> facts,
            bool is_guarded)
        : kernel_(kernel),
          plan_(plan),
          is_guarded_(is_guarded),
          known_(find_launch_values(kernel)) {
        for (Value i = 0; i < kernel.code.size(); ++i) {
            if (kernel.code[i].op == Op::matrix_load) {
                facts_.emplace(i, facts[facts_.size()]);
            }
        }
    }

    /// Stages the factors of `products` as deeply as fits, and returns whether even one stage does.
    bool stage(const std::set<Value>& products, FactorFormat format) {
        // While one tile waits, another can keep the compute unit busy. Each takes 1 KiB more.
        const std::size_t all = plan_.target.tile_memory;
        const auto fits = [&](unsigned stages, std::size_t memory) {
            for (const bool spares_memory : {false, true}) {
                choose(products, format, stages, spares_memory);
                if (factor_memory() + arrays() * least_exchange_bytes <= memory) {
                    return true;
                }
            }
            return false;
        };
        const std::size_t half = (all - std::min<std::size_t>(all, 1024)) / 2;
        const unsigned most = most_stages.back();
        if ((fits(most, half) || fits(most - 1, half)) &&
            (plan_.layout.threads() < 256 || leaves_half_the_registers(products))) {
            plan_.wants_two_tiles = plan_.layout.threads() == 256 || !plan_.engine_loads().empty();
            return true;
        }
        for (unsigned stages = most; stages > 0; --stages) {
            if (fits(stages, all)) {
                return true;
            }
        }
        choose({}, format, 1, false);
        return false;
    }

    /// The tile memory that the staged factors take, and those that pass from slots to matrix
    /// units.
    std::size_t factor_memory() const {
        std::size_t total = 0;
        for (const auto& [load, staged] : plan_.loads) {
            total += staged.shape.bytes() +
                     (staged.copy == CopyMethod::copy_engine ? barrier_memory : 0);
        }
        for (const auto& [loop, ring] : plan_.rings) {
            for (const Value load : ring.loads) {
                total += std::size_t{ring.stages - 1} * plan_.loads.at(load).shape.bytes();
            }
        }
        std::size_t from_slots = 0;
        for (const Value product : plan_.on_units) {
            std::size_t bytes = 0;
            for (unsigned axis = 0; axis < 2; ++axis) {
                const Value factor = kernel_.code[product].operands.at(axis);
                if (plan_.keeps_in_registers(factor)) {
                    from_slots = std::max<std::size_t>(
                        from_slots, plan_.shape_for_keeping(type_of(factor)).bytes());
                    continue;
                }
                const bool passes = !plan_.staged.contains(factor) &&
                                    (axis == 1 || !plan_.feeds_from_slots(type_of(factor)));
                bytes += passes ? plan_.shape_for_units(type_of(factor)).bytes() : 0;
            }
            from_slots = std::max(from_slots, bytes);
        }
        return total + from_slots;
    }

    /// How many arrays the threads exchange words through. Those of 4 and of 8 bytes have one each,
    /// since GLSL's have one type.
    std::size_t arrays() const {
        std::set<Type> words;
        for (Value i = 0; const Instruction& in : kernel_.code) {
            if (is_matrix_op(in.op) && exchanges(i)) {
                words.insert(in.op == Op::matrix_agree ? Type::u64
                                                       : word_for(attributes_of(in).element));
            }
            ++i;
        }
        return words.size();
    }

    /// `wgmma` transposes only 16-bit floats.
    bool suits_wgmma(Value product) const {
        const auto [a, b, c, unused] = kernel_.code[product].operands;
        return is_short_float(type_of(a).element) ||
               (!has_inner_rows(a, 0) && !has_inner_rows(b, 1));
    }

private:
    MatrixAttributes type_of(Value matrix) const { return plan_.types.values[matrix].value(); }

    bool exchanges(Value i) const {
        const Instruction& in = kernel_.code[i];
        const MatrixAttributes type = attributes_of(in);
        const AxisLayout& axis = plan_.layout.axes.at(type.axis);
        switch (in.op) {
        case Op::matrix_agree: return true;
        case Op::matrix_transpose: return !plan_.staged.contains(i);
        case Op::matrix_exchange:
            return type.step < axis.steps() &&
                   (1U << axis.partner_bit(type.step) >= plan_.subgroup_size ||
                    plan_.layout.threads() % plan_.subgroup_size != 0);
        case Op::matrix_multiply:
            return !plan_.on_units.contains(i) && !(plan_.staged.contains(in.operands[0]) &&
                                                    plan_.staged.contains(in.operands[1]));
        default: return false;
        }
    }

    /// The load behind a staged matrix, and whether the matrix is the transpose of what is stored.
    std::pair<Value, bool> source_of(Value matrix) const {
        bool is_transposed = false;
        for (; kernel_.code[matrix].op != Op::matrix_load; is_transposed = !is_transposed) {
            matrix = kernel_.code[matrix].operands[0];
        }
        return {matrix, is_transposed != facts_.at(matrix).is_column_major};
    }

    bool has_inner_rows(Value factor, unsigned axis) const {
        return (axis == 1) != (plan_.staged.contains(factor) && source_of(factor).second);
    }

    /// Two tiles of 256 threads leave each thread 128 registers, of which the sums may take half.
    bool leaves_half_the_registers(const std::set<Value>& products) const {
        unsigned sums = 0;
        unsigned factors = 0;
        for (const Value product : products) {
            sums += plan_.layout.words(type_of(product));
            for (const Value factor : kernel_.code[product].inputs().first(2)) {
                factors += plan_.staged.contains(factor) ? 0 : plan_.layout.words(type_of(factor));
            }
        }
        // Helpers take their share too.
        return sums <= 64 && factors <= (plan_.engine_loads().empty() ? 32 : 0);
    }

    /// Whether a load may as well stay in the threads' slots, as the queries of attention can.
    bool can_stay_in_slots(Value load, unsigned most_words) const {
        const MatrixAttributes type = type_of(load);
        const auto is_other_use = [&](const Instruction& in) {
            return std::ranges::count(in.inputs(), load) >
                   (in.op == Op::matrix_multiply && in.operands[0] == load ? 1 : 0);
        };
        return !loop_that_can_prefetch(kernel_, load) &&
               std::ranges::none_of(kernel_.code, is_other_use) &&
               (plan_.on_units.empty() || plan_.feeds_from_slots(type) ||
                (plan_.target.method == MatrixMethod::cooperative &&
                 plan_.layout.axes[1].groups == 1)) &&
               plan_.layout.words(type) <= most_words;
    }

    CopyMethod best_copy(Value load) const {
        const LoadFacts& facts = facts_.at(load);
        if (!facts.is_aligned || plan_.on_units.empty() ||
            plan_.target.method == MatrixMethod::cooperative) {
            return CopyMethod::through_registers;
        }
        const auto is_known = [&](Value axis) {
            return known_[kernel_.code[axis].operands[0]] && known_[kernel_.code[axis].operands[1]];
        };
        const bool suits_engine =
            plan_.target.method == MatrixMethod::wgmma && facts.fits_tensor_map &&
            plan_.layout.threads() >= 128 && plan_.loads.size() < most_tensor_maps &&
            std::ranges::all_of(kernel_.code[load].inputs().last(2), is_known) &&
            helpers_can_follow(kernel_, load, is_guarded_);
        return suits_engine ? CopyMethod::copy_engine : CopyMethod::asynchronous;
    }

    /// Multiply-adds need each load flipped or not, as its products take it. Returns false if they
    /// disagree.
    bool choose_flips(const std::set<Value>& products) {
        std::map<Value, bool> flips;
        for (const Value product : products) {
            for (unsigned axis = 0; axis < 2; ++axis) {
                const Value factor = kernel_.code[product].operands.at(axis);
                if (plan_.staged.contains(factor)) {
                    const Value load = source_of(factor).first;
                    const bool flip = !has_inner_rows(factor, axis);
                    if (flips.emplace(load, flip).first->second != flip) {
                        return false;
                    }
                    plan_.loads.at(load).shape.is_flipped = flip;
                }
            }
        }
        return true;
    }

    /// A ring's loads all go one way. The copy engine also takes the loads that stand in no loop,
    /// but only if a ring needs its helpers anyway.
    void share_methods() {
        const auto by_engine = [](const auto& entry) {
            return entry.second.copy == CopyMethod::copy_engine;
        };
        const bool has_helpers = std::ranges::any_of(plan_.rings, by_engine);
        for (auto& [load, staged] : plan_.loads) {
            if (!has_helpers || lies_in_loop(kernel_, load)) {
                staged.copy = std::min(staged.copy, CopyMethod::asynchronous);
            }
        }
        for (const auto& [loop, ring] : plan_.rings) {
            for (const Value load : ring.loads) {
                plan_.loads.at(load).copy = ring.copy;
            }
        }
    }

    void choose(const std::set<Value>& products, FactorFormat format, unsigned stages,
                bool spares_memory) {
        plan_.staged = find_staged(kernel_, products);
        plan_.loads.clear();
        plan_.rings.clear();
        plan_.kept_in_slots.clear();
        for (const auto& [load, facts] : facts_) {
            if (spares_memory && plan_.staged.contains(load) &&
                can_stay_in_slots(load, stages == 1 ? 128 : 64)) {
                plan_.staged.erase(load);
                plan_.kept_in_slots.insert(load);
            }
            if (!plan_.staged.contains(load)) {
                continue;
            }
            MatrixAttributes stored = type_of(load);
            if (facts.is_column_major) {
                std::swap(stored.rows, stored.columns);
            }
            plan_.loads.emplace(load, StagedLoad{{format, stored}, facts, best_copy(load)});
            if (const std::optional<Value> loop = loop_that_can_prefetch(kernel_, load)) {
                RingPlan& ring = plan_.rings[*loop];
                ring.loads.push_back(load);
                const CopyMethod best = may_skip_products(kernel_, *loop) ? CopyMethod::asynchronous
                                                                          : CopyMethod::copy_engine;
                ring.copy = std::min({ring.copy, best, plan_.loads.at(load).copy});
                ring.stages = std::min(stages, most_stages.at(static_cast<std::size_t>(ring.copy)));
            }
        }
        // With one stage, only registers can hold what comes next.
        std::erase_if(plan_.rings, [](const auto& entry) {
            return entry.second.stages == 1 && entry.second.copy != CopyMethod::through_registers;
        });
        share_methods();
        if (format == FactorFormat::widened && !choose_flips(products)) {
            choose({}, format, stages, false);
        }
    }

    const Kernel& kernel_;
    MatrixPlan& plan_;
    bool is_guarded_;
    std::vector<bool> known_;
    std::map<Value, LoadFacts> facts_;
};

}  // namespace

MatrixPlan::MatrixPlan(const Kernel& kernel, const TileLayout& tile, const MatrixTarget& device,
                       std::span<const LoadFacts> facts, unsigned lanes, bool is_guarded)
    : target(device), subgroup_size(lanes), types(kernel), layout(tile.layout) {
    Planner planner(kernel, *this, facts, is_guarded);
    if (tile.suits_units) {
        on_units = find_unit_products(kernel, types, target);
        if (!planner.stage(on_units, shape_for_units({}).format)) {
            on_units.clear();
        }
    }
    for (const Value product : on_units) {
        if (tile.suits_wgmma && planner.suits_wgmma(product)) {
            by_wgmma.insert(product);
        }
    }
    if (on_units.empty() && target.method != MatrixMethod::gangs) {
        layout = MatrixLayout::for_threads(layout.threads(), 4);
        planner.stage(find_full_products(kernel, types), FactorFormat::widened);
    }
    const std::size_t share =
        wants_two_tiles ? (target.tile_memory - 1024) / 2 : target.tile_memory;
    const std::size_t left = share - std::min(share, planner.factor_memory());
    exchange_bytes = std::clamp(left / std::max<std::size_t>(planner.arrays(), 1),
                                least_exchange_bytes, ample_exchange_bytes);
    in_registers = target.method != MatrixMethod::gangs && fits_registers(types, staged, layout);
}

std::set<Value> MatrixPlan::engine_loads() const {
    std::set<Value> result;
    for (const auto& [load, staged_load] : loads) {
        if (staged_load.copy == CopyMethod::copy_engine) {
            result.insert(load);
        }
    }
    return result;
}

bool MatrixPlan::is_in_ring(Value load) const {
    return std::ranges::any_of(rings, [&](const auto& entry) {
        return std::ranges::count(entry.second.loads, load) != 0;
    });
}

bool MatrixPlan::feeds_from_slots(const MatrixAttributes& factor) const {
    return layout.axes[1].groups == 1 && is_short_float(factor.element) &&
           (target.method != MatrixMethod::cooperative ||
            !target.shape_for(factor.element)->first_slots.empty());
}

FactorShape MatrixPlan::shape_for_keeping(MatrixAttributes factor) const {
    factor.columns = static_cast<std::uint16_t>(
        std::max(layout.axes[1].period(), target.depth_for(factor.element)));
    return shape_for_units(factor);
}

FactorShape MatrixPlan::shape_for_units(const MatrixAttributes& factor) const {
    const bool is_cooperative = target.method == MatrixMethod::cooperative;
    return {is_cooperative ? FactorFormat::padded : FactorFormat::swizzled, factor};
}

}  // namespace weft::detail::ir
