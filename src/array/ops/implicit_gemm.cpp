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

}  // namespace weft::detail
