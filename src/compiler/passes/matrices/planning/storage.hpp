// Decides which matrices share a thread's array of slots. To the IR, setting one element makes a
// new matrix, and so does adding a product. Both must happen in place, so this coalesces them with
// their operands, and variables with what they are given, wherever two are never live at once. See
// Chaitin, "Register Allocation and Spilling via Graph Coloring" (1982).
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

/// Values and variables that have the same number share an array.
struct MatrixStorage {
    explicit MatrixStorage(const Kernel& kernel);

    std::vector<std::uint32_t> of_value;
    std::vector<std::uint32_t> of_variable;

    /// What an instruction does with those arrays.
    struct Use {
        /// It has none if it copies an array to itself.
        std::vector<std::uint32_t> arrays;
        /// Whether it copies the first of them to the second, and nothing needs the first
        /// afterwards.
        bool is_move = false;
    };
    std::vector<Use> uses;
};

}  // namespace weft::detail::ir
