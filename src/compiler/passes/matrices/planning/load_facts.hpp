// Finds out at each launch how the views of a kernel's loads lie in memory. The kernel is then
// built for that, and tests nothing itself.
#pragma once

#include <optional>

#include "compiler/ir/launches/launch_values.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/passes/matrix_target.hpp"

namespace weft::detail::ir {

class LoadInspector {
public:
    explicit LoadInspector(const Kernel& kernel);

    /// Sets the first of `facts`, one for each `matrix_load`, and returns those.
    std::span<const LoadFacts> inspect(const LaunchValues& launch, std::span<LoadFacts> facts,
                                       std::pmr::memory_resource& scratch) const;

    /// That one of the formulas gives a multiple of `divisor`.
    struct Multiple {
        std::size_t formula;
        unsigned divisor;
    };
    /// All must hold. It is absent if no launch could make sure.
    using Multiples = std::optional<std::vector<Multiple>>;

private:
    struct Axis {
        /// A formula, if the launch fixes it.
        std::optional<std::size_t> stride;
        /// What it takes, if the lines run along this axis.
        Multiples is_aligned;
        Multiples has_whole_chunks;
    };

    struct Load {
        std::uint32_t argument;
        std::array<Axis, 2> axes;
    };

    std::vector<Load> loads_;
    std::optional<LaunchFormulas> formulas_;
};

}  // namespace weft::detail::ir
