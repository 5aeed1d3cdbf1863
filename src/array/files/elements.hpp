// Moves an array's elements between a file's bytes and a device, a piece at a time.
#pragma once

#include <weft/array.hpp>

#include "array/files/stored.hpp"

namespace weft::detail {

/// `elements` starts at those of `stored`.
Array load_elements(const Stored& stored, Reader& elements, Device device);

/// Every array that a save writes passes through here, while the old file is still in place.
/// Returns it evaluated and in row-major order.
Array admit_for_saving(const Array& array);

/// The bytes of `array` in row-major order.
Reader elements_to_save(const Array& array);

}  // namespace weft::detail
