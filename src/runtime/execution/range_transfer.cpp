#include "runtime/execution/range_transfer.hpp"

#include "runtime/memory/storage.hpp"

namespace weft::detail {

std::array<Access, 2> accesses_of(const RangeCopy& copy) {
    return {access_to(copy.to, true, Overwrite::certain), access_to(copy.from, false)};
}

std::array<Access, 1> accesses_of(const RangeFill& fill) {
    return {access_to(fill.to, true, Overwrite::certain)};
}

Copy lower(const RangeCopy& copy) {
    return {copy.to.storage->memory(), copy.to.offset, copy.from.storage->memory(),
            copy.from.offset, copy.to.bytes};
}

Fill lower(const RangeFill& fill) {
    return {fill.to.storage->memory(), fill.to.offset, fill.to.bytes, fill.word};
}

}  // namespace weft::detail
