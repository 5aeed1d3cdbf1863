// Whether two strided views share a byte. That is a linear Diophantine equation with bounded
// unknowns, which is solved by a search from the largest stride down, as in NumPy's
// `shares_memory`. The views of one array take a few steps for each axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::detail {

struct StridedBytes {
    /// Of its lowest byte.
    std::uint64_t position;
    std::size_t element_size;
    /// The extents, none of them 0, and then the strides in elements. Without any it is one
    /// element.
    std::span<const std::ptrdiff_t> axes;
};

/// It is also true if the search gives up, after 100,000 steps.
bool may_share_bytes(const StridedBytes& first, const StridedBytes& second);

}  // namespace weft::detail
