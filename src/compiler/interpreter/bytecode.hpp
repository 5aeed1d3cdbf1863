// A kernel in the form that the interpreter runs.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/space.hpp>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/report.hpp"
#include "compiler/passes/device_program.hpp"

namespace weft::detail::ir {

/// A kernel that is ready to interpret: its blocks have become jumps.
struct Bytecode {
    /// An instruction that does something each time it is reached.
    struct Decoded {
        Instruction in;
        Value result = 0;
        /// The type of the first operand.
        Type operand = Type::none;
        /// The step that a control instruction may jump to.
        std::uint32_t target = 0;
    };

    /// The mode of a load that is only part of a bit-field's update, and so may read unwritten
    /// memory.
    static constexpr std::uint8_t merges_bits = 1;
    /// The mode of a store that hands a number to a collective. That counts as a use of the number,
    /// where another store might only be copying padding.
    static constexpr std::uint8_t contributes = 1;

    struct RootInfo {
        RootDescription region;
        /// The largest word that no access splits; 0 if threads can't race here.
        unsigned word_bytes = 0;
    };

    /// With the launch's facts bound and its accesses guarded.
    Kernel kernel;
    /// Whether to look for races and uninitialised memory, as checked mode does.
    bool finds_races = true;
    /// Independent threads count as tiles of one.
    Extents tile{1, 1, 1};
    std::vector<Decoded> steps;
    /// One for each root.
    std::vector<RootInfo> root_infos;

    /// How many tiles cover a space, along each axis.
    Extents tiles(const Extents& space) const;

    /// Whether tiles can meet in memory. If so, only one `interpret` of them all finds each race.
    bool shares_memory() const;
};

Bytecode compile_bytecode(const Kernel& portable, Specialization facts);

}  // namespace weft::detail::ir
