#include "runtime/param.hpp"

#include <cstring>

namespace weft::detail {

bool ParamCell::refresh(std::string& value) const {
    const std::scoped_lock lock(mutex);
    const bool differed = value != bytes;
    bytes.copy(value.data(), value.size());
    return differed;
}

std::shared_ptr<ParamCell> make_cell(const void* value, std::size_t size) {
    auto cell = std::make_shared<ParamCell>();
    cell->bytes.assign(static_cast<const char*>(value), size);
    return cell;
}

void read_cell(const ParamCell& cell, void* value) {
    const std::scoped_lock lock(cell.mutex);
    cell.bytes.copy(static_cast<char*>(value), cell.bytes.size());
}

void write_cell(ParamCell& cell, const void* value) {
    const std::scoped_lock lock(cell.mutex);
    std::memcpy(cell.bytes.data(), value, cell.bytes.size());
}

}  // namespace weft::detail
