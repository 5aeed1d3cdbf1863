// What a kernel's products need, whatever its launch: which of them suit the device's matrix units,
// and from that the tile's threads and their layout.
#pragma once

#include <set>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/matrices/planning/layout.hpp"

namespace weft::detail::ir {

/// The products that have no side of 1.
std::set<Value> find_full_products(const Kernel& kernel, const MatrixTypes& types);

/// Those of them that the matrix units can take.
std::set<Value> find_unit_products(const Kernel& kernel, const MatrixTypes& types,
                                   const MatrixTarget& target);

/// The loads that only `products` read, and the transposes in between. Such a matrix can go from
/// its buffer to tile memory, and need never be in a thread's slots.
std::set<Value> find_staged(const Kernel& kernel, const std::set<Value>& products);

/// Whether a product's addend is known to be zero.
bool starts_from_zero(const Kernel& kernel, Value product);

/// Whether each matrix that is not staged leaves a thread some of its registers.
bool fits_registers(const MatrixTypes& types, const std::set<Value>& staged,
                    const MatrixLayout& layout);

struct TileLayout {
    MatrixLayout layout;
    bool suits_units = false;
    /// Whether each four subgroups hold 64 whole rows.
    bool suits_wgmma = false;
};

/// Asked again with the threads that it chose as the limit, it chooses the same.
TileLayout choose_layout(const Kernel& kernel, const MatrixTarget& target, unsigned max_threads);

}  // namespace weft::detail::ir
