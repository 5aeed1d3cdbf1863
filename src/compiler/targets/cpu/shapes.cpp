#include "compiler/targets/cpu/shapes.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace weft::detail::codegen {
namespace {

using ir::Op;

/// The instructions from the first that does something to the last.
struct Stretch {
    std::size_t first = SIZE_MAX;
    std::size_t last = 0;

    void add(std::size_t position) {
        first = std::min(first, position);
        last = std::max(last, position);
    }
};

LaneShape join(LaneShape a, LaneShape b) {
    const LaneShape::Kind kind = std::max(a.kind, b.kind);
    return kind == LaneShape::Kind::varying || a.stride != b.stride ? varying_shape
                                                                    : LaneShape{kind, a.stride};
}

/// It starts by taking every variable for uniform, and goes over the code until none changes.
class ShapeFinder {
public:
    ShapeFinder(const ir::Kernel& kernel, unsigned lanes, const std::vector<bool>& is_assumed,
                GangShapes& shapes)
        : kernel_(kernel),
          is_assumed_(is_assumed),
          shapes_(shapes),
          rules_(kernel, lanes, shapes.values),
          ends_(match_blocks(kernel.code)),
          gets_(kernel.variables.size()),
          sets_(kernel.variables.size()) {
        for (std::size_t i = 0; const ir::Instruction& in : kernel.code) {
            if (in.op == Op::get || in.op == Op::set) {
                (in.op == Op::get ? gets_ : sets_)[in.immediate].add(i);
            }
            ++i;
        }
    }

    void run() {
        for (bool is_first = true; std::exchange(changed_, false); is_first = false) {
            for (ir::Value i = 0; i < kernel_.code.size(); ++i) {
                visit(i, kernel_.code[i], is_first);
            }
        }
    }

private:
    void visit(ir::Value i, const ir::Instruction& in, bool is_first_pass) {
        if (in.op == Op::else_) {
            shapes_.masked[i] = shapes_.masked[open_.back()];
        }
        if (closes_block(in.op)) {
            open_.pop_back();
        }
        if (opens_block(in.op)) {
            open_.push_back(i);
        }
        if (in.op == Op::if_ && !shapes_.values[in.operands[0]].is_uniform()) {
            shapes_.masked[i] = true;
        } else if (in.op == Op::break_) {
            note_break();
        } else if (in.op == Op::set) {
            shapes_.masked[i] = must_blend(in.immediate);
            const LaneShape given =
                shapes_.masked[i] ? varying_shape : shapes_.values[in.operands[0]];
            LaneShape& known = shapes_.variables[in.immediate];
            const bool is_new = is_first_pass && i == sets_[in.immediate].first;
            const LaneShape joined = is_new ? given : join(known, given);
            changed_ |= std::exchange(known, joined) != joined;
        } else if (in.type != ir::Type::none) {
            shapes_.values[i] = shape_of(i, in);
        }
    }

    void note_break() {
        bool is_partial = false;
        auto block = open_.rbegin();
        for (; kernel_.code[*block].op != Op::loop; ++block) {
            is_partial |= shapes_.masked[*block];
        }
        if (is_partial && !shapes_.masked[*block]) {
            shapes_.masked[*block] = changed_ = true;
        }
    }

    /// Whether the lanes that are idle here may still read the variable. They can't if it is read
    /// only in the block that they skip, and is given a new value before they next enter that.
    /// Variables come from SSA form, so one that only a loop sets is set in each iteration.
    bool must_blend(std::uint64_t variable) const {
        const auto encloses = [&](std::size_t block, Stretch stretch) {
            return block < stretch.first && stretch.last < ends_[block];
        };
        const auto skipped = std::find_if(open_.rbegin(), open_.rend(),
                                          [&](std::size_t block) { return shapes_.masked[block]; });
        if (skipped == open_.rend()) {
            return false;
        }
        const auto loop = std::find_if(skipped + 1, open_.rend(), [&](std::size_t block) {
            return kernel_.code[block].op == Op::loop;
        });
        return !encloses(*skipped, gets_[variable]) ||
               (loop != open_.rend() && !encloses(*loop, sets_[variable]));
    }

    LaneShape shape_of(ir::Value i, const ir::Instruction& in) {
        const auto inputs = in.inputs();
        const auto all = [&](auto holds) {
            return std::ranges::all_of(inputs, holds,
                                       [&](ir::Value v) { return shapes_.values[v]; });
        };
        if (in.op == Op::get) {
            return shapes_.variables[in.immediate];
        }
        if (in.op == Op::builtin) {
            return {.stride = runs_along_lanes(in) ? 1 : 0};
        }
        if (!is_data(in.type)) {
            return {};
        }
        if (is_atomic(in.op) || in.op == Op::input || in.op == Op::parameter ||
            in.op == Op::result) {
            return varying_shape;
        }
        if (all(&LaneShape::is_uniform)) {
            return {};
        }
        const bool is_candidate = in.op != Op::load && !is_float(in.type) &&
                                  all([](LaneShape shape) { return !shape.is_varying(); });
        std::optional<StrideRule> rule = is_candidate ? rules_.apply(i) : std::nullopt;
        if (!rule) {
            return varying_shape;
        }
        const bool is_exact = (!is_assumed_.empty() && is_assumed_[i]) ||
                              (rule->test.empty() && all(&LaneShape::is_exact));
        shapes_.rules[i] = std::move(*rule);
        return {is_exact ? LaneShape::Kind::exact : LaneShape::Kind::guessed,
                shapes_.rules[i].stride};
    }

    static bool runs_along_lanes(const ir::Instruction& builtin) {
        switch (builtin.mode_as<ir::Builtin>()) {
        case ir::Builtin::position: return builtin.immediate == 0;
        case ir::Builtin::index:
        case ir::Builtin::local_index:
        case ir::Builtin::local_column:
        case ir::Builtin::lane: return true;
        default: return false;
        }
    }

    const ir::Kernel& kernel_;
    const std::vector<bool>& is_assumed_;
    GangShapes& shapes_;
    StrideRules rules_;
    std::vector<std::size_t> ends_;
    std::vector<Stretch> gets_;
    std::vector<Stretch> sets_;
    std::vector<std::size_t> open_;
    bool changed_ = true;
};

}  // namespace

GangShapes find_shapes(const ir::Kernel& kernel, unsigned lanes,
                       const std::vector<bool>& is_assumed) {
    const std::size_t size = kernel.code.size();
    GangShapes shapes{std::vector<LaneShape>(size), std::vector<StrideRule>(size),
                      std::vector<LaneShape>(kernel.variables.size()), std::vector<bool>(size)};
    if (lanes > 1) {
        ShapeFinder(kernel, lanes, is_assumed, shapes).run();
    }
    return shapes;
}

}  // namespace weft::detail::codegen
