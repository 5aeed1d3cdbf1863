// Attention over a sliding window, with a score function of your own, as one kernel on tensor
// cores.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include <weft/weft.hpp>

/// `q`, `k` and `v` are `bf16`, of shape (heads, steps, 128). A query sees itself and the `window -
/// 1` keys before it. `modify(score, head, query, key)` may change each scaled score.
template <class Modify>
weft::Array attend(const weft::Array& q, const weft::Array& k, const weft::Array& v, int window,
                   Modify modify) {
    using weft::bfloat16;
    using Input = weft::View<const bfloat16, 3>;
    using Block = weft::TileMatrix<float, 128, 128>;
    using Column = weft::TileMatrix<float, 128, 1>;
    const auto kernel = [=](const weft::TileThread& t, Input qs, Input ks, Input vs,
                            weft::View<bfloat16, 3> out) {
        const int head = static_cast<int>(t.tile_y());
        const int first = static_cast<int>(t.tile_x()) * 128;
        const auto greater = [](float x, float y) { return std::fmax(x, y); };
        const auto weigh = [](float x, float top) {
            return weft::fast_exp2((x - top) * std::numbers::log2e_v<float>);
        };

        const auto queries = t.load<128, 128>(qs[t.tile_y()], first, 0);
        Block sums(t, 0);
        Column peak(t, -1e30F);
        Column total(t, 0);
        for (int key = std::max(first - window + 1, 0) / 128 * 128; key <= first; key += 128) {
            Block scores = multiply_add(
                queries, t.load<128, 128>(ks[t.tile_y()], key, 0).transpose(), Block(t, 0));
            scores = scores.map_indexed([&](float score, int row, int column) {
                return modify(score * (1 / std::sqrt(128.0F)), head, first + row, key + column);
            });
            // Only the blocks at the window's two ends need a mask.
            if (key == first || first + 127 - key >= window) {
                scores = scores.map_indexed([&](float score, int row, int column) {
                    const int age = first + row - key - column;
                    return age >= 0 && age < window ? score : -HUGE_VALF;
                });
            }
            const Column new_peak = map(greater, peak, scores.reduce_rows(greater));
            const Block weights = map(weigh, scores, new_peak);
            const Column decay = map(weigh, peak, new_peak);
            total = total * decay + weights.reduce_rows(std::plus<>{});
            sums = multiply_add(weights.astype<bfloat16>(),
                                t.load<128, 128>(vs[t.tile_y()], key, 0), sums * decay);
            peak = new_peak;
        }
        t.store(out[t.tile_y()], first, 0, (sums * (1 / total)).astype<bfloat16>());
    };
    const weft::Array result(q.descriptor(), q.device());
    weft::launch(weft::tiles((q.shape()[1] + 127) / 128, q.shape()[0]), kernel, q, k, v, result);
    return result;
}

/// ALiBi: each head favours near keys by a slope of its own.
inline constexpr auto alibi = [](float score, int head, int query, int key) {
    return score + static_cast<float>(key - query) *
                       weft::fast_exp2(-1 - static_cast<float>(head % 16) / 2);
};
