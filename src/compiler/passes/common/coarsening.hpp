// Plans thread coarsening: giving each thread several neighbouring elements. With one element each,
// too few bytes are in flight to fill a GPU's memory bus, and the smaller the element the worse it
// gets. See Volkov, "Better Performance at Lower Occupancy", 2010.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/passes/device_program.hpp"

namespace weft::detail::ir {

/// Bytes of an element that the kernel always reads or writes together.
struct ElementSlice {
    std::uint32_t root;
    std::uint64_t offset;
    std::uint8_t bytes;
    std::uint8_t alignment;
    bool read = false;
    /// Whether it is written on every path. Its store can then be delayed, and merged with those
    /// of the thread's other elements.
    bool always_written = false;
};

struct Coarsening {
    unsigned elements = 1;
    std::vector<ElementSlice> slices;
    /// Where the kernel's closing report of a fault starts, or else its end. The reports wait until
    /// all elements are done, so that no branch comes between their loads.
    std::size_t report = 0;
};

/// The plan has one element for each thread, and no slices, where coarsening would not pay.
Coarsening plan_coarsening(const Kernel& kernel, const Specialization& facts);

}  // namespace weft::detail::ir
