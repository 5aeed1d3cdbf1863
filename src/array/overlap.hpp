#pragma once

#include "runtime/storage.hpp"

namespace weft::detail {

/// Like `overlap`, but it sees through wrapping: memory that another library hands over twice, or
/// hands back, has a new storage each time.
inline bool share_memory(const BufferRange& first, const BufferRange& second) {
    if (first.storage == second.storage || !first.storage->exposed || !second.storage->exposed) {
        return overlap(first, second);
    }
    // OpenCL's addresses count from the start of their handle.
    return first.storage->memory()->native.handle == second.storage->memory()->native.handle &&
           address_of(first) < address_of(second) + second.bytes &&
           address_of(second) < address_of(first) + first.bytes;
}

}  // namespace weft::detail
