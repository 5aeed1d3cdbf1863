// Takes values apart into bytes, and puts them together.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "compiler/ir/builder.hpp"

namespace weft::detail::ir {

/// The integer or vector that carries up to 4 bytes, or 8 or 16.
constexpr Type words_for(unsigned bytes) {
    return bytes <= 4 ? Type::u32 : bytes == 8 ? Type::u32x2 : Type::u32x4;
}

/// Two 32-bit integers as one of 64 bits.
Value join_halves(Builder& builder, Value low, Value high);

/// The `bytes` bytes that start `position` bytes into an integer or a vector.
Value take_bytes(Builder& b, Value whole, unsigned position, unsigned bytes);

/// Scalars of the given widths, end to end, as the integer or vector of their total width.
Value join_bytes(Builder& b, const std::vector<std::pair<Value, unsigned>>& parts);

/// What a load reads from memory that holds `data`, if its offset is a constant within that.
std::optional<Value> read_constant(Builder& b, const Instruction& load, std::string_view data);

/// Emits a load or store as accesses of `bytes` bytes each, through `emit`.
Value split_access(Builder& builder, const Instruction& access, unsigned bytes,
                   const std::function<Value(const Instruction&)>& emit);

}  // namespace weft::detail::ir
