#pragma once

#include <optional>

#include <weft/array.hpp>

namespace weft::nn {

struct AttentionOptions {
    /// Whether a query sees no later key. The last query stands at the last key that counts.
    bool causal = false;
    /// What multiplies the scores. By default it is 1 over the square root of the features.
    std::optional<double> scale = std::nullopt;
    /// It is broadcast to (batch, heads, queries, keys). A mask of `bool` is true where a query
    /// sees a key, and a mask of floats is added to the scaled scores.
    std::optional<Array> mask = std::nullopt;
    /// An integer of rank 0, on the device: only that many keys count, and the rest may hold
    /// anything. It is a `KernelFault` if it is negative, or more than there are.
    std::optional<Array> length = std::nullopt;
};

/// `softmax(q * transpose(k) * scale) * v`, for arrays of shape (batch, heads, steps, features)
/// with up to 256 features. `k` and `v` may have fewer heads, a divisor of `q`'s; neighbouring
/// heads of `q` then share one. A query that sees no key gives zeros. The scores are never stored,
/// so it needs memory only in proportion to the steps.
WEFT_API [[nodiscard]] Array attention(const Array& q, const Array& k, const Array& v,
                                       const AttentionOptions& options = {});

}  // namespace weft::nn
