// The cpu device's sort of numbers.
#pragma once

#include <cstddef>

#include <weft/detail/algorithms/radix_sort.hpp>

namespace weft::detail {

/// As `radix_sort`, of at least one key.
void radix_sort_on_cpu(const BufferRange& keys, KeyOrder order, std::size_t length,
                       const BufferRange& values);

}  // namespace weft::detail
