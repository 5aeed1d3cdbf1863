// Attention by an online softmax: a tile takes some queries through the keys, a block at a time.
// For each query it keeps the greatest score so far, and rescales its sums whenever that grows. See
// Dao, "FlashAttention-2: Faster Attention with Better Parallelism and Work Partitioning" (2023).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <span>

#include <weft/custom_ops.hpp>
#include <weft/fast_math.hpp>
#include <weft/thread.hpp>
#include <weft/tile_matrix.hpp>

namespace weft::nn {

template <class T>
using Heads = View<T, 4>;

/// The JIT builds a kernel for each value of this.
struct AttentionForm {
    enum class Mask : std::uint8_t { none, of_bools, of_inputs, of_floats };

    Mask mask = Mask::none;
    bool is_causal = false;
    /// Whether the scale comes before the maximum, as it must if it isn't positive, or with a mask.
    bool scales_first = false;
    bool is_split = false;
    bool has_length = false;
    DType length_type = DType::i32;
};

struct AttentionPlan {
    float scale;
    /// How many heads of `q` share one of `k`.
    unsigned sharers;
    /// Few queries can't fill a device, so then this many tiles share the keys.
    unsigned splits;
    /// Tiles are numbered by sections of this many heads, whose keys fit a cache together. Within a
    /// section the last queries come first, since under a causal mask they take longest.
    unsigned section;
};

/// The views of a mask, of which at most one is not empty.
template <class T>
struct AttentionMask {
    float apply(float score, AttentionForm::Mask kind, std::size_t row, std::size_t column) const {
        const auto at = [&](const auto& mask) {
            return mask(batch, head, std::min(row, mask.extent(2) - 1),
                        std::min(column, mask.extent(3) - 1));
        };
        switch (kind) {
        case AttentionForm::Mask::of_bools: return at(bools) ? score : -HUGE_VALF;
        case AttentionForm::Mask::of_inputs: return score + static_cast<float>(at(inputs));
        case AttentionForm::Mask::of_floats: return score + at(floats);
        default: return score;
        }
    }

    Heads<const bool> bools;
    Heads<const T> inputs;
    Heads<const float> floats;
    unsigned batch;
    unsigned head;
};

inline std::int64_t read_length(std::span<const std::byte> bytes, DType dtype) {
    return dtype == DType::i32 ? *reinterpret_cast<const std::int32_t*>(bytes.data())
                               : *reinterpret_cast<const std::int64_t*>(bytes.data());
}

/// Turns scores into weights, as powers of two. A row's are all divided by about that of its peak,
/// whose exponent is called the row's shift.
struct Weigher {
    static constexpr float log2_e = std::numbers::log2e_v<float>;

    /// A multiply-add of a score keeps the rounding error of the shift. That is the same for a
    /// whole row, and cancels, unless it is so great that a weight overflows. But there the floats
    /// lie so far apart that only the peak has any weight, whatever the factor, and 1 is exact.
    float factor(float peak) const {
        const float wanted = scale * log2_e;
        return is_scaled || std::abs(peak * wanted) >= 0x1p27F ? 1 : wanted;
    }

    float weight(float score, float factor, float shift) const {
        const float exponent = score * factor - (std::isinf(shift) && shift < 0 ? 0 : shift);
        return fast_exp2(is_scaled ? exponent * log2_e : exponent);
    }

    /// If the scores are not scaled yet, it is at most 1 / `log2_e`.
    float scale;
    /// Scaled scores may have had the least float added, which allows no factor above 1.
    bool is_scaled;
};

/// What a tile works on.
struct AttentionShare {
    AttentionShare(unsigned tile, const AttentionPlan& plan, unsigned heads, unsigned all_heads,
                   unsigned blocks) {
        const unsigned first = tile / (plan.section * blocks) * plan.section;
        const unsigned count = std::min(plan.section, all_heads - first);
        const unsigned within = tile - first * blocks;
        batch = (first + within % count) / heads;
        head = (first + within % count) % heads;
        block = blocks - 1 - within / count;
    }

    unsigned batch;
    unsigned head;
    unsigned block;
};

/// If the keys are split, a tile writes `partial`, whose first axis is the batches of each split in
/// turn. A row there has the sums, and then the shift and the total of the weights.
template <class T, std::size_t Queries, std::size_t Keys, std::size_t Features>
[[gnu::always_inline]] inline void attend(const TileThread& t, Heads<const T> q, Heads<const T> k,
                                          Heads<const T> v, Heads<T> out, Heads<float> partial,
                                          AttentionMask<T> mask, std::span<const std::byte> length,
                                          const AttentionPlan& plan, AttentionForm form) {
    constexpr float lowest = -std::numeric_limits<float>::infinity();
    constexpr int step = Keys;
    const auto queries = static_cast<int>(q.extent(2));
    const AttentionShare share(t.tile_x(), plan, q.extent(1), q.extent(0) * q.extent(1),
                               (queries + Queries - 1) / Queries);
    mask.batch = share.batch;
    mask.head = share.head;
    const auto first = static_cast<int>(share.block * Queries);

    const auto most = static_cast<std::int64_t>(k.extent(2));
    const std::int64_t given = form.has_length ? read_length(length, form.length_type) : most;
    const auto count = static_cast<int>(std::clamp<std::int64_t>(given, 0, most));
    // A query sees the keys below its limit.
    const auto limit = [&](int row) {
        return form.is_causal ? std::min(first + row + 1 - queries, 0) + count : count;
    };
    const int blocks = (count + step - 1) / step;
    const int own = form.is_split ? (blocks + plan.splits - 1) / plan.splits : blocks;
    const int begin = static_cast<int>(t.tile_y()) * own * step;
    const int end = std::min(begin + own * step, limit(Queries - 1));

    const View keys = k[share.batch][share.head / plan.sharers];
    const View all_values = v[share.batch][share.head / plan.sharers];
    // A weight of 0 would not hide a NaN among the values that don't count.
    const View values = form.has_length ? all_values.template slice<0>(0, count) : all_values;
    const auto greater = [](float x, float y) { return std::fmax(x, y); };
    const Weigher weigher{plan.scale, form.scales_first};

    const auto rows = t.load<Queries, Features>(q[share.batch][share.head], first, 0);
    TileMatrix<float, Queries, Features> sums(t, 0);
    TileMatrix<float, Queries, 1> peak(t, lowest);
    TileMatrix<float, Queries, 1> shift(t, lowest);
    TileMatrix<float, Queries, 1> total(t, 0);
    for (int key = begin; key < end; key += step) {
        auto scores = multiply_add(rows, t.load<Keys, Features>(keys, key, 0).transpose(),
                                   TileMatrix<float, Queries, Keys>(t, 0));
        if (form.scales_first) {
            scores = scores.map_indexed([&](float score, int row, int column) {
                return mask.apply(score * plan.scale, form.mask, first + row, key + column);
            });
        }
        if (key + step > limit(0)) {
            scores = scores.map_indexed([&](float score, int row, int column) {
                return column < limit(row) - key ? score : lowest;
            });
        }
        peak = map(greater, peak, scores.reduce_rows(greater));
        const auto factor = map([&](float top) { return weigher.factor(top); }, peak);
        const auto new_shift = peak * factor;
        const auto weights =
            map([&](auto... x) { return weigher.weight(x...); }, scores, factor, new_shift);
        const auto decay = map([&](float old, float now) { return weigher.weight(old, 1, now); },
                               shift, new_shift);
        total = total * decay + weights.reduce_rows(std::plus<>{});
        shift = new_shift;
        sums = multiply_add(weights.template astype<T>(), t.load<Keys, Features>(values, key, 0),
                            sums * decay);
    }

    if (form.is_split) {
        const View target = partial[t.tile_y() * q.extent(0) + share.batch][share.head];
        const auto features = static_cast<std::ptrdiff_t>(v.extent(3));
        t.store(target.template slice<1>(0, features), first, 0, sums);
        t.store(target, first, features, shift);
        t.store(target, first, features + 1, total);
    } else {
        const auto share_of = map([](float sum) { return 1 / sum; }, total);
        const auto finish = [](float sum, float inverse) {
            return static_cast<T>(std::isinf(inverse) ? 0 : sum * inverse);
        };
        t.store(out[share.batch][share.head], first, 0, map(finish, sums, share_of));
    }
    if (given != count) {
        weft_intrinsic_library_fault("attention: the length is {0}, and there are {1} keys", given,
                                     k.extent(2));
    }
}

/// Adds up the splits of one element of the result.
template <class T>
void join_splits(const Thread& thread, T& out, std::span<const float> partial, unsigned features,
                 unsigned splits, Weigher weigher) {
    const std::size_t stride = partial.size() / splits;
    const float* const row = &partial[thread.index() / features * (features + 2)];
    float peak = -HUGE_VALF;
    for (std::size_t split = 0; split < splits; ++split) {
        peak = std::fmax(peak, row[split * stride + features]);
    }
    float sum = 0;
    float total = 0;
    for (std::size_t split = 0; split < splits; ++split) {
        const float* const own = row + split * stride;
        const float weight = weigher.weight(own[features], 1, peak);
        sum += weight * own[thread.index() % features];
        total += weight * own[features + 1];
    }
    out = static_cast<T>(total == 0 ? 0 : sum / total);
}

}  // namespace weft::nn
