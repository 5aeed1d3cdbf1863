#include <weft/reductions.hpp>

#include <weft/elementwise.hpp>

#include "array/access.hpp"
#include "array/engine.hpp"
#include "array/node.hpp"
#include "array/numbers.hpp"
#include "runtime/errors.hpp"

namespace weft {
namespace detail {
namespace {

/// The arguments of a reduction.
class Reducer {
public:
    Reducer(const char* operation, const Array& x, const Axes& axes, bool keepdims)
        : operation_(operation),
          x_(x),
          device_(x.device()),
          axes_(normalize_axes(operation, axes, x.rank())) {
        for (std::size_t axis = 0; axis < x.rank(); ++axis) {
            if (!axes_[axis] || keepdims) {
                shape_.push_back(axes_[axis] ? 1 : x.shape()[axis]);
            }
        }
    }

    /// How many elements go into each result.
    std::size_t count() const { return collapse(x_.shape(), ~axes_).elements(); }

    Array run(Reduction reduction, DType working) const {
        const DType result = finds_position(reduction) ? DType::i64 : working;
        if (x_.size() == 0) {
            Array empty({result, shape_}, device_);
            const std::uint64_t bits = identity_bits(reduction, result);
            fill(operation_, place(operation_, empty, true).range, &bits, size_of(result));
            return empty;
        }
        const Array source = converted(x_, working);
        Node& node = ArrayAccess::node(source);
        const std::scoped_lock lock(node.agenda.mutex);
        Reduced reduced =
            run_reduction(device_, node.flatten(operation_, ArrayAccess::layout(source)),
                          x_.shape(), axes_, reduction);
        return array_over(std::move(finds_position(reduction) ? reduced.positions : reduced.values),
                          result, row_major(shape_));
    }

    Array accumulate(Reduction reduction) const {
        const Array total = run(reduction, accumulator_for(x_.dtype()));
        return is_real(x_.dtype()) ? converted(total, x_.dtype()) : total;
    }

    Array choose(Reduction reduction) const {
        if (count() == 0) {
            fail<InvalidArgument>("{}: there are no elements to choose from in the shape {}",
                                  operation_, to_string(x_.shape()));
        }
        if (finds_position(reduction)) {
            return run(reduction, x_.dtype() == DType::bool_ ? DType::u8 : widened(x_.dtype()));
        }
        return converted(run(reduction, widened(x_.dtype())), x_.dtype());
    }

private:
    const char* operation_;
    const Array& x_;
    Device device_;
    AxisSet axes_;
    Shape shape_;
};

DType mean_dtype(const Array& x) { return is_real(x.dtype()) ? x.dtype() : DType::f64; }

Array wide_mean(const char* operation, const Array& x, const Axes& axes, bool keepdims) {
    const Reducer reducer(operation, x, axes, keepdims);
    return reducer.run(Reduction::sum, widened(mean_dtype(x))) / reducer.count();
}

bool softmax_in_one_kernel(const Array& x, AxisSet axes, const Array& result) {
    const Array source = converted(x, widened(result.dtype()));
    Node& node = ArrayAccess::node(source);
    const std::scoped_lock lock(node.agenda.mutex);
    const Region output{ArrayAccess::node(result).memory(), result.dtype(), row_major(x.shape())};
    return try_softmax(node.flatten("softmax", ArrayAccess::layout(source)), axes, output);
}

}  // namespace
}  // namespace detail

using detail::converted;
using detail::Reducer;
using detail::Reduction;

Array sum(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("sum", x, axes, keepdims).accumulate(Reduction::sum);
}

Array prod(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("prod", x, axes, keepdims).accumulate(Reduction::prod);
}

Array min(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("min", x, axes, keepdims).choose(Reduction::min);
}

Array max(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("max", x, axes, keepdims).choose(Reduction::max);
}

Array argmin(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("argmin", x, axes, keepdims).choose(Reduction::argmin);
}

Array argmax(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("argmax", x, axes, keepdims).choose(Reduction::argmax);
}

Array any(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("any", x, axes, keepdims).run(Reduction::max, DType::bool_);
}

Array all(const Array& x, const Axes& axes, bool keepdims) {
    return Reducer("all", x, axes, keepdims).run(Reduction::min, DType::bool_);
}

Array mean(const Array& x, const Axes& axes, bool keepdims) {
    return converted(detail::wide_mean("mean", x, axes, keepdims), detail::mean_dtype(x));
}

// Two passes, since subtracting the square of the mean would cancel most of the digits.
Array var(const Array& x, const Axes& axes, bool keepdims, std::size_t ddof) {
    const Array centre = detail::wide_mean("var", x, axes, true).eval();
    const Array squares = square(converted(x, centre.dtype()) - centre);
    const Reducer reducer("var", squares, axes, keepdims);
    const std::size_t divisor = reducer.count() - std::min(ddof, reducer.count());
    return converted(reducer.run(Reduction::sum, centre.dtype()) / divisor, detail::mean_dtype(x));
}

Array softmax(const Array& x, const Axes& axes) {
    const detail::AxisSet chosen = detail::normalize_axes("softmax", axes, x.rank());
    const DType dtype = detail::real_for(x.dtype());
    const DType working = detail::widened(dtype);
    Array result({dtype, x.shape()}, x.device());
    if (x.size() == 0) {
        return result;
    }
    // Where only the cost of its expression is in the way, the stored array takes one kernel.
    if (detail::softmax_in_one_kernel(x, chosen, result) ||
        detail::softmax_in_one_kernel(x.eval(), chosen, result)) {
        return result;
    }
    const Array highest = max(converted(x, working), axes, true);
    const auto exponentials = [&] { return exp(converted(x, working) - highest); };
    // Memory is what a GPU is short of, and arithmetic what the cpu device is.
    if (x.device().api() == Api::cpu && dtype == working) {
        result.assign(exponentials());
        result *= (1 / sum(result, axes, true)).eval();
    } else {
        const Array scale = (1 / sum(exponentials(), axes, true)).eval();
        result.assign(exponentials() * scale);
    }
    return result;
}

}  // namespace weft
