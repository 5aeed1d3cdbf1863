#include "array/fusion/plan/iteration_plan.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// The sum of the inputs' strides along an axis, each passed through `measure`. Only inputs in
/// memory count, unless there are none. Then the positions count, so that a generated array is
/// summed in the same order before and after it is stored.
template <class Measure>
std::ptrdiff_t input_strides(const IterationPlan& plan, const Axis& axis, Measure measure) {
    const bool generated = std::ranges::none_of(plan.loaded, std::identity{});
    std::ptrdiff_t total = 0;
    for (std::size_t i = 0; i < plan.output; ++i) {
        total += plan.loaded[i] || generated ? measure(axis.strides[i]) : 0;
    }
    return total;
}

std::ptrdiff_t input_distance(const IterationPlan& plan, const Axis& axis) {
    return input_strides(plan, axis, [](std::ptrdiff_t stride) { return std::abs(stride); });
}

/// Inserts an axis so that the loops run forwards through memory, with the shortest stride
/// innermost. Element-wise work goes by its output's strides, and a reduction by its inputs'.
void add_axis(IterationPlan& plan, LoopNest& nest, Axis axis, bool reduces) {
    const auto distance = [&](const Axis& one) {
        return reduces ? input_distance(plan, one) : one.strides[plan.output];
    };
    if ((reduces ? input_strides(plan, axis, std::identity{}) : distance(axis)) < 0) {
        for (std::size_t i = 0; i <= plan.output; ++i) {
            plan.origins[i] += axis.strides[i] * static_cast<std::ptrdiff_t>(axis.extent - 1);
            axis.strides[i] = -axis.strides[i];
        }
    }
    std::size_t place = nest.rank++;
    for (; place > 0 && distance(nest.axes[place - 1]) < distance(axis); --place) {
        nest.axes[place] = nest.axes[place - 1];
    }
    nest.axes[place] = axis;
}

void merge_axes(LoopNest& nest) {
    std::size_t last = 0;
    for (std::size_t next = 1; next < nest.rank; ++next) {
        Axis axis = nest.axes[next];
        const auto continues = [&](std::ptrdiff_t outer, std::ptrdiff_t inner) {
            return outer == inner * static_cast<std::ptrdiff_t>(axis.extent);
        };
        if (std::ranges::equal(nest.axes[last].strides, axis.strides, continues)) {
            axis.extent *= nest.axes[last].extent;
        } else {
            ++last;
        }
        nest.axes[last] = axis;
    }
    nest.rank = last + 1;
}

}  // namespace

std::size_t LoopNest::count(std::size_t skipped) const {
    std::size_t product = 1;
    for (std::size_t axis = 0; axis + skipped < rank; ++axis) {
        product *= axes[axis].extent;
    }
    return product;
}

void LoopNest::pair_with_inner(std::size_t axis) {
    std::rotate(&axes[axis], &axes[axis + 1], &inner());
}

IterationPlan::IterationPlan(const FusedExpression& expression, const Layout& output_layout,
                             AxisSet reduced_axes)
    : output(expression.inputs.size()) {
    const auto layout = [&](std::size_t i) -> const Layout& {
        return i == output ? output_layout : expression.inputs[i].layout;
    };
    for (std::size_t i = 0; i <= output; ++i) {
        loaded[i] = i != output && expression.inputs[i].buffer;
        origins[i] =
            layout(i).offset - (loaded[i] || i == output ? offset_range(layout(i)).lowest : 0);
    }
    kept.rank = reduced.rank = 0;
    for (std::size_t number = 0; number < output_layout.shape.size(); ++number) {
        Axis axis{output_layout.shape[number]};
        for (std::size_t i = 0; i <= output; ++i) {
            axis.strides[i] = layout(i).strides[number];
        }
        if (axis.extent != 1) {
            add_axis(*this, reduced_axes[number] ? reduced : kept, axis, reduced_axes.any());
        }
    }
    for (LoopNest* const nest : {&kept, &reduced}) {
        if (nest->rank == 0) {
            // With a stride of 1, a single element uses the same kernel as a contiguous array.
            nest->axes[0].extent = 1;
            nest->axes[0].strides.fill(1);
        }
        merge_axes(*nest);
    }
    std::ranges::copy(expression.numbers, numbers.begin());
}

bool IterationPlan::reduces_across() const {
    return kept.count() > 1 && (reduced.count() == 1 || input_distance(*this, kept.inner()) <
                                                            input_distance(*this, reduced.inner()));
}

std::optional<std::size_t> IterationPlan::transposed_axis(std::size_t least_extent) const {
    for (std::size_t i = 0; i < output && kept.inner().extent >= least_extent; ++i) {
        for (std::size_t axis = 0; axis + 1 < kept.rank; ++axis) {
            if (loaded[i] && std::abs(kept.inner().strides[i]) > 1 &&
                std::abs(kept.axes[axis].strides[i]) == 1 &&
                kept.axes[axis].extent >= least_extent) {
                return axis;
            }
        }
    }
    return std::nullopt;
}

ir::Kernel start_kernel(const FusionSpec& spec, std::span<const ExpressionStep> steps) {
    constexpr std::array kinds{"elementwise", "transposing", "reduction", "softmax"};
    ir::Kernel kernel{.name = std::string("weft::array::") + kinds.at(std::size_t(spec.kind)),
                      .float_mode = ir::FloatMode::exact,
                      .guarded = false};
    kernel.parameters.push_back({Binding::value, false, 0, alignof(IterationPlan)});
    const auto add = [&](DType dtype, bool written) {
        const auto size = static_cast<std::uint32_t>(size_of(dtype));
        kernel.parameters.push_back({Binding::span, written, size, size});
    };
    for (const ExpressionStep& step : steps) {
        if (step.op.kind == ScalarOp::Kind::load || step.op.kind == ScalarOp::Kind::position) {
            add(step.dtype, false);
        }
    }
    add(spec.output, true);
    if (spec.outputs() == 2) {
        add(companion_dtype(spec.reduction, spec.output), true);
    }
    return kernel;
}

}  // namespace weft::detail
