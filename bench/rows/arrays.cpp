// Arrays beside PyTorch's tensors, or NumPy's arrays. All allocate their result at each run.
#include <algorithm>
#include <cmath>
#include <string>

#include <weft/elementwise.hpp>
#include <weft/random.hpp>
#include <weft/rearrange.hpp>
#include <weft/reductions.hpp>

#include "data.hpp"
#include "torch.hpp"
#include "trial.hpp"

namespace bench {
namespace {

using weft::Array;
using weft::Shape;

/// Random floats, on the host and on the device.
struct Input {
    explicit Input(const Shape& shape)
        : values(random_floats(shape.elements(), -2, 2)), array(Array::from(values, shape)) {}

    TorchInput as(const char* name) const { return {name, array.shape(), values}; }

    /// The work of reading or writing that many arrays like it.
    Work moved(double arrays) const {
        return {to_string(array.shape()), arrays * static_cast<double>(array.nbytes()), "GB/s"};
    }

    std::vector<float> values;
    Array array;
};

template <class Compute, class Element>
void compare(Trial& trial, const Work& work, const Compute& compute, const Element& expected,
             const std::optional<Side<float>>& peer) {
    Array result = compute();
    const Side<float> ours{
        {"Weft", [&] { result = compute().eval(); }, [&] { result.device().wait(); }},
        [&](std::span<float> values) { result.as_slice<float>().copy_to(values); }};
    const auto check = [&](std::span<const float> actual) { check_each(actual, expected); };
    trial.compare(work, result.size(), check, ours, peer);
}

constexpr const char* fused_in_torch = "torch.tanh(x * y + 1) * torch.sigmoid(x) - y";

template <auto Peer>
void compare_fused(Trial& trial, const char* expression) {
    const Input x({trial.scaled(1 << 28)});
    const Input y(x.array.shape());
    const auto expected = [&](std::size_t i) {
        const double a = x.values[i];
        const double b = y.values[i];
        return Expected{std::tanh(a * b + 1) / (1 + std::exp(-a)) - b, 1e-6};
    };
    compare(
        trial, x.moved(3), [&] { return tanh(x.array * y.array + 1) * sigmoid(x.array) - y.array; },
        expected, Peer(expression, {x.as("x"), y.as("y")}));
}

void run_fused(Trial& trial) {
    if (weft::Device::current().api() == weft::Api::cpu) {
        compare_fused<numpy_side>(trial, "numpy.tanh(x * y + 1) / (1 + numpy.exp(-x)) - y");
    } else {
        compare_fused<torch_side>(trial, fused_in_torch);
    }
}

void run_fused_compiled(Trial& trial) { compare_fused<compiled_torch_side>(trial, fused_in_torch); }

void run_small(Trial& trial) {
    const Input x({1024});
    const Input y({1024});
    compare(
        trial, {"1 operation", 1e3, "M/s"}, [&] { return x.array + y.array; },
        [&](std::size_t i) { return Expected{x.values[i] + y.values[i]}; },
        torch_side("x + y", {x.as("x"), y.as("y")}));
}

void transpose_each(Trial& trial, std::size_t batch, std::size_t rows, std::size_t columns) {
    const Input x({batch, rows, columns});
    const auto expected = [&](std::size_t i) {
        const std::size_t matrix = i / (rows * columns);
        return Expected{x.values[(matrix * rows + i % rows) * columns + i / rows % columns]};
    };
    compare(
        trial, x.moved(2), [&] { return x.array.transpose(1, 2).contiguous(); }, expected,
        torch_side("x.transpose(1, 2).contiguous()", {x.as("x")}));
}

void run_transpose(Trial& trial) {
    transpose_each(trial, 1, trial.scaled(16384, 2), trial.scaled(16384, 2));
}

void run_channels_last(Trial& trial) { transpose_each(trial, 64, 64, trial.scaled(256 * 256)); }

void sum_along(Trial& trial, std::size_t rows, std::size_t columns, int axis) {
    const Input x({rows, columns});
    std::vector<double> sums(axis == 0 ? columns : rows);
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; ++column) {
            sums[axis == 0 ? column : row] += x.values[row * columns + column];
        }
    }
    const double tolerance = 1e-5 * std::sqrt(axis == 0 ? rows : columns);
    compare(
        trial, x.moved(1), [&] { return sum(x.array, axis); },
        [&](std::size_t i) { return Expected{sums[i], tolerance}; },
        torch_side("x.sum(" + std::to_string(axis) + ")", {x.as("x")}));
}

void run_sum(Trial& trial) { sum_along(trial, 1, trial.scaled(1 << 28), 1); }

template <int Axis>
void run_sum_along(Trial& trial) {
    sum_along(trial, trial.scaled(16384, 2), trial.scaled(16384, 2), Axis);
}

void run_softmax(Trial& trial) {
    const std::size_t side = trial.scaled(16384, 2);
    const Input x({side, side});
    const std::vector<double> totals = tabulate(side, [&](std::size_t row) {
        double total = 0;
        for (const double value : std::span(x.values).subspan(row * side, side)) {
            total += std::exp(value);
        }
        return total;
    });
    const auto expected = [&](std::size_t i) {
        const double value = std::exp(double{x.values[i]}) / totals[i / side];
        return Expected{value, 3e-6 * value};
    };
    compare(
        trial, x.moved(2), [&] { return softmax(x.array, 1); }, expected,
        torch_side("torch.softmax(x, 1)", {x.as("x")}));
}

void run_argmax(Trial& trial) {
    const std::size_t side = trial.scaled(16384, 2);
    const Input x({side, side});
    const auto expected = [&](std::size_t row) {
        const auto values = std::span(x.values).subspan(row * side, side);
        return Expected{static_cast<double>(std::ranges::max_element(values) - values.begin())};
    };
    compare(
        trial, x.moved(1), [&] { return argmax(x.array, 1).astype(weft::DType::f32); }, expected,
        torch_side("x.argmax(1).float()", {x.as("x")}));
}

// Rows of a table in a scattered order. Both sides first cast the indices.
void run_take(Trial& trial) {
    constexpr std::size_t width = 1024;
    const std::size_t rows = trial.scaled(1 << 18);
    const Input x({rows, width});
    const std::vector<float> order = random_floats(rows, 0, static_cast<float>(rows - 1));
    const Array indices = Array::from(order);
    const auto expected = [&](std::size_t i) {
        return Expected{x.values[static_cast<std::size_t>(order[i / width]) * width + i % width]};
    };
    compare(
        trial, x.moved(2), [&] { return take(x.array, indices.astype(weft::DType::i64), 0); },
        expected, torch_side("x.index_select(0, i.long())", {x.as("x"), {"i", {rows}, order}}));
}

// The two sides draw different numbers, so only their range is checked.
void run_random(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 28);
    compare(
        trial, {to_string(Shape{count}), static_cast<double>(count * sizeof(float)), "GB/s"},
        [&] { return weft::random::uniform({count}, 1); },
        [](std::size_t) { return Expected{0.5, 0.5}; },
        torch_side("torch.rand(" + std::to_string(count) + ", device='cuda')", {}));
}

const Row fused_row("array-fused", run_fused);
const Row fused_compiled_row("torch-compile", run_fused_compiled, weft::Api::cuda);
const Row small_row("array-small", run_small);
const Row transpose_row("array-transpose", run_transpose);
const Row channels_last_row("array-channels-last", run_channels_last);
const Row sum_row("array-sum-all", run_sum);
const Row sum_rows_row("array-sum-rows", run_sum_along<1>);
const Row sum_columns_row("array-sum-columns", run_sum_along<0>);
const Row softmax_row("array-softmax", run_softmax);
const Row argmax_row("array-argmax", run_argmax);
const Row take_row("array-take", run_take);
const Row random_row("array-random", run_random);

}  // namespace
}  // namespace bench
