// Attention beside PyTorch's fastest kernels.
#include <cmath>
#include <string>

#include "attention/attention.hpp"
#include "data.hpp"
#include "torch.hpp"
#include "trial.hpp"

namespace bench::attention {
namespace {

using weft::Array;
using weft::DType;

struct Problem {
    std::size_t features;
    bool is_causal = false;
    /// For the example, the keys that a query sees.
    std::size_t window = 0;
    /// Whether there is one query, as in decoding, and a long cache of keys.
    bool decodes = false;
};

/// Random numbers that `bf16` holds exactly.
struct Operand {
    Operand(const weft::Shape& shape, float greatest)
        : values(tabulate(shape.elements(),
                          [&, random = Random()](std::size_t i) {
                              return float{weft::bfloat16(random.between(i, -greatest, greatest))};
                          })),
          floats(Array::from(values, shape)),
          array(floats.astype(DType::bf16).eval()) {}

    std::vector<float> values;
    Array floats;
    Array array;
};

/// The result from whole matrices of scores in `f32`, a head at a time.
std::vector<float> plain_attention(const Problem& problem, const Operand& q, const Operand& k,
                                   const Operand& v) {
    const weft::Shape& shape = q.array.shape();
    const Array age = (weft::arange(shape[2], DType::f32).expand_dims(1) -
                       weft::arange(k.array.shape()[2], DType::f32))
                          .eval();
    std::vector<float> result(shape.elements());
    for (std::size_t head = 0, size = shape[2] * shape[3]; head < shape[0] * shape[1]; ++head) {
        const auto own = [&](const Operand& operand) {
            return operand.floats.reshape({shape[0] * shape[1], -1, shape[3]})
                .slice(0, head, head + 1)
                .squeeze(0);
        };
        Array scores = matmul(own(q), own(k).transpose()) / std::sqrt(problem.features);
        if (problem.window != 0) {
            scores = where(age < problem.window,
                           scores + age * alibi(0, static_cast<int>(head), 1, 0), -INFINITY);
        }
        scores = problem.is_causal ? where(age >= 0, scores, -INFINITY) : scores;
        matmul(softmax(scores, -1), own(v))
            .as_slice<float>()
            .copy_to(std::span(result).subspan(head * size, size));
    }
    return result;
}

void compare(Trial& trial, const Problem& problem) {
    const std::size_t keys = trial.scaled(problem.decodes ? 32768 : 4096, 2);
    const std::size_t queries = problem.decodes ? 1 : keys;
    // At the smallest sizes, as in a test, a few heads will do.
    const std::size_t batch = problem.decodes || keys < 1024 ? 1 : 4;
    const std::size_t heads = trial.scaled(4096, 2) < 1024 ? 2 : 16;
    const Operand q({batch, heads, queries, problem.features}, 4);
    const Operand k({batch, heads, keys, problem.features}, 1);
    const Operand v({batch, heads, keys, problem.features}, 1);
    const std::vector<float> expected = plain_attention(problem, q, k, v);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) {
            // Each weight is rounded too. Those errors cancel among many keys, but the example's
            // score leaves only a few with any weight.
            const std::size_t seen = problem.window != 0 ? 1
                                     : problem.is_causal ? i / problem.features % queries + 1
                                                         : keys;
            return Expected{expected[i],
                            0x1p-8 * (std::abs(expected[i]) + std::min(1.0, 16 / std::sqrt(seen)))};
        });
    };

    Array result;
    const auto by_heads = [&](const Operand& operand) {
        return operand.array.reshape({-1, keys, problem.features});
    };
    const auto start = [&] {
        result = problem.window != 0 ? attend(by_heads(q), by_heads(k), by_heads(v),
                                              static_cast<int>(problem.window), alibi)
                                     : weft::nn::attention(q.array, k.array, v.array,
                                                           {.causal = problem.is_causal});
    };
    const Side<float> ours{{"Weft", start, [&] { result.device().wait(); }},
                           [&](std::span<float> values) {
                               result.astype(DType::f32).as_slice<float>().copy_to(values);
                           }};

    // Other APIs can't reach `wgmma`, and neither does FlashAttention-2, which also splits long
    // keys.
    const bool uses_cudnn = weft::Device::current().api() == weft::Api::cuda && !problem.decodes;
    using std::to_string;
    const std::string expression =
        problem.window != 0
            ? "attend_in_window(q, k, v, " + to_string(problem.window) + ")"
            : std::string("attend(q, k, v, ") + (uses_cudnn ? "'CUDNN'" : "'FLASH'") +
                  (problem.is_causal ? ", True)" : ", False)");
    const auto input = [](const char* name, const Operand& operand) {
        return TorchInput{name, operand.array.shape(), operand.values, "bfloat16"};
    };
    const double reach =
        static_cast<double>(problem.window != 0 ? std::min(problem.window, keys) : keys);
    const double pairs = problem.is_causal ? reach * (static_cast<double>(keys) - reach / 2)
                                           : static_cast<double>(queries * keys);
    const std::string size =
        to_string(batch * heads) + " of " + to_string(queries) + "x" + to_string(keys);
    const Work work =
        problem.decodes
            ? Work{size, 2.0 * static_cast<double>(k.array.nbytes()), "GB/s"}
            : Work{size, 4 * pairs * static_cast<double>(batch * heads * problem.features),
                   "GFLOP/s"};
    const std::vector inputs{input("q", q), input("k", k), input("v", v)};
    trial.compare(work, expected.size(), check, ours, torch_side(expression, inputs));
}

template <Problem Given>
void run(Trial& trial) {
    compare(trial, Given);
}

const std::array rows{
    Row("attention-128", run<Problem{128}>),
    Row("attention-128-causal", run<Problem{128, true}>),
    Row("attention-64", run<Problem{64}>),
    Row("attention-64-causal", run<Problem{64, true}>),
    Row("attention-decode", run<Problem{.features = 128, .decodes = true}>),
    Row("attention-example", run<Problem{128, true, 1024}>, weft::Api::cuda),
};

}  // namespace
}  // namespace bench::attention
