#include "ir/passes/offsets.hpp"

#include <bit>

namespace weft::detail::ir {
namespace {

/// Address arithmetic is shallow; the limit keeps a long chain of other sums from being walked.
constexpr int max_depth = 8;

unsigned low_zeros_of(const Kernel& kernel, const Instruction& in,
                      const std::vector<unsigned>& zeros) {
    const auto of = [&](std::size_t i) { return zeros[in.operands.at(i)]; };
    switch (in.op) {
    case Op::constant: return std::countr_zero(in.immediate);
    case Op::add:
    case Op::sub:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::umin:
    case Op::umax:
    case Op::smin:
    case Op::smax: return std::min(of(0), of(1));
    case Op::select: return std::min(of(1), of(2));
    case Op::bit_and: return std::max(of(0), of(1));
    case Op::mul: return std::min(of(0) + of(1), 64U);
    case Op::shl: {
        const Instruction& shift = kernel.code[in.operands[1]];
        const auto by = shift.op == Op::constant ? shift.immediate % bits_of(in.type) : 0;
        return std::min(of(0) + static_cast<unsigned>(by), 64U);
    }
    case Op::zext:
    case Op::sext:
    case Op::trunc: return of(0);
    default: return 0;
    }
}

class SumFinder {
public:
    SumFinder(const Kernel& kernel, const std::vector<unsigned>& low_zeros, Type width)
        : code_(&kernel.code), low_zeros_(&low_zeros), width_(width) {}

    void add(Value value, std::uint64_t factor, int depth) {
        const Instruction& in = (*code_)[value];
        const Value x = in.operands[0];
        const Value y = in.operands[1];
        const std::optional<std::uint64_t> k = constant(y);
        if (in.op == Op::constant) {
            sum_.constant += factor * in.immediate;
        } else if (depth == max_depth || !is_exact(in)) {
            sum_.terms[value] += factor;
        } else if (y == no_value) {
            add(x, factor, depth + 1);
        } else if (k && (in.op == Op::mul || in.op == Op::shl)) {
            add(x, in.op == Op::mul ? factor * *k : factor << (*k % 64), depth + 1);
        } else {
            add(x, factor, depth + 1);
            add(y, in.op == Op::sub ? -factor : factor, depth + 1);
        }
    }

    const Sum& sum() const { return sum_; }

private:
    std::optional<std::uint64_t> constant(Value value) const {
        const bool known = value != no_value && (*code_)[value].op == Op::constant;
        return known ? std::optional((*code_)[value].immediate) : std::nullopt;
    }

    /// Whether the instruction is linear, and can't wrap short of the sum's width.
    bool is_exact(const Instruction& in) const {
        const std::optional<std::uint64_t> k = constant(in.operands[1]);
        const bool fills_low_zeros = k && *k <= low_bits((*low_zeros_)[in.operands[0]]);
        const bool wide_enough = size_of(in.type) >= size_of(width_);
        switch (in.op) {
        case Op::zext: return true;
        case Op::sext:
        case Op::trunc: return width_ == Type::u32;
        case Op::bit_or: return fills_low_zeros;
        case Op::add: return wide_enough || fills_low_zeros;
        case Op::sub: return wide_enough;
        case Op::mul:
        case Op::shl: return wide_enough && k;
        default: return false;
        }
    }

    const std::vector<Instruction>* code_;
    const std::vector<unsigned>* low_zeros_;
    Type width_;
    Sum sum_;
};

Value narrow_offset(Builder& b, Value offset, int depth) {
    const Instruction in = b.at(offset);
    const bool shifts = in.op == Op::shl && b.upper_bound(in.operands[1]) < 32;
    const bool linear = in.op == Op::add || in.op == Op::sub || in.op == Op::mul || shifts;
    if (in.type == Type::u32 || !linear || depth == max_depth) {
        return b.resize(offset, Type::u32);
    }
    const Value x = narrow_offset(b, in.operands[0], depth + 1);
    return b.op(in.op, x, narrow_offset(b, in.operands[1], depth + 1));
}

Value as_integer(Builder& b, Value value) {
    return is_float(b.type(value)) ? b.op(Op::to_bits, value) : value;
}

Value join_halves(Builder& b, Value low, Value high) {
    const Value upper = b.op_with(Op::shl, b.op(Op::zext, high), 32);
    return b.op(Op::bit_or, upper, b.op(Op::zext, low));
}

}  // namespace

std::vector<unsigned> count_low_zeros(const Kernel& kernel) {
    std::vector<unsigned> zeros(kernel.code.size());
    std::vector<unsigned> variables(kernel.variables.size(), 64);
    for (bool changed = true; changed;) {
        changed = false;
        for (Value i = 0; const Instruction& in : kernel.code) {
            zeros[i++] =
                in.op == Op::get ? variables[in.immediate] : low_zeros_of(kernel, in, zeros);
            if (in.op == Op::set && zeros[in.operands[0]] < variables[in.immediate]) {
                variables[in.immediate] = zeros[in.operands[0]];
                changed = true;
            }
        }
    }
    return zeros;
}

Sum as_sum(const Kernel& kernel, const std::vector<unsigned>& low_zeros, Value offset) {
    SumFinder finder(kernel, low_zeros, Type::u64);
    finder.add(offset, 1, 0);
    return finder.sum();
}

Sum as_narrow_sum(const Kernel& kernel, const std::vector<unsigned>& low_zeros, Value offset) {
    SumFinder finder(kernel, low_zeros, Type::u32);
    finder.add(offset, 1, 0);
    return {finder.sum().terms,
            static_cast<std::uint64_t>(as_signed(finder.sum().constant, Type::u32))};
}

Value narrow_offset(Builder& builder, Value offset) { return narrow_offset(builder, offset, 0); }

Value take_bytes(Builder& builder, Value whole, unsigned position, unsigned bytes) {
    Builder& b = builder;
    whole = as_integer(b, whole);
    if (is_vector(b.type(whole))) {
        const auto lane = [&](unsigned number) {
            return b.emit({.op = Op::extract,
                           .type = Type::u32,
                           .operands = operands_of(whole),
                           .immediate = number});
        };
        const Value low = lane(position / 4);
        return bytes == 8 ? join_halves(b, low, lane(position / 4 + 1))
                          : take_bytes(b, low, position % 4, bytes);
    }
    const Value shifted = b.op_with(Op::lshr, whole, std::uint64_t{8} * position);
    return b.op_with(Op::bit_and, b.resize(shifted, integer_for(bytes)), low_bits(8 * bytes));
}

Value join_bytes(Builder& builder, const std::vector<std::pair<Value, unsigned>>& parts) {
    Builder& b = builder;
    std::array<Value, 4> words = operands_of();
    unsigned position = 0;
    for (const auto& [part, bytes] : parts) {
        for (unsigned done = 0; done < bytes; done += 4) {
            const unsigned size = std::min(bytes, 4U);
            const Value bits = take_bytes(b, part, done, size);
            const Value placed = b.op_with(Op::shl, bits, std::uint64_t{8} * (position % 4));
            Value& word = words.at(position / 4);
            word = word == no_value ? placed : b.op(Op::bit_or, word, placed);
            position += size;
        }
    }
    if (position <= 4) {
        return words[0];
    }
    const Type type = position == 8 ? Type::u32x2 : Type::u32x4;
    return b.emit({.op = Op::pack, .type = type, .operands = words});
}

Value split_access(Builder& builder, const Instruction& access, unsigned bytes,
                   const std::function<Value(const Instruction&)>& emit) {
    std::vector<std::pair<Value, unsigned>> parts;
    for (unsigned position = 0; position < access.bytes; position += bytes) {
        Instruction part = access;
        part.bytes = part.alignment = static_cast<std::uint8_t>(bytes);
        part.operands[0] = builder.op_with(Op::add, access.operands[0], position);
        if (access.op == Op::store) {
            part.operands[1] = take_bytes(builder, access.operands[1], position, bytes);
        } else {
            part.type = integer_for(bytes);
        }
        parts.emplace_back(emit(part), bytes);
    }
    if (access.op == Op::store) {
        return no_value;
    }
    const Value whole = join_bytes(builder, parts);
    return is_vector(access.type)
               ? whole
               : builder.reinterpret(take_bytes(builder, whole, 0, access.bytes), access.type);
}

}  // namespace weft::detail::ir
