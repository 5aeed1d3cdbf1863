// A copy and a fill, on the runtime's buffers.
#pragma once

#include <array>
#include <cstdint>

#include <weft/detail/buffer_range.hpp>

#include "backends/interface/backend.hpp"
#include "runtime/schedule/access.hpp"

namespace weft::detail {

/// Between ranges of one device that don't overlap.
struct RangeCopy {
    BufferRange to;
    BufferRange from;
};

/// Of whole, aligned words.
struct RangeFill {
    BufferRange to;
    std::uint32_t word = 0;
};

std::array<Access, 2> accesses_of(const RangeCopy& copy);
std::array<Access, 1> accesses_of(const RangeFill& fill);

Copy lower(const RangeCopy& copy);
Fill lower(const RangeFill& fill);

}  // namespace weft::detail
