// Turns arrays into the strided operands of a product, copying only what no kernel can read.
#include <weft/matmul.hpp>

#include <cmath>
#include <optional>
#include <span>

#include "array/ops/matmul.hpp"
#include "array/ops/weak_numbers.hpp"
#include "array/types/numbers.hpp"
#include "support/errors.hpp"

namespace weft {
namespace detail {
namespace {

using matmul::sum_type;

DType product_type(const Array& a, const Array& b) {
    const DType common = promote_types(a.dtype(), b.dtype());
    return common == DType::i8 ? DType::i32 : common;
}

/// The dtype that the kernels compute for a result of `dtype`. A narrow integer is computed as a
/// wider one, whose low bits are the same.
DType kernel_type(DType dtype) {
    if (is_real(dtype)) {
        return dtype;
    }
    return size_of(dtype) == 8 ? DType::i64 : DType::i32;
}

bool is_zero(Scalar factor) {
    return (factor.dtype == DType::f64 ? factor.bits << 1 : factor.bits) == 0;
}

/// Checks that a result of that dtype can be scaled by `factor`, and returns it as the kernels take
/// it.
Scalar checked_factor(const char* operation, Scalar factor, DType result) {
    if (is_real(result)) {
        check_factor(operation, factor, sum_type(result));
        return factor;
    }
    if (const double value = to_double(factor); value != std::trunc(value)) {
        fail<InvalidArgument>("{}: a result of {} takes only whole factors, got {}", operation,
                              to_string(result), value);
    }
    return to_bits(operation, factor, result);
}

/// All axes but the two of a matrix.
Shape batch_of(const Array& array) {
    return Shape(std::span(array.shape().begin(), array.rank() - 2));
}

Shape with_matrix(Shape batch, std::size_t rows, std::size_t columns) {
    batch.push_back(rows);
    batch.push_back(columns);
    return batch;
}

/// Evaluates matrices for CBLAS or cuBLASLt, and copies them unless one of their two axes is
/// contiguous. For `i8` that must be the last.
Array with_dense_axis(const Array& array) {
    const std::size_t rank = array.rank();
    const matmul::Matrix matrix{0, static_cast<std::size_t>(array.strides()[rank - 2]),
                                static_cast<std::size_t>(array.strides().back())};
    const auto suits = array.dtype() == DType::i8 ? matmul::is_row_major : matmul::suits_blas;
    return suits(matrix, array.shape()[rank - 2], array.shape().back()) ? array.eval()
                                                                        : array.contiguous();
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
        check_devices(operation, a, b);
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
            batch_ = weft::broadcast_shapes(batch_of(a_), batch_of(b_));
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
        check_devices(operation_, a_, c);
        broadcast(operation_, ArrayAccess::layout(c), shape());
        result_ = promote_types(result_, c.dtype());
        alpha_ = checked_factor(operation_, alpha, result_);
        beta_ = checked_factor(operation_, beta, result_);
        if (!is_zero(beta)) {
            c_ = c;
        }
    }

    Array evaluate() const {
        const Array product = evaluate_as(kernel_type(result_));
        return product.dtype() == result_ ? product : converted(product, result_).eval();
    }

    void evaluate_into(const Array& out) const {
        check_devices(operation_, a_, out);
        if (out.shape() != shape()) {
            fail<InvalidArgument>("{}: the product has shape {}, but the output {}", operation_,
                                  to_string(shape()), to_string(out.shape()));
        }
        if (is_real(result_) && !is_real(out.dtype())) {
            fail<InvalidArgument>("{}: an output of {} can't take a result of {}", operation_,
                                  to_string(out.dtype()), to_string(result_));
        }
        materialize(operation_, out, true);
        const bool kernel_writes_it =
            out.dtype() == kernel_type(out.dtype()) &&
            (is_real(result_) ? sum_type(out.dtype()) == sum_type(result_)
                              : out.dtype() == result_) &&
            (!c_ || promote_types(c_->dtype(), out.dtype()) == out.dtype());
        if (!kernel_writes_it) {
            out.assign(evaluate());
        } else if (!try_into(out)) {
            out.assign(evaluate_as(out.dtype()).eval());
        }
    }

private:
    /// A product of 16-bit floats is deferred, since the tensor cores' kernels can run the
    /// expression that reads it as their epilogue. Other products run at once.
    Array evaluate_as(DType dtype) const {
        const ArrayDescriptor descriptor(dtype, shape());
        if (descriptor.size() == 0) {
            return Array(descriptor, a_.device());
        }
        std::vector<Node::OperandEdge> edges;
        StridedGemm problem = gather(dtype, false, edges);
        if (!has_few_batch_axes(problem)) {
            problem = gather(dtype, true, edges = {});
        }
        const matmul::Product& product = problem.product;
        if (size_of(product.input) != 2 || product.provider == matmul::Provider::vendor ||
            sizes_.k == 0) {
            Array out(descriptor, a_.device());
            if (!try_multiply_into(problem, strided_buffer_of(operation_, as_matrices(out)))) {
                fail<Error>("{}: internal error: the batch axes don't merge", operation_);
            }
            return out;
        }
        return defer_product(operation_, std::move(problem), std::move(edges), descriptor.shape());
    }

    bool try_into(const Array& out) const {
        std::vector<Node::OperandEdge> edges;
        return out.size() == 0 ||
               try_multiply_into(gather(out.dtype(), false, edges),
                                 strided_buffer_of(operation_, as_matrices(out)));
    }

    /// Gives an array of the result's shape the axes that a vector operand lacks.
    Array as_matrices(const Array& array) const {
        const Array wide = has_columns_ ? array : array.expand_dims(-1);
        return has_rows_ ? wide : wide.expand_dims(-2);
    }

    /// Evaluates the operands in dtypes and layouts that the kernel reads, and adds an edge for
    /// each. With `dense` they are made contiguous, so that their batch axes are sure to merge.
    StridedGemm gather(DType output, bool dense, std::vector<Node::OperandEdge>& edges) const {
        const Device device = a_.device();
        const matmul::Provider provider = matmul::chosen_provider();
        const DType sum = sum_type(output);
        const bool for_blas = matmul::prefers_blas(device, sum, sizes_, provider);
        DType input = promote_types(a_.dtype(), b_.dtype());
        if (for_blas || sum_type(input) != sum) {
            input = sum;
        }
        matmul::Sizes all = sizes_;
        all.batch[0] = batch_.elements();
        const bool wants_dense = for_blas ||
                                 matmul::prefers_gemm_library(device, input, all, provider) ||
                                 matmul::prefers_dense_inner(device, input, sizes_);
        const auto read = [&](const Array& array, std::size_t rows, std::size_t columns) {
            Array whole = array.broadcast_to(with_matrix(batch_, rows, columns));
            if (dense) {
                // An empty array counts as contiguous, whatever its strides.
                whole = whole.size() == 0 ? Array(whole.descriptor(), device) : whole.contiguous();
            }
            edges.push_back({ArrayAccess::node(whole).shared_from_this(), {}, whole.dtype()});
            return strided_buffer_of(operation_, whole);
        };
        const auto [m, n, k, batch] = sizes_;
        const Array b = converted(b_, input);
        StridedGemm problem{.product = {.sizes = sizes_,
                                        .input = input,
                                        .output = output,
                                        .alpha = alpha_,
                                        .beta = beta_,
                                        .provider = provider,
                                        .allows_tf32 = tf32_allowed()},
                            .shape = with_matrix(batch_, m, n)};
        const auto prepare = [&](const Array& x) {
            return wants_dense ? with_dense_axis(x) : x.eval();
        };
        // cuBLASLt takes `i8` only if both operands are contiguous along the inner dimension.
        const bool by_columns = wants_dense && input == DType::i8;
        problem.a = read(prepare(converted(a_, input)), m, k);
        problem.b =
            read(by_columns ? prepare(b.transpose(-2, -1)).transpose(-2, -1) : prepare(b), k, n);
        if (c_) {
            const Array addend = converted(*c_, output).eval().broadcast_to(shape());
            problem.c = read(as_matrices(addend), m, n);
        }
        return problem;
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

StridedBuffer strided_buffer_of(const char* operation, const Array& array) {
    materialize(operation, array, false);
    return {ArrayAccess::node(array).memory(), array.dtype(), ArrayAccess::layout(array)};
}

Array defer_product(const char* operation, StridedGemm problem,
                    std::vector<Node::OperandEdge> edges, const Shape& shape) {
    auto& graph = edges.front().node->graph;
    const auto deferred = std::make_shared<const StridedGemm>(std::move(problem));
    return ArrayAccess::make(
        Node::defer(operation, graph, ScalarOp::Kind::load, deferred->product.output,
                    deferred->shape, std::move(edges), deferred),
        row_major(shape));
}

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
