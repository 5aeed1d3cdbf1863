#include "compiler/passes/common/bytes.hpp"

#include <cstring>

namespace weft::detail::ir {
namespace {

Value as_integer(Builder& b, Value value) {
    return is_float(b.type(value)) ? b.op(Op::to_bits, value) : value;
}

}  // namespace

Value join_halves(Builder& builder, Value low, Value high) {
    const Value upper = builder.op_with(Op::shl, builder.op(Op::zext, high), 32);
    return builder.op(Op::bit_or, upper, builder.op(Op::zext, low));
}

Value take_bytes(Builder& b, Value whole, unsigned position, unsigned bytes) {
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

Value join_bytes(Builder& b, const std::vector<std::pair<Value, unsigned>>& parts) {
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
    return b.emit({.op = Op::pack, .type = words_for(position), .operands = words});
}

std::optional<Value> read_constant(Builder& b, const Instruction& load, std::string_view data) {
    const auto offset = b.constant_of(load.operands[0]);
    if (!offset || data.size() < load.bytes || *offset > data.size() - load.bytes) {
        return std::nullopt;
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, data.data() + *offset, load.bytes);
    return b.constant(load.type, bits);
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
