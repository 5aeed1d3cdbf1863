// Chooses how to run a convolution. Most are an implicit GEMM: a matrix product whose rows are the
// windows and whose columns are the filters. See Chetlur et al., "cuDNN: Efficient Primitives for
// Deep Learning" (2014). A 1 x 1 window is a plain product, and narrow groups are summed directly.
#include <utility>

#include <weft/elementwise.hpp>
#include <weft/matmul.hpp>
#include <weft/nn/spatial.hpp>

#include "array/ops/implicit_gemm.hpp"
#include "common/errors.hpp"
#include "nn/direct_convolution.hpp"
#include "nn/folded_convolution.hpp"
#include "nn/memory_order.hpp"
#include "nn/operands.hpp"
#include "nn/split_convolution.hpp"

namespace weft::nn {
namespace {

/// A group with fewer filters would leave most of a product's output tile empty.
constexpr std::size_t least_filters = 8;

/// The most terms that one thread adds up by itself. A product shares a longer sum among threads.
/// A term may take three loop iterations, one for each of the window's axes and its channels.
std::size_t longest_direct_sum(Device device) {
    return std::min<std::size_t>(16384, device.info().profile.max_loop_iterations / 16 + 1);
}

/// The arrays have their channels as the last axis.
class Convolution {
public:
    Convolution(Array x, const Array& weight, const std::optional<Array>& bias,
                const SlidingWindow& windows, std::size_t groups)
        : x_(std::exchange(x, {}).permute({0, 2, 3, 1})),
          weight_(weight.permute({0, 2, 3, 1})),
          bias_(bias),
          windows_(windows),
          groups_(groups),
          filters_(weight.shape()[0] / groups),
          result_(weight.dtype(),
                  {windows.images, windows.y.outputs, windows.x.outputs, weight.shape()[0]}) {}

    Array run() {
        if (result_.size() == 0) {
            return Array(result_, x_.device());
        }
        make_dense(x_);
        if (groups_ > 1 && filters_ < least_filters && depth() <= longest_direct_sum(x_.device())) {
            const Array out(result_, x_.device());
            convolve_directly(x_, weight_, bias_, windows_, out);
            return out;
        }
        weight_ = weight_.contiguous();
        if (groups_ > 1) {
            return as_implicit_gemm();
        }
        if (is_pointwise(windows_.y) && is_pointwise(windows_.x)) {
            return as_matrices();
        }
        if (prefers_folding(weight_, windows_)) {
            return detail::convolve_lines(fold_columns(x_, windows_),
                                          fold_filters(weight_, windows_), bias_, windows_.x.stride,
                                          result_.shape());
        }
        if (prefers_split(weight_, windows_)) {
            const Array sums = convolve_split(x_, weight_, windows_);
            return bias_ ? sums + *bias_ : sums.copy();
        }
        return as_implicit_gemm();
    }

private:
    static bool is_pointwise(const WindowAxis& along) {
        return along.taps == 1 && along.stride == 1 && along.outputs == along.extent;
    }

    std::size_t depth() const { return weight_.size() / weight_.shape()[0]; }

    Array as_matrices() const {
        const Array a = x_.reshape({-1, depth()});
        const Array b = weight_.reshape({filters_, -1}).transpose();
        return (bias_ ? gemm(1, a, b, 1, *bias_) : weft::matmul(a, b)).reshape(result_.shape());
    }

    Array as_implicit_gemm() const {
        const auto& [y, x, images, channels] = windows_;
        return detail::convolve_by_implicit_gemm(
            x_, weight_, bias_,
            {{y.extent, y.outputs, y.taps, y.stride, y.dilation, y.padding},
             {x.extent, x.outputs, x.taps, x.stride, x.dilation, x.padding},
             images,
             channels,
             channels},
            groups_);
    }

    Array x_;
    Array weight_;
    const std::optional<Array>& bias_;
    SlidingWindow windows_;
    std::size_t groups_;
    /// In each group.
    std::size_t filters_;
    ArrayDescriptor result_;
};

}  // namespace

Array conv2d(Array x, const Array& weight, const std::optional<Array>& bias,
             const ConvOptions& options) {
    const ArgumentChecker check("conv2d", x);
    check.images();
    ArgumentChecker("conv2d", weight, "the weight")
        .rank(4, "(filters, channels / groups, height, width)");
    const Shape& filters = weight.shape();
    const auto groups = static_cast<std::size_t>(options.groups);
    if (options.groups < 1 || x.shape()[1] == 0 || x.shape()[1] % groups != 0 ||
        filters[0] % groups != 0) {
        fail<InvalidArgument>(
            "conv2d: can't share the channels of the input of shape {}, and the filters of the "
            "weight of shape {}, among {} groups",
            to_string(x.shape()), to_string(filters), options.groups);
    }
    check.factor("the weight", weight, {filters[0], x.shape()[1] / groups, filters[2], filters[3]});
    check.factor("the bias", bias, {filters[0]});
    check.count("the weight's elements", filters);
    const auto windows = check.sliding_window({filters[2], filters[3]}, options, filters[1]);
    return Convolution(std::move(x), weight, bias, windows, groups).run().permute({0, 3, 1, 2});
}

Array conv2d(Array x, const Array& weight, const ConvOptions& options) {
    return conv2d(std::move(x), weight, std::nullopt, options);
}

}  // namespace weft::nn
