#pragma once

#include <cmath>

#include <weft/detail/intrinsics.hpp>

namespace weft {

/// 2 to the power of `x`, by one instruction of a GPU. The error is at most 3 + 2|x| ULPs, and a
/// result below 2^-126 may be 0. That suits a softmax.
inline float fast_exp2(float x) {
#ifdef WEFT_DEVICE_PASS
    return weft_intrinsic_fast_exp2(x);
#else
    return std::exp2(x);
#endif
}

}  // namespace weft
