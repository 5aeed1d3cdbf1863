// Built with -ffast-math, which lets the compilers reorder the sums in this file's own kernels.
#include <algorithm>

#include <weft/reduce.hpp>
#include <weft/scan.hpp>

#include "algorithms/float_support.hpp"

namespace weft::test {
namespace {

TEST(FastMath, LeavesScansRising) {
    const std::vector<half> values = weights<half>(50'001, 12);
    Vec<float> sums(values.size());
    weft::inclusive_scan(Vec<half>(values), sums);
    EXPECT_TRUE(follows_elements(sums.to_vector(), values));
    EXPECT_NEAR(sums.get(values.size() - 1), std::accumulate(values.begin(), values.end(), 0.0),
                1e-3);
}

TEST(FastMath, LeavesSumsFromDrifting) {
    const Vec<float> v(3'000'001, 0.1F);
    EXPECT_TRUE(is_sum_of(transform_reduce(v, v, 0.0F), v.size(), 0.1F * 0.1F, 1e-6));
    EXPECT_EQ(reduce(Vec<bfloat16>(100'000, bfloat16(0.5F))).bits(), bfloat16(50'000).bits());
}

}  // namespace
}  // namespace weft::test
