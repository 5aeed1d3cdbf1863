// The kernels of one source file, as `weftc` writes them.
#pragma once

#include <cstddef>

#include <weft/detail/cpu/entry.hpp>

namespace weft::detail {

struct KernelSite;

struct KernelTable {
    /// An `ir::Module`, serialised.
    const char* data;
    std::size_t size;
    /// For each `InstructionSet`, the cpu device's code for each kernel of that module.
    const CpuEntries* cpu_code[instruction_sets];
    /// A linked list of the same kernels as the host compiler saw them. It is complete before other
    /// globals are initialised.
    KernelSite* sites;
};

/// A table calls these when its program or library is loaded, and when that is unloaded.
void add_table(KernelTable& table);
void remove_table(KernelTable& table);

}  // namespace weft::detail
