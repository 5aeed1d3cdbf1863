#include <weft/nn/optimizers.hpp>

#include <cmath>
#include <cstdint>
#include <utility>

#include <weft/thread.hpp>

#include "array/access.hpp"
#include "primitives/nn/floats.hpp"
#include "primitives/nn/memory_order.hpp"
#include "primitives/nn/operands.hpp"
#include "runtime/errors.hpp"
#include "runtime/float_modes.hpp"
#include "runtime/storage.hpp"

namespace weft::detail::layers {
namespace {

using Floats = std::span<float>;

struct UpdateFormats {
    Access parameter;
    Access gradient;
};

// A rule gives an element's next value. State that it goes without is empty.

struct SgdRule {
    float operator()(std::size_t i, float value, float slope, float rate, Floats velocity) const {
        slope += weight_decay != 0 ? weight_decay * value : 0;
        if (!velocity.empty()) {
            velocity[i] = momentum * velocity[i] + slope;
            slope = nesterov ? slope + momentum * velocity[i] : velocity[i];
        }
        return value - rate * slope;
    }

    float momentum;
    float weight_decay;
    bool nesterov;
};

/// A running mean. `fresh` is `1 - kept`, worked out in `double`.
struct Decay {
    explicit Decay(double share)
        : kept(static_cast<float>(share)), fresh(static_cast<float>(1 - share)) {}

    float operator()(float& mean, float sample) const {
        return mean = kept * mean + fresh * sample;
    }

    float kept;
    float fresh;
};

struct RmsPropRule {
    float operator()(std::size_t i, float value, float slope, float rate, Floats mean_square,
                     Floats mean, Floats velocity) const {
        slope += weight_decay != 0 ? weight_decay * value : 0;
        float spread = decay(mean_square[i], slope * slope);
        if (!mean.empty()) {
            const float centre = decay(mean[i], slope);
            // Rounding can take a steady gradient's variance below 0.
            spread = centre * centre > spread ? 0 : spread - centre * centre;
        }
        slope /= std::sqrt(spread) + epsilon;
        if (!velocity.empty()) {
            slope = velocity[i] = momentum * velocity[i] + slope;
        }
        return value - rate * slope;
    }

    Decay decay;
    float epsilon;
    float weight_decay;
    float momentum;
};

struct AdamRule {
    float operator()(std::size_t i, float value, float slope, float rate, Floats mean,
                     Floats mean_square, Floats corrections) const {
        const float shrinking = weight_decay != 0 ? weight_decay * value : 0;
        slope += decoupled ? 0 : shrinking;
        const float direction = first(mean[i], slope) * corrections[0];
        const float size = std::sqrt(second(mean_square[i], slope * slope)) * corrections[1];
        return value - rate * (direction / (size + epsilon) + (decoupled ? shrinking : 0));
    }

    Decay first;
    Decay second;
    float epsilon;
    float weight_decay;
    bool decoupled;
};

/// Counts a step, and undoes the bias of means that started at 0.
void count_adam_step(std::int64_t& steps, Floats corrections, float log_beta1, float log_beta2) {
    const auto count = static_cast<float>(++steps);
    corrections[0] = -1 / std::expm1(count * log_beta1);
    corrections[1] = 1 / std::sqrt(-std::expm1(count * log_beta2));
}

template <class Rule, class... State>
void update_elements(const Thread& thread, std::span<std::byte> parameter, Bytes gradient,
                     float rate, Rule rule, UpdateFormats formats, State... state) {
    const std::size_t i = thread.index();
    const float value = formats.parameter.load(parameter, i)[0];
    const float slope = formats.gradient.load(gradient, i)[0];
    formats.parameter.store(parameter, i, {rule(i, value, slope, rate, state...)});
}

/// One step. It walks all arrays in the order in which the parameter lies in memory.
class Update {
public:
    Update(const char* operation, const Array& parameter, const Array& gradient)
        : order_(parameter), parameter_(order_.sorted(parameter)) {
        Checker(operation, parameter, "the parameter")
            .operand("the gradient", gradient, parameter.shape());
        gradient_ = order_.sorted(gradient).contiguous();
    }

    Array dense(const std::optional<Array>& state) const {
        return dense_or_empty(state ? std::optional(order_.sorted(*state)) : state,
                              parameter_.device());
    }

    template <class Rule, class... State>
    void run(const Param<float>& rate, const Rule& rule, const State&... state) const {
        const Array packed = parameter_.contiguous();
        const auto holds_gradient = [&](const Array& written) {
            return overlap(bytes_to_read(written).range, bytes_to_read(gradient_).range);
        };
        const bool overlaps = (holds_gradient(packed) || ... || holds_gradient(state));
        const Array slopes = overlaps ? gradient_.copy().eval() : gradient_;
        launch<update_elements<Rule, std::conditional_t<true, Floats, State>...>>(
            packed.size(), bytes_to_write(packed), bytes_to_read(slopes), rate, rule,
            constant(UpdateFormats{{packed.dtype()}, {gradient_.dtype()}}), state...);
        if (!parameter_.is_contiguous()) {
            parameter_.assign(packed);
        }
    }

private:
    MemoryOrder order_;
    Array parameter_;
    Array gradient_;
};

/// Checks the parameter, and the options that an optimiser has.
template <class Options>
Options checked(const char* operation, const Array& parameter, const Options& options) {
    const Checker check(operation, parameter, "the parameter");
    place(operation, parameter, true);
    check.number("the learning rate", options.learning_rate, 0, HUGE_VAL);
    check.number("the weight decay", options.weight_decay, 0, HUGE_VAL);
    if constexpr (requires { options.momentum; }) {
        check.number("the momentum", options.momentum, 0, HUGE_VAL);
    }
    if constexpr (requires { options.epsilon; }) {
        check.number("epsilon", options.epsilon, 0, HUGE_VAL);
    }
    if constexpr (requires { options.alpha; }) {
        check.number("alpha", options.alpha, 0, 1);
    }
    if constexpr (requires { options.beta1; }) {
        check.number("beta1", options.beta1, 0, 1);
        check.number("beta2", options.beta2, 0, 1);
    }
    return options;
}

float narrowed(double value) {
    const FloatModes modes;
    return static_cast<float>(value);
}

Array state_for(const Array& parameter) {
    const MemoryOrder order(parameter);
    return order.restored(zeros(order.sorted(parameter).shape(), DType::f32, parameter.device()));
}

std::optional<Array> state_if(bool wanted, const Array& parameter) {
    return wanted ? std::optional(state_for(parameter)) : std::nullopt;
}

}  // namespace
}  // namespace weft::detail::layers

namespace weft::nn {

namespace layers = detail::layers;
using layers::narrowed;

Optimizer::Optimizer(Array parameter, double rate)
    : parameter_(std::move(parameter)), rate_(std::make_shared<Param<float>>(narrowed(rate))) {}

void Optimizer::set_learning_rate(double rate) {
    layers::Checker("set_learning_rate", parameter_).number("the rate", rate, 0, HUGE_VAL);
    rate_->set(narrowed(rate));
}

Sgd::Sgd(Array updated, const SgdOptions& options)
    : Optimizer(std::move(updated), options.learning_rate),
      options_(layers::checked("Sgd", parameter(), options)),
      velocity_(layers::state_if(options_.momentum != 0, parameter())) {
    if (options_.nesterov && !velocity_) {
        detail::fail<InvalidArgument>("Sgd: nesterov needs a momentum above 0");
    }
}

void Sgd::step(const Array& gradient) const {
    const layers::Update update("Sgd::step", parameter(), gradient);
    const layers::SgdRule rule{narrowed(options_.momentum), narrowed(options_.weight_decay),
                               options_.nesterov};
    update.run(rate(), rule, update.dense(velocity_));
}

RmsProp::RmsProp(Array updated, const RmsPropOptions& options)
    : Optimizer(std::move(updated), options.learning_rate),
      options_(layers::checked("RmsProp", parameter(), options)),
      mean_square_(layers::state_for(parameter())),
      mean_(layers::state_if(options_.centered, parameter())),
      velocity_(layers::state_if(options_.momentum != 0, parameter())) {}

void RmsProp::step(const Array& gradient) const {
    const detail::FloatModes modes;
    const layers::Update update("RmsProp::step", parameter(), gradient);
    const layers::RmsPropRule rule{layers::Decay(options_.alpha), narrowed(options_.epsilon),
                                   narrowed(options_.weight_decay), narrowed(options_.momentum)};
    update.run(rate(), rule, update.dense(mean_square_), update.dense(mean_),
               update.dense(velocity_));
}

Adam::Adam(Array updated, const AdamOptions& options)
    : Optimizer(std::move(updated), options.learning_rate),
      options_(layers::checked("Adam", parameter(), options)),
      mean_(layers::state_for(parameter())),
      mean_square_(layers::state_for(parameter())),
      steps_(zeros({}, DType::i64, parameter().device())) {}

void Adam::step(const Array& gradient) const {
    const detail::FloatModes modes;
    const layers::Update update("Adam::step", parameter(), gradient);
    const Array corrections({DType::f32, {2}}, parameter().device());
    launch<layers::count_adam_step>(1, steps_, corrections, narrowed(std::log(options_.beta1)),
                                    narrowed(std::log(options_.beta2)));
    const layers::AdamRule rule{layers::Decay(options_.beta1), layers::Decay(options_.beta2),
                                narrowed(options_.epsilon), narrowed(options_.weight_decay),
                                options_.decoupled};
    update.run(rate(), rule, update.dense(mean_), update.dense(mean_square_), corrections);
}

}  // namespace weft::nn
