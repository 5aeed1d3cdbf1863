// Fills the hole of a portable kernel with a fused epilogue: the loads of its other inputs, and its
// function. The hole is given the bits of the product's element, its batch, its row and its column.
// The kernel's first parameter is the epilogue's result.
#pragma once

#include <string>
#include <vector>

#include "algorithms/matmul/epilogue.hpp"
#include "runtime/launch/holes.hpp"
#include "support/noncopyable.hpp"

namespace weft::detail::matmul {

class FusedEpilogue : NonCopyable {
public:
    FusedEpilogue(const Epilogue& epilogue, const Sizes& sizes);

    HoleFilling filling() const { return {*this, key_, arguments_}; }
    void operator()(ir::Kernel& kernel) const;

private:
    const Epilogue* epilogue_;
    /// The batch's first two extents, each input's `Matrix`, and the numbers. They are one
    /// argument.
    std::vector<std::uint64_t> words_;
    std::vector<Argument> arguments_;
    std::string key_;
};

}  // namespace weft::detail::matmul
