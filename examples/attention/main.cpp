// Runs attention.hpp, and compares it with the library's attention under the same mask.
#include <iostream>

#include "attention.hpp"

int main() {
    using namespace weft;
    constexpr int heads = 2;
    constexpr int steps = 300;
    constexpr int window = 100;
    const auto input = [](int seed) {
        return random::normal({heads, steps, 128}, seed, DType::bf16).eval();
    };
    const Array q = input(1), k = input(2), v = input(3);
    const Array result = attend(q, k, v, window, alibi);

    const Array mask = zeros({heads, steps, steps});
    launch(
        Space(steps, steps, heads),
        [](const Thread& t, float& added) {
            const int query = static_cast<int>(t.y()), key = static_cast<int>(t.x());
            added = key <= query && query - key < window
                        ? alibi(0, static_cast<int>(t.z()), query, key)
                        : -HUGE_VALF;
        },
        mask.reshape({-1}));
    const Array expected =
        nn::attention(q.expand_dims(0), k.expand_dims(0), v.expand_dims(0), {.mask = mask});
    const auto difference = max(abs(result.astype(DType::f32) - expected)).item<float>();
    std::cout << "the greatest difference is " << difference << '\n';
    return difference < 0.05F ? 0 : 1;
}
