// Optimisers. Each updates one array in place, in one pass over it. All that changes from step to
// step is on the device or in a `Param`, so a recorded step goes on correctly at each run. Their
// state is `f32` of the parameter's shape and starts at 0; `assign` restores a saved one.
#pragma once

#include <optional>

#include <weft/array.hpp>
#include <weft/param.hpp>

namespace weft::nn {

struct SgdOptions {
    double learning_rate = 1e-3;
    double momentum = 0;
    double weight_decay = 0;
    bool nesterov = false;
};

class Sgd {
public:
    explicit Sgd(Array updated, const SgdOptions& settings = {});

    /// `gradient` has the parameter's shape, and any of the floats' dtypes.
    void step(const Array& gradient) const;

    const Array parameter;
    const SgdOptions options;
    /// It starts as the options say. A flow reads it at each run.
    Param<float> learning_rate;
    /// Only with momentum.
    const std::optional<Array> velocity;
};

struct RmsPropOptions {
    double learning_rate = 1e-2;
    double alpha = 0.99;
    double epsilon = 1e-8;
    double weight_decay = 0;
    double momentum = 0;
    /// Whether it divides by the gradient's deviation, and not by its root mean square.
    bool centered = false;
};

class RmsProp {
public:
    explicit RmsProp(Array updated, const RmsPropOptions& settings = {});

    void step(const Array& gradient) const;

    const Array parameter;
    const RmsPropOptions options;
    Param<float> learning_rate;
    const Array mean_square;
    /// Only if it is centered.
    const std::optional<Array> mean;
    /// Only with momentum.
    const std::optional<Array> velocity;
};

struct AdamOptions {
    double learning_rate = 1e-3;
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    double weight_decay = 0;
    /// Whether the decay shrinks the parameter itself and stays out of the gradient, as in AdamW.
    bool decoupled = false;
};

class Adam {
public:
    explicit Adam(Array updated, const AdamOptions& settings = {});

    void step(const Array& gradient) const;

    const Array parameter;
    const AdamOptions options;
    Param<float> learning_rate;
    const Array mean;
    const Array mean_square;
    /// How many steps have run: one `i64`.
    const Array steps;
};

}  // namespace weft::nn
