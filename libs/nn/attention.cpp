// Checks attention's arguments, and chooses the shape of its blocks.
#include <weft/nn/attention.hpp>

#include <algorithm>
#include <cmath>

#include <weft/constant.hpp>
#include <weft/launch.hpp>

#include "common/arrays.hpp"
#include "common/errors.hpp"
#include "nn/attention_kernels.hpp"
#include "nn/operands.hpp"

namespace weft::nn {
namespace {

constexpr std::size_t max_features = 256;
/// A split of fewer keys would spend more time on its partial sums than on them.
constexpr std::size_t least_split_keys = 256;
/// About half of a GPU's cache.
constexpr std::size_t section_bytes = 16 << 20;

template <class T, std::size_t Queries, std::size_t Keys, std::size_t Features>
WEFT_GPU_KERNEL void attend_on_gpu(const TileThread& t, Heads<const T> q, Heads<const T> k,
                                   Heads<const T> v, Heads<T> out, Heads<float> partial,
                                   Heads<const bool> bools, Heads<const T> inputs,
                                   Heads<const float> floats, std::span<const std::byte> length,
                                   const AttentionPlan& plan, AttentionForm form) {
    attend<T, Queries, Keys, Features>(t, q, k, v, out, partial, {bools, inputs, floats, 0, 0},
                                       length, plan, form);
}

/// The same, with code for the cpu device.
template <class T, std::size_t Queries, std::size_t Keys, std::size_t Features>
void attend_anywhere(const TileThread& t, Heads<const T> q, Heads<const T> k, Heads<const T> v,
                     Heads<T> out, Heads<float> partial, Heads<const bool> bools,
                     Heads<const T> inputs, Heads<const float> floats,
                     std::span<const std::byte> length, const AttentionPlan& plan,
                     AttentionForm form) {
    attend<T, Queries, Keys, Features>(t, q, k, v, out, partial, {bools, inputs, floats, 0, 0},
                                       length, plan, form);
}

void check_shapes(const Array& q, const Array& k, const Array& v) {
    const char* const axes = "(batch, heads, steps, features)";
    const ArgumentChecker check("attention", q, "q");
    check.rank(4, axes);
    ArgumentChecker("attention", k, "k").rank(4, axes);
    ArgumentChecker("attention", v, "v").rank(4, axes);
    const Shape& keys = k.shape();
    check.factor("k", k, {q.shape()[0], keys[1], keys[2], q.shape()[3]});
    check.factor("v", v, {q.shape()[0], keys[1], keys[2], v.shape()[3]});
    if (keys[1] == 0 ? q.shape()[1] != 0 : q.shape()[1] % keys[1] != 0) {
        fail<InvalidArgument>(
            "attention: q has {} heads, which can't share the {} of k and v. As {}, q is {} and k "
            "is {}",
            q.shape()[1], keys[1], axes, to_string(q.shape()), to_string(keys));
    }
    if (const std::size_t features = std::max(keys[3], v.shape()[3]); features > max_features) {
        fail<InvalidArgument>("attention: a head has {} features, and the most is {}", features,
                              max_features);
    }
    check.count("the queries", {q.shape()[0], q.shape()[1], q.shape()[2]});
    check.count("the keys of a head", {keys[2]});
}

void check_options(const Array& q, const Shape& scores, const AttentionOptions& options) {
    if (options.scale) {
        ArgumentChecker("attention", q).number("the scale", *options.scale, -HUGE_VAL, HUGE_VAL);
    }
    for (const auto& [name, array] :
         {std::pair("the mask", &options.mask), {"the length", &options.length}}) {
        if (*array && (*array)->device() != q.device()) {
            fail<InvalidArgument>("attention: {} is on the device {}, and q on {}", name,
                                  (*array)->device().id(), q.device().id());
        }
    }
    if (const std::optional<Array>& mask = options.mask) {
        if (mask->dtype() != DType::bool_ && !is_floating(mask->dtype())) {
            fail<InvalidArgument>("attention: expected the mask to be bool or floats, got {}",
                                  to_string(mask->dtype()));
        }
        const auto fits = [](std::size_t own, std::size_t whole) {
            return own == whole || own == 1;
        };
        if (mask->rank() > 4 || !std::equal(mask->shape().begin(), mask->shape().end(),
                                            scores.end() - mask->rank(), fits)) {
            fail<InvalidArgument>(
                "attention: can't broadcast the mask of shape {} to the scores' shape {}",
                to_string(mask->shape()), to_string(scores));
        }
    }
    if (const std::optional<Array>& length = options.length) {
        if (length->rank() != 0 || is_floating(length->dtype()) ||
            length->dtype() == DType::bool_) {
            fail<InvalidArgument>(
                "attention: expected the length to be an integer of rank 0, got {} of shape {}",
                to_string(length->dtype()), to_string(length->shape()));
        }
    }
}

class Attention {
public:
    Attention(const Array& q, const Array& k, const Array& v, const AttentionOptions& options,
              const Shape& scores)
        : q_(q), k_(k), v_(v), info_(q.device().info()), form_{.is_causal = options.causal} {
        const double features = std::max<std::size_t>(q.shape()[3], 1);
        plan_.scale = static_cast<float>(options.scale.value_or(1 / std::sqrt(features)));
        plan_.sharers = static_cast<unsigned>(q.shape()[1] / k.shape()[1]);
        form_.scales_first = options.mask || !(plan_.scale >= 0x1p-100F && plan_.scale <= 0.5F);
        if (options.mask) {
            const DType dtype = options.mask->dtype();
            using enum AttentionForm::Mask;
            form_.mask = dtype == DType::bool_ ? of_bools
                         : dtype == q.dtype()  ? of_inputs
                                               : of_floats;
            mask_ = as_dtype(*options.mask, form_.mask == of_floats ? DType::f32 : dtype)
                        .eval()
                        .broadcast_to(scores);
        }
        length_ = empty(DType::i32);
        if (options.length) {
            form_.has_length = true;
            form_.length_type = options.length->dtype() == DType::i32 ? DType::i32 : DType::i64;
            length_ = as_dtype(*options.length, form_.length_type);
        }
        if (scores[2] == 1) {
            share_keys_among_heads();
        }
    }

    template <class T>
    Array run() {
        const std::size_t features = std::max(q_.shape()[3], v_.shape()[3]);
        return features <= 64    ? choose_blocks<T, 64>()
               : features <= 128 ? choose_blocks<T, 128>()
                                 : choose_blocks<T, max_features>();
    }

private:
    Array empty(DType dtype) const { return Array({dtype, {0, 0, 0, 0}}, q_.device()); }

    /// The heads that share their keys become the queries of one, so that those are read once.
    void share_keys_among_heads() {
        const auto grouped = [&](const Array& array) {
            return array.reshape({q_.shape()[0], k_.shape()[1], plan_.sharers, array.shape()[3]});
        };
        mask_ = form_.mask != AttentionForm::Mask::none ? grouped(mask_) : mask_;
        q_ = grouped(q_);
        plan_.sharers = 1;
        form_.is_causal = false;
    }

    /// Only Hopper has the tile memory for several stages of long blocks of keys.
    template <class T, std::size_t Features>
    Array choose_blocks() {
        constexpr bool is_wide = Features > 128;
        if (q_.shape()[2] <= 16) {
            return launch_blocks<T, 16, is_wide ? 32 : 64, Features>();
        }
        const MatrixInstructions instructions = info_.profile.matrix_instructions;
        const auto by_multiply_adds = [&] {
            return launch_blocks<T, is_wide ? 32 : 64, is_wide ? 32 : 64, Features>();
        };
        if constexpr (std::is_same_v<T, float>) {
            return by_multiply_adds();
        } else if (instructions == MatrixInstructions::wgmma) {
            // The longest blocks that fit hide the most of the softmax, but may end well past the
            // keys.
            if (Features == 128 && k_.shape()[2] > 1024) {
                return launch_blocks<T, 128, 160, 128>();
            }
            return launch_blocks<T, 128, is_wide ? 64 : 128, Features>();
        } else {
            // AMD's registers, with wavefronts of 64, don't hold the larger blocks.
            return instructions == MatrixInstructions::none || info_.subgroup_size > 32
                       ? by_multiply_adds()
                       : launch_blocks<T, is_wide ? 64 : 128, is_wide ? 32 : 64, Features>();
        }
    }

    template <class T, std::size_t Queries, std::size_t Keys, std::size_t Features>
    Array launch_blocks() {
        const Shape shape{q_.shape()[0], q_.shape()[1], q_.shape()[2], v_.shape()[3]};
        const std::size_t keys = k_.shape()[2];
        const std::size_t count = shape[0] * shape[1] * ceil_div(shape[2], Queries);
        const std::size_t units = info_.compute_units != 0 ? info_.compute_units : 64;
        const std::size_t splits =
            std::max<std::size_t>(std::min(2 * units / count, keys / least_split_keys), 1);
        const std::size_t head_bytes = std::max<std::size_t>(2 * keys * Features * sizeof(T), 1);
        plan_.splits = static_cast<unsigned>(splits);
        plan_.section = static_cast<unsigned>(std::clamp<std::size_t>(
            section_bytes / head_bytes * plan_.sharers, 1, shape[0] * shape[1]));
        form_.is_split = splits > 1;

        const Array out({dtype_of<T>, shape}, q_.device());
        const Array partial =
            form_.is_split
                ? Array({DType::f32, {splits * shape[0], shape[1], shape[2], shape[3] + 2}},
                        q_.device())
                : empty(DType::f32);
        const auto mask_if = [&](AttentionForm::Mask kind, DType dtype) {
            return form_.mask == kind ? mask_ : empty(dtype);
        };
        using enum AttentionForm::Mask;
        launch<kernel<T, Queries, Keys, Features>()>(
            tiles(count, splits), q_, k_, v_, form_.is_split ? empty(dtype_of<T>) : out, partial,
            mask_if(of_bools, DType::bool_), mask_if(of_inputs, dtype_of<T>),
            mask_if(of_floats, DType::f32), length_, plan_, constant(form_));
        if (form_.is_split) {
            launch<join_splits<T>>(out.size(), out.reshape({-1}), partial,
                                   static_cast<unsigned>(shape[3]), plan_.splits,
                                   Weigher{plan_.scale, form_.scales_first});
        }
        return out;
    }

    template <class T, std::size_t Queries, std::size_t Keys, std::size_t Features>
    static constexpr auto kernel() {
        if constexpr (std::is_same_v<T, float>) {
            return attend_anywhere<T, Queries, Keys, Features>;
        } else {
            return attend_on_gpu<T, Queries, Keys, Features>;
        }
    }

    Array q_;
    Array k_;
    Array v_;
    Array mask_;
    Array length_;
    const DeviceInfo& info_;
    AttentionForm form_;
    AttentionPlan plan_{};
};

}  // namespace

Array attention(const Array& q, const Array& k, const Array& v, const AttentionOptions& options) {
    check_shapes(q, k, v);
    const Shape scores{q.shape()[0], q.shape()[1], q.shape()[2], k.shape()[2]};
    check_options(q, scores, options);
    const ArrayDescriptor result(q.dtype(), {scores[0], scores[1], scores[2], v.shape()[3]});
    if (result.size() == 0) {
        return Array(result, q.device());
    }
    // The cpu device has code only for `f32`.
    const DType dtype = q.device().info().profile.host ? DType::f32 : q.dtype();
    Attention work(as_dtype(q, dtype), as_dtype(k, dtype), as_dtype(v, dtype), options, scores);
    Array out = dtype == DType::f32   ? work.run<float>()
                : dtype == DType::f16 ? work.run<half>()
                                      : work.run<bfloat16>();
    return as_dtype(std::move(out), q.dtype()).reshape(result.shape());
}

}  // namespace weft::nn
