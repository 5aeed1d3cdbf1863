// Turns arrays into the strided operands of a product, copying only what no kernel can read.
#include <weft/matmul.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

#include "algorithms/matmul/product.hpp"
#include "array/access.hpp"
#include "array/layout.hpp"
#include "array/numbers.hpp"
#include "array/overlap.hpp"
#include "runtime/errors.hpp"

namespace weft {
namespace detail {
namespace {

using matmul::sum_type;

DType product_type(const Array& a, const Array& b) {
    const DType common = promote_types(a.dtype(), b.dtype());
    return common == DType::i8 ? DType::i32 : common;
}

/// What the kernels hold a dtype as. Wider integers wrap to the same low bits.
DType kernel_type(DType dtype) {
    if (is_real(dtype)) {
        return dtype;
    }
    return size_of(dtype) == 8 ? DType::i64 : DType::i32;
}

bool is_zero(Scalar factor) {
    return (factor.dtype == DType::f64 ? factor.bits << 1 : factor.bits) == 0;
}

Scalar as_integer(const char* operation, Scalar factor, DType result) {
    if (const double value = to_double(factor); value != std::trunc(value)) {
        fail<InvalidArgument>("{}: a result of {} takes only whole factors, got {}", operation,
                              to_string(result), value);
    }
    return to_bits(operation, factor, result);
}

Shape leading(const Shape& shape, std::size_t dropped) {
    Shape kept = shape;
    for (; dropped != 0 && !kept.empty(); --dropped) {
        kept.pop_back();
    }
    return kept;
}

Shape with_matrix(Shape batch, std::size_t rows, std::size_t columns) {
    batch.push_back(rows);
    batch.push_back(columns);
    return batch;
}

/// The last two axes.
matmul::Matrix matrix_of(const Array& array) {
    const Strides& strides = array.strides();
    return {0, static_cast<std::size_t>(strides[strides.size() - 2]),
            static_cast<std::size_t>(strides.back())};
}

class Gemm {
public:
    Gemm(const char* operation, const Array& a, const Array& b)
        : operation_(operation),
          a_(a.rank() == 1 ? a.expand_dims(0) : a),
          b_(b.rank() == 1 ? b.expand_dims(1) : b),
          has_rows_(a.rank() != 1),
          has_columns_(b.rank() != 1),
          result_(product_type(a, b)) {
        check_same_device(operation, a, b);
        const auto refuse = [&](const char* reason) {
            fail<InvalidArgument>("{}: can't multiply the shapes {} and {}: {}", operation,
                                  to_string(a.shape()), to_string(b.shape()), reason);
        };
        if (a.rank() == 0 || b.rank() == 0) {
            refuse("each needs an axis");
        }
        sizes_ = {a_.shape()[a_.rank() - 2], b_.shape().back(), a_.shape().back()};
        if (sizes_.k != b_.shape()[b_.rank() - 2]) {
            refuse("their inner dimensions differ");
        }
        try {
            batch_ = weft::broadcast_shapes(leading(a_.shape(), 2), leading(b_.shape(), 2));
        } catch (const InvalidArgument&) {
            refuse("their batch axes don't broadcast");
        }
    }

    Shape shape() const {
        Shape shape = batch_;
        if (has_rows_) {
            shape.push_back(sizes_.m);
        }
        if (has_columns_) {
            shape.push_back(sizes_.n);
        }
        return shape;
    }

    void scale_and_add(Scalar alpha, Scalar beta, const Array& c) {
        check_same_device(operation_, a_, c);
        broadcast(operation_, ArrayAccess::layout(c), shape());
        result_ = promote_types(result_, c.dtype());
        alpha_ = is_real(result_) ? alpha : as_integer(operation_, alpha, result_);
        beta_ = is_real(result_) ? beta : as_integer(operation_, beta, result_);
        if (!is_zero(beta)) {
            c_ = c;
        }
    }

    Array evaluate() const { return converted(evaluate_as(kernel_type(result_)), result_).eval(); }

    void evaluate_into(const Array& out) const {
        check_same_device(operation_, a_, out);
        if (out.shape() != shape()) {
            fail<InvalidArgument>("{}: the product has shape {}, but the output {}", operation_,
                                  to_string(shape()), to_string(out.shape()));
        }
        if (is_real(result_) && !is_real(out.dtype())) {
            fail<InvalidArgument>("{}: an output of {} can't take a result of {}", operation_,
                                  to_string(out.dtype()), to_string(result_));
        }
        place(operation_, out, true);
        const bool kernel_writes_it =
            out.dtype() == kernel_type(out.dtype()) &&
            (is_real(result_) ? sum_type(out.dtype()) == sum_type(result_)
                              : out.dtype() == result_) &&
            (!c_ || promote_types(c_->dtype(), out.dtype()) == out.dtype());
        if (!kernel_writes_it) {
            out.assign(evaluate());
        } else if (!try_into(out, false)) {
            out.assign(evaluate_as(out.dtype()));
        }
    }

private:
    Array evaluate_as(DType dtype) const {
        Array out(ArrayDescriptor(dtype, shape()), a_.device());
        if (!try_into(out, false)) {
            try_into(out, true);
        }
        return out;
    }

    /// Gives an array of the result's shape the axes that a vector operand lacks.
    Array as_matrices(const Array& array) const {
        const Array wide = has_columns_ ? array : array.expand_dims(-1);
        return has_rows_ ? wide : wide.expand_dims(-2);
    }

    Array prepared(const Array& operand, DType input, bool for_blas) const {
        const Array typed = converted(operand, input);
        const Shape& shape = typed.shape();
        const std::size_t rows = shape[shape.size() - 2];
        const bool readable = !for_blas || suits_blas(matrix_of(typed), rows, shape.back());
        return (readable ? typed.eval() : typed.contiguous())
            .broadcast_to(with_matrix(batch_, rows, shape.back()));
    }

    /// Fails if `out` overlaps an operand, or the batch axes don't merge into few enough. They do
    /// for a new `out` with `dense` copies of the operands.
    bool try_into(const Array& out, bool dense) const {
        if (out.size() == 0) {
            return true;
        }
        DType input = promote_types(a_.dtype(), b_.dtype());
        const DType sum = sum_type(out.dtype());
        const bool for_blas = matmul::prefers_blas(out.device(), sum, sizes_);
        if (for_blas || sum_type(input) != sum) {
            input = sum;
        }
        const Array target = as_matrices(out);
        std::array arrays{
            prepared(a_, input, for_blas), prepared(b_, input, for_blas),
            c_ ? as_matrices(converted(*c_, out.dtype()).eval().broadcast_to(shape())) : target,
            target};
        matmul::Product product{sizes_, input, out.dtype(), {}, {}, {}, {}, alpha_, beta_};
        const std::array operands{&product.a, &product.b, &product.c, &product.out};
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            arrays[i] = dense ? arrays[i].contiguous() : arrays[i];
            const Placed placed = place(operation_, arrays[i], false);
            *operands[i] = {placed.range, matrix_of(arrays[i])};
            operands[i]->matrix.origin = static_cast<std::size_t>(placed.origin);
        }
        if (!merge_batch_axes(product.sizes, arrays, operands) || !is_safe(product)) {
            return false;
        }
        matmul::multiply(product);
        return true;
    }

    bool merge_batch_axes(matmul::Sizes& sizes, const std::array<Array, 4>& arrays,
                          const std::array<matmul::Operand*, 4>& operands) const {
        std::size_t used = 0;
        for (std::size_t axis = batch_.size(); axis-- != 0;) {
            if (batch_[axis] == 1) {
                continue;
            }
            const auto stride = [&](std::size_t i) {
                return static_cast<std::size_t>(arrays[i].strides()[axis]);
            };
            const auto continues = [&](std::size_t i) {
                return stride(i) == operands[i]->matrix.batch[used - 1] * sizes.batch[used - 1];
            };
            if (used == 0 || !std::ranges::all_of(std::array{0U, 1U, 2U, 3U}, continues)) {
                if (used == matmul::batch_rank) {
                    return false;
                }
                for (std::size_t i = 0; i < operands.size(); ++i) {
                    operands[i]->matrix.batch[used] = stride(i);
                }
                ++used;
            }
            sizes.batch[used - 1] *= batch_[axis];
        }
        return true;
    }

    static bool is_safe(const matmul::Product& product) {
        const auto& [range, matrix] = product.out;
        const bool in_place = product.c.matrix == matrix &&
                              product.c.range.offset == range.offset &&
                              product.c.range.storage == range.storage;
        return !share_memory(product.a.range, range) && !share_memory(product.b.range, range) &&
               (in_place || !share_memory(product.c.range, range));
    }

    const char* operation_;
    /// Of rank 2 or more.
    Array a_;
    Array b_;
    bool has_rows_;
    bool has_columns_;
    DType result_;
    matmul::Sizes sizes_{};
    Shape batch_;
    Scalar alpha_ = 1;
    Scalar beta_ = 0;
    std::optional<Array> c_;
};

}  // namespace
}  // namespace detail

Array matmul(const Array& a, const Array& b) { return detail::Gemm("matmul", a, b).evaluate(); }

Array gemm(detail::Scalar alpha, const Array& a, const Array& b, detail::Scalar beta,
           const Array& c) {
    detail::Gemm product("gemm", a, b);
    product.scale_and_add(alpha, beta, c);
    return product.evaluate();
}

void gemm_into(const Array& out, detail::Scalar alpha, const Array& a, const Array& b,
               detail::Scalar beta, const Array& c) {
    detail::Gemm product("gemm_into", a, b);
    product.scale_and_add(alpha, beta, c);
    product.evaluate_into(out);
}

}  // namespace weft
