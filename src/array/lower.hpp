// What each step of a formula computes, in portable IR. GPUs compile this code and the cpu device
// evaluates it, so it has no branches.
//
// A value is a boolean, a float that is exactly an element of its dtype, or an integer extended to
// at least 32 bits. Its bits are those of the element in memory, in an unsigned integer.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <weft/elementwise.hpp>

#include "array/formula.hpp"
#include "ir/builder.hpp"

namespace weft::detail {

inline ir::Type bits_type(DType dtype) { return ir::integer_for(size_of(dtype)); }

ir::Value lower_from_bits(ir::Builder& b, DType dtype, ir::Value bits);
ir::Value lower_to_bits(ir::Builder& b, DType dtype, ir::Value value);

/// Rounds or wraps the result of wider arithmetic to `dtype`.
ir::Value lower_narrowing(ir::Builder& b, DType dtype, ir::Value value);

ir::Value lower_unary(ir::Builder& b, Unary operation, DType dtype, ir::Value x);
ir::Value lower_binary(ir::Builder& b, Binary operation, DType dtype, ir::Value x, ir::Value y);

/// Roughly how many instructions `steps` take on a GPU.
std::size_t cost_of(std::span<const Formula::Step> steps);

enum class Reduction : std::uint8_t { sum, prod, min, max, argmin, argmax };

inline bool finds_position(Reduction reduction) { return reduction >= Reduction::argmin; }

/// A reduction's result so far, and for `argmin` and `argmax` its position.
struct Partial {
    ir::Value value = ir::no_value;
    ir::Value position = ir::no_value;
};

/// A formula's value, from the bits of its inputs and numbers. If it is `with_position`, its last
/// step is the position and the one before it the value.
Partial lower_steps(ir::Builder& b, std::span<const Formula::Step> steps, bool with_position,
                    std::span<const ir::Value> inputs, std::span<const ir::Value> numbers);

/// The bits of the result over no elements. Its position is the highest `i64`.
std::uint64_t identity_bits(Reduction reduction, DType dtype);
Partial lower_combining(ir::Builder& b, Reduction reduction, DType dtype, Partial x, Partial y);

}  // namespace weft::detail
