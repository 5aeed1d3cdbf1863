#include "compiler/passes/matrices/planning/staging.hpp"

#include <numeric>

#include <weft/detail/arithmetic.hpp>

namespace weft::detail::ir {

unsigned FactorShape::pitch() const {
    const unsigned line = stored.side(is_flipped ? 0 : 1) * element_bytes();
    if (format == FactorFormat::swizzled) {
        return std::gcd(line, 128U);
    }
    return format == FactorFormat::padded || is_flipped ? line + wide_bytes : line;
}

unsigned FactorShape::bytes() const {
    return round_up(stored.columns / panel_width() * panel_bytes(), alignment());
}

Value StagedFactor::offset_of(Builder& b, const Place& position) const {
    const Value byte = b.op_with(Op::mul, position.at(is_flipped ? 0 : 1), element_bytes());
    const Value row = b.op_with(Op::mul, position.at(is_flipped ? 1 : 0), pitch());
    if (format != FactorFormat::swizzled) {
        return b.op(Op::add, start, b.op(Op::add, row, byte));
    }
    const Value line = b.op_with(Op::urem, b.op_with(Op::udiv, row, 128), pitch() / wide_bytes);
    const Value in_row = b.op_with(Op::urem, byte, pitch());
    const Value swizzled = b.op(Op::bit_xor, in_row, b.op_with(Op::mul, line, wide_bytes));
    const Value panel = b.op_with(Op::mul, b.op_with(Op::udiv, byte, pitch()), panel_bytes());
    return b.op(Op::add, start, b.op(Op::add, b.op(Op::add, row, panel), swizzled));
}

Value StagedFactor::offset_of(Builder& b, const Place& position,
                              std::array<unsigned, 2> further) const {
    const Value column = b.op_with(Op::add, position[1], further[1] % panel_width());
    return b.op_with(Op::add, offset_of(b, {position[0], column}),
                     further[0] * pitch() + further[1] / panel_width() * panel_bytes());
}

Address StagedFactor::address_of(Builder& b, const Place& position, unsigned alignment) const {
    return {root, b.resize(offset_of(b, position), Type::u64), alignment};
}

Value widen(Builder& b, Value bits, MatrixElement element) {
    switch (element) {
    case MatrixElement::f16: return b.op(Op::to_bits, b.op(Op::half_to_float, bits));
    case MatrixElement::bf16: return b.op_with(Op::shl, bits, 16);
    case MatrixElement::i8: return b.op_with(Op::ashr, b.op_with(Op::shl, bits, 24), 24);
    default: return bits;
    }
}

}  // namespace weft::detail::ir
