#include "array/ops/implicit_gemm.hpp"

#include <utility>
#include <vector>

#include "array/ops/matmul.hpp"

namespace weft::detail {

Array convolve_by_implicit_gemm(const Array& x, const Array& weight,
                                const std::optional<Array>& bias, const matmul::Patches& patches,
                                std::size_t groups) {
    const DType dtype = weight.dtype();
    const Shape shape{patches.images, patches.y.outputs, patches.x.outputs, weight.shape()[0]};
    const std::size_t windows = shape.elements() / weight.shape()[0];
    const std::size_t filters = weight.shape()[0] / groups;
    // The arrays here have the shape (rows, groups, columns). The product takes the groups as its
    // batch, which comes first.
    const auto by_groups = [](const Array& array) {
        return strided_buffer_of("conv2d", array.transpose(0, 1));
    };
    std::vector<Node::OperandEdge> edges;
    const auto read = [&](const Array& array) {
        edges.push_back({ArrayAccess::node(array).shared_from_this(), {}, dtype});
        return by_groups(array);
    };
    StridedGemm problem{{.sizes = {windows, filters, weight.size() / weight.shape()[0]},
                         .input = dtype,
                         .output = dtype,
                         .beta = bias ? 1 : 0,
                         .provider = matmul::Provider::own,
                         .patches = patches},
                        {groups, windows, filters},
                        read(x.reshape({-1, groups, x.shape().back() / groups})),
                        read(weight.reshape({groups, filters, -1}).permute({2, 0, 1}))};
    if (bias) {
        problem.c =
            read(bias->eval().reshape({groups, -1}).broadcast_to({windows, groups, filters}));
    }
    // A deferred product is row-major, which would put the groups outermost.
    if (dtype == DType::f32 || groups > 1) {
        const Array out({dtype, shape}, x.device());
        try_multiply_into(problem, by_groups(out.reshape({windows, groups, filters})));
        return out;
    }
    return defer_product("conv2d", std::move(problem), std::move(edges), shape);
}

Array convolve_lines(const Array& lines, const Array& weight, const std::optional<Array>& bias,
                     std::size_t stride, const Shape& result) {
    const DType dtype = weight.dtype();
    const std::size_t count = lines.shape()[0];
    const matmul::Sizes sizes{result[2], result[3], weight.size() / result[3]};
    std::vector<Node::OperandEdge> edges;
    const auto read = [&](const Array& array, std::size_t rows, std::size_t columns) {
        edges.push_back({ArrayAccess::node(array).shared_from_this(), {}, dtype});
        return strided_buffer_of("conv2d", array.broadcast_to({count, rows, columns}));
    };
    Layout windows = ArrayAccess::layout(lines);
    windows.shape = {count, sizes.m, sizes.k};
    windows.strides[1] *= static_cast<std::ptrdiff_t>(stride);
    StridedGemm problem{{.sizes = sizes,
                         .input = dtype,
                         .output = dtype,
                         .beta = bias ? 1 : 0,
                         .provider = matmul::Provider::own},
                        {count, sizes.m, sizes.n},
                        read(ArrayAccess::with_layout(lines, windows), sizes.m, sizes.k),
                        read(weight.reshape({sizes.n, -1}).transpose(), sizes.k, sizes.n)};
    if (bias) {
        problem.c = read(bias->eval(), sizes.m, sizes.n);
    }
    return defer_product("conv2d", std::move(problem), std::move(edges), result);
}

}  // namespace weft::detail
